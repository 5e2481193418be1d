package tui_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	"magi/internal/testkit/modelserver"
	"magi/internal/testkit/strictbackend"
	"magi/internal/testkit/terminal"
	"magi/tui"
)

func TestMain(m *testing.M) {
	strictbackend.Main()
	if len(os.Args) == 2 && os.Args[1] == leakCheck {
		runAndFindLeaks()
		return
	}
	magitest.RunMany()
	os.Exit(m.Run())
}

const leakCheck = "leak-check"

// runAndFindLeaks uses the package as a program other than magi would.
func runAndFindLeaks() {
	err := tui.Run(context.Background(), tui.Options{
		Prompt: "hello", StateDir: os.Getenv("MAGI_HOME"),
		Connect: func(ctx context.Context) (*agentproto.Client, error) {
			return agentproto.Spawn(ctx, exec.CommandContext(ctx, "/bin/sh", "-c", "exec "+strictbackend.Command()))
		},
	})
	fmt.Println("errors:", errors.Join(err, goleak.Find()))
}

const (
	enter = terminal.Enter
	esc   = terminal.Esc
	tab   = terminal.Tab
	up    = terminal.Up
	down  = terminal.Down

	// What the screen says while a turn runs, and when a prompt takes keys.
	working = "esc to interrupt"
	armed   = "enter confirm"
)

var ctrl = terminal.Ctrl

// install gives a parallel test a magi whose built-in agent gives these replies.
func install(t *testing.T, replies ...modelserver.Reply) *magitest.Magi {
	t.Helper()
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Script(replies...)
	return m
}

// window is the interface on a terminal.
type window struct {
	*terminal.Terminal
	t testing.TB
}

// launch starts the interface at 100x30, and does not wait for it.
func launch(t *testing.T, m *magitest.Magi, args ...string) window {
	t.Helper()
	m.Setenv("TERM", "xterm-256color")
	return window{terminal.Start(t, m.Command(args...), 100, 30), t}
}

// open starts the interface, and waits until it has a session on the scripted model.
func open(t *testing.T, m *magitest.Magi, args ...string) window {
	t.Helper()
	w := launch(t, m, args...)
	w.See("openai/" + modelserver.Model)
	return w
}

// turn sends a prompt, and waits for the end of its answer.
func (w window) turn(prompt, answer string) {
	w.t.Helper()
	w.Type(prompt, enter)
	w.finished(answer)
}

func (w window) finished(answer string) {
	w.t.Helper()
	w.Until("the turn end with "+answer, func(s terminal.Screen) bool { return s.Has(answer) && !s.Has(working) && !s.Has("sending:") })
}

// draft waits until the composer's first line is exactly text.
func (w window) draft(text string) terminal.Screen {
	w.t.Helper()
	return w.Until("the draft "+strconv.Quote(text), func(s terminal.Screen) bool {
		at := strings.LastIndex(s.Text, "│ › ")
		line, _, _ := strings.Cut(s.Text[max(0, at):], "\n")
		return at >= 0 && strings.TrimSpace(strings.Trim(line[len("│ › "):], "│ ")) == text
	})
}

// leave presses Ctrl+D, and returns what is left on the terminal.
func (w window) leave() string {
	w.t.Helper()
	w.Type(ctrl('d'))
	if code := w.Wait(); code != 0 {
		w.t.Fatalf("exit code %d:\n%s", code, w.Text())
	}
	return w.Text()
}

// pidIn waits for a command to write its process id to a file of the project.
func pidIn(m *magitest.Magi, name string) (pid int) {
	m.Eventually(name, func() bool {
		data, _ := os.ReadFile(m.Path(name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid > 0
	})
	return pid
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func wantPrompt(t *testing.T, m *magitest.Magi, request int, want string) {
	t.Helper()
	if got := m.Model.Wait(t, request).Last().Text; got != want {
		t.Errorf("the model was sent %d bytes, %.200q; want %d, %.200q", len(got), got, len(want), want)
	}
}
