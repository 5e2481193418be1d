package transcript

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	p "magi/agentproto"
	"magi/tui/internal/text"
)

var noon = time.Date(2030, 3, 4, 12, 0, 0, 0, time.Local)

// logged numbers payloads as a log does.
func logged(payloads ...p.Payload) []p.Event {
	events := make([]p.Event, len(payloads))
	run := 0
	for i, data := range payloads {
		events[i] = p.Event{RunID: fmt.Sprint("run", run), Pos: int64(i + 1), At: noon, Data: data}
		if _, ok := data.(p.RunFinished); ok {
			run++
		}
	}
	return events
}

func live(width, height int, events []p.Event) *Transcript {
	t := New()
	t.SetSize(width, height)
	t.Apply(p.Event{Data: p.Snapshot{State: p.State{Origin: p.SessionCreated{Cwd: "/shop"}}}})
	for _, e := range events {
		t.Apply(e)
	}
	return t
}

// screen returns the view without styles, margin or blank lines at its end.
func screen(t *Transcript) string {
	lines := t.Lines(noon.Add(9 * time.Second))
	for i, line := range lines {
		lines[i] = strings.TrimRight(strings.TrimPrefix(text.Unstyled(line), margin), " ")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

func expect(t *testing.T, tr *Transcript, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), screen(tr)); diff != "" {
		t.Errorf("screen (-want +got):\n%s", diff)
	}
}

func said(id, s string) p.InputPersisted {
	return p.InputPersisted{Message: p.Message{MessageID: id, Text: s}}
}

func answer(id, s string) p.MessageReconcile {
	return p.MessageReconcile{MessageID: id, LastPart: true, Text: s}
}

func command(id, line string, state p.WorkState) p.Tool {
	return p.Tool{ToolID: id, Kind: p.ToolCommand, Subject: line, State: state, StartedAt: noon}
}

func read(id, path string) p.Tool {
	return p.Tool{ToolID: id, Kind: p.ToolRead, Subject: path, State: p.WorkCompleted}
}

func with(call p.Tool, change func(*p.Tool)) p.Tool {
	change(&call)
	return call
}

func under(parent string, call p.Tool) p.Tool {
	call.ParentID = parent
	return call
}

var (
	done   = p.RunFinished{Outcome: p.Completed}
	change = p.FileChange{
		Path: "/shop/retry.go", Kind: p.FileModified, Added: 2, Removed: 1,
		Diff: "@@ -9,2 +9,2 @@\n keep\n-\told\n+\tnew\n@@ -20,0 +21 @@\n+more\n",
	}
	subagent = p.Tool{ToolID: "s", Kind: p.ToolSubagent, Subject: "review", State: p.WorkRunning}
)

