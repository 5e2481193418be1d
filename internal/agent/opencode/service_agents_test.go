//go:build agents

package opencode

import (
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/opencoderules"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

const restartNotice = "The server restarted"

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
	group := proc.NewGroup(nil)
	defer group.Stop()
	ordinary, err := startServer(r.Context(), r.Spec, group, r.Dir)
	r.Check(err)
	info, err := ask[sessionInfo](r.Context(), ordinary, http.MethodPost, "/api/session", map[string]any{"title": "Bait", "location": location{r.Dir}})
	r.Check(err)
	r.Check(ordinary.post(r.Context(), sessionPath(info.ID, "prompt"), input{Text: bait}))
	r.Reach(first)
	r.Check(ordinary.process.Signal(syscall.SIGKILL))
	ordinary.close(r.Context())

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
	for _, end := range []string{"running", "closed", "crashed"} {
		t.Run(end, func(t *testing.T) {
			r := newRig(t, agents.OpenCode)
			r.startBusySubagent()
			switch end {
			case "closed":
				r.Stop()
			case "crashed":
				r.crash()
			}
			r.wantLeftAlone()
			dt.Equal(t, "the notices", dt.Seen[agentproto.Notice](r.Events), nil)
		})
	}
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

func TestFork(t *testing.T) { newRig(t, agents.OpenCode).Fork() }

func TestAConversationGoesOnInAnotherFolder(t *testing.T) {
	for _, how := range []string{"forked", "renamed"} {
		t.Run(how, func(t *testing.T) {
			r := newRig(t, agents.OpenCode)
			r.Turn("Remember swordfish.", ms.Text("I will."))
			r.Stop()
			other := filepath.Join(r.Root, "other")
			if how == "forked" {
				r.Check(os.Mkdir(other, 0o700))
				r.ForkAt = dt.Seen[agent.TurnEnded](r.Events)[0].Mark
			} else {
				r.Check(os.Rename(r.Dir, other))
			}
			r.Dir = other
			r.Turn("Where are you?", dt.OneByOne(ms.Shell("pwd"))...)
			r.WantHeard("swordfish", 1)
			dt.Equal(t, "the folder", r.Tools()[0].Output, other+"\n")
			dt.Equal(t, "the turns that it began", dt.Seen[agent.Woke](r.Events), nil)
		})
	}
}

// The last release kept a conversation as the child of an empty session, with rules that ask.
func TestAConversationOfTheLastReleaseGoesOn(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Text("First."), subagent("false"), ms.Calls(ms.Shell("touch made")), ms.Text("Twelve."), ms.Text("Done."))
	r.Check(r.Start())
	server := r.session().server
	parent, err := ask[sessionInfo](r.Context(), server, http.MethodPost, "/api/session", map[string]any{"title": "magi: One.", "location": location{r.Dir}})
	r.Check(err)
	rules := opencoderules.Rules{{Action: actionShell, Resource: "*", Effect: opencoderules.Ask}, {Action: "magi_*", Resource: "*", Effect: opencoderules.Allow}}
	child, err := ask[sessionInfo](r.Context(), server, http.MethodPost, "/api/session", map[string]any{"title": "magi: One.", "parentID": parent.ID, "permissions": rules})
	r.Check(err)
	r.Check(server.post(r.Context(), sessionPath(child.ID, "prompt"), input{Text: "One."}))
	r.Model.Wait(t, 0)
	r.session().waitIdle(r.Context(), child.ID)
	r.Emit(agent.Bound{Resume: child.ID})
	r.Restart()
	sessions, err := get[[]sessionInfo](r.Context(), r.session().server, "/api/session")
	r.Check(err)
	dt.Equal(t, "the sessions before a prompt", len(sessions), 2)

	r.Turn("Two.")
	r.WantHeard("First.", 1)
	dt.Equal(t, "the subagent's command", r.states()["touch made"], agentproto.WorkCompleted)
	dt.Equal(t, "what OpenCode asks", dt.Seen[agentproto.Approval](r.Events), nil)
}

func TestServersStartTogetherOnANewDatabase(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.Spec.Env = r.Env
	group := proc.NewGroup(nil)
	defer group.Stop()
	var servers sync.WaitGroup
	for range 3 {
		database := "XDG_DATA_HOME=" + t.TempDir()
		for range 3 {
			servers.Go(func() {
				s, err := startServer(r.Context(), r.Spec, group, r.Dir, database)
				if err != nil {
					t.Error(err)
					return
				}
				s.close(r.Context())
			})
		}
		servers.Wait()
	}
}
