package session

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"magi/agentproto"
)

// Holder is the session that has an agent's conversation. The zero value is none.
type Holder struct {
	// SessionID is empty if the session was deleted.
	SessionID string
	// Made is set if the conversation is the session's own, and was not imported.
	Made bool
	// Behind is set if it is the session's own, but went on in the agent's terminal after the session's last event.
	Behind bool
}

// Holders finds, for each conversation, the session that made it or that imported it after its last message.
func (s *Store) Holders(ctx context.Context, natives []agentproto.Native) ([]Holder, error) {
	find, err := s.db.PrepareContext(ctx, `SELECT id, made, behind FROM (
			SELECT id, data ->> 'fork' IS NULL AS made, key,
				data ->> 'fork' IS NULL AND activity = 'idle' AND tasks = 0 AND updated_at < ?2 AS behind
			FROM events JOIN sessions ON key = session
			WHERE name = 'agent.synced' AND data ->> 'resume' = ?1 AND title != '' AND (made OR at >= ?2)
			UNION ALL SELECT '', 1, NULL, 0 FROM deleted_natives WHERE id = ?1
		) ORDER BY behind, made DESC, key NULLS LAST LIMIT 1`)
	if err != nil {
		return nil, err
	}
	defer find.Close()
	holders := make([]Holder, len(natives))
	for i, native := range natives {
		h := &holders[i]
		err := find.QueryRowContext(ctx, native.NativeID, toMillis(native.UpdatedAt)).Scan(&h.SessionID, &h.Made, &h.Behind)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return nil, err
		}
	}
	return holders, nil
}

// Touch makes a session its folder's latest.
func (s *Store) Touch(ctx context.Context, id string) error {
	defer s.ring()
	return s.write(ctx, false, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE sessions SET updated_at = max(updated_at, ?) WHERE id = ?", toMillis(time.Now()), id)
		return err
	})
}

// rememberNatives is for a session that is about to be deleted.
func rememberNatives(ctx context.Context, tx *sql.Tx, key int64) error {
	_, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO deleted_natives SELECT data ->> 'resume' FROM events
		WHERE session = ? AND name = 'agent.synced' AND data ->> 'resume' IS NOT NULL AND data ->> 'fork' IS NULL`, key)
	return err
}
