package session

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"magi/agentproto"
)

// HistoryQuery selects entries of a transcript: messages, tool calls and the
// events that stand alone. What a rewind cut out is left out.
type HistoryQuery struct {
	// AsOf is the position at which to see the log; 0 for its end.
	AsOf int64
	// After and Before bound, exclusively, where entries begin; 0 for no bound.
	After, Before int64
	// Newest takes the entries nearest Before, instead of those nearest After.
	Newest bool
	// Limit is the most entries to take. Fewer come if they are large.
	Limit int
	// Uncut includes what a rewind cut out.
	Uncut bool
}

// History returns entries as [agentproto.History] describes them, oldest
// first, and reports whether the query has more.
func (s *Store) History(ctx context.Context, id string, q HistoryQuery) (events []agentproto.Event, more bool, err error) {
	key, err := s.key(ctx, id)
	if err != nil {
		return nil, false, err
	}
	if q.AsOf == 0 {
		q.AsOf = math.MaxInt64 - 1
	}
	if q.Before == 0 || q.Before > q.AsOf {
		q.Before = q.AsOf + 1
	}
	openers, more, err := s.openers(ctx, key, q)
	if err != nil {
		return nil, false, err
	}

	var entries [][]agentproto.Event
	size := 0
	for _, opener := range openers {
		if size >= batchBytes {
			more = true
			break
		}
		rows := []eventRow{opener}
		if opener.item.Valid {
			if rows, err = s.latestForm(ctx, key, opener.item.String, q.AsOf); err != nil {
				return nil, false, err
			}
		}
		for _, row := range rows {
			size += len(row.data)
		}
		entries = append(entries, compact(id, opener, rows))
	}
	if q.Newest {
		slices.Reverse(entries)
	}
	return slices.Concat(entries...), more, nil
}

// openers returns the events that begin the entries, in the query's direction.
func (s *Store) openers(ctx context.Context, key int64, q HistoryQuery) (openers []eventRow, more bool, err error) {
	statement := "SELECT " + eventColumns + " FROM events INDEXED BY events_opening WHERE session = ?1 AND opens AND pos > ?2 AND pos < ?3"
	if !q.Uncut {
		statement += " AND NOT EXISTS (SELECT 1 FROM json_each((" + latestRewind + "), '$.cuts') WHERE pos >= value ->> 'from' AND pos < value ->> 'to')"
	}
	statement += " ORDER BY pos"
	if q.Newest {
		statement += " DESC"
	}
	rows, err := s.db.QueryContext(ctx, statement, key, q.After, q.Before, q.AsOf)
	if err != nil {
		return nil, false, err
	}
	return readBatch(rows, max(q.Limit, 1))
}

// latestRewind selects the data of session ?1's last rewind as of position ?4.
const latestRewind = `SELECT data FROM events AS r INDEXED BY events_rewound
	WHERE r.session = ?1 AND r.name = 'session.rewound' AND r.pos <= ?4 ORDER BY r.pos DESC LIMIT 1`

// latestForm returns an item's last whole event, if any, and the pieces after it.
func (s *Store) latestForm(ctx context.Context, key int64, item string, asOf int64) ([]eventRow, error) {
	rows, err := s.db.QueryContext(ctx, "SELECT "+eventColumns+` FROM events INDEXED BY events_by_item
		WHERE session = ? AND item = ? AND pos <= ? ORDER BY pos DESC`, key, item, asOf)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var form []eventRow
	for rows.Next() {
		row, err := scanEvent(rows)
		if err != nil {
			return nil, err
		}
		form = append(form, row)
		if row.name != (agentproto.MessageDelta{}).EventName() && row.name != (agentproto.ToolOutput{}).EventName() {
			break
		}
	}
	slices.Reverse(form)
	return form, rows.Err()
}

// compact joins an entry's pieces into one, and puts its events where it began.
func compact(id string, opener eventRow, rows []eventRow) []agentproto.Event {
	var events []agentproto.Event
	var joined agentproto.Payload
	var text strings.Builder
	gap := false
	for _, row := range rows {
		row.pos, row.runID, row.at = opener.pos, opener.runID, opener.at
		event := row.event(id)
		switch piece := event.Data.(type) {
		case agentproto.MessageDelta:
			text.WriteString(piece.Text)
			piece.Part, piece.Text = 0, text.String()
			joined = piece
		case agentproto.ToolOutput:
			if piece.Gap {
				gap = true
				text.Reset()
			}
			text.WriteString(piece.Text)
			piece.Gap, piece.Text = gap, text.String()
			joined = piece
		default:
			events = append(events, event)
		}
	}
	if joined != nil {
		events = append(events, agentproto.Event{SessionID: id, RunID: opener.runID, Pos: opener.pos, At: fromMillis(opener.at), Data: joined})
	}
	return events
}

// Exchanges returns the approvals, between two positions, that are part of the conversation:
// see [agentproto.ApprovalResolved.Exchange].
func (s *Store) Exchanges(ctx context.Context, id string, after, through int64) (events []agentproto.Event, _ error) {
	rewound, _, err := s.LastRewind(ctx, id)
	if err != nil {
		return nil, err
	}
	rows, err := query(ctx, s.db, scanEvent, "SELECT "+eventColumns+` FROM events INDEXED BY events_opening
		WHERE session = (SELECT key FROM sessions WHERE id = ?) AND opens AND pos > ? AND pos <= ? AND name = 'approval.resolved' ORDER BY pos`,
		id, after, cmp.Or(through, math.MaxInt64))
	for _, row := range rows {
		event := row.event(id)
		if resolved, ok := event.Data.(agentproto.ApprovalResolved); ok && resolved.Exchange() != "" && !isCut(rewound.Cuts, row.pos) {
			events = append(events, event)
		}
	}
	return events, err
}
