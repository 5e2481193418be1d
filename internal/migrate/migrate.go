// Package migrate brings an SQLite database to the schema that this magi knows.
package migrate

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// ErrNewer is a database with more steps applied than are known.
var ErrNewer = errors.New("it was written by a newer magi; upgrade magi to open it")

// Apply runs the steps that db has not had, all or none. steps[n] takes the schema
// from version n to n+1, and the version is SQLite's user_version. The caller must
// keep other processes from migrating at the same time.
func Apply(ctx context.Context, db *sql.DB, steps []string) error {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	switch {
	case version > len(steps):
		return ErrNewer
	case version == len(steps):
		return nil
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	for i, step := range steps[version:] {
		if _, err := tx.ExecContext(ctx, step); err != nil {
			return fmt.Errorf("migrate to version %d: %w", version+i+1, err)
		}
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(steps))); err != nil {
		return err
	}
	return tx.Commit()
}