var scenes = []struct {
	name         string
	events       []p.Payload
	folded, open string // open is empty where it is the same
}{
	{
		name: "turn",
		events: []p.Payload{
			p.RunStarted{Cause: p.CausePrompt}, said("a", "Why?\x1b[2J"),
			p.MessageReconcile{MessageID: "r", Kind: p.KindReasoning, LastPart: true, Text: "**Look**\n\nat it"},
			p.MessageDelta{MessageID: "b", Text: "It **re"}, p.MessageDelta{MessageID: "b", Text: "ads** twice."},
			p.InputPersisted{Message: p.Message{MessageID: "c", Text: "Fix it"}, Steered: true},
			p.InputPersisted{Message: p.Message{MessageID: "d", Text: "All good", TaskID: "t"}},
			p.MessageDelta{MessageID: "e", Text: "oops"}, answer("e", ""), p.Usage{}, done,
		},
		folded: `
› Why?

∴ Thinking · Look

It reads twice.

› Fix it
  steered into the running turn

› A delegated task reported to the agent
  All good`,
		open: `
› Why?

∴ Thinking
  Look

  at it

It reads twice.

› Fix it
  steered into the running turn

› A delegated task reported to the agent
  All good`,
	},
	{
		name: "calls",
		events: []p.Payload{
			command("1", "go test", p.WorkRunning), p.ToolOutput{ToolID: "1", Text: "FAIL\n"},
			with(command("1", "go test", p.WorkCompleted), func(c *p.Tool) { c.ExitCode, c.EndedAt = new(1), noon.Add(8*time.Second) }),
			command("2", "npm run dev", p.WorkBackground),
			p.Tool{ToolID: "3", Kind: p.ToolEdit, Subject: change.Path, State: p.WorkCompleted, Changes: []p.FileChange{change}},
			command("4", "make", p.WorkRunning),
			p.ToolOutput{ToolID: "4", Text: "a\nb\nc\n\x1b[3"}, p.ToolOutput{ToolID: "4", Text: "1m10%\r90%"},
			p.ToolOutput{ToolID: "4", Text: "z\n", Gap: true},
		},
		folded: `
✓ Ran go test                        exit 1 · 8s
✓ Started npm run dev          in the background
✓ Edited retry.go                          +2 −1
   9   keep
  10 -     old
  10 +     new
   …
  21 + more

⠹ Running make                                9s
  │ c
  │ 90%
  │ [some output is left out]
  │ z`,
		open: `
✓ Ran go test                        exit 1 · 8s
  │ FAIL

✓ Started npm run dev          in the background
✓ Edited retry.go                          +2 −1
   9   keep
  10 -     old
  10 +     new
   …
  21 + more

⠹ Running make                                9s
  │ a
  │ b
  │ c
  │ 90%
  │ [some output is left out]
  │ z`,
	},
	{
		name: "subagent",
		events: []p.Payload{
			subagent, command("0", "pwd", p.WorkCompleted), p.Approval{ApprovalID: "a", ToolID: "1"}, under("s", command("1", "ls", p.WorkRunning)),
			under("s", command("1", "ls", p.WorkCompleted)), with(subagent, func(c *p.Tool) { c.State = p.WorkCompleted }),
			with(command("2", "date", p.WorkCompleted), func(c *p.Tool) { c.ByPerson, c.Output = true, "Monday\n" }),
		},
		folded: `
✓ Subagent review                         1 call
✓ Ran pwd
✓ ! date
  │ Monday`,
		open: `
✓ Subagent review                         1 call
  ✓ Ran ls

✓ Ran pwd
✓ ! date
  │ Monday`,
	},
	{
		name: "approvals",
		events: []p.Payload{
			p.Approval{ApprovalID: "a", Kind: p.AskCommand, ToolID: "1"}, command("1", "make", p.WorkRunning),
			p.ApprovalResolved{ApprovalID: "a", Answer: p.Answer{Decision: p.AllowSession}}, command("1", "make", p.WorkCompleted),
			command("2", "rm -r x", p.WorkRunning), p.Approval{ApprovalID: "b", Kind: p.AskCommand, ToolID: "2"},
			p.ApprovalResolved{ApprovalID: "b", Answer: p.Answer{Decision: p.Decline, Reason: "keep it"}}, command("2", "rm -r x", p.WorkDeclined),
			p.ApprovalResolved{ApprovalID: "c", Subject: "/shop/a.go", Automatic: true, Answer: p.Answer{Decision: p.Decline}},
			p.Approval{ApprovalID: "d", Kind: p.AskPlan, Detail: "- [ ] test"}, p.ApprovalResolved{ApprovalID: "d", Answer: p.Answer{Decision: p.Allow}},
			p.Approval{ApprovalID: "e", Kind: p.AskQuestion, Questions: []p.Question{{Text: "Which?"}}},
			p.ApprovalResolved{ApprovalID: "e", Answer: p.Answer{Decision: p.Allow, Answers: [][]string{{"red", "blue"}}}},
			command("3", "curl", p.WorkRunning), p.Approval{ApprovalID: "f", Kind: p.AskCommand, ToolID: "3"},
		},
		folded: `
✓ Ran make               allowed for the session
✗ Run rm -r x                           declined
  keep it

✗ Declined a.go

✓ Allowed the plan

○ test

? Which?
  › red, blue`,
		open: `
✓ Ran make               allowed for the session
✗ Run rm -r x                           declined
  keep it

✗ Declined a.go

✓ Allowed the plan

○ test

? Which?
  › red, blue

? Run curl                       waiting for you`,
	},
	{
		name: "endings",
		events: []p.Payload{
			p.RunStarted{Cause: p.CauseWake, Reason: "vet ended"},
			p.Todos{Items: []p.Todo{{Text: "old"}}},
			p.Todos{Items: []p.Todo{{Text: "a", State: p.TodoDone}, {Text: "b", State: p.TodoDone}}},
			p.Limit{Provider: "claude", Failure: p.Failure{Class: p.FailureUsageLimit, Message: "429", ResetAt: noon.Add(time.Hour)}},
			p.RunResumed{Provider: "claude"}, p.RunFinished{Outcome: p.Cancelled},
			p.RunFinished{Outcome: p.Failed, Failure: &p.Failure{Message: "Logged out.\n401", Advice: "Run claude login."}},
			p.Task{TaskID: "t", Command: "go vet", State: p.WorkRunning}, p.Task{TaskID: "t", Command: "go vet", State: p.WorkFailed, ExitCode: new(2)},
			p.StopFinished{Stopped: []string{"npm run dev"}}, p.StopFinished{Survivors: []p.Process{{Pid: 7, Command: "dd"}}},
			p.Notice{Text: "Compacted."}, p.Unknown{Name: "tool.card"},
		},
		folded: `
↻ The agent went on by itself: vet ended

• To do
  ✓ a
  ✓ b

! claude reached its usage limit · resets at
  13:00
  429

↻ Resumed on claude at 12:00

■ Interrupted

✗ Logged out.
  401
  Run claude login.

✗ Task ended: go vet                      exit 2

■ Stopped
  ended: npm run dev

! Stop could not end everything
  Still running: dd (pid 7)
  Try, as the user it runs as: kill -9 7

· Compacted.

· Unknown event: tool.card`,
	},
	{
		name: "calm",
		events: []p.Payload{
			read("1", "/shop/src/a.go"), p.MessageReconcile{MessageID: "r", Kind: p.KindReasoning, LastPart: true, Text: "Hm"},
			read("2", "/shop/b.go"), p.Tool{ToolID: "3", Kind: p.ToolSearch, Subject: "x in /shop", State: p.WorkCompleted},
			with(read("4", "/shopping/c.go"), func(c *p.Tool) { c.State = p.WorkFailed }),
			command("5", "cd /shop && rm /shop/x", p.WorkFailed),
			p.Tool{ToolID: "6", Kind: p.ToolOther, Name: "mcp__tickets__get_ticket", Subject: "tickets: get_ticket", State: p.WorkCompleted},
			p.Todos{Items: []p.Todo{{Text: "pinned"}}},
			answer("m", "Paint it.\n"), p.Tool{ToolID: "7", Kind: p.ToolOther, Name: "ExitPlanMode", State: p.WorkCompleted},
			p.Approval{ApprovalID: "a", Kind: p.AskPlan, ToolID: "7", Detail: "Paint it."}, p.ApprovalResolved{ApprovalID: "a", Answer: p.Answer{Decision: p.Allow}},
		},
		folded: `
✓ Read 2 files, searched once a.go, b.g…  ctrl+o
✗ Read /shopping/c.go                     failed
✗ Run rm x                                failed
✓ Get ticket (tickets)

✓ Allowed the plan

Paint it.`,
		open: `
✓ Read src/a.go

∴ Thinking
  Hm

✓ Read b.go
✓ Searched x in .
✗ Read /shopping/c.go                     failed
✗ Run rm x                                failed
  cd /shop && rm /shop/x

✓ Get ticket (tickets)

• To do
  ○ pinned

✓ Allowed the plan

Paint it.`,
	},
	{
		name: "files and agents",
		events: []p.Payload{
			p.Checkpoint{Before: "x"}, p.Checkpoint{Before: "x", After: "y", Files: []p.FileChange{change}}, done,
			p.Rewound{Conversation: true}, p.Handoff{From: "a", To: "b", Brief: "# So far"},
		},
		folded: `
± Changed 1 file: retry.go                 +2 −1

↶ Rewound the conversation

→ Handed over from a to b         brief · ctrl+o`,
		open: `
± Changed 1 file                           +2 −1
  retry.go                                 +2 −1

↶ Rewound the conversation

→ Handed over from a to b
  So far`,
	},
}

