package gateway

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"magi/internal/migrate"
)

// lockPoll is how often a retried POST looks whether the first has started its run.
const lockPoll = 10 * time.Millisecond

// record ties a stream to its run. It holds nothing of the conversation.
type record struct {
	id        string
	request   string // the fingerprint of the POST
	sessionID string
	runID     string // empty until the prompt is known to be accepted
}

// Released migrations never change, and later ones may only add: an older gateway may share
// the file. The first release left the version at 0, so the first must allow for its table.
var migrations = []string{`
CREATE TABLE IF NOT EXISTS streams (
	id         TEXT PRIMARY KEY,
	request    TEXT NOT NULL,
	session_id TEXT NOT NULL,
	run_id     TEXT NOT NULL,
	-- When its copy in Redis expires, in Unix seconds; null until a whole one is made.
	expires_at INTEGER
);
CREATE INDEX IF NOT EXISTS streams_by_expiry ON streams (expires_at)`, `
CREATE TABLE callbacks (
	stream_id       TEXT PRIMARY KEY,
	webhook_id      TEXT NOT NULL,
	url             TEXT NOT NULL,
	courier         TEXT NOT NULL,
	state           TEXT NOT NULL DEFAULT 'pending',
	attempts        INTEGER NOT NULL DEFAULT 0,
	-- Times are in Unix milliseconds, and 0 for none.
	last_attempt_at INTEGER NOT NULL DEFAULT 0,
	last_status     INTEGER NOT NULL DEFAULT 0,
	last_error      TEXT NOT NULL DEFAULT '',
	next_attempt_at INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX pending_callbacks ON callbacks (courier, stream_id) WHERE state = 'pending';
-- A trigger, so that it holds for an older gateway too. Replacing a stream's row does not fire it.
CREATE TRIGGER forget_callback AFTER DELETE ON streams BEGIN
	DELETE FROM callbacks WHERE stream_id = old.id;
END`,
}

// index is the records of this home's streams. Several gateways may share it.
type index struct {
	dir string
	db  *sql.DB
}

func openIndex(ctx context.Context, dir string) (*index, error) {
	if err := os.MkdirAll(filepath.Join(dir, "locks"), 0o700); err != nil {
		return nil, err
	}
	x := &index{dir: dir}
	// SQLite can report a new file as busy, despite its timeout, if two open it at once.
	unlock, err := x.lockFile(ctx, "open")
	if err != nil {
		return nil, err
	}
	defer unlock()
	// SQLite would make the file readable by all. Its other files take after this one.
	path := filepath.Join(dir, "streams.db")
	if _, err := os.Stat(path); err != nil {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
	}
	// Full syncs: a key that a power cut lost would let a retry run its prompt twice.
	source := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: "_pragma=busy_timeout(10000)&_pragma=synchronous(full)"}
	x.db, err = sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	x.db.SetMaxOpenConns(1)
	if err := migrate.Apply(ctx, x.db, migrations); err != nil {
		x.close()
		return nil, err
	}
	return x, nil
}

func (x *index) close() { _ = x.db.Close() }

// lock keeps others from starting the stream with this id. Ids share 256 lock files,
// since a lock file cannot safely be removed.
func (x *index) lock(ctx context.Context, id string) (unlock func(), err error) {
	return x.lockFile(ctx, id[:2])
}

func (x *index) lockNamed(name string) *flock.Flock {
	return flock.New(filepath.Join(x.dir, "locks", name))
}

func (x *index) lockFile(ctx context.Context, name string) (unlock func(), err error) {
	lock := x.lockNamed(name)
	_, err = lock.TryLockContext(ctx, lockPoll)
	return func() { _ = lock.Close() }, err
}

func (x *index) find(ctx context.Context, id string) (rec record, found bool, err error) {
	records, err := x.query(ctx, selectRecords+`WHERE id = ?`, id)
	if len(records) == 0 {
		return rec, false, err
	}
	return records[0], true, err
}

func (x *index) put(ctx context.Context, rec record) error {
	_, err := x.db.ExecContext(ctx, putRecord, rec.id, rec.request, rec.sessionID, rec.runID)
	return err
}

func (x *index) remove(ctx context.Context, id string) error {
	_, err := x.db.ExecContext(ctx, deleteRecord, id)
	return err
}

func (x *index) setExpiry(ctx context.Context, id string, at time.Time) error {
	_, err := x.db.ExecContext(ctx, `UPDATE streams SET expires_at = ?1 WHERE id = ?2 AND expires_at IS NOT ?1`, at.Unix(), id)
	return err
}

// unexpired lists the streams that should have a copy in Redis, newest first.
func (x *index) unexpired(ctx context.Context, now time.Time) ([]record, error) {
	return x.query(ctx, selectRecords+`WHERE run_id != '' AND (expires_at IS NULL OR expires_at > ?) ORDER BY rowid DESC`, now.Unix())
}

func (x *index) all(ctx context.Context) ([]record, error) { return x.query(ctx, selectRecords) }

const (
	selectRecords = `SELECT id, request, session_id, run_id FROM streams `
	putRecord     = `INSERT OR REPLACE INTO streams (id, request, session_id, run_id) VALUES (?, ?, ?, ?)`
	deleteRecord  = `DELETE FROM streams WHERE id = ?`
)

func (x *index) query(ctx context.Context, statement string, args ...any) ([]record, error) {
	rows, err := x.db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var records []record
	for rows.Next() {
		var rec record
		if err := rows.Scan(&rec.id, &rec.request, &rec.sessionID, &rec.runID); err != nil {
			return nil, err
		}
		records = append(records, rec)
	}
	return records, rows.Err()
}
