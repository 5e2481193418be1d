// Package session stores conversations: an append-only log of events for each,
// in one SQLite database that many processes share, and the state folded from it.
//
// Anyone may read. A session has one writer at a time, its [Log]; seeing to
// that is the caller's job, and a second writer's Append fails. The other
// tables are derived from the log, in the transaction that appends to it. The
// search index is a second file, derived when it is needed.
package session

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"

	"magi/agentproto"
	"magi/internal/migrate"
)

// busyTimeout is how long to wait for another process's lock.
const busyTimeout = 30 * time.Second

// Store is an open database. It is safe for concurrent use. Errors that a
// client can cause, such as an unknown id, are [*agentproto.Error].
type Store struct {
	path string
	file os.FileInfo
	// Reads have their own connection, so that none waits behind a write that
	// waits for the lock. The writer connects when it is first used.
	db, writer *sql.DB
	// These two run for every frame of a stream, and cost more to parse than to run.
	eventsAfter *sql.Stmt
	insertEvent atomic.Pointer[sql.Stmt]
}

// Open opens the database at path, creating or migrating it as needed. One that
// needs neither opens at once, whoever is writing to it.
func Open(ctx context.Context, path string) (*Store, error) { return open(ctx, path, migrations) }

func open(ctx context.Context, path string, migrations []string) (_ *Store, err error) {
	s := &Store{}
	if s.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if s.db, err = connect(s.path); err != nil {
		return nil, err
	}
	if s.writer, err = connect(s.path); err != nil {
		return nil, err
	}
	if err := s.prepare(ctx, migrations); err != nil {
		_ = s.Close()
		if sqliteCode(err) == 0 {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
		return nil, Explain(s.path, err)
	}
	return s, nil
}

// connect returns a database that opens its one connection when it is first used.
func connect(path string) (*sql.DB, error) {
	// A deferred transaction that comes to write fails without waiting.
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: fmt.Sprintf("mode=rw&_txlock=immediate"+
		"&_pragma=busy_timeout(%d)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)", busyTimeout.Milliseconds())}
	db, err := sql.Open("sqlite", dsn.String())
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// createPrivate makes an empty file, if there is none. SQLite would make it
// readable by all, and gives its journal the file's mode. An existing file must
// not be opened: closing it would drop the locks that SQLite holds on it.
func createPrivate(path string) {
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
}

func (s *Store) prepare(ctx context.Context, migrations []string) (err error) {
	version := 0
	if file, err := os.Stat(s.path); err == nil && file.Size() > 0 {
		if err := s.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
			return err
		}
	}
	if version != len(migrations) {
		if err := s.migrate(ctx, migrations); err != nil {
			return err
		}
	}
	if s.file, err = os.Stat(s.path); err != nil {
		return err
	}
	s.eventsAfter, err = s.db.PrepareContext(ctx, eventsAfter)
	return errors.Join(err, s.keepJournalFiles(ctx))
}

// keepJournalFiles has the last connection empty the journal's files, and not delete
// them. The room that they keep lets the sessions be read when the disk is full.
func (s *Store) keepJournalFiles(ctx context.Context) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "PRAGMA journal_size_limit = 0"); err != nil {
		return err
	}
	return conn.Raw(func(raw any) error {
		_, err := raw.(sqlite.FileControl).FileControlPersistWAL("main", 1) //nolint:forcetypeassert // the driver's own promise
		return err
	})
}

func (s *Store) migrate(ctx context.Context, migrations []string) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	// Despite the busy timeout, turning WAL on fails now and then if two
	// processes do it at once.
	lock := flock.New(s.path+".lock", flock.SetPermissions(0o600))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	createPrivate(s.path)
	return migrate.Apply(ctx, s.db, migrations)
}

func (s *Store) prepareInsert(ctx context.Context) error {
	if s.insertEvent.Load() != nil {
		return nil
	}
	statement, err := s.writer.PrepareContext(ctx, insertEvent)
	if err == nil {
		s.insertEvent.Store(statement)
	}
	return err
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.writer.Close(), s.db.Close()) }

// write runs change in a transaction. If synced, the commit reaches the disk
// before write returns; if not, it survives a crash but maybe not a power cut.
func (s *Store) write(ctx context.Context, synced bool, change func(*sql.Tx) error) error {
	// A cancelled commit would leave its caller unsure whether it happened.
	ctx = context.WithoutCancel(ctx)
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if synced {
		if err := s.CheckFile(); err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, "PRAGMA synchronous = full; PRAGMA fullfsync = on"); err != nil {
			return err
		}
		defer func() { _, _ = conn.ExecContext(ctx, "PRAGMA synchronous = normal") }() // at worst, slower
	}
	return inTransaction(ctx, conn, change)
}

type beginner interface {
	BeginTx(ctx context.Context, opts *sql.TxOptions) (*sql.Tx, error)
}

func inTransaction(ctx context.Context, db beginner, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func scanText(rows *sql.Rows) (text string, err error) {
	err = rows.Scan(&text)
	return text, err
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

// Resolve returns the id of the one session whose id begins with prefix.
func (s *Store) Resolve(ctx context.Context, prefix string) (string, error) {
	ids, err := query(ctx, s.db, scanText, "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) LIMIT 2", prefix)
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
