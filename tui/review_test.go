package tui_test

import (
	"strings"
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

func TestAnotherAgentReviewsAndOneKeyPassesItOn(t *testing.T) {
	gate := ms.NewGate()
	m := install(t, ms.Calls(ms.Write("a.txt", "one\n")), ms.Text("Written."),
		ms.Calls(ms.Write("b.txt", "by the reviewer\n")).HeldAt(gate, 0), ms.Text("- **a.txt:1** is too short"), ms.Text("Mended."))
	m.WriteConfig("[providers.second]\ntype = \"openai\"\nbase_url = \"" + m.Model.URL + "/v1\"\nmodels = [\"m2\"]\n")
	m.Git("init")
	w := open(t, m, "--mode", "edits", "-m", "openai/"+ms.Model)
	w.turn("write", "Changed 1 file")
	w.Type("/review nobody", enter)
	w.See(`There is no provider "nobody"`)
	w.Type(ctrl('u'), "/review", enter)
	w.See("Changes in this session · 1 file", "› Review with second/m2")
	if sent := len(m.Model.Requests()); sent != 2 {
		t.Fatalf("%d requests before the person confirmed", sent)
	}
	w.Type(enter)
	<-gate.Reached()
	w.Type("/mode auto", enter)
	w.See("· auto", "Review of the changes")
	gate.Open()
	w.See("Review by second", "- a.txt:1 is too short", "tab passes the findings to OpenAI")
	if r := m.Model.Wait(t, 2); r.Model != "m2" || !strings.Contains(r.Last().Text, "+one") || exists(m.Path("b.txt")) {
		t.Errorf("%s was sent %q, or changed a file", r.Model, r.Last().Text)
	}
	w.Type(tab)
	w.finished("Mended.")
	w.Gone("passes the findings")
	if got := m.Model.Wait(t, 4).Last().Text; !strings.HasSuffix(got, "\n\n- **a.txt:1** is too short") {
		t.Errorf("the agent was sent %q", got)
	}
}
