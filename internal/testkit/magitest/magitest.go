// Package magitest runs the built magi binary in a sandbox, as a person or a program would: by its
// commands, and through the protocol.
//
//	m := magitest.New(t, agents.Builtin)
//	m.Model.Script(modelserver.Text("Hello."))
//	s := m.Session()
//	s.Prompt("hi")
//	s.Completed()
//
// Every helper fails the test itself, so call them from the test's goroutine. When the test ends its
// sessions are stopped and its processes awaited; if it failed, the events and logs are printed.
package magitest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"magi/internal/config"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/modelserver"
	"magi/internal/testkit/setsid"
)

// Patience bounds every wait. It is long because real agents start slowly on a busy machine.
const Patience = 90 * time.Second

// Magi is one installation of magi: a home, a project folder and a scripted model.
type Magi struct {
	*agents.Sandbox
	// Model is the scripted model of all the sandbox's agents.
	Model *modelserver.Server
	// State is $MAGI_HOME.
	State string
	// Agent is the one that Session selects: the first given to New.
	Agent agents.Agent

	tb       testing.TB
	ctx      context.Context // outlives the test's own, for the sake of the clean-up
	abort    context.CancelCauseFunc
	lifeline *lifeline
	clients  []*Client
}

// New returns an installation in which the given agents are ready. With none, only the demo is.
func New(tb testing.TB, ready ...agents.Agent) *Magi {
	tb.Helper()
	binary := Binary(tb)
	model := modelserver.Start(tb)
	m := &Magi{Sandbox: agents.New(tb, model.URL, ready...), Model: model, tb: tb}
	if len(ready) > 0 {
		m.Agent = ready[0]
	}
	m.State = filepath.Join(m.Root, "state")
	m.Setenv("MAGI_HOME", m.State)
	m.Setenv("MAGI_LOG", "debug")
	m.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(m.Root, raceLog))
	m.check(os.Mkdir(m.State, 0o700))
	m.check(m.Link("magi", binary))
	if proc.Tracing {
		m.AsOnMacOS()
	}

	var err error
	m.lifeline, err = newLifeline()
	m.check(err)
	m.ctx, m.abort = context.WithCancelCause(context.Background())
	tb.Cleanup(m.cleanUp)
	return m
}

// AsOnMacOS holds the processes that are started from now on to what macOS offers. With
// MAGI_TEST_PLATFORM=darwin in the tests' own environment, every installation is.
func (m *Magi) AsOnMacOS() {
	m.tb.Helper()
	m.Setenv(proc.PlatformVariable, "darwin")
	m.check(setsid.Install(m.Bin, config.Home{StateDir: m.State}.SessionDir("*")))
}

// Setenv sets a variable for the processes that are started from now on.
func (m *Magi) Setenv(name, value string) {
	m.Unsetenv(name)
	m.Env = append(m.Env, name+"="+value)
}

// Unsetenv removes a variable from the processes that are started from now on.
func (m *Magi) Unsetenv(name string) {
	m.Env = slices.DeleteFunc(slices.Clone(m.Env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// WriteConfig writes config.toml.
func (m *Magi) WriteConfig(toml string) {
	m.tb.Helper()
	m.check(os.WriteFile(filepath.Join(m.State, "config.toml"), []byte(toml), 0o600))
}

// Path returns the absolute path of a file in the project.
func (m *Magi) Path(name string) string { return filepath.Join(m.Dir, name) }

// WriteFile writes a file in the project, and returns its absolute path.
func (m *Magi) WriteFile(name, content string) string {
	m.tb.Helper()
	path := m.Path(name)
	m.check(os.MkdirAll(filepath.Dir(path), 0o750))
	m.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns a file of the project.
func (m *Magi) ReadFile(name string) string {
	m.tb.Helper()
	content, err := os.ReadFile(m.Path(name))
	m.check(err)
	return string(content)
}

// Git runs git in the project and returns its output. It skips the test if there is no git.
func (m *Magi) Git(args ...string) string {
	m.tb.Helper()
	if _, err := os.Stat(m.Program("git")); err != nil {
		m.tb.Skip("git is not installed")
	}
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"}
	cmd := exec.CommandContext(m.ctx, m.Program("git"), append(identity, args...)...)
	cmd.Dir, cmd.Env = m.Dir, m.Env
	result := m.RunCommand(cmd)
	if result.Code != 0 {
		m.tb.Fatalf("git %q: %+v", args, result)
	}
	return result.Stdout
}

// Command returns magi with args, ready to start in the project. It is killed when the test ends.
func (m *Magi) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.ctx, m.Program("magi"), args...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = m.Dir, slices.Clone(m.Env), m.lifeline.extraFiles()
	return cmd
}

// Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs magi with args to its end.
func (m *Magi) Run(args ...string) Result {
	m.tb.Helper()
	return m.RunCommand(m.Command(args...))
}

// Output runs magi with args, and returns its stdout. An exit code other than 0 fails the test.
func (m *Magi) Output(args ...string) string {
	m.tb.Helper()
	result := m.Run(args...)
	if result.Code != 0 {
		m.tb.Fatalf("magi %q: %+v", args, result)
	}
	return result.Stdout
}

// RunCommand runs what Command returned, after the caller has given it an input, say.
func (m *Magi) RunCommand(cmd *exec.Cmd) Result {
	m.tb.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, Patience
	m.check(cmd.Start())
	deadline := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	if !deadline.Stop() {
		m.tb.Fatalf("%q did not end\nstdout: %s\nstderr: %s", cmd.Args, &stdout, &stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		m.check(err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Context returns a context for one wait.
func (m *Magi) Context() context.Context {
	ctx, cancel := context.WithTimeout(m.ctx, Patience)
	context.AfterFunc(m.ctx, cancel)
	return ctx
}

// Abort makes every wait fail at once with cause, and kills the commands. Any goroutine may call it.
func (m *Magi) Abort(cause error) { m.abort(cause) }

// pollInterval paces Eventually.
const pollInterval = 5 * time.Millisecond

// Eventually waits for something that no event announces, such as a file or the end of a process.
func (m *Magi) Eventually(what string, met func() bool) {
	m.tb.Helper()
	ctx := m.Context()
	for !met() {
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			m.tb.Fatalf("waiting for %s: %v", what, context.Cause(ctx))
		}
	}
}

func (m *Magi) check(err error) {
	m.tb.Helper()
	if err != nil {
		m.tb.Fatal(err)
	}
}
