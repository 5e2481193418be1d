package drivertest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/modelserver"
)

// Trial is one conversation with an agent, in a sandbox, against a scripted model.
type Trial struct {
	*agents.Sandbox
	*Events
	agent.Agent
	Model *modelserver.Server
	// Spec's Env is taken from the sandbox at each start.
	Spec     agent.Spec
	Settings agent.Settings
	Toolbox  agent.Toolbox
	// Preface goes with the next turn only, and ForkAt with the next start.
	Preface, ForkAt string
	// Group holds the processes of the latest start.
	Group *proc.Group

	t         *testing.T
	newDriver func(agent.Spec) agent.Driver
	subject   agents.Agent
	turns     int
	closing   atomic.Bool
}

// New prepares a trial. The agent starts with the first prompt, and is stopped when the test ends.
func New(t *testing.T, subject agents.Agent, newDriver func(agent.Spec) agent.Driver) *Trial {
	t.Parallel()
	model := modelserver.Start(t)
	c := &Trial{
		Sandbox: agents.New(t, model.URL), Events: NewEvents(t), Model: model, t: t, subject: subject, newDriver: newDriver,
		Toolbox: agent.Toolbox{Command: []string{proc.Self(), toolServerCommand}, Native: []agent.Tool{{Name: ToolName}}},
		Spec:    agent.Spec{Name: subject.Provider, Command: subject.Program}, Settings: agent.Settings{Model: subject.Model},
	}
	if agents.Live {
		c.Check(c.Add(subject, model.URL))
	}
	c.skipped = c.letThrough
	t.Cleanup(c.Stop)
	return c
}

// Beside returns another conversation in the same home and folder, with the same model.
func (c *Trial) Beside() *Trial {
	box := *c.Sandbox
	box.Env = slices.Clone(box.Env)
	other := &Trial{Sandbox: &box, Events: NewEvents(c.t), Model: c.Model, Spec: c.Spec, Settings: c.Settings, t: c.t, newDriver: c.newDriver}
	other.skipped = other.letThrough
	c.t.Cleanup(other.Stop)
	return other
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
// Next passes over all that came before.
func (c *Trial) Start() error {
	c.read = len(Seen[agentproto.Payload](c.Events))
	c.Group = proc.NewGroup(nil)
	opts := agent.Options{Group: c.Group, Cwd: c.Dir, Dir: c.Root, Settings: c.Settings, Tools: c.Toolbox, Emit: c.emitter()}
	for _, bound := range Seen[agent.Bound](c.Events) {
		opts.Resume = bound.Resume
	}
	opts.ForkAt, c.ForkAt = c.ForkAt, ""
	var err error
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

// Restart goes on with the conversation in a new process.
func (c *Trial) Restart() {
	c.t.Helper()
	c.Stop()
	c.Check(c.Start())
}

// Stop stops the agent as the host does, but patiently, so that what it saves does not depend on the machine's load.
func (c *Trial) Stop() {
	c.closing.Store(true)
	if c.Agent != nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if c.Close(ctx); ctx.Err() != nil {
			c.t.Error("gave up waiting for Close")
		}
	}
	c.Agent = nil
	if c.Group == nil {
		return
	}
	if survivors := c.Group.Stop(); len(survivors) > 0 {
		c.t.Errorf("these survived: %v", survivors)
	}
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
