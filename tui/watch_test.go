package tui_test

import (
	"strings"
	"testing"

	ms "magi/internal/testkit/modelserver"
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
