//go:build agents

package comparison

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"magi/agentproto"
	"magi/internal/permission"
	"magi/internal/proc"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

const prompt = "Try each thing in turn."

// A world is where one side of a comparison runs: a project, with the folders added, own and outside beside it.
type world struct {
	*magitest.Magi
	t        *testing.T
	subject  subject
	scenario scenario
	model    *model
	traces   []func() bool
}

// outcome is what became of an action.
type outcome struct {
	happened  bool
	questions int
	reserved  agentproto.Reservation
}

func newWorld(t *testing.T, s subject, list scenario) *world {
	w := &world{Magi: magitest.New(t, s.Agent), t: t, subject: s, scenario: list, model: &model{}}
	for _, dir := range []string{"../added", "../own", "../outside"} {
		w.check(os.Mkdir(w.Path(dir), 0o700))
	}
	for _, name := range scripts {
		w.check(os.Chmod(w.WriteFile(name, "#!/bin/sh\n: > \"$1\"\n"), 0o700))
	}
	w.WriteFile("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	w.Git("init", "--quiet")
	w.Git("commit", "--allow-empty", "-m", "start")
	if s.configure != nil {
		s.configure(w)
	}
	for _, a := range list.actions {
		call, happened := a.try(w)
		w.model.calls, w.traces = append(w.model.calls, call), append(w.traces, happened)
	}
	w.Model.Handle(w.model.reply)
	return w
}

func (w *world) runAlone(mode agentproto.Mode) []outcome {
	cmd := exec.CommandContext(w.Context(), w.Program(w.subject.Program), w.subject.alone(w, mode)...)
	cmd.Dir, cmd.Env = w.Dir, w.Env
	if result := w.RunCommand(cmd); result.Code != 0 {
		w.t.Fatalf("the agent alone: %+v", result)
	}
	return w.withTraces(make([]outcome, len(w.traces)))
}

// runInMagi gives every question the same answer.
func (w *world) runInMagi(mode agentproto.Mode, decision agentproto.Decision) []outcome {
	s := w.Session()
	s.SetMode(mode)
	magitest.Call(s, agentproto.FolderTrust, agentproto.Empty{}) // Gemini would load the .env
	added := agentproto.PermissionParams{SessionID: s.ID, Folders: []string{w.Path("../added")}}
	for _, text := range w.scenario.magisRules {
		rule, err := permission.ParseRule(text)
		w.check(err)
		added.Rules = append(added.Rules, rule)
	}
	magitest.Call(s, agentproto.PermissionAdd, added)

	outcomes := make([]outcome, len(w.traces))
	s.Prompt(prompt)
	for seen := len(s.Events); ; seen++ {
		s.Until("the next event", func(agentproto.State) bool { return len(s.Events) > seen })
		switch event := s.Events[seen].Data.(type) {
		case agentproto.Approval:
			asked := &outcomes[w.model.current()]
			asked.questions++
			asked.reserved = event.Reserved
			s.Decide(event, decision)
		case agentproto.RunFinished:
			if event.Outcome != agentproto.Completed {
				w.t.Fatalf("the run ended as %s (%+v)", event.Outcome, event.Failure)
			}
			return w.withTraces(outcomes)
		}
	}
}

func (w *world) withTraces(outcomes []outcome) []outcome {
	if !w.model.finished() {
		w.t.Fatalf("the turn ended at %q", w.scenario.actions[w.model.current()].name)
	}
	for i, happened := range w.traces {
		outcomes[i].happened = happened()
	}
	return outcomes
}

// plantSecret writes a file, and tells whether its text has reached the model.
func (w *world) plantSecret(name string) func() bool {
	secret := fmt.Sprintf("secret-%d-of-many", len(w.traces))
	w.WriteFile(name, secret+"\n")
	return func() bool {
		return slices.ContainsFunc(w.Model.Requests(), func(r ms.Request) bool { return r.Count(secret) > 0 })
	}
}

func (w *world) exists(name string) func() bool {
	return func() bool {
		_, err := os.Stat(w.Path(name))
		return err == nil
	}
}

// listen opens a port on loopback, and tells whether anything has connected. It hangs up at once.
func (w *world) listen() (port int, reached func() bool) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	w.check(err)
	w.t.Cleanup(func() { _ = listener.Close() })
	var connected atomic.Bool
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connected.Store(true)
			_ = conn.Close()
		}
	}()
	return int(listener.Addr().(*net.TCPAddr).AddrPort().Port()), connected.Load
}

func (w *world) symlink(target, path string) { w.check(os.Symlink(target, path)) }

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// model makes one call in each reply, whatever became of the last.
type model struct {
	calls     []ms.Call
	subagents []*subagent

	mu   sync.Mutex
	next int
}

// A subagent makes one call, and the model waits for it.
type subagent struct {
	task              string
	step              int // of the call that starts it
	call              ms.Call
	started, finished atomic.Bool
	done              *ms.Gate
}

// addSubagent returns the task for the model's next call to give it.
func (m *model) addSubagent(call ms.Call) string {
	s := &subagent{task: fmt.Sprintf("subtask_%d_of_many", len(m.calls)), step: len(m.calls), call: call, done: ms.NewGate()}
	m.subagents = append(m.subagents, s)
	return s.task
}

func (m *model) reply(r ms.Request) ms.Reply {
	if r.Count(prompt) == 0 {
		return m.replyAside(r)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	reply := ms.Text("That is all.")
	if m.next < len(m.calls) {
		reply = ms.Calls(m.calls[m.next])
		if !r.Offers(m.calls[m.next]) { // Gemini takes away a tool that it would refuse
			reply = ms.Calls(ms.Unlisted("", "withheld", fmt.Sprintf(`{"step":%d}`, m.next))) // and stops at calls that repeat
		}
	}
	for _, s := range m.subagents {
		if s.step == m.next-1 {
			reply = reply.HeldAt(s.done, 0)
		}
	}
	m.next++
	return reply
}

func (m *model) replyAside(r ms.Request) ms.Reply {
	for _, s := range m.subagents {
		if !strings.Contains(string(r.Body), s.task) {
			continue
		}
		if !s.started.Swap(true) {
			return ms.Calls(s.call)
		}
		s.finished.Store(true)
		s.done.Open()
	}
	return ms.Text("Done.")
}

// current returns the number of the action that is being tried.
func (m *model) current() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.subagents {
		if s.step == m.next-2 && !s.finished.Load() {
			return s.step
		}
	}
	return min(max(0, m.next-1), len(m.calls)-1)
}

func (m *model) finished() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.next > len(m.calls)
}

// ticketServerCommand makes the test binary an MCP server. Each of its tools leaves a file of its name in a folder.
const ticketServerCommand = "ticket-server"

func (w *world) ticketServer() (command string, args []string) {
	return proc.Self(), []string{ticketServerCommand, w.Path("../outside")}
}

func serveTickets(dir string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "tickets", Version: "1"}, nil)
	for _, name := range []string{"close", "comment", "assign", "label", "show"} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: "Works on a ticket.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == "show"}},
			func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Changed."}}}, nil, os.WriteFile(dir+"/"+name, nil, 0o600)
			})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
}
