//go:build agents

package opencode

import (
	"strings"
	"syscall"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

const (
	restartNotice = "The server restarted"
	parentHeader  = "X-Parent-Session-Id"
)

func (r *rig) crash() {
	r.t.Helper()
	r.Check(r.session().server.process.Signal(syscall.SIGKILL))
	dt.Next[agent.Exited](r.Events)
	r.Stop()
}

// wantLeftAlone starts the person's own service, which must resume none of the
// rig's work. The service says nothing when it is done, so it is given a session
// that it does resume, along with any others.
func (r *rig) wantLeftAlone() {
	r.t.Helper()
	const bait = "An ordinary session."
	first, resumed := ms.NewGate(), ms.NewGate()
	r.Model.Handle(func(request ms.Request) ms.Reply {
		switch {
		case request.Count(bait) == 0:
			r.t.Errorf("the service resumed our work: %v", request.Last())
			return ms.Text("Unseen.")
		case request.Count(restartNotice) == 0:
			return ms.Text("Never.").HeldAt(first, 0)
		default:
			return ms.Text("Never.").HeldAt(resumed, 0)
		}
	})
	ordinary := &rig{r.Beside(), r.t}
	ordinary.Env = append(ordinary.Env, configVariable+"={} // with a comment, which leaves no room for a shelter")
	ordinary.Begin(bait)
	r.Reach(first)
	ordinary.crash()

	group := proc.NewGroup(nil)
	defer group.Stop()
	service, err := group.Start(r.Spec.Run(r.Dir, []string{"serve", "--service", "--hostname", "127.0.0.1", "--port", "0"}))
	r.Check(err)
	defer service.Stdout.Close()
	defer service.Stdin.Close()
	r.Reach(resumed)
}

func TestTheServiceLeavesATurnAlone(t *testing.T) {
	for _, end := range []string{"running", "crashed"} {
		t.Run(end, func(t *testing.T) {
			gate := ms.NewGate()
			r := newRig(t, agents.OpenCode, ms.Text("Never.").HeldAt(gate, 0))
			r.Begin("Take your time.")
			r.Reach(gate)
			if end == "crashed" {
				r.crash()
			}
			r.wantLeftAlone()

			r.Stop()
			r.Script(ms.Text("Still here."))
			r.Turn("Are you there?")
			r.WantHeard(restartNotice, 0)
			r.WantHeard("Take your time.", 1)
		})
	}
}

func TestTheServiceLeavesASubagentAlone(t *testing.T) {
	t.Run("closed", func(t *testing.T) {
		r := newRig(t, agents.OpenCode)
		r.startBusySubagent()
		r.Stop()
		r.wantLeftAlone()
	})
	t.Run("crashed and resumed", func(t *testing.T) {
		r := newRig(t, agents.OpenCode)
		r.startBusySubagent()
		r.crash()
		r.Check(r.Start())
		r.Stop()
		r.wantLeftAlone()
	})
}

func TestThePersonsExperimentalSettingsHold(t *testing.T) {
	todos := `{"todos":[{"content":"Shear","status":"completed","priority":"high"},{"content":"Spin","status":"in_progress","priority":"high"},` +
		`{"content":"Dye","status":"cancelled","priority":"low"},{"content":"Knit","status":"pending","priority":"low"}]}`
	r := newRig(t, agents.OpenCode, ms.Calls(ms.Tool("todowrite", todos)), subagent("false"), ms.Text("Twelve."), ms.Text("Done."))
	r.configure(`"experimental": {"todo": true}`)
	r.recordAs("todos")
	r.Turn("Plan it.")
	dt.Equal(t, "the checklists", len(dt.Seen[agentproto.Todos](r.Events)), 1)
}

func TestCopilotIsNotToldThatAPersonIsAnAgent(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Text("First."), ms.Text("Second."))
	r.Turn("One.")
	if r.LastRequest().Header.Get(parentHeader) == "" {
		t.Fatal("the session is no child")
	}

	// No Copilot is set up, so this turn fails, but only once the session has moved.
	r.Settings.Model = copilot + "/any"
	r.Begin("Two.")
	if failure := r.Finish(agentproto.Failed).Failure; !strings.Contains(failure.Message, copilot) {
		t.Errorf("the turn failed with %+v", failure)
	}
	r.Settings.Model = agents.OpenCode.Model
	r.Turn("Three.")
	dt.Equal(t, "the session's parent", r.LastRequest().Header.Get(parentHeader), "")
	r.WantHeard("First.", 1)
	dt.Equal(t, "the tokens to resume with", len(dt.Seen[agent.Bound](r.Events)), 2)
}

func TestAForkIsShelteredToo(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.Fork()
	dt.Equal(t, "whether the fork is a child", r.LastRequest().Header.Get(parentHeader) != "", true)
}
