package session

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"magi/agentproto"
)

// Delete removes a session and all that is derived from it. Its text may linger
// in the unused parts of the file until [Store.Scrub].
func (s *Store) Delete(ctx context.Context, id string) error {
	key, err := s.key(ctx, id)
	if err != nil {
		return err
	}
	unlock, err := s.lockIndex(ctx) // so that nobody indexes the session again in between
	if err != nil {
		return err
	}
	defer unlock()
	// Wiping one session from the index takes half as long as building it, and
	// this way is paid once for any number of sessions.
	if err := s.removeIndex(); err != nil {
		return err
	}
	defer s.ring()
	return s.write(ctx, true, func(tx *sql.Tx) error {
		if err := rememberNatives(ctx, tx, key); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM sessions WHERE key = ?", key)
		return err
	})
}

// DiscardIfBlank removes a session whose log has nothing but settings. The search index has no text of such a one, and stays.
func (s *Store) DiscardIfBlank(ctx context.Context, id string) (discarded bool, err error) {
	err = s.write(ctx, false, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE id = ?
			AND NOT EXISTS (SELECT 1 FROM events WHERE session = key AND name NOT IN (?, ?, ?, ?))`,
			id, agentproto.SessionCreated{}.EventName(), agentproto.SelectionChanged{}.EventName(),
			agentproto.ModeChanged{}.EventName(), agentproto.PermissionsChanged{}.EventName())
		if err != nil {
			return err
		}
		count, err := result.RowsAffected()
		discarded = count > 0
		return err
	})
	return discarded && err == nil, err
}

// Typed returns all that the person sent to a session: prompts and shell commands.
func (s *Store) Typed(ctx context.Context, id string) ([]string, error) {
	return query(ctx, s.db, scanText, `SELECT DISTINCT coalesce(data ->> 'text', data ->> 'subject', '') FROM events
		WHERE session = (SELECT key FROM sessions WHERE id = ?) AND (name IN (?, ?) OR name = ? AND data ->> 'by_person')`,
		id, agentproto.InputPersisted{}.EventName(), agentproto.InputQueued{}.EventName(), agentproto.Tool{}.EventName())
}

// Scrub writes the database anew, so that nothing deleted is left in it or in
// its journal. secure_delete is not enough: it misses the copies that stay behind
// when SQLite rearranges a page.
func (s *Store) Scrub(ctx context.Context) error {
	unlock, err := s.lockIndex(ctx) // VACUUM may renumber the rows that the indexer reads by
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.emptyOldIndex(ctx); err != nil {
		return err
	}
	if _, err := s.writer.ExecContext(ctx, "VACUUM"); err != nil {
		return err
	}
	var blocked bool
	err = s.writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(truncate)").Scan(&blocked, new(int), new(int))
	if err == nil && blocked {
		return fmt.Errorf("another process keeps reading %s", s.path)
	}
	return err
}

// emptyOldIndex empties the table "search". Nothing reads it any more, but a
// host of the first release writes to it for as long as it runs.
func (s *Store) emptyOldIndex(ctx context.Context) error {
	if _, err := s.writer.ExecContext(ctx, "INSERT INTO search (search) VALUES ('delete-all')"); err == nil || MayPass(err) {
		return err
	}
	// A damaged table cannot be dropped, so it is unlisted. VACUUM frees its pages.
	return s.write(ctx, true, func(tx *sql.Tx) error {
		var create string
		if err := tx.QueryRowContext(ctx, "SELECT sql FROM sqlite_schema WHERE name = 'search'").Scan(&create); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `PRAGMA writable_schema = on;
			DELETE FROM sqlite_schema WHERE tbl_name = 'search' OR tbl_name GLOB 'search_*';
			PRAGMA writable_schema = reset; `+create)
		return err
	})
}

// Verify reads the whole database, and names any damage. The search index is
// derived, so damage to that is mended instead.
func (s *Store) Verify(ctx context.Context) error {
	tables, err := query(ctx, s.db, scanText, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'search*'")
	if err != nil {
		return Explain(s.path, err)
	}
	for _, table := range tables {
		var finding string
		if err := s.db.QueryRowContext(ctx, "SELECT * FROM pragma_quick_check(?)", table).Scan(&finding); err != nil {
			return Explain(s.path, err)
		}
		if finding != "ok" {
			return damaged(s.path, errors.New("the table "+table+" cannot be read whole"))
		}
	}
	return s.withIndex(ctx, func(index *index) error { return index.verify(ctx) })
}
