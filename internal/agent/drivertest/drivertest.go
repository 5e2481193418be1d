// Package drivertest runs a driver on its real program with no host, for the
// behaviour that is particular to one agent. The rest is in package conformance.
package drivertest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/modelserver"
)

const (
	// patience bounds every wait. It is long because real agents start slowly on a busy machine.
	patience = 2 * time.Minute
	// closeGrace is what the host gives Close.
	closeGrace   = 700 * time.Millisecond
	pollInterval = 5 * time.Millisecond

	toolServerCommand = "tool-server"
)

// The one tool that agents are given as magi's own, and what it returns.
const (
	ToolName   = "ping"
	ToolAnswer = "pong from the toolbox"
)

var record = flag.Bool("record", false, "write the frames of the tests that call Record to testdata")

// Main is the TestMain of a driver's package. The test binary is also the keeper and the tool server.
func Main(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == proc.KeeperCommand:
		os.Exit(proc.RunKeeper(os.Args[2:]))
	case len(os.Args) > 1 && os.Args[1] == toolServerCommand:
		server := mcp.NewServer(&mcp.Implementation{Name: agent.ToolServerName, Version: "0"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: ToolName, Description: "Answers."},
			func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: ToolAnswer}}}, nil, nil
			})
		_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
	default:
		goleak.VerifyTestMain(m)
	}
}

// Trial is one conversation with an agent, in a sandbox, against a scripted model.
type Trial struct {
	*agents.Sandbox
	*Events
	agent.Agent
	Model *modelserver.Server
	// Spec's Env is taken from the sandbox at each start.
	Spec     agent.Spec
	Settings agent.Settings

	t         *testing.T
	newDriver func(agent.Spec) agent.Driver
	group     *proc.Group
	turns     int
	closing   atomic.Bool
}

// New prepares a trial. The agent starts with the first prompt, and is stopped when the test ends.
func New(t *testing.T, subject agents.Agent, newDriver func(agent.Spec) agent.Driver) *Trial {
	t.Parallel()
	model := modelserver.Start(t)
	c := &Trial{
		Sandbox: agents.New(t, model.URL, subject), Events: NewEvents(t), Model: model, t: t, newDriver: newDriver,
		Spec: agent.Spec{Name: subject.Provider, Command: subject.Program}, Settings: agent.Settings{Model: subject.Model},
	}
	t.Cleanup(c.Stop)
	return c
}

// Check fails the test on an error.
func (c *Trial) Check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Context returns a context for one wait.
func (c *Trial) Context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	c.t.Cleanup(cancel)
	return ctx
}

// Driver returns the driver, with the sandbox's present environment.
func (c *Trial) Driver() agent.Driver {
	c.Spec.Env = c.Env
	return c.newDriver(c.Spec)
}

// Probe probes the agent.
func (c *Trial) Probe() agentproto.Provider {
	group := proc.NewGroup(nil)
	defer group.Stop()
	return c.Driver().Probe(c.Context(), group, c.Dir)
}

// Start starts the agent, on the conversation that was last bound if there is one.
func (c *Trial) Start() error {
	self, err := os.Executable()
	c.Check(err)
	c.group = proc.NewGroup(nil)
	opts := agent.Options{
		Group: c.group, Cwd: c.Dir, Dir: c.Root, Settings: c.Settings, Emit: c.emitter(),
		Tools: agent.Toolbox{Command: []string{self, toolServerCommand}, Native: []agent.Tool{{Name: ToolName}}},
	}
	for _, bound := range Seen[agent.Bound](c.Events) {
		opts.Resume = bound.Resume
	}
	c.Agent, err = c.Driver().Start(c.Context(), opts)
	return err
}

// emitter does as the host does: it keeps one process's messages apart from the
// next one's, and ignores what is emitted during Close.
func (c *Trial) emitter() func(agentproto.Payload) {
	prefix := strconv.Itoa(c.turns) + "/"
	c.closing.Store(false)
	return func(event agentproto.Payload) {
		switch m := event.(type) {
		case agentproto.MessageDelta:
			m.MessageID = prefix + m.MessageID
			event = m
		case agentproto.MessageReconcile:
			m.MessageID = prefix + m.MessageID
			event = m
		}
		if !c.closing.Load() {
			c.Emit(event)
		}
	}
}

// Stop stops the agent as the host does.
func (c *Trial) Stop() {
	c.closing.Store(true)
	if c.Agent != nil {
		ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		defer context.AfterFunc(ctx, func() { c.group.Stop() })()
		c.Close(ctx)
	}
	c.Agent = nil
	if c.group == nil {
		return
	}
	if survivors := c.group.Stop(); len(survivors) > 0 {
		c.t.Errorf("these survived: %v", survivors)
	}
}

