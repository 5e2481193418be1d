package session

import (
	"context"
	"database/sql"
	"time"

	"magi/agentproto"
)

const (
	// newsAge is how long an unread answer, or a limit that has passed, is worth a mention.
	newsAge = 24 * time.Hour
	// mostCalling is more than anybody attends to.
	mostCalling = 100
)

// Calling lists the sessions that wait for a person, are limited or have finished unread, the
// longest waiting first. Delegated ones speak through their parents.
func (s *Store) Calling(ctx context.Context, now time.Time) (entries []agentproto.SessionEntry, err error) {
	rows, err := query(ctx, s.db, scanEntry, "SELECT "+entryColumns+` FROM sessions INDEXED BY sessions_calling
		WHERE (unread OR activity IN ('waiting', 'limited')) AND parent_id = ''
		AND (activity = 'waiting' OR updated_at > ? OR reset_at > ?) ORDER BY updated_at LIMIT ?`,
		now.Add(-newsAge).UnixMilli(), now.UnixMilli(), mostCalling)
	for _, row := range rows {
		entries = append(entries, row.SessionEntry)
	}
	return entries, err
}

// SetUnread says whether a session's last run ended with nobody there to see it. The next run
// also clears the mark.
func (s *Store) SetUnread(ctx context.Context, id string, unread bool) error {
	defer s.ring()
	return s.write(ctx, false, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE sessions SET unread = ? WHERE id = ?", unread, id)
		return err
	})
}

// Allowances returns each provider's usage windows, as any session last heard of them.
func (s *Store) Allowances(ctx context.Context) (map[string][]agentproto.SeenWindow, error) {
	all := map[string][]agentproto.SeenWindow{}
	_, err := query(ctx, s.db, func(rows *sql.Rows) (provider string, err error) {
		var w agentproto.SeenWindow
		var resetAt, seenAt int64
		err = rows.Scan(&provider, &w.Name, &w.UsedPercent, &resetAt, &seenAt)
		w.ResetAt, w.SeenAt = fromMillis(resetAt), fromMillis(seenAt)
		all[provider] = append(all[provider], w)
		return provider, err
	}, "SELECT provider, name, used_percent, reset_at, seen_at FROM allowances ORDER BY name")
	return all, err
}
