package main_test

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
	"magi/internal/trust"
)

// startUntil starts a command, and returns once its stderr has a line with text.
func startUntil(t *testing.T, cmd *exec.Cmd, text string) {
	t.Helper()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return
		}
	}
	t.Fatalf("%q ended without saying %q", cmd.Args, text)
}

func TestInterruptingAQueuedRunTakesBackOnlyItsOwnPrompt(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	gate := ms.NewGate()
	m.Model.Script(ms.Text("Still ", "mine.").HeldAt(gate, 1))
	first := m.Session()
	first.Prompt("go")
	first.Sees("Still")

	second := m.Command("run", "-c", "never sent")
	startUntil(t, second, "Queued")
	_ = second.Process.Signal(os.Interrupt)
	if _ = second.Wait(); second.ProcessState.ExitCode() != 130 {
		t.Errorf("after Ctrl+C: %v", second.ProcessState)
	}
	magitest.Next[agentproto.InputRemoved](first)
	gate.Open()
	if answer := first.Completed(); answer != "Still mine." || len(first.State.Queue) > 0 {
		t.Errorf("the other run gave %q, and left %+v", answer, first.State.Queue)
	}
}

func TestAttachTrustsTheSessionsFolderAndNoOther(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Script(ms.Text("Hello."))
	m.Output("run", "hi")
	terminal.Start(t, m.Command("attach", onlySession(m), "--trust", "-C", m.Home), 100, 30).See("Hello.")
	home := config.Home{StateDir: m.State}
	m.Eventually("the session's folder to be trusted", func() bool { return trust.Load(home, m.Dir).Exists })
	if trust.Load(home, m.Home).Exists {
		t.Error("the folder that the command ran in is trusted")
	}
}
