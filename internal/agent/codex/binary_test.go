//go:build agents

package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestDelegatedResultSurvivesARateLimit(t *testing.T) {
	t.Parallel()
	const job, result = "Count the sheep.", "There are twelve."
	m := magitest.New(t, agents.Codex)
	child := ms.NewGate()
	parent := make(chan ms.Reply, 5)
	parent <- ms.Calls(ms.Tool("delegate_task", `{"prompt":"`+job+`"}`))
	parent <- ms.Calls(ms.BackgroundShell(untilTold))
	parent <- ms.Text("Waiting").HeldAt(ms.NewGate(), 1)
	parent <- ms.Error(429, "{}")
	parent <- ms.Text("Twelve it is.")
	close(parent)
	m.Model.Handle(func(r ms.Request) ms.Reply {
		if r.Count("Delegate it.") == 0 {
			return ms.Text(result).HeldAt(child, 0)
		}
		return <-parent
	})
	s := m.Session()
	s.SetMode(agentproto.ModeAuto)
	s.Prompt("Delegate it.")
	s.Sees("Waiting")
	child.Open()

	limit := magitest.Next[agentproto.Limit](s)
	dt.Equal(t, "the class", limit.Class, agentproto.FailureUsageLimit)
	dt.Equal(t, "the reset", limit.ResetAt, time.Time{})
	dt.Equal(t, "the running tasks", len(s.State.RunningTasks()), 1)
	magitest.Call(s, agentproto.TurnResume, agentproto.SessionParams{SessionID: s.ID})
	if answer := s.Completed(); !strings.HasSuffix(answer, "Twelve it is.") {
		t.Errorf("the answer is %q", answer)
	}
	requests := m.Model.Requests()
	dt.Equal(t, "how often the model has the result", requests[len(requests)-1].Count(result), 1)

	m.WriteFile("end", "")
	s.Until("the command to end", func(s agentproto.State) bool { return len(s.RunningTasks()) == 0 })
	dt.Equal(t, "the runs", len(magitest.Seen[agentproto.RunStarted](s)), 1)
}

func TestStopThenResume(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Codex)
	m.Model.Script(ms.Calls(ms.BackgroundShell("setsid sleep 600 & sleep 600")), ms.Calls(ms.Shell(forever)), ms.Text("Still here."))
	s := m.Session()
	s.SetMode(agentproto.ModeAuto)
	s.Prompt("Serve, then test.")
	magitest.Next[agentproto.ToolOutput](s)
	dt.Equal(t, "the running tasks", len(s.State.RunningTasks()), 1)

	dt.Equal(t, "the survivors", s.Stop().Host.Survivors, nil)
	s.Finished(agentproto.Cancelled)
	files, err := os.ReadDir(m.Dir)
	if err != nil || len(files) > 0 {
		t.Errorf("the project holds %v (%v)", files, err)
	}
	dt.Equal(t, "the requests", len(m.Model.Requests()), 2)

	dt.Equal(t, "the next answer", s.Turn("Are you there?"), "Still here.")
	dt.Equal(t, "the briefs", magitest.Seen[agentproto.Handoff](s), nil)
	dt.Equal(t, "how often the model has the prompt", m.Model.Wait(t, 2).Count("Serve, then test."), 1)
}

func TestThreadIsNamedAfterAHandOff(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin, agents.Codex)
	m.Model.Script(ms.Text("Red."), ms.Text("Blue."))
	s := m.Session()
	s.Turn("Choose a colour for the shed")
	s.Provider(agents.Codex.Provider)
	s.Choose(agents.Codex.Provider, agents.Codex.Model, "")
	s.Turn("Another.")
	m.Eventually("the name in Codex's own list", func() bool {
		index, _ := os.ReadFile(filepath.Join(m.Home, ".codex", "session_index.jsonl"))
		return strings.Contains(string(index), `"thread_name":"Choose a colour for the shed"`)
	})
}