// Prompt begins a turn and returns its id, which is also its message's. With no text it continues a failed one.
func (c *Trial) Prompt(text string, replies ...modelserver.Reply) string {
	c.t.Helper()
	c.Model.Script(replies...)
	if c.Agent == nil {
		c.Check(c.Start())
	}
	c.turns++
	turn := agent.Turn{ID: "turn-" + strconv.Itoa(c.turns), Settings: c.Settings}
	if text != "" {
		turn.Messages = []agentproto.Message{{MessageID: turn.ID, Text: text}}
	}
	c.Check(c.Send(c.Context(), turn))
	return turn.ID
}

// Finish allows all that is asked until a turn ends, which must have the given outcome.
func (c *Trial) Finish(want agentproto.Outcome) agent.TurnEnded {
	c.t.Helper()
	for {
		switch event := Next[agentproto.Payload](c.Events).(type) {
		case agentproto.Approval:
			c.Allow(event)
		case agent.Exited:
			c.t.Fatal(event.Err)
		case agent.TurnEnded:
			if event.Outcome != want {
				c.t.Fatalf("the turn is %s (%+v), want %s", event.Outcome, event.Failure, want)
			}
			return event
		}
	}
}

// Turn runs a turn to its completion.
func (c *Trial) Turn(text string, replies ...modelserver.Reply) {
	c.t.Helper()
	c.Prompt(text, replies...)
	c.Finish(agentproto.Completed)
}

// Allow allows what is asked.
func (c *Trial) Allow(approval agentproto.Approval) {
	c.t.Helper()
	c.Check(c.Answer(c.Context(), approval.ApprovalID, agentproto.Answer{Decision: agentproto.Allow}))
}

// LastRequest returns the model's latest request.
func (c *Trial) LastRequest() modelserver.Request {
	c.t.Helper()
	return c.Model.Wait(c.t, max(0, len(c.Model.Requests())-1))
}

// Eventually waits for something that no event announces.
func (c *Trial) Eventually(what string, met func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// WriteFile writes a file and the folders above it.
func (c *Trial) WriteFile(path, text string) {
	c.t.Helper()
	c.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	c.Check(os.WriteFile(path, []byte(text), 0o700))
}

// Sleeper is a command that prints "ready" and goes on until it is ended.
type Sleeper struct {
	Command string
	c       *Trial
	pidFile string
}

// Sleeper returns a command whose life can be watched.
func (c *Trial) Sleeper(name string) Sleeper {
	file := filepath.Join(c.Root, name+".pid")
	return Sleeper{c: c, pidFile: file, Command: fmt.Sprintf(
		"sh -c 'echo $$ > %s; echo ready; while [ -e %[1]s ]; do sleep 0.1; done; echo over; exit 4'", file)}
}

// Alive reports whether the command is running.
func (s Sleeper) Alive() bool {
	text, _ := os.ReadFile(s.pidFile) // it may not have started
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return s.c.group.Contains(pid)
}

// End lets the command print "over" and exit with code 4.
func (s Sleeper) End() { s.c.Check(os.Remove(s.pidFile)) }

// Record saves, under the flag -record, those of the agent's lines that keep
// accepts, for Frames to read. Call it before the agent starts.
func (c *Trial) Record(name string, keep func(line string) bool) {
	if !*record {
		return
	}
	wrapper, copied := filepath.Join(c.Root, "recorder"), filepath.Join(c.Root, "frames")
	c.WriteFile(wrapper, fmt.Sprintf("#!/bin/bash\nexec %s \"$@\" > >(tee -a %s)\n", c.Program(c.Spec.Command), copied))
	c.Spec.Command = wrapper
	c.t.Cleanup(func() {
		c.Stop()
		frames, err := os.ReadFile(copied)
		c.Check(err)
		var kept strings.Builder
		for line := range strings.Lines(string(frames)) {
			if keep(line) {
				kept.WriteString(line)
			}
		}
		text := strings.NewReplacer(c.Root[1:], "sandbox", strings.ReplaceAll(c.Root, "/", "-"), "-sandbox").Replace(kept.String())
		c.Check(os.MkdirAll("testdata", 0o755))
		c.Check(os.WriteFile(filepath.Join("testdata", name+".jsonl"), []byte(text), 0o644))
	})
}

// Frames returns a recording, in which the sandbox is /sandbox.
func Frames(tb testing.TB, name string) []byte {
	tb.Helper()
	frames, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	if err != nil {
		tb.Fatal(err)
	}
	return frames
}
