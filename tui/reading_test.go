package tui_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

func TestScrollingHoldsItsPlaceAndFindMoves(t *testing.T) {
	var lines strings.Builder
	for i := range 100 {
		fmt.Fprintf(&lines, "- item %03d\n", i)
	}
	gate := ms.NewGate()
	w := open(t, install(t, ms.Text(lines.String(), "\nThe end.").HeldAt(gate, 1)))
	w.Type("list", enter)
	w.See("item 099")
	w.Type(strings.Repeat("\x1b[<64;5;5M", 100)) // the wheel, faster than one read
	w.See("› list", "item 000", "↓")
	gate.Open()
	w.finished("item 000")
	w.draft("")

	w.Type(ctrl('f'), "item 057")
	w.See("item 058")
	w.Type("x")
	w.See("no match")
	w.Type(esc, esc)
	w.See("The end.")
}

func TestCopyGivesTheExactSource(t *testing.T) {
	const code = "if a {\n\treturn\n}\n"
	const answer = "Use **this**:\n\n```go\n" + code + "```\n\nfinal words"
	w := open(t, install(t, ms.Text(answer)))
	w.turn("how", "final words")
	w.Type("/copy", enter, enter)
	w.Wrote(ansi.SetSystemClipboard(answer))
	w.Type("/copy", enter, down, enter)
	w.Wrote(ansi.SetSystemClipboard(code))

	rows := strings.Split(w.See("Sent 3 lines").Text, "\n")
	y := slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, "final words") })
	x := strings.Index(rows[y], "final")
	w.Type(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<32;%[3]d;%[2]dM\x1b[<0;%[3]d;%[2]dm", x+1, y+1, x+len("final")))
	w.Wrote(ansi.SetSystemClipboard("final"))
	w.Type("/mouse", enter)
	w.Until("the mouse let go", func(s terminal.Screen) bool { return !s.Modes[ansi.ModeMouseButtonEvent] })
}

func TestBoardSearchesRenamesAndDeletes(t *testing.T) {
	m := install(t, ms.Text("The walrus is here."))
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Filler.") })
	old := m.Session()
	old.Turn("an old talk")
	for i := range 60 { // more than a page of history
		old.Turn(fmt.Sprint("filler ", i))
	}
	w := open(t, m)
	w.Type("my draft", ctrl('s'), "walrus")
	w.See("an old talk", "walrus is here")
	w.Type(enter)
	w.See("The walrus is here.", "filler 0")
	w.draft("")

	w.Type(ctrl('s'))
	w.See("an old talk (open)")
	w.Type(ctrl('r'), ctrl('u'), "Marine life", enter)
	w.See("Marine life (open)")
	w.Type(ctrl('x'))
	w.See("Delete this session?")
	w.Type(down, enter)
	w.See("No sessions.")
	w.Type(esc)
	w.draft("my draft")
}

func TestALongDiffIsWhole(t *testing.T) {
	m := install(t, ms.Calls(ms.Shell("seq 200000 >numbers")), ms.Text("Counted."))
	m.Git("init")
	w := open(t, m, "--mode", "auto")
	w.turn("count", "Counted.")
	w.See("Changed 1 file")
	w.Type("/diff", enter)
	w.See("new · +200000")
	w.Type("G")
	w.See("200000 + 200000")
	id, _, _ := strings.Cut(strings.Split(m.Output("ls"), "\n")[1], " ")
	if patch := m.Output("diff", id); !strings.HasSuffix(patch, "\n+200000\n") {
		t.Errorf("magi diff gave %d bytes, and not the end", len(patch))
	}
}

func TestDiffRewindAndUndo(t *testing.T) {
	m := install(t, ms.Calls(ms.Read("notes.txt"), ms.Write("notes.txt", "by the agent\n.\n"), ms.Write("wanted.txt", "1\n")), ms.Text("Rewritten."))
	m.Git("init")
	m.WriteFile("notes.txt", "original\n.\n")
	w := open(t, m, "--mode", "edits")
	w.turn("rewrite the notes", "Rewritten.")
	w.See("Changed 2 files")
	w.Type("/diff", enter)
	w.See("Changes in this session", "original", "by the agent")
	w.Type(terminal.Left)
	w.See("Changes for: rewrite the notes", "by the agent")

	m.WriteFile("notes.txt", "by the agent\n.\nby hand\n")
	w.Type(esc, "/rewind", enter)
	w.See("before which prompt?", "│ › rewrite the notes")
	w.Type(enter)
	if w.See("notes.txt", "later edits are kept", "Rewind files and conversation"); m.ReadFile("notes.txt") != "by the agent\n.\nby hand\n" {
		t.Fatal("the preview changed the file")
	}
	w.Type(down, down, down, enter)
	w.See("Rewind which files?")
	w.Type(down, " ")
	w.See("[x] restore  notes.txt", "[ ] remove   wanted.txt")
	w.Type(enter)
	w.See("leave    wanted.txt")
	w.Type(enter)
	w.See("/rewind undo")
	w.draft("rewrite the notes")
	if w.Gone("Rewritten."); m.ReadFile("notes.txt")+m.ReadFile("wanted.txt") != "original\n.\nby hand\n1\n" {
		t.Errorf("after the rewind the file holds %q", m.ReadFile("notes.txt"))
	}

	w.Type(ctrl('u'), "/rewind undo", enter)
	w.See("Undo it")
	w.Type(enter)
	if w.See("Rewritten."); m.ReadFile("notes.txt") != "by the agent\n.\nby hand\n" {
		t.Errorf("after the undo the file holds %q", m.ReadFile("notes.txt"))
	}
}
