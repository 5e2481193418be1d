package codex

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/standin"
)

// These are generous, for a busy machine: a passing test never waits them out.
const (
	patience  = time.Minute // for the next event
	testLimit = 5 * time.Minute
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == proc.KeeperCommand {
		os.Exit(proc.RunKeeper(os.Args[2:]))
	}
	standin.Main()
	goleak.VerifyTestMain(m)
}

// host plays the host's part. With the build tag "agents" it drives the real
// Codex, and otherwise what was recorded of it with -record.
type host struct {
	*testing.T
	*agents.Sandbox
	model *ms.Server
	ctx   context.Context

	options agent.Options
	agent   agent.Agent
	turns   int
	// manual leaves approvals to the test. Otherwise next allows those it passes.
	manual bool

	arrived chan struct{}
	mu      sync.Mutex
	events  []agentproto.Payload
	read    int
}

func newHost(t *testing.T) *host {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), testLimit)
	t.Cleanup(cancel)
	h := &host{T: t, model: ms.Start(t), ctx: ctx, arrived: make(chan struct{}, 1)}
	h.Sandbox = agents.New(t, h.model.URL)
	if live {
		h.check(h.Add(agents.Codex, h.model.URL))
	}
	h.options = agent.Options{Cwd: h.Dir, Settings: agent.Settings{Model: agents.Codex.Model}, Emit: h.emit}
	return h
}

// recorded returns a started host whose test also runs without Codex.
func recorded(t *testing.T) *host {
	h := newHost(t)
	file := filepath.Join("testdata", strings.TrimPrefix(t.Name(), "Test")+".jsonl")
	config := standin.Config{
		Link: h.Program("codex"), Root: h.Root, Project: h.Dir,
		Names: map[string]string{h.model.URL: "$MODEL"}, Fail: func(err error) { t.Error(err) },
	}
	var standIn *standin.StandIn
	var err error
	if live {
		path, _ := agents.Codex.Path() // newHost has found it
		machine, _ := os.Hostname()
		config.Names[`"`+machine+`"`] = `"machine"`
		standIn, err = standin.Live(config, path)
	} else {
		standIn, err = standin.Replay(config, file, file)
	}
	h.check(err)
	t.Cleanup(func() {
		standIn.Close()
		if *record && !t.Failed() {
			h.check(standIn.Save(file, false))
		}
	})
	h.Env = append(h.Env, standIn.Env...)
	h.start()
	t.Cleanup(standIn.Finish)
	return h
}

func (h *host) start() {
	h.Helper()
	h.options.Group = proc.NewGroup(nil)
	h.Cleanup(h.stop)
	var err error
	h.agent, err = New(agent.Spec{Env: h.Env}).Start(h.ctx, h.options)
	h.check(err)
}

func (h *host) stop() {
	if h.agent != nil {
		h.agent.Close(h.ctx)
		h.agent = nil
	}
	equal(h, "the survivors", h.options.Group.Stop(), nil)
}

func (h *host) emit(event agentproto.Payload) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, event)
	select {
	case h.arrived <- struct{}{}:
	default:
	}
}

func (h *host) script(replies ...ms.Reply) {
	if live {
		h.model.Script(replies...)
	}
}

func (h *host) turnID() string { return "turn" + strconv.Itoa(h.turns) }

// send starts a turn with messages whose ids are their texts.
func (h *host) send(texts ...string) {
	h.Helper()
	h.turns++
	turn := agent.Turn{ID: h.turnID(), Settings: h.options.Settings}
	for _, text := range texts {
		turn.Messages = append(turn.Messages, agentproto.Message{MessageID: text, Text: text})
	}
	h.check(h.agent.Send(h.ctx, turn))
}

func (h *host) steer(text string) {
	h.Helper()
	h.check(h.agent.Steer(h.ctx, h.turnID(), agentproto.Message{MessageID: text, Text: text}))
}

func (h *host) answer(approval agentproto.Approval, decision agentproto.Decision, reason string) {
	h.Helper()
	h.check(h.agent.Answer(h.ctx, approval.ApprovalID, agentproto.Answer{Decision: decision, Reason: reason}))
}

func (h *host) ended(want agentproto.Outcome) agent.TurnEnded {
	h.Helper()
	end := next[agent.TurnEnded](h)
	if end.TurnID != h.turnID() || end.Outcome != want {
		h.Fatalf("want %s %s, got %+v (%+v)", h.turnID(), want, end, end.Failure)
	}
	return end
}

func (h *host) turn(text string, replies ...ms.Reply) {
	h.Helper()
	h.script(replies...)
	h.send(text)
	h.ended(agentproto.Completed)
}

// next waits for the next event of a type that meets the conditions.
func next[T agentproto.Payload](h *host, conditions ...func(T) bool) T {
	h.Helper()
	for {
		events := seen[agentproto.Payload](h)
		for h.read < len(events) {
			event := events[h.read]
			h.read++
			if approval, ok := event.(agentproto.Approval); ok && !h.manual {
				h.answer(approval, agentproto.Allow, "")
			}
			if found, ok := event.(T); ok && !slices.ContainsFunc(conditions, func(met func(T) bool) bool { return !met(found) }) {
				return found
			}
		}
		select {
		case <-h.arrived:
		case <-time.After(patience):
			h.Fatalf("gave up waiting for %T, after %+v", *new(T), events)
		}
	}
}

func seen[T agentproto.Payload](h *host) (found []T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, event := range h.events {
		if event, ok := event.(T); ok {
			found = append(found, event)
		}
	}
	return found
}

// tools returns the last state of each call.
func (h *host) tools() []agentproto.Tool {
	var tools []agentproto.Tool
	for _, tool := range seen[agentproto.Tool](h) {
		if i := slices.IndexFunc(tools, func(t agentproto.Tool) bool { return t.ToolID == tool.ToolID }); i >= 0 {
			tools[i] = tool
		} else {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (h *host) answers() (texts []string) {
	for _, message := range seen[agentproto.MessageReconcile](h) {
		texts = append(texts, message.Text)
	}
	return texts
}

func (h *host) output(taskID string) string {
	var output strings.Builder
	for _, more := range seen[agent.TaskOutput](h) {
		if more.TaskID == taskID {
			output.WriteString(more.Text)
		}
	}
	return output.String()
}

// wantHeard checks how often the model's latest request has a text.
func (h *host) wantHeard(text string, times int) {
	h.Helper()
	if live {
		requests := h.model.Requests()
		equal(h, "how often the model has "+text, requests[len(requests)-1].Count(text), times)
	}
}

func (h *host) write(name, content string) string {
	path := filepath.Join(h.Dir, name)
	h.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (h *host) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
