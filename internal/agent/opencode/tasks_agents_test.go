//go:build agents

package opencode

import (
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

const subagentPrompt = "Count the sheep."

func subagent(background string) ms.Reply {
	return ms.Calls(ms.Tool("subagent", `{"agent":"general","description":"Count","prompt":"`+subagentPrompt+`","background":`+background+`}`))
}

// scriptSubagent answers a subagent with replies. It runs beside its parent, which is told "Noted." from now on.
func (r *rig) scriptSubagent(replies ...ms.Reply) {
	queue := make(chan ms.Reply, len(replies))
	for _, reply := range replies {
		queue <- reply
	}
	r.Model.Handle(func(request ms.Request) ms.Reply {
		if !strings.Contains(request.Text(ms.RoleUser), subagentPrompt) {
			return ms.Text("Noted.")
		}
		select {
		case reply := <-queue:
			return reply
		default:
			r.t.Error("the subagent asked once too often")
			return ms.Text("Surplus.")
		}
	})
}

// wantNoWake runs a turn, whose request must be the first since the given number.
func (r *rig) wantNoWake(requests int) {
	r.t.Helper()
	r.Script(ms.Text("Still here."))
	r.Turn("Are you there?")
	dt.Equal(r.t, "the requests", len(r.Model.Requests()), requests+1)
	r.WantHeard("Are you there?", 1)
	dt.Equal(r.t, "the turns that began by themselves", dt.Seen[agent.Woke](r.Events), nil)
}

func TestBackgroundShellOutlivesAnInterruptAndWakesATurn(t *testing.T) {
	gate := ms.NewGate()
	r := newRig(t, agents.OpenCode, ms.Calls(ms.BackgroundShell(waitForFile+"; exit 4")), ms.Text("Never.").HeldAt(gate, 0), ms.Text("It ended."))
	r.recordAs("background_shell")
	r.Begin("Start it.")
	r.allowNext()
	r.Reach(gate)
	r.Cancel()
	r.taskSays("waiting")

	r.touch()
	dt.Equal(t, "the turn that ended", dt.Next[agent.Woke](r.Events).TurnID, r.Finish(agentproto.Completed).TurnID)
	dt.Equal(t, "the exit code", r.task(agentproto.TaskShell, agentproto.WorkFailed).ExitCode, new(4))
	r.taskSays("finished")
}

func TestKillingAShellWakesNothingAndSparesTheOthers(t *testing.T) {
	r := newRig(t, agents.OpenCode,
		ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.BackgroundShell(waitForFile)), ms.Text("Started."),
	)
	r.Begin("Start them.")
	r.allowNext()
	r.allowNext()
	r.Finish(agentproto.Completed)

	r.Check(r.KillTask(r.Context(), r.task(agentproto.TaskShell, agentproto.WorkRunning).TaskID))
	dt.Equal(t, "the task that was stopped", r.task(agentproto.TaskShell, agentproto.WorkStopped).Command, "sleep 600")
	r.wantNoWake(3)
	r.WantHeard("stopped this background task: sleep 600", 1)
	r.WantHeard("Started.", 1)

	r.Script(ms.Text("It ended."))
	r.touch()
	dt.Next[agent.Woke](r.Events)
	r.Finish(agentproto.Completed)
}

func TestKillingAShellInMidTurn(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.Shell(waitForFile)), ms.Text("Done."))
	r.Begin("Start them.")
	r.allowNext()
	r.allowNext()
	r.Check(r.KillTask(r.Context(), r.task(agentproto.TaskShell, agentproto.WorkRunning).TaskID))
	r.task(agentproto.TaskShell, agentproto.WorkStopped)
	r.touch()
	r.Finish(agentproto.Completed)
	r.wantNoWake(3)
}

// An interrupt straight after the approval can land while the command is starting.
func TestNoCommandOutlivesAnEarlyInterrupt(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	const rounds = 8
	for range rounds {
		r.Script(ms.Calls(ms.Shell("sleep 600")))
		r.Begin("Run it.")
		r.allowNext()
		r.Cancel()
	}
	r.wantNoWake(rounds)
	server := r.session().server
	running, err := get[[]shellInfo](r.Context(), server, server.here("/api/shell"))
	r.Check(err)
	dt.Equal(t, "the commands that run", running, nil)
}

func TestForegroundSubagent(t *testing.T) {
	r := newRig(t, agents.OpenCode, subagent("false"), ms.Calls(ms.Shell("echo 12")), ms.Text("Twelve sheep."), ms.Text("It says twelve."))
	r.recordAs("foreground_subagent")
	r.Begin("Ask for help.")
	dt.Equal(t, "the task that asks", r.allowNext().TaskID, "")
	r.Finish(agentproto.Completed)
	dt.Equal(t, "the tasks", dt.Seen[agentproto.Task](r.Events), nil)
	r.WantHeard("Twelve sheep.", 1)
}

func TestBackgroundSubagentAsksAfterTheTurnAndWakesAnother(t *testing.T) {
	gate := ms.NewGate()
	r := newRig(t, agents.OpenCode, subagent("true"))
	r.scriptSubagent(ms.Calls(ms.Shell("echo 12")).HeldAt(gate, 0), ms.Text("Twelve sheep."))
	r.recordAs("background_subagent")
	r.Turn("Ask for help.")
	gate.Open()
	dt.Equal(t, "the task that asks", r.allowNext().TaskID, r.task(agentproto.TaskSubagent, agentproto.WorkRunning).TaskID)
	dt.Next[agent.Woke](r.Events)
	r.Finish(agentproto.Completed)
	r.task(agentproto.TaskSubagent, agentproto.WorkCompleted)
	r.taskSays("Twelve sheep.")
}

// startBusySubagent leaves a subagent waiting for the model, after three requests in all.
func (r *rig) startBusySubagent() agentproto.Task {
	gate := ms.NewGate()
	r.Script(subagent("true"))
	r.scriptSubagent(ms.Text("Never.").HeldAt(gate, 0))
	r.Turn("Ask for help.")
	r.Reach(gate)
	return r.task(agentproto.TaskSubagent, agentproto.WorkRunning)
}

func TestKillingASubagentWakesNothing(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	task := r.startBusySubagent()
	r.Check(r.KillTask(r.Context(), task.TaskID))
	r.task(agentproto.TaskSubagent, agentproto.WorkStopped)
	r.wantNoWake(3)
}

func TestCloseWakesNothing(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.startBusySubagent()
	r.Script(ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.Shell("echo waiting; sleep 600")))
	r.Begin("Start more.")
	r.allowNext()
	r.allowNext()
	dt.Next[agentproto.ToolOutput](r.Events)

	process := r.session().server.process
	r.Close(r.Context())
	r.Agent = nil
	select {
	case <-process.Gone():
	case <-r.Context().Done():
		t.Fatalf("Close left %v", r.Group.Detached())
	}
	r.Stop()
	r.wantNoWake(5)
	r.WantHeard("Start more.", 1)
}
