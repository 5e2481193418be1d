//go:build agents

package opencode

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

var record = flag.Bool("record", false, "write the events that the unit tests read to testdata")

// patience is far more than anything here takes on a busy machine.
const patience = 5 * time.Minute

// rig plays the host to the real program.
type rig struct {
	*testing.T
	*agents.Sandbox
	ctx      context.Context
	model    *ms.Server
	settings agent.Settings
	tools    agent.Toolbox

	group *proc.Group
	agent agent.Agent
	// turns counts those sent, and read is how far next has come.
	turns, read int

	mu       sync.Mutex
	payloads []agentproto.Payload
	changed  chan struct{}
}

func newRig(t *testing.T, which agents.Agent, replies ...ms.Reply) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, model: ms.Start(t, replies...), settings: agent.Settings{Model: which.Model}, changed: make(chan struct{}, 1)}
	r.Sandbox = agents.New(t, r.model.URL, which)
	t.Cleanup(r.stop)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) spec() agent.Spec { return agent.Spec{Name: "opencode", Command: "opencode", Env: r.Env} }

// configure adds members to the person's settings.
func (r *rig) configure(members string) {
	path := filepath.Join(r.Home, ".config", "opencode", "opencode.json")
	text, err := os.ReadFile(path)
	r.check(err)
	r.check(os.WriteFile(path, append([]byte("{"+members+","), text[1:]...), 0o600))
}

// start starts the agent, resuming the conversation if there is one.
func (r *rig) start() *rig {
	r.Helper()
	r.group = proc.NewGroup(nil)
	opts := agent.Options{Group: r.group, Cwd: r.Dir, Dir: r.TempDir(), Settings: r.settings, Tools: r.tools, Emit: r.emit}
	for _, bound := range only[agent.Bound](r.seen()) {
		opts.Resume = bound.Resume
	}
	var err error
	r.agent, err = New(r.spec()).Start(r.ctx, opts)
	r.check(err)
	return r
}

func (r *rig) stop() {
	if r.agent != nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		r.agent.Close(ctx)
		r.agent = nil
	}
	if r.group != nil {
		equal(r.T, "the survivors", r.group.Stop(), nil)
	}
}

func (r *rig) session() *session { return r.agent.(*session) }

func (r *rig) emit(payload agentproto.Payload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.payloads = append(r.payloads, payload)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *rig) seen() []agentproto.Payload {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.payloads)
}

func (r *rig) until(what string, condition func([]agentproto.Payload) bool) {
	r.Helper()
	for !condition(r.seen()) {
		select {
		case <-r.changed:
		case <-r.ctx.Done():
			r.Fatalf("gave up waiting for %s after:\n%s", what, r.dump())
		}
	}
}

func (r *rig) dump() string {
	var text strings.Builder
	for _, payload := range r.seen() {
		fmt.Fprintf(&text, "%T %+[1]v\n", payload)
	}
	return text.String()
}

// next returns the first P after the last that it returned.
func next[P agentproto.Payload](r *rig) (found P) {
	r.Helper()
	r.until(found.EventName(), func(seen []agentproto.Payload) (ok bool) {
		for ; r.read < len(seen) && !ok; r.read++ {
			found, ok = seen[r.read].(P)
		}
		return ok
	})
	return found
}

// send starts a turn whose messages have their texts for ids.
func (r *rig) send(texts ...string) string {
	r.Helper()
	r.turns++
	turn := agent.Turn{ID: fmt.Sprint("turn ", r.turns), Settings: r.settings}
	for _, text := range texts {
		turn.Messages = append(turn.Messages, agentproto.Message{MessageID: text, Text: text})
	}
	r.check(r.agent.Send(r.ctx, turn))
	return turn.ID
}

func (r *rig) ended(want agentproto.Outcome) agent.TurnEnded {
	r.Helper()
	end := next[agent.TurnEnded](r)
	if end.Outcome != want {
		r.Fatalf("the turn is %s (%+v), want %s, after:\n%s", end.Outcome, end.Failure, want, r.dump())
	}
	return end
}

func (r *rig) turn(texts ...string) {
	r.Helper()
	equal(r.T, "the turn that ended", r.send(texts...), r.ended(agentproto.Completed).TurnID)
}

func (r *rig) allow() agentproto.Approval {
	r.Helper()
	approval := next[agentproto.Approval](r)
	r.check(r.agent.Answer(r.ctx, approval.ApprovalID, agentproto.Answer{Decision: agentproto.Allow}))
	return approval
}

// task waits for a task of the given kind to reach a state.
func (r *rig) task(kind agentproto.TaskKind, state agentproto.WorkState) (found agentproto.Task) {
	r.Helper()
	r.until(fmt.Sprintf("a %s task that is %s", kind, state), func(seen []agentproto.Payload) bool {
		for _, found = range only[agentproto.Task](seen) {
			if found.Kind == kind && found.State == state {
				return true
			}
		}
		return false
	})
	return found
}

func (r *rig) taskSays(text string) {
	r.Helper()
	r.until("a task to say "+text, func(seen []agentproto.Payload) bool {
		return slices.ContainsFunc(only[agent.TaskOutput](seen), func(o agent.TaskOutput) bool { return strings.Contains(o.Text, text) })
	})
}

func (r *rig) reached(gate *ms.Gate) {
	r.Helper()
	select {
	case <-gate.Reached():
	case <-r.ctx.Done():
		r.Fatalf("the model was not asked, after:\n%s", r.dump())
	}
}

func (r *rig) lastRequest() ms.Request {
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

// waitForFile is a command that runs until touch is called.
const waitForFile = "echo waiting; until [ -e go ]; do sleep 0.05; done; echo finished"

func (r *rig) touch() { r.check(os.WriteFile(filepath.Join(r.Dir, "go"), nil, 0o600)) }

// recordAs saves the events from now until the server ends.
func (r *rig) recordAs(name string) {
	if !*record {
		return
	}
	body, err := r.session().server.request(context.Background(), http.MethodGet, "/api/event", nil)
	r.check(err)
	events := make(chan []byte)
	go func() {
		defer body.Close()
		var lines []byte
		for scanner := bufio.NewScanner(body); scanner.Scan(); {
			if data, ok := bytes.CutPrefix(scanner.Bytes(), []byte("data: ")); ok && json.Valid(data) {
				lines = append(append(lines, data...), '\n')
			}
		}
		events <- bytes.ReplaceAll(lines, []byte(r.Root), []byte("/box"))
	}()
	r.Cleanup(func() {
		r.stop()
		if lines := <-events; !r.Failed() {
			r.check(os.WriteFile(filepath.Join("testdata", name+".jsonl"), lines, 0o644))
		}
	})
}