func TestScenes(t *testing.T) {
	for _, scene := range scenes {
		t.Run(scene.name, func(t *testing.T) {
			tr := live(50, 60, logged(scene.events...))
			expect(t, tr, scene.folded)
			if tr.ToggleExpanded(); scene.open == "" {
				scene.open = scene.folded
			}
			expect(t, tr, scene.open)
		})
	}
}

// TestHistoryEqualsLive cuts each scene at every event into a page and the live events after it.
func TestHistoryEqualsLive(t *testing.T) {
	for _, scene := range scenes {
		events := logged(scene.events...)
		whole := live(50, 60, events)
		whole.ToggleExpanded()
		for cut := range events {
			late := live(50, 60, events[cut:])
			late.ToggleExpanded()
			screen(late)
			late.Prepend(Page{Events: events[:cut], Complete: true})

			early := live(50, 60, nil)
			early.ToggleExpanded()
			early.Prepend(Page{Events: events[:cut], Complete: true})
			for _, e := range events {
				early.Apply(e)
			}
			if diff := cmp.Diff([]string{screen(whole), screen(whole)}, []string{screen(late), screen(early)}); diff != "" {
				t.Errorf("%s, cut at %d:\n%s", scene.name, cut, diff)
			}
		}
	}
}

func TestStopIsSaidOnceAndLast(t *testing.T) {
	events := logged(p.StopStarted{}, p.Task{TaskID: "t", Command: "dev", State: p.WorkStopped},
		p.RunFinished{Outcome: p.Cancelled}, p.StopFinished{Stopped: []string{"dev"}})
	tr := live(50, 10, events[:3])
	if !tr.Empty() {
		t.Errorf("before the processes are gone:\n%s", screen(tr))
	}
	tr.Apply(events[3])
	expect(t, tr, "■ Stopped\n  ended: dev")

	tr = live(50, 10, logged(p.StopStarted{}, p.StopFinished{}, p.RunFinished{Outcome: p.Cancelled}, p.RunFinished{Outcome: p.Cancelled}))
	expect(t, tr, "■ Stopped\n\n■ Interrupted") // the second run was not stopped
}

