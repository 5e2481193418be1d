package builtin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
)

func newDemo(t *testing.T) *harness {
	h := newHarness(t)
	h.spec.Name, h.spec.BaseURL = Demo, ""
	return h
}

func (h *harness) answer() string { return last[agentproto.MessageReconcile](h).Text }

func TestDemoExplainsItself(t *testing.T) {
	t.Parallel()
	h := newDemo(t)
	h.completes("fix my tests")
	h.contains(h.answer(), append(New(h.spec).Probe(t.Context(), nil, "").Suggestions, "no model", "magi doctor")...)
	h.completes("1")
	h.contains(h.answer(), "| Key |")
}

func TestDemoRunsACommand(t *testing.T) {
	t.Parallel()
	h := newDemo(t)
	h.send("run a command.")
	h.allow()
	h.ends(agentproto.Completed)
	h.contains(last[agentproto.ToolOutput](h).Text, "step 3 of 3")
	h.contains(h.answer(), "real process")
}

func TestDemoEditsOnlyItsScratchFile(t *testing.T) {
	t.Parallel()
	h := newDemo(t)
	h.send("Edit a scratch file")
	path := h.allow().Subject
	h.ends(agentproto.Completed)
	text, err := os.ReadFile(path)
	h.must(err)
	h.contains(string(text), "Hello")
	if files, _ := os.ReadDir(h.opts.Cwd); len(files) > 0 || !strings.HasPrefix(path, h.opts.Dir) {
		t.Errorf("edited %s, and left %v", path, files)
	}

	h.send("Edit a scratch file")
	h.must(h.Answer(t.Context(), dt.Next[agentproto.Approval](h.Events).ApprovalID, agentproto.Answer{Decision: agentproto.Decline}))
	h.ends(agentproto.Completed)
	h.contains(h.answer(), "did not go ahead")
}

func TestDemoTaskWakesIt(t *testing.T) {
	t.Parallel()
	h := newDemo(t)
	// With this sleep first on PATH, the task's seconds last until the test says.
	sleep := h.file("bin/sleep", "#!/bin/sh\nuntil [ -e go ]; do /bin/sleep 0.01; done\n")
	h.must(os.Chmod(sleep, 0o700))
	h.spec.Env = []string{"PATH=" + filepath.Dir(sleep) + ":/usr/bin:/bin"}
	h.send("Start a background task")
	h.allow()
	h.ends(agentproto.Completed)
	h.file("go", "")
	dt.Next[agent.Woke](h.Events)
	h.ends(agentproto.Completed)
	h.contains(h.answer(), "woke me: exit status 0.")
}

func TestDemoLimitHoldsUntilItsReset(t *testing.T) {
	t.Parallel()
	h := newDemo(t)
	synctest.Test(t, func(*testing.T) {
		h.Events = dt.NewEvents(t) // the fake clock moves only past the bubble's own channels
		defer h.stop()
		h.send("Hit a rate limit")
		first := h.ends(agentproto.Failed)
		if first.Class != agentproto.FailureUsageLimit || time.Until(first.ResetAt) != demoLimit {
			t.Errorf("failure = %+v", first)
		}
		h.stop()
		time.Sleep(demoLimit / 2)
		h.send("")
		if early := h.ends(agentproto.Failed); !early.ResetAt.Equal(first.ResetAt) {
			t.Errorf("the reset moved from %v to %v", first.ResetAt, early.ResetAt)
		}
		time.Sleep(demoLimit / 2)
		h.completes("")
		h.contains(h.answer(), "has reset")
	})
}
