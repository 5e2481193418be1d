package session

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"magi/agentproto"
)

func TestAWatcherHearsOfAnotherProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sessions.db")
	reader, writer := openAt(t, path), openAt(t, path)
	watcher := must(reader.Watch())
	if err := syscall.Mkfifo(filepath.Join(reader.watchers(), "left by a crash"), 0o600); err != nil {
		t.Fatal(err)
	}
	create(t, writer, "s").add(agentproto.Approval{ApprovalID: "a"})
	<-watcher.Changed
	if calling := must(reader.Calling(t.Context(), time.Now())); len(calling) != 1 || calling[0].Host.State != agentproto.Waiting {
		t.Errorf("calling: %+v", calling)
	}
	if err := watcher.Close(); err != nil {
		t.Fatal(err)
	}
	if left := must(os.ReadDir(reader.watchers())); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAllowancesOutliveTheirSession(t *testing.T) {
	store := newStore(t)
	w := create(t, store, "s")
	w.add(agentproto.AgentSynced{Provider: "claude"})
	w.add(agentproto.SelectionChanged{Selection: agentproto.Selection{Provider: "codex"}}) // for the next turn
	for _, used := range []float64{10, 40} {
		w.add(agentproto.Usage{Windows: []agentproto.UsageWindow{{Name: "5h", UsedPercent: used}}})
	}
	if err := store.Delete(t.Context(), "s"); err != nil {
		t.Fatal(err)
	}
	got := must(store.Allowances(t.Context()))
	if len(got["claude"]) != 1 || got["claude"][0].SeenAt.IsZero() {
		t.Fatalf("got %+v", got)
	}
	if diff := cmp.Diff(agentproto.UsageWindow{Name: "5h", UsedPercent: 40}, got["claude"][0].UsageWindow); diff != "" {
		t.Error(diff)
	}
}
