package review

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"magi/agentproto"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

func TestMain(m *testing.M) {
	os.Unsetenv("NO_COLOR")
	m.Run()
}

var sample = agentproto.Diff{
	Files: []agentproto.FileChange{
		{Path: "a b.go", Added: 2, Removed: 2}, {Path: "é.png", Kind: agentproto.FileAdded}, {Path: "new.txt", Added: 1}, {Path: ".env", Ignored: true},
	},
	Patch: "diff --git a/a b.go b/a b.go\nindex 1..2 100644\n--- a/a b.go\n+++ b/a b.go\n" +
		"@@ -9,3 +9,3 @@ func f() {\n \tkeep()\n-\treturn send(body, 1)\n+\treturn send(copy, 1)\n \n@@ -40 +40 @@\n--- x\n+y\x1b[8m\n" +
		"diff --git \"a/\\303\\251.png\" \"b/\\303\\251.png\"\nnew file mode 100644\nBinary files differ\n" +
		"diff --git a/old.txt b/new.txt\nrename from old.txt\nrename to new.txt\n@@ -1,0 +2 @@\n+Needle\n",
}

func screen(p *Pane, width, height int) string {
	rows := p.View(width, height)
	for i, row := range rows {
		rows[i] = strings.TrimRight(text.Unstyled(row), " ")
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n")
}

func TestFilesAreListedAndShown(t *testing.T) {
	want := `4 files                            +3 −2
a b.go                             +2 −2
é.png
new.txt                            +1
.env
  a b.go ───────────────────────── +2 −2
   …   func f() {
   9       keep()
› 10 -     return send(body, 1)
  10 +     return send(copy, 1)
  11
   …
  40 - -- x
  40 + y‹ESC›[8m
  é.png ──────────────────────────── new
      A binary file.
  new.txt ─────────────────────────── +1
      rename from old.txt
  …
  2 + Needle
  .env ─────────────────────────────────
      Git ignores this file, so its cha…`
	if diff := cmp.Diff(want, screen(New(sample), 40, 24)); diff != "" {
		t.Error(diff)
	}
}

func TestCodeAndChangedWordsAreMarked(t *testing.T) {
	all := strings.Join(New(sample).View(120, 24), "\n")
	for _, want := range []string{theme.Magenta.Render("return"), (theme.Red | theme.Reverse).Render("body"), (theme.Green | theme.Reverse).Render("copy")} {
		if !strings.Contains(all, want) {
			t.Errorf("the view lacks %q", want)
		}
	}
}

func TestMoving(t *testing.T) {
	p := New(sample)
	for i, step := range []struct {
		do   func()
		want string
	}{
		{func() { p.StepHunk(1) }, "-- x"},
		{func() { p.StepHunk(1) }, "Needle"},
		{func() { p.StepHunk(-1) }, "-- x"},
		{func() { p.StepFile(-1) }, ".env"},
		{func() { p.Find("SEND(") }, "\treturn send(body, 1)"},
		{func() { p.FindNext(-1) }, "\treturn send(copy, 1)"},
		{func() { p.Find("É.p") }, "é.png"},
	} {
		step.do()
		if got := p.line(p.cursor).text; got != step.want {
			t.Errorf("step %d ends on %q, want %q", i, got, step.want)
		}
	}
}

func TestCommentsLiveInTheMessage(t *testing.T) {
	p, message := New(sample), "Nearly."
	write := func(comment string) {
		c := p.Comment()
		c.Text = comment
		start, end, replacement := c.Edit(message)
		message = message[:start] + replacement + message[end:]
		p.Deselect()
		p.Comments = CommentsIn(message)
	}
	write("Keep this.")
	p.Move(-1)
	p.Select()
	p.Move(3)
	write("> 2\n\ncopies?")
	p.StepFile(1)
	write("Too large.")
	want := "Nearly.\n\n" + opening + "a b.go:10 (before the change)\n> -\treturn send(body, 1)\nKeep this.\n\n" +
		"a b.go:9-11\n>  \tkeep()\n> -\treturn send(body, 1)\n> +\treturn send(copy, 1)\n>\n > 2\ncopies?\n\né.png (the whole file)\nToo large.\n\n"
	if diff := cmp.Diff(want, message); diff != "" {
		t.Fatal(diff)
	}

	p = New(sample)
	p.Comments = CommentsIn(message)
	if got := screen(p, 120, 24); strings.Count(got, "┃") != 4 || !strings.Contains(got, "┃ copies?") {
		t.Errorf("the comments are not shown once each:\n%s", got)
	}
	message = "Put back. " + message // while the pane is open
	write("")
	p.Move(2)
	write("")
	p.StepFile(1)
	write("")
	if message != "Put back. Nearly.\n\n" {
		t.Errorf("without its comments the message is %q", message)
	}
}

func TestAnyKeysOnAnyPatchGiveAWholeView(t *testing.T) {
	pieces := []string{"diff --git a/x.go b/x.go\n", "diff --git \n", "@@ -1 +1 @@\n", "@@\n", "+", "-", " ", "\n", "\r\n", "世界", "\x1b[2J", "\xff", "a b", `\ `}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		patch := pieces[0]
		for range 60 {
			patch += pieces[rng.IntN(len(pieces))]
		}
		p := New(agentproto.Diff{Patch: patch})
		moves := []func(int){p.Move, p.Page, p.StepFile, p.StepHunk, p.End, p.Scroll, func(int) { p.Select() }, func(int) { p.Find("a"); p.Comment() }}
		for range 10 {
			width, height := 12+rng.IntN(130), 1+rng.IntN(20)
			rows := p.View(width, height)
			if len(rows) != height || slices.ContainsFunc(rows, func(row string) bool {
				return text.Width(row) > width || strings.ContainsFunc(text.Unstyled(row), unicode.IsControl)
			}) {
				t.Fatalf("seed %d, %dx%d: %q", seed, width, height, rows)
			}
			moves[rng.IntN(len(moves))](2*rng.IntN(2) - 1)
		}
	}
}

