//go:build agents

package opencode

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

const restartNotice = "The server restarted"

func (r *rig) crash() {
	r.Helper()
	r.check(r.session().server.process.Signal(syscall.SIGKILL))
	next[agent.Exited](r)
	r.stop()
}

// wantLeftAlone starts the person's own service, which must resume none of the
// rig's work. The service says nothing when it is done, so it is given a session
// that it does resume, along with any others.
func (r *rig) wantLeftAlone() {
	r.Helper()
	const bait = "An ordinary session."
	first, resumed := ms.NewGate(), ms.NewGate()
	r.model.Handle(func(request ms.Request) ms.Reply {
		switch {
		case request.Count(bait) == 0:
			r.Errorf("the service resumed our work: %v", request.Last())
			return ms.Text("Unseen.")
		case request.Count(restartNotice) == 0:
			return ms.Text("Never.").HeldAt(first, 0)
		default:
			return ms.Text("Never.").HeldAt(resumed, 0)
		}
	})
	box := *r.Sandbox
	box.Env = slices.Concat(box.Env, []string{configVariable + "={} // with a comment, which leaves no room for a shelter"})
	ordinary := &rig{T: r.T, Sandbox: &box, ctx: r.ctx, settings: r.settings, changed: make(chan struct{}, 1)}
	ordinary.start().send(bait)
	r.reached(first)
	ordinary.crash()

	group := proc.NewGroup(nil)
	defer group.Stop()
	service, err := group.Start(r.spec().Run(r.Dir, []string{"serve", "--service", "--hostname", "127.0.0.1", "--port", "0"}))
	r.check(err)
	defer service.Stdout.Close()
	defer service.Stdin.Close()
	r.reached(resumed)
}

func TestTheServiceLeavesATurnAlone(t *testing.T) {
	for _, end := range []string{"running", "crashed"} {
		t.Run(end, func(t *testing.T) {
			gate := ms.NewGate()
			r := newRig(t, agents.OpenCode, ms.Text("Never.").HeldAt(gate, 0)).start()
			r.send("Take your time.")
			r.reached(gate)
			if end == "crashed" {
				r.crash()
			}
			r.wantLeftAlone()

			r.stop()
			r.read = len(r.seen())
			r.model.Script(ms.Text("Still here."))
			r.start().turn("Are you there?")
			equal(t, "the notices of a restart", r.lastRequest().Count(restartNotice), 0)
			equal(t, "how often the model has the first prompt", r.lastRequest().Count("Take your time."), 1)
		})
	}
}

func TestTheServiceLeavesASubagentAlone(t *testing.T) {
	t.Run("closed", func(t *testing.T) {
		r := newRig(t, agents.OpenCode)
		r.startBusySubagent()
		r.stop()
		r.wantLeftAlone()
	})
	t.Run("crashed and resumed", func(t *testing.T) {
		r := newRig(t, agents.OpenCode)
		r.startBusySubagent()
		r.crash()
		r.start().stop()
		r.wantLeftAlone()
	})
}

func TestThePersonsExperimentalSettingsHold(t *testing.T) {
	todos := `{"todos":[{"content":"Shear","status":"completed","priority":"high"},{"content":"Spin","status":"in_progress","priority":"high"},` +
		`{"content":"Dye","status":"cancelled","priority":"low"},{"content":"Knit","status":"pending","priority":"low"}]}`
	r := newRig(t, agents.OpenCode, ms.Calls(ms.Tool("todowrite", todos)), subagent("false"), ms.Text("Twelve."), ms.Text("Done."))
	r.configure(`"experimental": {"todo": true}`)
	r.start().recordAs("todos")
	r.turn("Plan it.")
	equal(t, "the checklists", len(only[agentproto.Todos](r.seen())), 1)
}

func TestCopilotIsNotToldThatAPersonIsAnAgent(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Text("First."), ms.Text("Second.")).start()
	r.turn("One.")
	const parentHeader = "X-Parent-Session-Id"
	if r.lastRequest().Header.Get(parentHeader) == "" {
		t.Fatal("the session is no child")
	}

	// No Copilot is set up, so this turn fails, but only once the session has moved.
	r.settings.Model = copilot + "/any"
	r.send("Two.")
	if failure := r.ended(agentproto.Failed).Failure; !strings.Contains(failure.Message, copilot) {
		t.Errorf("the turn failed with %+v", failure)
	}
	r.settings.Model = agents.OpenCode.Model
	r.turn("Three.")
	equal(t, "the session's parent", r.lastRequest().Header.Get(parentHeader), "")
	equal(t, "how often the model has the first answer", r.lastRequest().Count("First."), 1)
	equal(t, "the tokens to resume with", len(only[agent.Bound](r.seen())), 2)
}
