package session

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"magi/agentproto"
)

// sqliteCode returns the primary result code in err's chain, or 0.
func sqliteCode(err error) int {
	const primary = 0xff
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code() & primary
	}
	return 0
}

func isDamage(err error) bool {
	return sqliteCode(err) == sqlite3.SQLITE_CORRUPT || sqliteCode(err) == sqlite3.SQLITE_NOTADB
}

// MayPass reports whether a write that failed is worth trying again, as when the
// disk is full or another process has the lock.
func MayPass(err error) bool {
	return slices.Contains([]int{
		sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL,
	}, sqliteCode(err))
}

// storageError is a refusal that keeps its cause.
type storageError struct {
	refusal *agentproto.Error
	cause   error
}

func (e *storageError) Error() string   { return e.refusal.Message }
func (e *storageError) Unwrap() []error { return []error{e.refusal, e.cause} }

func storageErrorf(cause error, format string, args ...any) error {
	return &storageError{refusal: agentproto.Errorf(agentproto.CodeStorageFailed, format, args...), cause: cause}
}

// Explain words an error of the database at path for a person, with the file and
// a way out. It returns any other error as it is.
func Explain(path string, err error) error {
	code := sqliteCode(err)
	if code == 0 || agentproto.CodeOf(err) != "" {
		return err
	}
	if _, missing := os.Stat(path); errors.Is(missing, fs.ErrNotExist) {
		return deleted(path)
	}
	switch {
	case isDamage(err):
		return damaged(path, err)
	case code == sqlite3.SQLITE_FULL:
		return storageErrorf(err, "the disk that holds %s is full; free some space", path)
	case code == sqlite3.SQLITE_IOERR:
		return storageErrorf(err, "the disk that holds %s is full or failing; free some space, or check it: %v", path, err)
	case code == sqlite3.SQLITE_BUSY:
		return storageErrorf(err, "another process keeps %s locked; end it, or let it go on if it is suspended", path)
	}
	return storageErrorf(err, "%s: %v", path, err)
}

func damaged(path string, cause error) error {
	return storageErrorf(cause, "%s is damaged: %v. Close magi, then restore the file from a backup, "+
		"save what is left with `sqlite3 FILE .recover`, or move it aside to start with no sessions", path, cause)
}

// CheckFile fails if the database's file was deleted or replaced since it was
// opened. SQLite would go on writing to a file that nobody can open again.
func (s *Store) CheckFile() error {
	now, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, s.file) {
		return deleted(s.path)
	}
	return nil
}

func deleted(path string) error {
	return storageErrorf(fs.ErrNotExist, "%s was deleted or replaced while magi had it open; start magi again", path)
}

func unknownSession(id string) error {
	return agentproto.Errorf(agentproto.CodeUnknownSession, "there is no session %q; `magi ls --all` lists them", id)
}
