package session

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"magi/agentproto"
)

// snapshotEvery bounds how many events opening a session must read.
const snapshotEvery = 256

// Log is the writing end of one session. It is not safe for concurrent use.
type Log struct {
	store       *Store
	key         int64 // 0 until the session is stored
	state       agentproto.State
	snapshotPos int64
	// past is set for events that took place long ago, which say nothing of a provider's limits now.
	past bool
	// snapshotDebt is how many more bytes of events must come before the next
	// snapshot. A large state would otherwise be written whole for each small event.
	snapshotDebt int
}

// Create stores a new session, whose log begins with origin and settings.
func (s *Store) Create(ctx context.Context, id string, origin agentproto.SessionCreated, settings ...agentproto.Payload) (*Log, error) {
	var events []agentproto.Event
	for i, data := range append([]agentproto.Payload{origin}, settings...) {
		events = append(events, agentproto.Event{SessionID: id, Pos: int64(i + 1), At: time.Now(), Data: data})
	}
	log := &Log{store: s}
	if err := log.Append(ctx, events); err != nil {
		return nil, err
	}
	return log, nil
}

// Log opens a stored session for writing.
func (s *Store) Log(ctx context.Context, id string) (*Log, error) {
	key, err := s.key(ctx, id)
	if err != nil {
		return nil, err
	}
	log := &Log{store: s, key: key}
	log.state, log.snapshotPos, err = s.fold(ctx, id)
	return log, err
}

// RenewSnapshot stores the state if it had to be folded from the whole log, so
// that readers need not do the same.
func (l *Log) RenewSnapshot(ctx context.Context) error {
	if l.snapshotPos > 0 {
		return nil
	}
	return l.store.write(ctx, false, func(tx *sql.Tx) error { return l.saveSnapshot(ctx, tx) })
}

// State returns the state after the last event appended.
func (l *Log) State() agentproto.State { return l.state }

// Append stores events, all or none. Their positions must continue the log.
// If one of them is a prompt, a setting or the end of a run, they are on the
// disk when it returns. Its errors have [agentproto.CodeStorageFailed];
// see also [MayPass].
func (l *Log) Append(ctx context.Context, events []agentproto.Event) error {
	if len(events) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx) // as write does, which also spares each statement a goroutine
	next := *l
	err := l.store.prepareInsert(ctx)
	if err != nil {
		return Explain(l.store.path, err)
	}
	err = l.store.write(ctx, slices.ContainsFunc(events, mustSync), func(tx *sql.Tx) error {
		for _, event := range events {
			if err := next.insert(ctx, tx, event); err != nil {
				return err
			}
		}
		overdue := next.state.Pos-next.snapshotPos >= snapshotEvery
		if !overdue && !slices.ContainsFunc(events, isWhole) {
			return nil
		}
		var updatedAt time.Time
		if slices.ContainsFunc(events, isNews) {
			updatedAt = events[len(events)-1].At
		}
		if next.snapshotDebt <= 0 || overdue {
			if err := next.saveSnapshot(ctx, tx); err != nil {
				return err
			}
		}
		return next.saveSummary(ctx, tx, updatedAt)
	})
	if err != nil {
		return storageErrorf(err, "the session cannot be saved: %v", Explain(l.store.path, err))
	}
	if next.state.Activity() != l.state.Activity() {
		defer l.store.ring()
	}
	*l = next
	return nil
}

func mustSync(event agentproto.Event) bool {
	switch event.Data.(type) {
	case agentproto.InputPersisted, agentproto.InputQueued, agentproto.RunFinished, agentproto.Limit, agentproto.ResumeCancelled,
		agentproto.SessionMoved, agentproto.SelectionChanged, agentproto.ModeChanged, agentproto.PermissionsChanged, agentproto.Rewound, agentproto.Merged:
		return true
	}
	return false
}

// isWhole reports whether an event stands by itself, and is not a piece of a stream.
func isWhole(event agentproto.Event) bool {
	switch event.Data.(type) {
	case agentproto.MessageDelta, agentproto.ToolOutput:
		return false
	}
	return true
}

// isNews keeps a task's chatter, or a move, from making its session the latest.
func isNews(event agentproto.Event) bool {
	switch data := event.Data.(type) {
	case agentproto.Task:
		return data.State != agentproto.WorkRunning
	case agentproto.SessionMoved:
		return false
	}
	return true
}

// placeInHistory says whether history shows an event, and as part of which item.
func placeInHistory(data agentproto.Payload) (item sql.NullString, shown bool) {
	part := func(id string) (sql.NullString, bool) { return sql.NullString{String: id, Valid: true}, true }
	switch data := data.(type) {
	case agentproto.InputPersisted:
		return part("m" + data.MessageID)
	case agentproto.MessageDelta:
		return part("m" + data.MessageID)
	case agentproto.MessageReconcile:
		return part("m" + data.MessageID)
	case agentproto.Tool:
		return part("t" + data.ToolID)
	case agentproto.ToolOutput:
		return part("t" + data.ToolID)
	case agentproto.Task:
		return item, data.State != agentproto.WorkRunning
	case agentproto.AgentSynced, agentproto.Usage, agentproto.CommandsChanged, agentproto.Retry, agentproto.ResumeCancelled,
		agentproto.InputQueued, agentproto.InputRemoved, agentproto.QueueHeld:
		return item, false
	}
	return item, true
}

