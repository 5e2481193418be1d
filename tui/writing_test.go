package tui_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

func TestLinesAndCaret(t *testing.T) {
	m := install(t, ms.Text("Read."))
	w := open(t, m)
	w.Type("one", terminal.ShiftEnter, "two", ctrl('j'), "up", "\x1b\r", "世界e\u0301!", terminal.Left)
	w.Until("the cursor before the !", func(s terminal.Screen) bool {
		return !s.Hidden && s.Cursor.X == len("| > ")+5 && strings.Contains(strings.Split(s.Text, "\n")[s.Cursor.Y], "世界")
	})
	w.turn("", "Read.")
	wantPrompt(t, m, 0, "one\ntwo\nup\n世界e\u0301!")
}

func TestAMegabytePasteArrivesByteForByte(t *testing.T) {
	m := install(t, ms.Text("Read."))
	w := open(t, m)
	const lines = 1 << 16
	w.Type("see ", terminal.Paste(strings.Repeat("\tcafé 世界 \r\n", lines)), "thanks")
	w.draft("see [pasted 65536 lines, 983 kB]thanks")
	w.turn("", "Read.")
	wantPrompt(t, m, 0, "see "+strings.Repeat("\tcafé 世界 \n", lines)+"thanks")

	w.Type(terminal.Paste(strings.Repeat("x", agentproto.ExtendedLimits().PromptBytes+1)), enter)
	w.See("the limit is 2097152")
	w.draft("[pasted 1 line, 2097 kB]")
}

func TestHistoryAndDraftOutlastTheWindow(t *testing.T) {
	m := install(t, ms.Text("One."), ms.Text("Two."))
	w := open(t, m)
	w.turn("about apples", "One.")
	w.turn("about pears", "Two.")
	w.Type("unfinished")
	if parting := w.leave(); !strings.Contains(parting, "Come back with: magi attach ") {
		t.Errorf("parting words:\n%s", parting)
	}

	w = open(t, m, "-c")
	w.See("› about apples", "Two.")
	w.draft("unfinished")
	w.Type(up)
	w.draft("about pears")
	w.Type(down)
	w.draft("unfinished")
	w.Type(ctrl('r'), "appl", enter)
	w.draft("about apples")
	w.Type(up)
	w.draft("unfinished")
}

func TestADraftThatCannotBeSavedIsNotLost(t *testing.T) {
	m := install(t, ms.Text("One."))
	w := open(t, m)
	w.turn("hello", "One.")
	folder := filepath.Join(m.State, "drafts")
	m.Eventually("a file in the folder's place", func() bool { return os.RemoveAll(folder) == nil && os.WriteFile(folder, nil, 0o600) == nil })

	w.Type("/nonsense", enter)
	w.See("There is no command /nonsense", "Drafts are not saved: not a directory")
	w.Type(ctrl('u'), "precious words", ctrl('s'), ctrl('n'))
	w.Gone("One.")
	w.Type(up)
	w.draft("precious words")
	if parting := w.leave(); !strings.Contains(parting, "could not be saved") || !strings.Contains(parting, "precious words") {
		t.Errorf("parting words:\n%s", parting)
	}
}

func TestCompletionAndShell(t *testing.T) {
	m := install(t)
	m.Git("init")
	m.WriteFile(".gitignore", "built/\n")
	m.WriteFile("built/retry.go", "")
	m.WriteFile("upload/retry.go", "")
	w := open(t, m)
	w.Type("see @rtry")
	if s := w.See("@upload/retry.go", "@rtry"); s.Has("built/") {
		t.Errorf("an ignored file is offered:\n%s", s.Text)
	}
	w.Type(tab)
	w.draft("see @upload/retry.go")

	w.Type(ctrl('u'), "/stat", enter)
	w.See("Status", "config.toml")
	w.Type(esc, "/nonsense", enter)
	w.See("There is no command /nonsense")
	w.Type(ctrl('u'), "!echo $((6*7))th", enter)
	w.See("42th")
}

func TestSteerQueueAndStopLoseNothing(t *testing.T) {
	m := install(t, ms.Text("Begun", " and never ended").HeldAt(ms.NewGate(), 1), ms.Text("Queue answered."))
	w := open(t, m)
	w.Type("start", enter)
	w.See("Begun")
	w.Type("afterwards", tab)
	w.See("queued: afterwards")
	w.Type(terminal.AltUp)
	w.draft("afterwards")
	w.Gone("queued:")
	w.Type(", edited", tab)
	w.See("queued: afterwards, edited")

	w.Type(ctrl('c'))
	w.See("Begun", "Stopped", "queued: afterwards, edited", "held")
	w.turn("", "Queue answered.")
	if n := m.Model.Wait(t, 1).Count("afterwards, edited"); n != 1 {
		t.Errorf("the queued message reached the model %d times", n)
	}
}

func TestASteerShowsUntilItIsTaken(t *testing.T) {
	gate := ms.NewGate()
	m := install(t, ms.Text("Begun", ".").HeldAt(gate, 1), ms.Text("Steered."))
	w := open(t, m)
	w.Type("start", enter)
	w.See("Begun")
	w.Type("go left", enter)
	w.See("steering: go left")
	gate.Open()
	w.finished("Steered.")
	w.Gone("steering:")
	w.See("go left")
}