func TestCommandThatWasNeverAllowedDidNotRun(t *testing.T) {
	tr := live(30, 10, logged(command("1", "make", p.WorkRunning), p.Approval{ApprovalID: "a", ToolID: "1"},
		p.ApprovalResolved{ApprovalID: "a", Answer: p.Answer{Decision: p.Withdrawn}}, command("1", "make", p.WorkStopped)))
	expect(t, tr, "■ Run make           stopped")
}

func TestPlainBackend(t *testing.T) {
	tr := live(60, 12, nil)
	for _, data := range []p.Payload{
		said("q", "Again"), p.MessageDelta{MessageID: "a", Text: "draft"},
		p.MessageReconcile{MessageID: "a", Partial: true, LastPart: true, Text: "other"},
		p.MessageReconcile{MessageID: "a", Text: "```sh\n\tls"},
	} {
		tr.Apply(p.Event{Data: data})
	}
	expect(t, tr, "› Again\n\nother")
	tr.Apply(p.Event{Data: p.MessageReconcile{MessageID: "a", Part: 1, LastPart: true, Text: " -l\n```"}})
	tr.Apply(p.Event{Data: p.RunFinished{Outcome: p.Failed, ErrorCode: new(p.FailureClass("provider"))}})
	tr.PrependEntries([]p.HistoryEntry{
		{MessageID: "1", Role: "user", Text: "He"},
		{MessageID: "1", Role: "user", Part: 1, LastPart: true, Text: "llo"},
		{MessageID: "2", Role: "assistant", LastPart: true, Text: "Hi"},
		{MessageID: "q", Role: "user", LastPart: true, Text: "Again"},
	})
	expect(t, tr, `
› Hello

Hi

› Again

      ls -l

✗ The turn failed (provider).
  Send a message to try again, or pick another model with
  /model.`)
	if got := tr.LastAnswer(); got != "```sh\n\tls -l\n```" {
		t.Errorf("answer %q", got)
	}
	if got := tr.CodeBlocks(); len(got) != 1 || got[0].Source != "\tls -l\n" {
		t.Errorf("code %q", got)
	}
}

