package main_test

import (
	"os"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

func runAtATerminal(t *testing.T, replies ...ms.Reply) (*magitest.Magi, *terminal.Terminal) {
	t.Helper()
	m := magitest.New(t, agents.Builtin)
	m.Model.Script(replies...)
	return m, terminal.Start(t, m.Command("run", "go"), 120, 40)
}

func exists(m *magitest.Magi, name string) bool {
	_, err := os.Stat(m.Path(name))
	return err == nil
}

func TestRunAsksAtATerminal(t *testing.T) {
	t.Parallel()
	m, screen := runAtATerminal(t,
		ms.Text("First.").ThenCalls(ms.Shell("touch made\n# \x1b[2J\u202e"+strings.Repeat("long ", 60)+"end")),
		ms.Calls(ms.Write("notes", "a new line\n")),
		ms.Calls(ms.Shell("touch unanswered")),
		ms.Text("Done."))
	screen.See("First.\nRun this command?", "│ touch made", "│ # ‹ESC›[2J‹U+202E›long", "long end", "y to allow")
	screen.Type("y", terminal.Enter)
	screen.See("Make this edit?", "│ +a new line")
	screen.Type("y but elsewhere", terminal.Enter, terminal.Enter, "No  Not There", terminal.Enter)
	screen.See("│ touch unanswered")
	screen.Type(terminal.Ctrl('d'))
	if code := screen.Wait(); code != 0 || !exists(m, "made") || exists(m, "notes") || exists(m, "unanswered") {
		t.Errorf("exit %d, with the wrong files made:\n%s", code, screen.Text())
	}
	wantIn(t, strings.Join(m.Model.Wait(t, 2).ToolResults(), "\n"), "Not There")
}

func TestTypingAheadAnswersNothing(t *testing.T) {
	t.Parallel()
	gate := ms.NewGate()
	m, screen := runAtATerminal(t, ms.Calls(ms.Shell("touch made")).HeldAt(gate, 0))
	screen.Type("y", terminal.Enter, "and then")
	screen.See("and then")
	gate.Open()
	screen.See("was dropped", "y to allow")
	screen.Type(terminal.Ctrl('c'))
	if code := screen.Wait(); code != 130 || exists(m, "made") {
		t.Errorf("exit %d:\n%s", code, screen.Text())
	}
}

func TestAnotherClientsAnswerEndsTheAsking(t *testing.T) {
	t.Parallel()
	m, screen := runAtATerminal(t, ms.Calls(ms.Shell("touch made")), ms.Text("Done."))
	screen.See("y to allow")
	other := m.Open(onlySession(m))
	magitest.Call(other, agentproto.ApprovalAnswer, agentproto.ApprovalAnswerParams{
		SessionID: other.ID, ApprovalID: other.Asked().ApprovalID, Answer: agentproto.Answer{Decision: agentproto.Allow},
	})
	if screen.See("Done."); screen.Wait() != 0 || !exists(m, "made") {
		t.Errorf("the run did not go on:\n%s", screen.Text())
	}
}
