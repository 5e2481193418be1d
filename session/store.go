// Package session stores conversations: an append-only log of events for each,
// in one SQLite database that many processes share, and the state folded from it.
//
// Anyone may read. A session has one writer at a time, its [Log]; seeing to
// that is the caller's job, and a second writer's Append fails. The other
// tables are derived from the log, in the transaction that appends to it.
package session

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"magi/agentproto"
)

var errNewerSchema = errors.New("it was written by a newer magi; upgrade magi to open it")

// Store is an open database. It is safe for concurrent use. Errors that a
// client can cause, such as an unknown id, are [*agentproto.Error].
type Store struct {
	db *sql.DB
	// These two run for every frame of a stream, and cost more to parse than to run.
	insertEvent, eventsAfter *sql.Stmt
}

// Open opens the database at path, creating or migrating it as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	store, err := open(ctx, path, migrations)
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && slices.Contains([]int{sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT}, cause.Code()) {
		return nil, fmt.Errorf("%s is damaged (%w); restore it from a backup, or move it aside to start with no sessions", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return store, nil
}

func open(ctx context.Context, path string, migrations []string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Despite the busy timeout, turning WAL on fails now and then if two
	// processes do it at once.
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	// SQLite would make the file readable by all, and gives its journal the
	// file's mode. An existing file must not be opened here: closing it would
	// drop the locks that SQLite holds on it for this process.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}

	// A deferred transaction that comes to write fails without waiting.
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate" +
		"&_pragma=busy_timeout(30000)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)&_pragma=secure_delete(fast)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	store := &Store{db: db}
	if err = store.migrate(ctx, migrations); err == nil {
		err = store.prepare(ctx)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return store, nil
}

// prepare makes the statements that last as long as the database is open.
func (s *Store) prepare(ctx context.Context) (err error) {
	if s.insertEvent, err = s.db.PrepareContext(ctx, insertEvent); err == nil {
		s.eventsAfter, err = s.db.PrepareContext(ctx, eventsAfter)
	}
	return err
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// write runs change in a transaction. If synced, the commit reaches the disk
// before write returns; if not, it survives a crash but maybe not a power cut.
func (s *Store) write(ctx context.Context, synced bool, change func(*sql.Tx) error) error {
	// A cancelled commit would leave its caller unsure whether it happened.
	ctx = context.WithoutCancel(ctx)
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if synced {
		if _, err := conn.ExecContext(ctx, "PRAGMA synchronous = full; PRAGMA fullfsync = on"); err != nil {
			return err
		}
		defer func() { _, _ = conn.ExecContext(ctx, "PRAGMA synchronous = normal") }() // at worst, slower
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// query returns what scan makes of each row.
func query[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows) (T, error), text string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, text, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var list []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, rows.Err()
}

// key returns the number by which the other tables know a session.
func (s *Store) key(ctx context.Context, id string) (int64, error) {
	var key int64
	err := s.db.QueryRowContext(ctx, "SELECT key FROM sessions WHERE id = ?", id).Scan(&key)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, unknownSession(id)
	}
	return key, err
}

func unknownSession(id string) error {
	return agentproto.Errorf(agentproto.CodeUnknownSession, "there is no session %q; `magi ls --all` lists them", id)
}

// Resolve returns the id of the one session whose id begins with prefix.
func (s *Store) Resolve(ctx context.Context, prefix string) (string, error) {
	ids, err := query(ctx, s.db, func(rows *sql.Rows) (id string, err error) {
		err = rows.Scan(&id)
		return id, err
	}, "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) LIMIT 2", prefix)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0 || prefix == "":
		return "", unknownSession(prefix)
	case len(ids) > 1:
		return "", agentproto.Errorf(agentproto.CodeInvalidParams, "more than one session begins with %q; give more of the id", prefix)
	}
	return ids[0], nil
}

// Delete removes a session and all that is derived from it.
func (s *Store) Delete(ctx context.Context, id string) error {
	key, err := s.key(ctx, id)
	if err != nil {
		return err
	}
	return s.write(ctx, true, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM search WHERE rowid >= ? AND rowid < ?", searchRow(key, 0), searchRow(key+1, 0)); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM sessions WHERE key = ?", key)
		return err
	})
}
