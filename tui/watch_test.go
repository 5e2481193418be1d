package tui_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	ms "magi/internal/testkit/modelserver"
	"magi/session"
)

func TestOtherSessionsCallAndOneKeyGoesThere(t *testing.T) {
	gate := ms.NewGate()
	m := install(t, ms.Text("Seen by its own client."), ms.Text("Finished ", "alone.").HeldAt(gate, 1), ms.Calls(ms.Shell("touch made")), limited())
	w := open(t, m)
	m.Session().Turn("watched")

	alone := m.Session()
	alone.Prompt("left alone")
	<-gate.Reached()
	if err := alone.Close(); err != nil {
		t.Fatal(err)
	}
	gate.Open()
	w.See("ctrl+q 1 finished")

	asking := m.Session()
	asking.Prompt("make it")
	asking.Asked()
	m.Session().Prompt("too much")
	w.See("1 needs you, 1 finished, 1 limited")
	w.Wrote("\x1b]2;(elsewhere: 1 needs you, 1 finished, 1 limited) magi\a")

	w.Type(ctrl('q'))
	w.See("touch made", "ctrl+q 1 finished, 1 limited")
	w.Type(ctrl('q'))
	w.See("Finished alone.", "ctrl+q 1 needs you, 1 limited")
	asking.Stop()
	w.Type("/new", enter)
	w.Gone("Finished alone.")
	if s := w.See("ctrl+q 1 limited"); strings.Contains(s.Text, "finished") {
		t.Errorf("what was read is still called for:\n%s", s.Text)
	}
	w.Type(ctrl('q'))
	w.See("Resuming in")
	w.Type(ctrl('c'))
	w.See("Stopped")
}

func TestThePickerShowsUsageWindowsWithTheirAge(t *testing.T) {
	m := install(t)
	store, err := session.Open(t.Context(), filepath.Join(m.Connect().Info().Host.StateDir, "sessions.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	log, err := store.Create(t.Context(), "earlier", agentproto.SessionCreated{}, agentproto.AgentSynced{Provider: "openai"})
	if err == nil {
		err = log.Append(t.Context(), []agentproto.Event{{Pos: 3, At: time.Now().Add(-2 * time.Hour), Data: agentproto.Usage{Windows: []agentproto.UsageWindow{
			{Name: "7d", UsedPercent: 40}, {Name: "past", UsedPercent: 99, ResetAt: time.Now().Add(-time.Hour)},
		}}}})
	}
	if err != nil {
		t.Fatal(err)
	}
	w := open(t, m)
	w.Type("\x1bp")
	if s := w.See("7d 40%, 2h ago", "7d ━━━━──────  40%", "seen 2h ago"); s.Has("past") {
		t.Errorf("a window that has begun anew is shown:\n%s", s.Text)
	}
}
