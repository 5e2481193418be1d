package transcript

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	p "magi/agentproto"
)

const eventsPerTurn = 4

func turns(n int) []p.Event {
	var payloads []p.Payload
	for i := range n {
		id := fmt.Sprint(i)
		call := command(id, "make", p.WorkCompleted)
		call.Output = "printed<" + id + ">"
		payloads = append(payloads, said("q"+id, "question<"+id+">"), call,
			answer("a"+id, "answer<"+id+"> has **several** words, enough of them to wrap in a narrow window"), done)
	}
	return logged(payloads...)
}

// serve gives the transcript the pages that it wants, and returns how many.
func serve(tr *Transcript, log []p.Event) (pages int) {
	for before, wanted := tr.Older(); wanted; before, wanted = tr.Older() {
		from := max(0, before-1-50)
		tr.Prepend(Page{Before: before, Events: log[from : before-1], Complete: from == 0})
		pages++
	}
	return pages
}

// opened has the last page of a log.
func opened(log []p.Event) *Transcript {
	tr := live(60, 10, nil)
	tr.Prepend(Page{Events: log[len(log)-50:]})
	return tr
}

func topLine(tr *Transcript) string {
	line, _, _ := strings.Cut(screen(tr), "\n")
	return line
}

func TestScrollingHoldsItsPlace(t *testing.T) {
	t.Parallel()
	tr := live(60, 10, turns(5))
	bottom := screen(tr)
	tr.Scroll(-3)
	held := screen(tr)
	if !tr.scrolled || !strings.HasSuffix(held, "↓ more below") {
		t.Fatalf("scrolled:\n%s", held)
	}
	tr.Scroll(3)
	if expect(t, tr, "\n"+bottom); tr.scrolled {
		t.Fatal("not following at the end")
	}
	tr.Scroll(-3)
	for range 100 {
		tr.Apply(p.Event{Data: p.MessageDelta{MessageID: "m", Text: "more words\n\n"}})
	}
	expect(t, tr, "\n"+held)
	tr.Page(1)
	tr.Page(-1)
	expect(t, tr, "\n"+held)
	if tr.Bottom(); !strings.HasSuffix(screen(tr), "more words") {
		t.Errorf("at the end:\n%s", screen(tr))
	}
}

func TestResizeKeepsTheTopWords(t *testing.T) {
	t.Parallel()
	var long strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&long, "w%dw ", i)
	}
	tr := live(60, 10, logged(answer("a", long.String())))
	tr.Scroll(-100)
	before := screen(tr)
	word := strings.Fields(before)[0]
	for _, width := range []int{23, 0, 150, 1, 41} {
		if tr.SetSize(width, 10); width > 1 && !strings.Contains(topLine(tr), word) {
			t.Errorf("at width %d the top is %q, without %s", width, topLine(tr), word)
		}
		screen(tr)
	}
	tr.SetSize(60, 10)
	expect(t, tr, before)
}

func TestHistoryLoadsWithoutMovingTheView(t *testing.T) {
	t.Parallel()
	log := turns(100)
	tr, whole := opened(log), live(60, 10, log)
	if serve(tr, log) != 0 {
		t.Error("asked for history far from the top")
	}
	for range 700 {
		tr.Scroll(-1)
		whole.Scroll(-1)
		serve(tr, log)
		if screen(tr) != screen(whole) {
			t.Fatalf("paged:\n%s\nwhole:\n%s", screen(tr), screen(whole))
		}
	}
	if topLine(tr) != "› question<0>" {
		t.Errorf("the top is %q", topLine(tr))
	}
}

func TestJump(t *testing.T) {
	t.Parallel()
	log := turns(100)
	tr := live(60, 10, nil)
	tr.JumpTo(20*eventsPerTurn + 3)
	tr.Prepend(Page{Events: log[len(log)-50:]})
	if serve(tr, log); !strings.HasPrefix(topLine(tr), "answer<20>") {
		t.Errorf("the top is %q", topLine(tr))
	}
	tr.Top()
	if serve(tr, log); topLine(tr) != "› question<0>" {
		t.Errorf("the top is %q", topLine(tr))
	}
}

