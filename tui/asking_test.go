package tui_test

import (
	"fmt"
	"os"
	"path/filepath"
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
	w.See("Run this command?", "touch made # ‹U+202E›hidden", "of 62", "2. No", armed)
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

	w.Type(up, enter) // to "No"
	w.finished("Understood.")
	w.draft("and more")
	if exists(m.Path("made")) {
		t.Error("the command ran")
	}
}

func TestWhatIsTypedAtAnApprovalIsTheReasonToDecline(t *testing.T) {
	m := install(t, ms.Calls(ms.Shell("touch made >log")), ms.Text("Understood."))
	w := open(t, m)
	w.Type("go", enter)
	w.See("Run this command?", "3. Yes, and allow this very command", armed)
	w.Type("4", enter)
	w.See("not one of the choices")
	w.Type(" is too many, don't")
	w.See("decline with this reason")
	w.turn("", "Understood.")
	if r := m.Model.Wait(t, 1); exists(m.Path("made")) || !strings.Contains(r.Text(ms.RoleTool), "4 is too many, don't") {
		t.Errorf("the command ran, or the reason was lost: %q", r.ToolResults())
	}
}

func TestAfterAMessageEnterApprovesNothing(t *testing.T) {
	gate := ms.NewGate()
	m := install(t, ms.Calls(ms.Shell("touch made")).HeldAt(gate, 0), ms.Text("Understood."))
	w := open(t, m)
	w.Type("go", enter)
	<-gate.Reached()
	w.Type("no, wait")
	w.draft("no, wait")
	gate.Open()
	w.See("Run this command?")
	w.Type(enter)
	w.See("steering: no, wait", armed)
	w.turn("", "Understood.")
	if exists(m.Path("made")) {
		t.Error("the command ran")
	}
}

func TestARuleIsEditedKeptAndRevoked(t *testing.T) {
	m := install(t, ms.Calls(ms.Tool("shell", `{"command":"touch a","description":"Leave a mark"}`), ms.Shell("touch b")), ms.Text("Made."),
		ms.Calls(ms.Shell("touch c")), ms.Text("Understood."))
	w := open(t, m)
	w.Type("go", enter)
	w.See("The model says: Leave a mark", "4. Yes, and allow touch a in this repository", armed)
	w.Type("e", enter)
	w.draft("touch a")
	w.Type("*", enter)
	w.See("may only be the last word")
	w.Type("\x7f\x7f*", enter)
	w.See("4. Yes, and allow touch * in this repository")
	w.Type(terminal.Down, enter)
	w.finished("Made.")
	if !exists(m.Path("b")) {
		t.Error("the rule did not cover the next command")
	}

	w.Type("/permissions", enter)
	w.See("touch *", "this repository")
	w.Type(enter, terminal.Down, enter)
	w.See("Revoked touch *")
	w.Type("again", enter)
	w.See("Run this command?", armed)
	w.turn("2", "Understood.")
	if exists(m.Path("c")) {
		t.Error("2 is not No")
	}
}

func TestAddDirOpensAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my lib")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	m := install(t, ms.Calls(ms.Shell("ls '"+dir+"'")), ms.Text("Listed."))
	w := open(t, m)
	w.Type("/add-dir missing", enter)
	w.See(`"missing" is not a folder`)
	w.Type("/add-dir "+strings.ReplaceAll(dir, " ", `\ `), enter)
	w.See("Added")
	w.turn("go", "Listed.")
}

func TestEditsModeMakesTheEditThatWaits(t *testing.T) {
	m := install(t, ms.Calls(ms.Write("new.txt", "fresh")), ms.Text("Written."))
	w := open(t, m)
	w.Type("go", enter)
	w.See("Make this edit?")
	w.Type(terminal.ShiftTab)
	w.finished("Written.")
	m.ReadFile("new.txt")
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

func TestALongApprovalTakesTheRoomThereIs(t *testing.T) {
	var lines strings.Builder
	for i := range 40 {
		fmt.Fprintf(&lines, "line %d\n", i+1)
	}
	w := open(t, install(t, ms.Calls(ms.Write("new.txt", lines.String()))))
	w.Resize(80, 24)
	w.Type("go", enter)
	w.See("14 + line 14", "1. Yes   2. No", armed)
	w.Type(ctrl('c'))
	w.See("Stopped")
}
