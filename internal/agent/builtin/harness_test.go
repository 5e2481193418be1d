package builtin

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	ms "magi/internal/testkit/modelserver"
)

const (
	// patience is generous, for a busy machine: a passing test never waits it out.
	patience = time.Minute
	testKey  = "dummy-key-0123456789"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == proc.KeeperCommand {
		os.Exit(proc.RunKeeper(os.Args[2:]))
	}
	goleak.VerifyTestMain(m)
}

// harness plays the host.
type harness struct {
	testing.TB
	agent.Agent
	model *ms.Server
	spec  agent.Spec
	opts  agent.Options
	turns int

	mu      sync.Mutex
	events  []agentproto.Payload
	read    int // events before this have been passed by await
	changed chan struct{}
}

func newHarness(tb testing.TB, replies ...ms.Reply) *harness {
	tb.Helper()
	h := &harness{TB: tb, model: ms.Start(tb, replies...), changed: make(chan struct{}, 1)}
	h.spec = agent.Spec{Name: "local", BaseURL: h.model.URL + "/v1", APIKeyEnv: "KEY", Env: []string{"PATH=/usr/bin:/bin", "KEY=" + testKey}}
	h.opts = agent.Options{Cwd: tb.TempDir(), Dir: tb.TempDir(), Settings: agent.Settings{Model: ms.Model}, Emit: h.record}
	tb.Cleanup(h.stop)
	return h
}

func (h *harness) record(event agentproto.Payload) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, event)
	if bound, ok := event.(agent.Bound); ok {
		h.opts.Resume = bound.Resume
	}
	select {
	case h.changed <- struct{}{}:
	default:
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
	}
	h.turns++
	turn := agent.Turn{ID: strconv.Itoa(h.turns), Settings: h.opts.Settings}
	if text != "" {
		turn.Messages = []agentproto.Message{{MessageID: "m" + turn.ID, Text: text, Images: images}}
	}
	h.must(h.Send(h.Context(), turn))
	return turn.ID
}

// await returns the next event of a type.
func await[E agentproto.Payload](h *harness) E {
	h.Helper()
	deadline := time.After(patience)
	for {
		h.mu.Lock()
		for h.read < len(h.events) {
			h.read++
			if event, ok := h.events[h.read-1].(E); ok {
				h.mu.Unlock()
				return event
			}
		}
		h.mu.Unlock()
		select {
		case <-h.changed:
		case <-deadline:
			h.Fatalf("no %T came", *new(E))
		}
	}
}

// every returns all the events of a type so far.
func every[E agentproto.Payload](h *harness) []E {
	h.mu.Lock()
	defer h.mu.Unlock()
	var found []E
	for _, event := range h.events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func last[E agentproto.Payload](h *harness) E {
	h.Helper()
	found := every[E](h)
	if len(found) == 0 {
		h.Fatalf("there was no %T", *new(E))
	}
	return found[len(found)-1]
}

func (h *harness) allow() agentproto.Approval {
	h.Helper()
	approval := await[agentproto.Approval](h)
	h.must(h.Answer(h.Context(), approval.ApprovalID, agentproto.Answer{Decision: agentproto.Allow}))
	return approval
}

func (h *harness) ends(want agentproto.Outcome) *agentproto.Failure {
	h.Helper()
	end := await[agent.TurnEnded](h)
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