func TestOldBlocksAreLetGoAndComeBack(t *testing.T) {
	t.Parallel()
	log := turns(1000)
	tr := live(60, 10, nil)
	for _, e := range log {
		tr.Apply(e)
		if len(tr.blocks) > keptBlocks+trimEvery || len(tr.byKey) > len(tr.blocks) || serve(tr, log) > 0 {
			t.Fatalf("at %d: %d blocks and %d keys", e.Pos, len(tr.blocks), len(tr.byKey))
		}
	}
	tr.Prepend(Page{Before: 51, Events: log[:50], Complete: true}) // asked for long ago
	tr.Top()
	serve(tr, log)
	tr.SetSize(100, 10_000)
	for _, what := range []string{"question<", "Ran make", "answer<"} {
		if n := strings.Count(screen(tr), what); n != 1000 {
			t.Errorf("%d of %q", n, what)
		}
	}
}

func TestLargeBlocksAreLetGoSooner(t *testing.T) {
	t.Parallel()
	var payloads []p.Payload
	for i := range 100 {
		payloads = append(payloads, said(fmt.Sprint(i), strings.Repeat("some words\n\n", keptBytes/120)), done)
	}
	if tr := live(60, 10, logged(payloads...)); len(tr.blocks) > 11 {
		t.Errorf("%d blocks", len(tr.blocks))
	}
}

func TestEndlessOutputIsCapped(t *testing.T) {
	t.Parallel()
	tr := live(60, 10, logged(command("1", "yes", p.WorkRunning)))
	for range 100 {
		tr.Apply(p.Event{Data: p.ToolOutput{ToolID: "1", Text: strings.Repeat("y\n", 10_000)}})
	}
	if size := tr.blocks[0].size(); size > 2*keptOutput+len("yes") {
		t.Errorf("%d bytes", size)
	}
}

// current returns the text that is marked as the current match.
func current(tr *Transcript) string {
	var parts []string
	for _, line := range tr.Lines(noon) {
		if _, rest, ok := strings.Cut(line, currentStyle.Open()); ok {
			parts = append(parts, rest[:strings.IndexByte(rest, '\x1b')])
		}
	}
	return strings.Join(parts, "|")
}

func TestFind(t *testing.T) {
	t.Parallel()
	log := turns(100)
	tr := opened(log)
	step := func(state FindState, marked, visible string) {
		t.Helper()
		serve(tr, log)
		if tr.FindState() != state || current(tr) != marked || !strings.Contains(screen(tr), visible) {
			t.Fatalf("state %d, marked %q, want %q in:\n%s", tr.FindState(), current(tr), visible, screen(tr))
		}
	}
	tr.Find("HAS several")
	step(Found, "has several", "answer<99>")
	tr.Find("in a narrow")
	step(Found, "in a|narrow", "answer<99>")
	tr.Find("printed<7") // folded, and in history
	if tr.FindState() != Searching {
		t.Errorf("state %d", tr.FindState())
	}
	step(Found, "printed<7", "printed<79>")
	for range 10 {
		tr.FindOlder()
		serve(tr, log)
	}
	step(Found, "printed<7", "printed<7>")
	tr.FindOlder()
	step(Found, "printed<7", "printed<79>")
	tr.FindNewer()
	step(Found, "printed<7", "printed<7>")
	tr.FindNewer()
	step(Found, "printed<7", "printed<70>")
	tr.Find("")
	step(NoQuery, "", "printed<70>")
	tr.Find("(absent")
	step(NotFound, "", "question<70>")
}