const insertEvent = `INSERT INTO events (session, pos, run_id, at, name, item, data, opens)
	VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 AND NOT EXISTS (SELECT 1 FROM events WHERE session = ?1 AND item = ?6))`

func (l *Log) insert(ctx context.Context, tx *sql.Tx, event agentproto.Event) error {
	if event.Pos != l.state.Pos+1 {
		return fmt.Errorf("event %d does not follow %d", event.Pos, l.state.Pos)
	}
	if origin, ok := event.Data.(agentproto.SessionCreated); ok {
		err := tx.QueryRowContext(ctx, "INSERT INTO sessions (id, folder, cwd, parent_id) VALUES (?, ?, ?, ?) RETURNING key",
			event.SessionID, origin.Folder, origin.Cwd, origin.ParentID).Scan(&l.key)
		if err != nil {
			return err
		}
	}
	data, err := json.Marshal(event.Data)
	if err != nil {
		return err
	}
	item, shown := placeInHistory(event.Data)
	insert := tx.StmtContext(ctx, l.store.insertEvent.Load())
	defer insert.Close() // the store's own stays prepared
	_, err = insert.ExecContext(ctx, l.key, event.Pos, event.RunID, toMillis(event.At), event.Data.EventName(), item, string(data), shown)
	if err != nil {
		return err
	}
	l.state.Apply(event)
	l.snapshotDebt -= len(data)
	return l.indexRun(ctx, tx, event)
}

// indexRun keeps the tables runs, limits and allowances.
func (l *Log) indexRun(ctx context.Context, tx *sql.Tx, event agentproto.Event) (err error) {
	exec := func(statement string, args ...any) {
		if err == nil {
			_, err = tx.ExecContext(ctx, statement, args...)
		}
	}
	limits := exec
	if l.past {
		limits = func(string, ...any) {}
	}
	const markLimited = "INSERT OR REPLACE INTO limits (provider, until) VALUES (?, ?)"
	switch data := event.Data.(type) {
	case agentproto.RunStarted:
		exec("INSERT INTO runs (id, session, first_pos) VALUES (?, ?, ?)", event.RunID, l.key, event.Pos)
		exec("UPDATE sessions SET unread = 0 WHERE key = ? AND unread", l.key)
	case agentproto.Usage:
		for _, w := range data.Windows {
			exec("INSERT OR REPLACE INTO allowances (provider, name, used_percent, reset_at, seen_at) VALUES (?, ?, ?, ?, ?)",
				cmp.Or(l.state.LastAgent, l.state.Selection.Provider), w.Name, w.UsedPercent, toMillis(w.ResetAt), toMillis(event.At))
		}
	case agentproto.SessionMoved:
		exec("UPDATE sessions SET folder = ?, cwd = ? WHERE key = ?", data.Folder, data.Cwd, l.key)
	case agentproto.Checkpoint:
		exec("UPDATE runs SET before_commit = ?, after_commit = ? WHERE id = ?", data.Before, data.After, event.RunID)
	case agentproto.Limit:
		if data.Class == agentproto.FailureUsageLimit {
			limits(markLimited, data.Provider, toMillis(resetTime(&data)))
			exec("UPDATE runs SET waited = 1 WHERE id = ?", event.RunID)
		}
	case agentproto.RunFinished:
		exec("UPDATE runs SET last_pos = ? WHERE id = ?", event.Pos, event.RunID)
		if data.Outcome == agentproto.Completed {
			limits("DELETE FROM limits WHERE provider = ?", l.state.LastAgent)
		} else if data.Failure != nil && data.Failure.Class == agentproto.FailureUsageLimit && !data.Failure.ResetAt.IsZero() {
			limits(markLimited, l.state.Selection.Provider, toMillis(data.Failure.ResetAt))
		}
	}
	return err
}

func (l *Log) saveSummary(ctx context.Context, tx *sql.Tx, at time.Time) error {
	_, err := tx.ExecContext(ctx, `UPDATE sessions
		SET title = ?, provider = ?, model = ?, activity = ?, tasks = ?, reset_at = ?, updated_at = max(updated_at, ?) WHERE key = ?`,
		l.state.Title, l.state.Selection.Provider, l.state.Selection.Model, string(l.state.Activity()),
		len(l.state.RunningTasks()), toMillis(resetTime(l.state.Limit)), toMillis(at), l.key)
	return err
}

// resetTime is when a limit ends or, if that is not known, the next try.
func resetTime(limit *agentproto.Limit) time.Time {
	switch {
	case limit == nil:
		return time.Time{}
	case limit.ResetAt.IsZero():
		return limit.ResumeAt
	}
	return limit.ResetAt
}

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
