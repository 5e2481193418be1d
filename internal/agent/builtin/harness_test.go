package builtin

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/proc"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

const testKey = "dummy-key-0123456789"

func TestMain(m *testing.M) { dt.Main(m) }

// harness plays the host.
type harness struct {
	testing.TB
	agent.Agent
	*dt.Events
	model *ms.Server
	spec  agent.Spec
	opts  agent.Options
	turns int
	// askReads makes approvals of reads too.
	askReads bool
}

func newHarness(tb testing.TB, replies ...ms.Reply) *harness {
	tb.Helper()
	h := &harness{TB: tb, model: ms.Start(tb, replies...), Events: dt.NewEvents(tb)}
	h.spec = agent.Spec{Name: "local", BaseURL: h.model.URL + "/v1", APIKeyEnv: "KEY", Env: []string{"PATH=/usr/bin:/bin", "KEY=" + testKey}}
	h.opts = agent.Options{Cwd: tb.TempDir(), Dir: tb.TempDir(), Settings: agent.Settings{Model: ms.Model}, Emit: h.gate}
	tb.Cleanup(h.stop)
	return h
}

// gate allows what only reads, and makes an approval of every other call.
func (h *harness) gate(event agentproto.Payload) {
	check, ok := event.(agent.Check)
	switch call := check.Call; {
	case !ok:
		h.Emit(event)
	case call.Kind == agentproto.AskRead && !h.askReads, call.Kind == agentproto.AskCommand && permission.OnlyReads(call.Subject):
		_ = h.Answer(context.Background(), call.ApprovalID, agentproto.Answer{Decision: agentproto.Allow})
	default:
		h.Emit(call)
	}
}

func (h *harness) stop() {
	if h.Agent != nil {
		h.Close(context.Background())
		h.opts.Group.Stop()
		h.Agent = nil
	}
}

func (h *harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// send starts a turn, and the agent if it is not running. No text resumes a failed turn.
func (h *harness) send(text string, images ...string) (turnID string) {
	h.Helper()
	if h.Agent == nil {
		var err error
		h.opts.Group = proc.NewGroup(nil)
		h.Agent, err = New(h.spec).Start(h.Context(), h.opts)
		h.must(err)
		h.opts.Resume = last[agent.Bound](h).Resume
	}
	h.turns++
	turn := agent.Turn{ID: strconv.Itoa(h.turns), Settings: h.opts.Settings}
	if text != "" {
		turn.Messages = []agentproto.Message{{MessageID: "m" + turn.ID, Text: text, Images: images}}
	}
	h.must(h.Send(h.Context(), turn))
	return turn.ID
}

func last[E agentproto.Payload](h *harness) E {
	h.Helper()
	found := dt.Seen[E](h.Events)
	if len(found) == 0 {
		h.Fatalf("there was no %T", *new(E))
	}
	return found[len(found)-1]
}

func (h *harness) allow() agentproto.Approval {
	h.Helper()
	approval := dt.Next[agentproto.Approval](h.Events)
	h.must(h.Answer(h.Context(), approval.ApprovalID, agentproto.Answer{Decision: agentproto.Allow}))
	return approval
}

func (h *harness) ends(want agentproto.Outcome) *agentproto.Failure {
	h.Helper()
	end := dt.Next[agent.TurnEnded](h.Events)
	if end.Outcome != want {
		h.Fatalf("the turn ended as %s (%+v), want %s", end.Outcome, end.Failure, want)
	}
	return end.Failure
}

func (h *harness) completes(text string) {
	h.Helper()
	h.send(text)
	h.ends(agentproto.Completed)
}

func (h *harness) request(i int) ms.Request { return h.model.Wait(h, i) }

func (h *harness) file(name, text string) string {
	h.Helper()
	path := filepath.Join(h.opts.Cwd, name)
	h.must(os.MkdirAll(filepath.Dir(path), 0o700))
	h.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (h *harness) holds(path, want string) {
	h.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		h.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func (h *harness) contains(text string, parts ...string) {
	h.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			h.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}
