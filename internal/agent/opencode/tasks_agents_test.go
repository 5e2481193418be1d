//go:build agents

package opencode

import (
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/testkit/agents"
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
	r.model.Handle(func(request ms.Request) ms.Reply {
		if !strings.Contains(request.Text(ms.RoleUser), subagentPrompt) {
			return ms.Text("Noted.")
		}
		select {
		case reply := <-queue:
			return reply
		default:
			r.Error("the subagent asked once too often")
			return ms.Text("Surplus.")
		}
	})
}

// wantNoWake runs a turn, whose request must be the first since the given number.
func (r *rig) wantNoWake(requests int) {
	r.Helper()
	r.model.Script(ms.Text("Still here."))
	r.turn("Are you there?")
	equal(r.T, "the requests", len(r.model.Requests()), requests+1)
	equal(r.T, "the prompt's count", r.lastRequest().Count("Are you there?"), 1)
	equal(r.T, "the turns that began by themselves", only[agent.Woke](r.seen()), nil)
}

func TestBackgroundShellOutlivesAnInterruptAndWakesATurn(t *testing.T) {
	gate := ms.NewGate()
	r := newRig(t, agents.OpenCode, ms.Calls(ms.BackgroundShell(waitForFile+"; exit 4")), ms.Text("Never.").HeldAt(gate, 0), ms.Text("It ended.")).start()
	r.recordAs("background_shell")
	r.send("Start it.")
	r.allow()
	r.reached(gate)
	r.check(r.agent.Interrupt(r.ctx))
	r.ended(agentproto.Cancelled)
	r.taskSays("waiting")

	r.touch()
	equal(t, "the turn that ended", next[agent.Woke](r).TurnID, r.ended(agentproto.Completed).TurnID)
	equal(t, "the exit code", r.task(agentproto.TaskShell, agentproto.WorkFailed).ExitCode, new(4))
	r.taskSays("finished")
}

func TestKillingAShellWakesNothingAndSparesTheOthers(t *testing.T) {
	r := newRig(t, agents.OpenCode,
		ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.BackgroundShell(waitForFile)), ms.Text("Started."),
	).start()
	r.send("Start them.")
	r.allow()
	r.allow()
	r.ended(agentproto.Completed)

	r.check(r.agent.KillTask(r.ctx, r.task(agentproto.TaskShell, agentproto.WorkRunning).TaskID))
	equal(t, "the task that was stopped", r.task(agentproto.TaskShell, agentproto.WorkStopped).Command, "sleep 600")
	r.wantNoWake(3)
	equal(t, "how often the model is told", r.lastRequest().Count("stopped this background task: sleep 600"), 1)
	equal(t, "how often it has its last answer", r.lastRequest().Count("Started."), 1)

	r.model.Script(ms.Text("It ended."))
	r.touch()
	next[agent.Woke](r)
	r.ended(agentproto.Completed)
}

func TestKillingAShellInMidTurn(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.Shell(waitForFile)), ms.Text("Done.")).start()
	r.send("Start them.")
	r.allow()
	r.allow()
	r.check(r.agent.KillTask(r.ctx, r.task(agentproto.TaskShell, agentproto.WorkRunning).TaskID))
	r.task(agentproto.TaskShell, agentproto.WorkStopped)
	r.touch()
	r.ended(agentproto.Completed)
	r.wantNoWake(3)
}

// An interrupt straight after the approval can land while the command is starting.
func TestNoCommandOutlivesAnEarlyInterrupt(t *testing.T) {
	r := newRig(t, agents.OpenCode).start()
	const rounds = 8
	for range rounds {
		r.model.Script(ms.Calls(ms.Shell("sleep 600")))
		r.send("Run it.")
		r.allow()
		r.check(r.agent.Interrupt(r.ctx))
		r.ended(agentproto.Cancelled)
	}
	r.wantNoWake(rounds)
	server := r.session().server
	running, err := get[[]shellInfo](r.ctx, server, server.here("/api/shell"))
	r.check(err)
	equal(t, "the commands that run", running, nil)
}

func TestForegroundSubagent(t *testing.T) {
	r := newRig(t, agents.OpenCode, subagent("false"), ms.Calls(ms.Shell("echo 12")), ms.Text("Twelve sheep."), ms.Text("It says twelve.")).start()
	r.recordAs("foreground_subagent")
	r.send("Ask for help.")
	equal(t, "the task that asks", r.allow().TaskID, "")
	r.ended(agentproto.Completed)
	equal(t, "the tasks", only[agentproto.Task](r.seen()), nil)
	equal(t, "how often the model gets the answer", r.lastRequest().Count("Twelve sheep."), 1)
}

func TestBackgroundSubagentAsksAfterTheTurnAndWakesAnother(t *testing.T) {
	gate := ms.NewGate()
	r := newRig(t, agents.OpenCode, subagent("true"))
	r.scriptSubagent(ms.Calls(ms.Shell("echo 12")).HeldAt(gate, 0), ms.Text("Twelve sheep."))
	r.start().recordAs("background_subagent")
	r.turn("Ask for help.")
	gate.Open()
	equal(t, "the task that asks", r.allow().TaskID, r.task(agentproto.TaskSubagent, agentproto.WorkRunning).TaskID)
	next[agent.Woke](r)
	r.ended(agentproto.Completed)
	r.task(agentproto.TaskSubagent, agentproto.WorkCompleted)
	r.taskSays("Twelve sheep.")
}

// startBusySubagent leaves a subagent waiting for the model, after three requests in all.
func (r *rig) startBusySubagent() agentproto.Task {
	gate := ms.NewGate()
	r.model.Script(subagent("true"))
	r.scriptSubagent(ms.Text("Never.").HeldAt(gate, 0))
	r.start().turn("Ask for help.")
	r.reached(gate)
	return r.task(agentproto.TaskSubagent, agentproto.WorkRunning)
}

func TestKillingASubagentWakesNothing(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	task := r.startBusySubagent()
	r.check(r.agent.KillTask(r.ctx, task.TaskID))
	r.task(agentproto.TaskSubagent, agentproto.WorkStopped)
	r.wantNoWake(3)
}

func TestCloseWakesNothing(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.startBusySubagent()
	r.model.Script(ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.Shell("echo waiting; sleep 600")))
	r.send("Start more.")
	r.allow()
	r.allow()
	next[agentproto.ToolOutput](r)

	process := r.session().server.process
	r.agent.Close(r.ctx)
	r.agent = nil
	select {
	case <-process.Gone():
	case <-r.ctx.Done():
		t.Fatalf("Close left %v", r.group.Detached())
	}

	r.read = len(r.seen())
	r.start().wantNoWake(5)
	equal(t, "how often the model has the stopped prompt", r.lastRequest().Count("Start more."), 1)
}
