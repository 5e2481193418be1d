package tui_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"

	ms "magi/internal/testkit/modelserver"
)

func TestStopOvertakesPromptsThatAreStuck(t *testing.T) {
	m := install(t, ms.Calls(ms.Shell("echo $$ >pid; exec sleep 600")))
	w := open(t, m, "--mode", "auto")
	w.Type("go", enter)
	pid := pidIn(m, "pid")
	w.See("sleep 600")

	db, err := sql.Open("sqlite", filepath.Join(m.State, "sessions.db")+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	lock, err := db.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	w.Type("stuck in its commit", enter, "stuck behind that", enter)
	w.See("stuck behind that")
	w.Type(ctrl('c'))
	w.See("The work has stopped")
	if alive(pid) {
		t.Error("the command still runs")
	}
	_ = lock.Rollback()
	w.See("queued: stuck in its commit")
	w.draft("stuck behind that")
}
