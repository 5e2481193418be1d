package e2e

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/link"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

const mayDelegate = `allow = ["delegate:second"]`

func delegation() ms.Reply {
	return ms.Calls(ms.Tool("delegate_task", `{"prompt":"the errand","provider":"second"}`))
}

func TestADelegatedTaskWakesItsIdleParent(t *testing.T) {
	onAgents(t, delegatingAgents(), func(t *testing.T, m *magitest.Magi) {
		child := addSecond(t, m, mayDelegate)
		gate := ms.NewGate()
		child.Script(ms.Calls(ms.Shell("touch made")).HeldAt(gate, 0), ms.Text("the child's findings"))
		s, capabilities := m.Session(), ms.Tool("orchestrator_capabilities", `{}`)
		if m.Agent.Name == agents.Qwen.Name { // it does not wait for MCP servers, in its own terminal either
			m.Eventually("magi's tools", func() bool {
				m.Model.Script(ms.Text("Ready."))
				s.Turn("ready?")
				return lastRequest(m).Offers(capabilities)
			})
		}
		m.Model.Script(ms.Calls(capabilities), delegation(), ms.Text("Delegated."))
		s.Turn("go")
		wantContains(t, strings.Join(lastRequest(m).ToolResults(), "\n"), "second", "task_id")
		task := taskFor(s, "the errand")

		// The child asks, in its parent's mode, and the parent's person answers.
		m.Model.Script(ms.Text("Thanks."))
		gate.Open()
		approval := s.Asked()
		if approval.TaskID != task.TaskID {
			t.Errorf("the approval is %+v", approval)
		}
		_, err := agentproto.ModeSet.Call(m.Context(), s.Client, agentproto.ModeSetParams{SessionID: task.ChildID, Mode: agentproto.ModeAuto})
		if err == nil {
			t.Error("the child's mode became looser than its parent's")
		}
		s.Decide(approval, agentproto.Allow)
		if got := s.Completed(); got != "Thanks." || s.State.LastRun.Cause != agentproto.CauseWake {
			t.Errorf("the run %+v says %q", s.State.LastRun, got)
		}
		m.ReadFile("made")
		wantOnce(t, lastRequest(m), "the child's findings")
	})
}

func TestADelegatedResultSurvivesALimitAndACrash(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		child := addSecond(t, m, mayDelegate)
		gate := ms.NewGate()
		child.Script(ms.Text("the findings").HeldAt(gate, 0))
		m.WriteFile("job.sh", "touch started; "+untilExists("go"))
		m.Model.Script(delegation(), ms.Calls(ms.Shell("sh job.sh")), limited(m, time.Hour))
		s := autoSession(m)
		s.Prompt("count the zebras")
		m.Eventually("the command", func() bool { _, err := os.Stat(m.Path("started")); return err == nil })
		gate.Open()
		magitest.Next[agentproto.InputQueued](s)
		m.WriteFile("go", "")
		magitest.Next[agentproto.Limit](s)

		_ = s.Close()
		crash(t, m, s.ID)
		m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Understood.") })
		s = m.Reopen(s.ID)
		resume(s)
		s.Until("all to be answered", func(state agentproto.State) bool { return state.Run == nil && len(state.Queue) == 0 })
		wantOnce(t, lastRequest(m), "count the zebras", "the findings")
	})
}

func TestAChildThatEndsWhileItsParentIsDownIsHeardOnce(t *testing.T) {
	m := onBuiltin(t)
	child := addSecond(t, m, mayDelegate)
	gate := ms.NewGate()
	child.Script(ms.Text("the findings").HeldAt(gate, 0))
	m.Model.Script(delegation(), ms.Text("Delegated."), ms.Text("Thanks."))
	s := m.Session()
	s.Turn("go")
	<-gate.Reached()
	_ = s.Close()
	crash(t, m, s.ID)
	gate.Open()
	m.Restart()

	s = m.Open(s.ID)
	s.Sees("Thanks.")
	m.Restart()
	wantRuns(t, m.Reopen(s.ID), 2)
	wantOnce(t, lastRequest(m), "the findings")
}