var style = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// exercise feeds a transcript events that all carry s, in any order and by any way, while a person
// does everything to it, and holds each frame to the view's size.
func exercise(t *testing.T, s string, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	id := func() string { return fmt.Sprint(rng.IntN(5)) }
	files := []p.FileChange{{Path: s, Diff: s}, {Path: s, Added: 1, Diff: "@@ -1 +1 @@\n+" + s}}
	var payloads []p.Payload
	for range 4 {
		state := []p.WorkState{p.WorkRunning, p.WorkCompleted, p.WorkFailed}[rng.IntN(3)]
		payloads = append(payloads, said(id(), s), p.MessageDelta{MessageID: id(), Text: s}, answer(id(), s), answer(id(), ""),
			p.MessageDelta{MessageID: id(), Kind: p.KindReasoning, Text: s}, p.ToolOutput{ToolID: id(), Text: s},
			p.Tool{ToolID: id(), ParentID: id(), Name: s, Subject: s, State: state, Changes: files},
			p.Approval{ApprovalID: id(), ToolID: id(), Subject: s}, p.Approval{ApprovalID: id(), Kind: p.AskPlan, Detail: s},
			p.Approval{ApprovalID: id(), Kind: p.AskQuestion, Questions: []p.Question{{Text: s}}},
			p.ApprovalResolved{ApprovalID: id(), Answer: p.Answer{Decision: p.Allow, Reason: s, Answers: [][]string{{s}}}})
	}
	payloads = append(payloads, p.Todos{Items: []p.Todo{{Text: s}}}, p.Task{Command: s, LastLine: s}, p.Notice{Text: s},
		p.Unknown{Name: s}, p.Handoff{From: s, Brief: s}, p.Checkpoint{Files: files, Skipped: []string{s}},
		p.Limit{Provider: s, Failure: p.Failure{Message: s}}, p.RunStarted{Cause: p.CauseWake, Reason: s},
		p.RunFinished{Failure: &p.Failure{Message: s, Advice: s}}, p.StopFinished{Stopped: []string{s}, Survivors: []p.Process{{Command: s}}})
	rng.Shuffle(len(payloads), func(i, j int) { payloads[i], payloads[j] = payloads[j], payloads[i] })
	log := logged(payloads...)

	safe := func(lines []string, width int) {
		for _, line := range lines {
			if ansi.StringWidth(line) > width || strings.ContainsFunc(style.ReplaceAllString(line, ""), unicode.IsControl) {
				t.Fatalf("seed %d: bad line %q at width %d", seed, line, width)
			}
		}
	}
	tr, half := New(), len(log)/2
	size := func() int { return rng.IntN([]int{3, 12, 60}[rng.IntN(3)]) }
	actions := []func(){
		func() { tr.SetSize(size(), size()) }, func() { tr.SetSize(size(), size()) },
		func() { tr.Scroll(rng.IntN(30) - 20) }, func() { tr.JumpTo(rng.Int64N(60)) },
		func() { tr.Find([]string{"", "a", "e o", "世", s}[rng.IntN(5)]) },
		func() {
			before, _ := tr.Older()
			from := max(0, before-10)
			tr.Prepend(Page{Before: before, Events: log[from:max(0, before-1)], Complete: from == 0})
		},
		tr.FindOlder, tr.FindNewer, tr.ToggleExpanded, tr.Top, tr.Bottom,
	}
	for _, e := range log[half:] {
		tr.Apply(e)
		for range 3 {
			actions[rng.IntN(len(actions))]()
			lines := tr.Lines(noon)
			if safe(lines, tr.width); len(lines) != tr.height {
				t.Fatalf("seed %d: %d lines at height %d", seed, len(lines), tr.height)
			}
		}
	}
	width := size()
	safe(slices.Concat(Diff(files, "", width), Output(s, width)), width)
}

const awkward = "# one\ttwo 世界 👩‍💻\r\n\x1b]0;t\a\x1b[31m\u009b\xff a\rb\n\n@@ -1 +9 @@\n```\ncode"

func TestAnyEventsAtAnySize(t *testing.T) {
	t.Parallel()
	for seed := range uint64(150) {
		exercise(t, awkward, seed)
	}
}

func FuzzTranscript(f *testing.F) {
	f.Add(awkward, uint64(0))
	f.Add("diff --git a/ b/\n@@", uint64(1))
	f.Add("", uint64(2))
	f.Fuzz(exercise)
}

// BenchmarkFrame draws a frame in the middle of a session that is all in memory.
func BenchmarkFrame(b *testing.B) {
	for _, events := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			tr := live(120, 40, nil)
			tr.Prepend(Page{Events: turns(events / eventsPerTurn), Complete: true})
			tr.JumpTo(int64(events / 2))
			b.ReportAllocs()
			for b.Loop() {
				tr.Lines(noon)
				tr.Older()
			}
		})
	}
}

// BenchmarkOpen folds the largest page of history and draws the first frame.
func BenchmarkOpen(b *testing.B) {
	page := Page{Events: turns(p.ExtendedLimits().PageEntries / eventsPerTurn)}
	for b.Loop() {
		tr := live(120, 40, nil)
		tr.Prepend(page)
		tr.Lines(noon)
	}
}

func BenchmarkFindNothing(b *testing.B) {
	tr := live(120, 40, nil)
	tr.Prepend(Page{Events: turns(10_000 / eventsPerTurn), Complete: true})
	for b.Loop() {
		tr.Find("absent")
	}
}
