package session

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"time"

	"magi/agentproto"
)

// ListQuery selects sessions, the latest to change first.
type ListQuery struct {
	// Folder keeps the sessions started there; empty for all.
	Folder string
	// Titled leaves out sessions that never had a prompt or a name.
	Titled bool
	Cursor string
	Limit  int
}

// List returns a page of sessions and the cursor of the next, if there is one.
// Each summary is as its host last wrote it: Live is left false.
func (s *Store) List(ctx context.Context, q ListQuery) (entries []agentproto.SessionEntry, next string, err error) {
	var updatedAt, key int64 = math.MaxInt64, 0
	if q.Cursor != "" {
		if _, err := fmt.Sscanf(q.Cursor, "%d.%d", &updatedAt, &key); err != nil {
			return nil, "", agentproto.Errorf(agentproto.CodeInvalidParams, "%q is not a cursor", q.Cursor)
		}
	}
	statement := "SELECT " + entryColumns + " FROM sessions WHERE (updated_at, key) < (?1, ?2) AND (title != '' OR NOT ?3)"
	if q.Folder != "" {
		statement += " AND folder = ?5"
	}
	limit := max(q.Limit, 1)
	rows, err := query(ctx, s.db, scanEntry, statement+" ORDER BY updated_at DESC, key DESC LIMIT ?4", updatedAt, key, q.Titled, limit+1, q.Folder)
	if len(rows) > limit {
		rows = rows[:limit]
		next = fmt.Sprintf("%d.%d", toMillis(rows[limit-1].Host.UpdatedAt), rows[limit-1].key)
	}
	for _, row := range rows {
		entries = append(entries, row.SessionEntry)
	}
	return entries, next, err
}

const entryColumns = `key, id, title, cwd, provider, model, activity, tasks, reset_at, updated_at, parent_id, unread,
	CASE WHEN EXISTS (SELECT 1 FROM runs WHERE session = sessions.key) THEN 0
	ELSE EXISTS (SELECT 1 FROM events WHERE session = sessions.key AND name = 'race.started') END`

type entryRow struct {
	key int64
	agentproto.SessionEntry
}

func scanEntry(rows *sql.Rows) (row entryRow, err error) {
	var summary agentproto.Summary
	var resetAt, updatedAt int64
	err = rows.Scan(&row.key, &row.SessionID, &row.Title, &summary.Cwd, &summary.Provider, &summary.Model,
		&summary.State, &summary.Tasks, &resetAt, &updatedAt, &summary.ParentID, &summary.Unread, &summary.RaceOnly)
	summary.ResetAt, summary.UpdatedAt = fromMillis(resetAt), fromMillis(updatedAt)
	row.Host = &summary
	return row, err
}

// Limits returns, for each provider that some session found limited, when that
// ends. Limits that ended before now are left out.
func (s *Store) Limits(ctx context.Context, now time.Time) (map[string]time.Time, error) {
	limits := map[string]time.Time{}
	_, err := query(ctx, s.db, func(rows *sql.Rows) (provider string, err error) {
		var until int64
		err = rows.Scan(&provider, &until)
		limits[provider] = fromMillis(until)
		return provider, err
	}, "SELECT provider, until FROM limits WHERE until > ?", now.UnixMilli())
	return limits, err
}

// SharesCwd reports whether any session works in dir or below it, other than
// the given one and those that were delegated.
func (s *Store) SharesCwd(ctx context.Context, id, dir string) (shared bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM sessions
		WHERE id != ?1 AND parent_id = '' AND title != '' AND substr(cwd || '/', 1, length(?2) + 1) = ?2 || '/')`, id, dir).Scan(&shared)
	return shared, err
}
