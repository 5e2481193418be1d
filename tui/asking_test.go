package tui_test

import (
	"fmt"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

func TestApprovalShowsAllAndTakesEnter(t *testing.T) {
	var long strings.Builder
	for i := range 60 {
		fmt.Fprintf(&long, "\n: line %d", i)
	}
	m := install(t, ms.Calls(ms.Shell("touch made # \u202ehidden"+long.String())), ms.Text("Made."))
	w := open(t, m)
	w.Type("go", enter)
	w.See("Run this command?", "touch made # ‹U+202E›hidden", "of 61", "4. No", armed)
	w.Type(strings.Repeat(terminal.PageDown, 6))
	w.See(": line 59")
	w.turn("", "Made.")
	if !exists(m.Path("made")) {
		t.Error("the command did not run")
	}
}

func TestAnApprovalTakesNoKeyMeantForTheDraft(t *testing.T) {
	gate := ms.NewGate()
	m := install(t, ms.Calls(ms.Shell("touch made")).HeldAt(gate, 0), ms.Text("Understood."))
	w := open(t, m)
	w.Type("go", enter)
	<-gate.Reached()
	w.Type("y")
	w.draft("y")
	gate.Open()
	w.See("Run this command?")
	w.Type("es", enter, enter, "1", enter, "and more")
	w.See("Run this command?", "steering: yes", "steering: 1")
	w.draft("and more")

	w.Type(up, up, enter) // to "No, and say why", with the draft as the reason
	w.See("decline with this reason")
	w.turn("", "Understood.")
	if r := m.Model.Wait(t, 1); exists(m.Path("made")) || !strings.Contains(r.Text(ms.RoleTool), "and more") {
		t.Errorf("the command ran, or the reason was lost: %q", r.ToolResults())
	}
}

func TestAnEditIsShownAndAnsweredOnceAmongWindows(t *testing.T) {
	m := install(t, ms.Calls(ms.Write("new.txt", "fresh line\n")), ms.Text("Written."))
	first := open(t, m)
	first.Type("go", enter)
	first.See("Make this edit?", "new.txt", "fresh line")
	second := open(t, m, "-c")
	second.See("Make this edit?", armed)
	second.Type("y", enter)
	first.finished("Written.")
	first.Gone("Make this edit?")
	second.draft("")
	if got := m.ReadFile("new.txt"); got != "fresh line\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestCyclingPastAutoApprovesNothing(t *testing.T) {
	m := install(t, ms.Calls(ms.Shell("touch made")))
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Left alone.") })
	w := open(t, m)
	w.Type("go", enter)
	w.See("Run this command?")
	w.Type(strings.Repeat(terminal.ShiftTab, 3))
	w.See("· plan")
	w.leave()
	s := m.Session()
	s = m.Open(magitest.Call(s, agentproto.SessionList, agentproto.SessionListParams{}).Entries[0].SessionID)
	if first := magitest.Next(s, func(c agentproto.ModeChanged) bool { return c.Mode != agentproto.ModeAsk }); first.Mode != agentproto.ModePlan {
		t.Errorf("the host was put in mode %s on the way", first.Mode)
	}
}

func TestModesCycle(t *testing.T) {
	m := install(t, ms.Calls(ms.Shell("touch made")), ms.Text("Made."))
	w := open(t, m)
	w.Type(terminal.ShiftTab, terminal.ShiftTab)
	w.See("· auto")
	w.turn("go", "Made.")
	w.Type(terminal.ShiftTab)
	w.See("· plan")
}
