package session

import (
	"context"
	"database/sql"
	"time"

	"magi/agentproto"
)

// EveryRun returns a session's runs, oldest first, with those that were rewound.
func (s *Store) EveryRun(ctx context.Context, id string) ([]Run, error) {
	return query(ctx, s.db, scanRun, "SELECT "+runColumns+" WHERE sessions.id = ? ORDER BY first_pos", id)
}

// Rewinds returns a session's [agentproto.Rewound] events, oldest first.
func (s *Store) Rewinds(ctx context.Context, id string) ([]agentproto.Event, error) {
	return s.eventsWhere(ctx, id, "events INDEXED BY events_rewound", "name = 'session.rewound'")
}

// Merges returns a session's [agentproto.Merged] events, oldest first.
func (s *Store) Merges(ctx context.Context, id string) ([]agentproto.Event, error) {
	return s.eventsWhere(ctx, id, "events INDEXED BY events_opening", "opens AND name = 'session.merged'")
}

func (s *Store) eventsWhere(ctx context.Context, id, table, condition string, args ...any) ([]agentproto.Event, error) {
	rows, err := query(ctx, s.db, scanEvent, "SELECT "+eventColumns+" FROM "+table+
		" WHERE session = (SELECT key FROM sessions WHERE id = ?1) AND "+condition+" ORDER BY pos", append([]any{id}, args...)...)
	events := make([]agentproto.Event, len(rows))
	for i, row := range rows {
		events[i] = row.event(id)
	}
	return events, err
}

// toolEvents is the table of events, less the output of tool calls, which is most of their size.
const toolEvents = `(SELECT session, pos, run_id, at, name, item, json_remove(data, '$.output') AS data FROM events WHERE name = 'tool.updated')`

// Tools returns the last form, without its output, of each tool call that a run reported.
func (s *Store) Tools(ctx context.Context, run Run) ([]agentproto.Tool, error) {
	events, err := s.eventsWhere(ctx, run.SessionID, toolEvents, "pos > ?2 AND pos < iif(?3, ?3, 1 << 62)", run.First, run.Last)
	return lastForms(events), err
}

func lastForms(events []agentproto.Event) (tools []agentproto.Tool) {
	index := map[string]int{}
	for _, event := range events {
		tool, _ := event.Data.(agentproto.Tool)
		if i, seen := index[tool.ToolID]; seen {
			tools[i] = tool
		} else {
			index[tool.ToolID] = len(tools)
			tools = append(tools, tool)
		}
	}
	return tools
}

// ToolsBetween is Tools for a time, whatever the run.
func (s *Store) ToolsBetween(ctx context.Context, id string, from, to time.Time) ([]agentproto.Tool, error) {
	// Reading back from the end costs only what has happened since.
	const since = `pos > coalesce((SELECT e.pos FROM events AS e
		WHERE e.session = (SELECT key FROM sessions WHERE id = ?1) AND e.at < ?2 ORDER BY e.pos DESC LIMIT 1), 0)`
	events, err := s.eventsWhere(ctx, id, toolEvents, since+" AND at <= ?3", from.UnixMilli(), to.UnixMilli())
	return lastForms(events), err
}

// Span returns when a run began and ended. An open one ends now.
func (s *Store) Span(ctx context.Context, run Run) (from, to time.Time, err error) {
	events, err := s.eventsWhere(ctx, run.SessionID, "events", "pos IN (?2, ?3)", run.First, run.Last)
	from, to = time.Now(), time.Now()
	for _, event := range events {
		if event.Pos == run.First {
			from = event.At
		} else {
			to = event.At
		}
	}
	return from, to, err
}

// ActiveSince returns the sessions that have changed since a time.
func (s *Store) ActiveSince(ctx context.Context, since time.Time) ([]agentproto.SessionEntry, error) {
	return s.entriesWhere(ctx, "updated_at >= ?", since.UnixMilli())
}

// Working returns the sessions that have a turn under way, as their hosts last wrote.
func (s *Store) Working(ctx context.Context) ([]agentproto.SessionEntry, error) {
	return s.entriesWhere(ctx, "activity IN (?, ?)", string(agentproto.Running), string(agentproto.Waiting))
}

// InWorktree returns the sessions, the latest to change first, that work in a folder of that
// name which is not the one where they were started.
func (s *Store) InWorktree(ctx context.Context, name string) ([]agentproto.SessionEntry, error) {
	return s.entriesWhere(ctx, "cwd != folder AND instr(cwd || '/', '/' || ? || '/') ORDER BY title = '', updated_at DESC", name)
}

func (s *Store) entriesWhere(ctx context.Context, condition string, args ...any) ([]agentproto.SessionEntry, error) {
	return query(ctx, s.db, func(rows *sql.Rows) (agentproto.SessionEntry, error) {
		row, err := scanEntry(rows)
		return row.SessionEntry, err
	}, "SELECT "+entryColumns+" FROM sessions WHERE "+condition, args...)
}
