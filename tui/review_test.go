package tui_test

import (
	"testing"

	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

func TestCommentsSurviveLeavingAndGoAsOneMessage(t *testing.T) {
	m := install(t, ms.Calls(ms.Write("a.txt", "one\ntwo\nthree\n"), ms.Write("b.txt", "four\n")), ms.Text("Written."), ms.Text("Mended."))
	m.Git("init")
	w := open(t, m, "--mode", "edits")
	w.turn("write", "Changed 2 files")
	w.Type("/diff", enter)
	w.See("Changes in this session", "› 1 + one", "1 + four")
	w.Type(down, "v", down, "c", "Fewer.", enter, tab, "c", "Half a thou")
	w.See("┃ Fewer.", "Comment on b.txt:1", "Half a thou")
	w.leave()

	w = open(t, m, "-c")
	w.See("a.txt:2-3", "Half a thou")
	w.Type(ctrl('x'))
	w.See("┃ Fewer.", "┃ Half a thou")
	w.Type("/four", enter, enter, "ght.", enter, esc)
	w.See("Your comments are in the draft")
	w.turn("", "Mended.")
	wantPrompt(t, m, 2, "My comments on the changes:\n\na.txt:2-3\n> +two\n> +three\nFewer.\n\nb.txt:1\n> +four\nHalf a thought.\n\n")
}

func TestBackslashEnterAndEscEsc(t *testing.T) {
	m := install(t, ms.Text("Read."))
	w := open(t, m)
	w.turn(`one\`+enter+"two", "Read.")
	wantPrompt(t, m, 0, "one\ntwo")
	w.Type(esc, terminal.Left, esc, "x")
	w.draft("x")
	w.Type(esc, esc)
	w.See("before which prompt?")
}