func TestStopReachesChildrenAndWakesNothing(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		child := addSecond(t, m, mayDelegate)
		command := newSleeper()
		child.Script(ms.Calls(ms.Shell(string(command))))
		m.Model.Script(delegation(), ms.Text("Delegated."))
		s := autoSession(m)
		s.Turn("go")
		awaitAlive(m, command)
		s.Stop()
		wantGone(t, command)
		m.Restart()
		s = m.Reopen(s.ID)
		wantRuns(t, s, 1)
		if result := m.Run("result", s.State.Tasks[0].ChildID); result.Code != 130 || len(s.State.Queue) > 0 {
			t.Errorf("the child: %+v; the parent's queue: %+v", result, s.State.Queue)
		}
	})
}

func TestReadingAndCancellingADelegatedTask(t *testing.T) {
	m := onBuiltin(t)
	child := addSecond(t, m, mayDelegate)
	child.Script(ms.Text("so far", "never").HeldAt(ms.NewGate(), 1))
	m.Model.Script(delegation(), ms.Text("Delegated."))
	s := m.Session()
	s.Turn("go")
	task := taskFor(s, "the errand")
	s.Until("its output", func(state agentproto.State) bool { return state.Tasks[0].LastLine == "so far" })

	byID := `{"task_id":"` + task.ChildID + `"}`
	m.Model.Script(ms.Calls(ms.Tool("read_task", byID)), ms.Calls(ms.Tool("read_task", `{"task_id":"`+s.ID+`"}`)),
		ms.Calls(ms.Tool("cancel_task", byID)), ms.Text("Cancelled."))
	s.Turn("never mind")
	results := lastRequest(m).ToolResults()
	wantContains(t, results[1], "running", "so far")
	wantContains(t, results[2], "delegated no task")
	if got := ended(s, task); got.State != agentproto.WorkStopped {
		t.Errorf("the task ended as %s", got.State)
	}
	m.Restart()
	wantRuns(t, m.Reopen(s.ID), 2)
}

func TestDelegationIsCappedInDepth(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Handle(func(r ms.Request) ms.Reply {
		if len(r.ToolResults()) == 0 {
			return ms.Calls(ms.Tool("delegate_task", `{"prompt":"pass it on"}`))
		}
		return ms.Text(r.Last().Text)
	})
	id := detach(m, "pass it on")
	m.Restart()
	wantContains(t, m.Output("export", id), "only 2 deep")
	if sessions := list(t, m); len(sessions) != 3 {
		t.Errorf("there are %d sessions", len(sessions))
	}
}

func TestADelegatedTaskWaitsForItsParentsCheckpoint(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	open := m.Root + "/open"
	hookGit(t, m, "*ls-files*", untilExists(open))
	m.Model.Script(ms.Calls(ms.Tool("delegate_task", `{"prompt":"the errand"}`)))
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Done.") })
	s := m.Session()
	s.Prompt("go")
	magitest.Next(s, func(n agentproto.Notice) bool { return strings.Contains(n.Text, "Recording the files") })
	if len(s.State.Tasks) > 0 {
		t.Errorf("before the checkpoint, there is %+v", s.State.Tasks)
	}
	writeScript(t, open, "")
	s.Completed()
	taskFor(s, "the errand")
}

func TestOnlyTheSessionsAgentReachesItsTools(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Script(ms.Text("Hello."))
	s := m.Session()
	s.Turn("go")
	conn, err := link.Dial(m.Context(), filepath.Join(m.State, "sessions", s.ID, "tools.sock"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, `{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n") // it may have hung up already
	if n, _ := conn.Read(make([]byte, 1)); n > 0 {
		t.Error("the host answered a process that is not its agent")
	}
}
