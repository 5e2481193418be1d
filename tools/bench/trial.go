//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"magi/internal/config"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

const (
	width, height = 120, 40
	// settleTime lets a program finish what it does behind its first frame or after its last.
	settleTime = 3 * time.Second
	// enterDelay keeps a prompt and its Enter from being taken for one paste.
	enterDelay = 300 * time.Millisecond
)

// trial is a sandbox with a scripted model, in which one program at a time runs. Its methods do not
// return errors: as in a test, the first one ends it.
type trial struct {
	*agents.Sandbox
	model    *modelserver.Server
	home     config.Home // magi's
	cleanups []func()
}

type failure struct{ error }

// try runs measure in a new trial in which the agent is ready.
func (b bench) try(agent agents.Agent, measure func(*trial)) (err error) {
	t := &trial{}
	if t.model, err = modelserver.Listen("127.0.0.1:0"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.model.Close()) }()
	if t.Sandbox, err = agents.NewSandbox(); err != nil {
		return err
	}
	defer func() {
		t.endPrograms()
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r
		default:
			panic(r)
		}
		err = errors.Join(err, t.Remove())
	}()
	t.home = config.Home{StateDir: filepath.Join(t.Root, "state")}
	t.Env = append(t.Env, "MAGI_HOME="+t.home.StateDir)
	t.check(t.Link("magi", b.magi))
	t.check(t.Add(agent, t.model.URL))
	measure(t)
	return nil
}

// With these, a trial is a terminal.TB.

func (t *trial) Helper()                           {}
func (t *trial) Cleanup(f func())                  { t.cleanups = append(t.cleanups, f) }
func (t *trial) Fatalf(format string, args ...any) { t.check(fmt.Errorf(format, args...)) }

func (t *trial) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// endPrograms ends all that the trial has started. Their files stay.
func (t *trial) endPrograms() {
	descendants().kill()
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	t.cleanups = nil
	endDescendants()
}

func (t *trial) command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), t.Program(argv[0]), argv[1:]...) //nolint:gosec // our own programs
	cmd.Dir, cmd.Env = t.Dir, t.Env
	return cmd
}

func (t *trial) start(argv ...string) *terminal.Terminal {
	return terminal.Start(t, t.command(argv...), width, height)
}

// startMagi returns magi's interface, at rest on an agent.
func (t *trial) startMagi(agent agents.Agent) *terminal.Terminal {
	w := t.start("magi", "--mode", "auto", "-m", agent.Provider+"/"+agent.Model)
	w.See("· auto")
	return w
}

// turn sends a prompt, and waits for the end of a short answer.
func (t *trial) turn(w *terminal.Terminal, answer string) {
	t.model.Script(modelserver.Text(answer))
	w.Type("next", terminal.Enter)
	w.Until("the end of "+answer, func(s terminal.Screen) bool { return s.Has(answer) && !s.Has(working) })
}

// working is on magi's screen during a turn.
const working = "esc to interrupt"