func BenchmarkOpen5MB(b *testing.B) {
	for _, files := range []int{1, 1000} {
		var patch strings.Builder
		for i := range files {
			fmt.Fprintf(&patch, "diff --git a/f%d.go b/f%[1]d.go\n@@ -1 +1 @@\n", i)
			for n := 0; patch.Len() < (i+1)*(5<<20)/files; n++ {
				fmt.Fprintf(&patch, "-\treturn send(body, %d)\n+\treturn send(copy, %[1]d)\n", n)
			}
		}
		b.Run(fmt.Sprint(files, "files"), func(b *testing.B) {
			for b.Loop() {
				New(agentproto.Diff{Patch: patch.String()}).View(120, 40)
			}
		})
	}
}

func TestTheReviewerIsOfAnotherVendorAndReady(t *testing.T) {
	ready := func(id, model string) agentproto.Provider {
		return agentproto.Provider{ID: id, DefaultModel: model, Availability: agentproto.Available}
	}
	limited := ready("gemini", "")
	limited.LimitedUntil = time.Now().Add(time.Hour)
	var got []string
	for _, p := range Reviewers([]agentproto.Provider{
		ready("claude", "default"), ready("opencode", "anthropic/claude-opus"), limited, {ID: "qwen"}, ready("codex", "gpt-6"),
	}, agentproto.Selection{Provider: "claude", Model: "opus"}) {
		got = append(got, p.ID)
	}
	if want := []string{"codex", "opencode", "claude"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFileThatDoesNotFitThePromptIsNamed(t *testing.T) {
	huge := sample
	huge.Patch = "diff --git a/big b/big\n@@ -0,0 +1 @@\n+" + strings.Repeat("x", promptPatchBytes) + "\n" + sample.Patch
	got := Prompt("", huge)
	if !strings.Contains(got, "+Needle\n") || !strings.HasSuffix(got, "yourself:\n- big\n") {
		t.Errorf("got %.2000q", got)
	}
}