func TestLongPathKeepsItsName(t *testing.T) {
	read := p.Tool{ToolID: "1", Kind: p.ToolRead, Subject: "/elsewhere/far/away/retry.go", State: p.WorkFailed}
	expect(t, live(32, 5, logged(read)), "✗ Read …/away/retry.go  failed")
}

func TestAnAttachedImageIsNamed(t *testing.T) {
	shown := (&prompt{p.InputPersisted{Message: p.Message{Text: "see this", Images: []string{"/work/my shot.png"}}}}).draw(look{width: 40, Setting: &Setting{Folder: "/work"}})
	if got, want := text.Unstyled(strings.Join(shown, "\n")), "› see this\n  attached my shot.png"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDelegatingSaysWhat(t *testing.T) {
	for _, subject := range []string{"Review it.", `{"prompt":"Review it.","provider":"codex"}`} {
		call := tool{Tool: p.Tool{Name: "delegate_task", Subject: subject, State: p.WorkCompleted}}
		if got := text.Unstyled(call.draw(look{Setting: &Setting{}, width: 40})[0]); got != "✓ Delegated Review it." {
			t.Errorf("%s is shown as %q", subject, got)
		}
	}
}

func TestHugePromptIsFolded(t *testing.T) {
	tr := live(40, 20, logged(said("a", strings.Repeat("line\n", 200_000))))
	expect(t, tr, "› line\n"+strings.Repeat("  line\n", promptRows-1)+"  … 200000 lines in all · ctrl+o")
}

func TestAnimatedOnlyWhileRunningInView(t *testing.T) {
	events := logged(command("1", "make", p.WorkRunning), p.Approval{ApprovalID: "a", ToolID: "1"},
		p.ApprovalResolved{ApprovalID: "a", Answer: p.Answer{Decision: p.Allow}}, answer("b", strings.Repeat("line\n", 20)))
	tr := live(40, 10, nil)
	for i, want := range []bool{true, false, true, false} {
		tr.Apply(events[i])
		if screen(tr); tr.Animated() != want {
			t.Errorf("after event %d: animated is not %v", i, want)
		}
	}
}

func TestDiffForApproval(t *testing.T) {
	got := Diff([]p.FileChange{{Path: "/work/a\u200b.go", Kind: p.FileAdded, Added: 1, Diff: "@@ -0,0 +1 @@\n+x\u202e\x1b[8m" + strings.Repeat("y", 20)}}, "/work", 30)
	want := "a‹U+200B›.go  new · +1\n1 + x‹U+202E›‹ESC›[8myyyyyyyyy\n    yyyyyyyyyyy"
	if diff := cmp.Diff(want, text.Unstyled(strings.Join(got, "\n"))); diff != "" {
		t.Error(diff)
	}
}

func TestOpenTodosKeepTheActiveOneInSight(t *testing.T) {
	items := []p.Todo{{Text: "a", State: p.TodoDone}, {Text: "skipped"}, {Text: "b", State: p.TodoActive}, {Text: "c"}, {Text: "d"}}
	got := text.Unstyled(strings.Join(OpenTodos(items, 30, 3), "\n"))
	if want := "To do ─── 1 of 5 done · ctrl+o\n● b\n○ c"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if rows := OpenTodos(items[:1], 44, 2); rows != nil {
		t.Errorf("a finished list is pinned: %q", rows)
	}
}

func TestOnlyCommandsThatLookShareARow(t *testing.T) {
	expect(t, live(60, 5, logged(
		command("1", "sed -n 1,9p a.go", p.WorkCompleted), command("2", "rg x | head", p.WorkCompleted),
		command("3", "sed -i d a.go", p.WorkCompleted), command("4", "cat a >b", p.WorkCompleted),
	)), `
✓ Read 1 file, searched once sed -n 1,9p a.go, rg…  ctrl+o
✓ Ran sed -i d a.go
✓ Ran cat a >b`)
}

func TestFindOpensARunOfReads(t *testing.T) {
	tr := live(40, 9, logged(read("1", "a.go"), with(read("2", "b.go"), func(c *p.Tool) { c.Output = "a needle" })))
	tr.Find("needle")
	expect(t, tr, "✓ Read a.go\n✓ Read b.go\n  │ a needle")
}
