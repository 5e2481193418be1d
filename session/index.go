package session

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"magi/agentproto"
)

// The search index is a database of its own, which whoever searches brings up to
// date from the log. So it costs a commit nothing, its damage stops no prompt,
// and it covers what an older host writes. One process at a time has it open.
const (
	// indexVersion must be raised when the schema, searchable or trigrams changes.
	indexVersion = 1
	indexSchema  = `
CREATE VIRTUAL TABLE texts USING fts5 (trigrams, content = '', contentless_delete = 1, tokenize = 'ascii');
-- The last event indexed. Its rowid would not do, since VACUUM may change that.
CREATE TABLE progress (session INTEGER NOT NULL, id TEXT NOT NULL, pos INTEGER NOT NULL) STRICT;`

	// A row of the index is a session's key and, in its low bits, the position
	// of an entry. So a session's rows are a range, and need no other column.
	posBits = 32
	// titlePos is the row of the title: that of the session's first event.
	titlePos = 1

	// A transaction of the indexer ends at either bound.
	indexBatchEvents = 4096
	indexBatchBytes  = 1 << 20

	indexLockRetry = 2 * time.Millisecond
)

var errStaleIndex = errors.New("the search index does not match the log")

func indexRow(key, pos int64) int64 { return key<<posBits | pos }

type index struct {
	db  *sql.DB
	log *sql.DB
}

func (s *Store) indexPath() string { return s.path + ".search" }

func (s *Store) lockIndex(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, busyTimeout)
	defer cancel()
	lock := flock.New(s.indexPath()+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, indexLockRetry); err != nil {
		return nil, fmt.Errorf("wait for another magi to finish with %s: %w", s.indexPath(), err)
	}
	return func() { _ = lock.Close() }, nil
}

// withIndex calls use with the index up to date. If that is damaged or belongs
// to another log, it is made anew.
func (s *Store) withIndex(ctx context.Context, use func(*index) error) error {
	unlock, err := s.lockIndex(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	current := func(index *index) error {
		if err := index.catchUp(ctx); err != nil {
			return err
		}
		return use(index)
	}
	// SQLite has many ways to report damage, so any error that will not pass is taken for it.
	if err := s.useIndex(ctx, current); err == nil || MayPass(err) || ctx.Err() != nil {
		return err
	}
	if err := s.removeIndex(); err != nil {
		return err
	}
	return s.useIndex(ctx, current)
}

// Index brings the search index up to date, which spares the next search that
// work. What it has done when ctx ends is kept.
func (s *Store) Index(ctx context.Context) error {
	return s.withIndex(ctx, func(*index) error { return nil })
}

func (s *Store) removeIndex() error {
	for _, path := range []string{s.indexPath() + "-journal", s.indexPath()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// useIndex opens the index for use. The caller has its lock.
func (s *Store) useIndex(ctx context.Context, use func(*index) error) error {
	createPrivate(s.indexPath())
	db, err := connect(s.indexPath())
	if err != nil {
		return err
	}
	defer db.Close()
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	switch version {
	case 0:
		if _, err := db.ExecContext(ctx, fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", indexSchema, indexVersion)); err != nil {
			return err
		}
	case indexVersion:
	default:
		return errStaleIndex
	}
	return use(&index{db: db, log: s.db})
}

// mark is an event of the log.
type mark struct {
	key, pos  int64
	sessionID string
	rowid     int64
}

// progress returns the last event indexed; the zero mark if there is none.
func (x *index) progress(ctx context.Context) (last mark, err error) {
	err = x.db.QueryRowContext(ctx, "SELECT session, id, pos FROM progress").Scan(&last.key, &last.sessionID, &last.pos)
	if errors.Is(err, sql.ErrNoRows) {
		return last, nil
	}
	if err != nil {
		return last, err
	}
	err = x.log.QueryRowContext(ctx, "SELECT events.rowid FROM events JOIN sessions ON session = key WHERE key = ? AND id = ? AND pos = ?",
		last.key, last.sessionID, last.pos).Scan(&last.rowid)
	if errors.Is(err, sql.ErrNoRows) {
		err = errStaleIndex
	}
	return last, err
}

func (x *index) catchUp(ctx context.Context) error {
	last, err := x.progress(ctx)
	for err == nil {
		texts, next, err := x.textsAfter(ctx, last)
		if err != nil || next == last {
			return err
		}
		if err := x.add(context.WithoutCancel(ctx), texts, next); err != nil {
			return err
		}
		last = next
	}
	return err
}

// textsAfter returns a batch of what can be searched for, by row of the index,
// and the last event that it read.
func (x *index) textsAfter(ctx context.Context, last mark) (map[int64]string, mark, error) {
	rows, err := x.log.QueryContext(ctx, `SELECT e.rowid, key, id, pos, name, data,
			coalesce((SELECT min(pos) FROM events INDEXED BY events_by_item WHERE session = key AND item = e.item), pos)
		FROM events AS e CROSS JOIN sessions ON session = key
		WHERE e.rowid > ? AND name NOT IN (?, ?) ORDER BY e.rowid LIMIT ?`,
		last.rowid, agentproto.MessageDelta{}.EventName(), agentproto.ToolOutput{}.EventName(), indexBatchEvents)
	if err != nil {
		return nil, last, err
	}
	defer rows.Close()
	texts := map[int64]string{}
	for size := 0; size < indexBatchBytes && rows.Next(); {
		var name string
		var data []byte
		var entryPos int64
		if err := rows.Scan(&last.rowid, &last.key, &last.sessionID, &last.pos, &name, &data, &entryPos); err != nil {
			return nil, last, err
		}
		payload := agentproto.DecodePayload(name, data)
		if _, renamed := payload.(agentproto.SessionRenamed); renamed {
			entryPos = titlePos
		}
		if text := searchable(payload); text != "" {
			texts[indexRow(last.key, entryPos)] = text
			size += len(text)
		}
	}
	return texts, last, rows.Err()
}

func (x *index) add(ctx context.Context, texts map[int64]string, last mark) error {
	return inTransaction(ctx, x.db, func(tx *sql.Tx) error {
		insert, err := tx.PrepareContext(ctx, "INSERT OR REPLACE INTO texts (rowid, trigrams) VALUES (?, ?)")
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, row := range slices.Sorted(maps.Keys(texts)) { // FTS5 flushes at each row that is out of order
			if _, err := insert.ExecContext(ctx, row, indexTerms(texts[row])); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, "DELETE FROM progress; INSERT INTO progress VALUES (?1, ?2, ?3)", last.key, last.sessionID, last.pos)
		return err
	})
}

func (x *index) verify(ctx context.Context) error {
	var finding string
	if err := x.db.QueryRowContext(ctx, "PRAGMA quick_check").Scan(&finding); err != nil {
		return err
	}
	if finding != "ok" {
		return errStaleIndex
	}
	return nil
}

// lastMatches returns the row of the last match in each session, the newest session first.
func (x *index) lastMatches(ctx context.Context, expression string, limit int) ([]int64, error) {
	rows, err := x.db.QueryContext(ctx, "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rowid DESC", expression)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var matches []int64
	for len(matches) < limit && rows.Next() {
		var match int64
		if err := rows.Scan(&match); err != nil {
			return nil, err
		}
		if len(matches) == 0 || matches[len(matches)-1]>>posBits != match>>posBits {
			matches = append(matches, match)
		}
	}
	return matches, rows.Err()
}
