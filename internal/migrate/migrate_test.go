package migrate

import (
	"database/sql"
	"errors"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"
)

func TestStepsRunOnceAndAllOrNone(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "test.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const first, second = "CREATE TABLE t (a)", "ALTER TABLE t ADD b"

	if err := Apply(t.Context(), db, []string{first}); err != nil {
		t.Fatal(err)
	}
	if err := Apply(t.Context(), db, []string{first, second, "nonsense"}); err == nil {
		t.Fatal("a bad step was applied")
	}
	// Either step would fail if it ran twice.
	if err := Apply(t.Context(), db, []string{first, second}); err != nil {
		t.Fatal(err)
	}
	if err := Apply(t.Context(), db, []string{first}); !errors.Is(err, ErrNewer) {
		t.Errorf("an older magi gets %v", err)
	}
}
