package tui_test

import (
	"testing"

	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

func inRepository(t *testing.T, replies ...ms.Reply) *magitest.Magi {
	m := install(t, replies...)
	m.Git("init")
	m.Git("commit", "--allow-empty", "-m", "first")
	m.Model.Handle(func(r ms.Request) ms.Reply {
		if len(r.Fresh().ToolResults()) > 0 {
			return ms.Text("Written by " + r.Model + ".")
		}
		return ms.Calls(ms.Write("name.txt", "I am "+r.Model+"\n"))
	})
	return m
}

func TestARaceIsSetUpApprovedComparedAndKept(t *testing.T) {
	m := inRepository(t)
	w := open(t, m)
	w.Type("/race write your name", enter)
	w.See("Race: agents and models", "openai/m2")
	w.Type(tab, "m2", tab)
	w.See("Attempts: openai/m1, openai/m2")
	w.Type(enter, "grep -q m2 name.txt", enter)
	w.See("1 of 2", armed)
	w.Type(enter)
	w.Until("the second approval", func(s terminal.Screen) bool { return s.Has(armed) && !s.Has("1 of 2") })
	w.Type(enter)
	w.See("Race: write your name", "Written by m1.", "Written by m2.", "check failed (exit 1)", "check passed", "1 file +1  ")

	w.Type(terminal.Right, "d")
	w.See("Changes by openai/m2", "I am m2")
	w.Type(esc)
	w.See("Race: write your name")
	w.Type("k")
	w.See("Merge it", "name.txt")
	w.Type(enter)
	w.See("Delete 1 other attempt?", "This attempt was kept", "Written by m2.")
	w.Type(esc)
	if got := m.ReadFile("name.txt"); got != "I am m2\n" {
		t.Errorf("the folder has %q", got)
	}
	w.Gone("Delete 1 other attempt?")
	w.Type("/rewind undo", enter)
	w.See("Undo it")
	w.Type(enter)
	w.See("Undid the rewind")
	if exists(m.Path("name.txt")) {
		t.Error("the undo left the attempt's file")
	}
}

func TestForkingFromBeforeAPromptHandsItBack(t *testing.T) {
	m := inRepository(t, ms.Text("One."), ms.Text("Two."))
	w := open(t, m)
	w.turn("first", "One.")
	w.turn("second", "Two.")
	w.Type("/fork", enter)
	w.See("From here", "Before: second")
	w.Type(down, enter)
	w.See("Forked from the session", "One.")
	if s := w.draft("second"); s.Has("Two.") {
		t.Errorf("the fork has the run that was left out:\n%s", s.Text)
	}
}
