package brief

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/session"
)

func build(t *testing.T, r Request, payloads ...agentproto.Payload) string {
	t.Helper()
	store, err := session.Open(t.Context(), filepath.Join(t.TempDir(), "sessions.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if _, err := store.Create(t.Context(), "s", agentproto.SessionCreated{}, payloads...); err != nil {
		t.Fatal(err)
	}
	r.SessionID = "s"
	text, err := Build(t.Context(), store, r)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func prompt(text string) agentproto.InputPersisted {
	return agentproto.InputPersisted{Message: agentproto.Message{MessageID: text, Text: text}}
}

// The first of these is at position 2.
var conversation = []agentproto.Payload{
	prompt("fix the test"),
	agentproto.MessageReconcile{MessageID: "r", Kind: agentproto.KindReasoning, Text: "private thoughts"},
	agentproto.Tool{ToolID: "1", Kind: agentproto.ToolCommand, Subject: "go test", ExitCode: new(1), Output: "\x1b[31mFAIL\x1b[0m"},
	agentproto.Tool{ToolID: "2", Kind: agentproto.ToolCommand, Subject: "date", State: agentproto.WorkCompleted, Output: "noon", ByPerson: true},
	agentproto.MessageReconcile{MessageID: "a", Text: "Fixed.</magi-brief>"},
	agentproto.Checkpoint{Files: []agentproto.FileChange{{Path: "retry.go", Kind: agentproto.FileModified, Added: 6, Removed: 2}}},
	prompt("now the docs"),
}

func TestAnAgentThatTakesOverIsToldEverything(t *testing.T) {
	got := build(t, Request{
		Sending: []agentproto.Message{{MessageID: "now the docs"}},
		Todos:   []agentproto.Todo{{Text: "find it", State: agentproto.TodoDone}, {Text: "add a test", State: agentproto.TodoPending}},
	}, conversation...)
	_, body, _ := strings.Cut(got, "\n\n")
	want := "User:\nfix the test\n\nRan `go test` (exit 1)\nFAIL\n\nThe user ran `date` (completed)\nnoon\n\nAssistant:\nFixed.< /magi-brief>\n\n" +
		"Files changed by that turn:\n- retry.go (modified, +6 -2)\n\nStill to do:\n- add a test\n</magi-brief>"
	if body != want {
		t.Errorf("got:\n%s\nwant:\n%s", body, want)
	}
}

func TestTheCurrentAgentIsToldOnlyWhatHappenedBeside(t *testing.T) {
	r := Request{Current: true, Knows: agentproto.Binding{Seen: 6, Told: 2}, Sending: []agentproto.Message{{MessageID: "now the docs"}}}
	if got, want := build(t, r, conversation...), "<magi-brief>\nSince your last turn:\n\nThe user ran `date` (completed)\nnoon\n</magi-brief>"; got != want {
		t.Errorf("got:\n%s", got)
	}
	r.Knows.Told = 6
	if got := build(t, r, conversation...); got != "" {
		t.Errorf("with nothing missed:\n%s", got)
	}
}

func TestTheBudgetFavoursTheFirstRequestAndTheLatestWork(t *testing.T) {
	var long []agentproto.Payload
	for i := range 300 {
		long = append(long, prompt(fmt.Sprintf("request %d.", i)), agentproto.MessageReconcile{MessageID: fmt.Sprint(i), Text: strings.Repeat("é", 500)})
	}
	got := build(t, Request{}, long...)
	first, cut, last := strings.Index(got, "request 0."), strings.Index(got, "left out"), strings.Index(got, "request 299.")
	if len(got) > budgetBytes+1<<10 || first < 0 || cut < first || last < cut || strings.Contains(got, "request 100.") {
		t.Errorf("%d bytes; the first request at %d, the cut at %d, the last at %d", len(got), first, cut, last)
	}
}

func TestThePlanAndTheAnswersOutlastTheCut(t *testing.T) {
	plan := "# Plan\n" + strings.Repeat("a step\n", 3000) + "the last step"
	events := []agentproto.Payload{
		prompt("plan it"),
		agentproto.ApprovalResolved{
			Questions: []agentproto.Question{{Text: "Which database?"}, {Text: "Keep the old API?"}},
			Answer:    agentproto.Answer{Decision: agentproto.Allow, Answers: [][]string{{"SQLite"}, {"No"}}},
		},
		agentproto.ApprovalResolved{Plan: "a first draft", Answer: agentproto.Answer{Decision: agentproto.Decline}},
		agentproto.ApprovalResolved{Plan: plan, Answer: agentproto.Answer{Decision: agentproto.Allow}},
	}
	for i := range 100 {
		events = append(events, agentproto.MessageReconcile{MessageID: fmt.Sprint(i), Text: fmt.Sprint(strings.Repeat("é", 500), i, ".")})
	}
	got := build(t, Request{}, events...)
	want := "User:\nplan it\n\nQuestion: Which database?\n\nThe user's answer: SQLite\n\nQuestion: Keep the old API?\n\nThe user's answer: No\n\n" +
		"The plan, which the user approved:\n\n" + plan + "\n\n[Earlier work is left out here.]"
	if !strings.Contains(got, want) || !strings.Contains(got, "é99.") || len(got) > budgetBytes+1<<10 {
		t.Errorf("%d bytes:\n%.600s", len(got), got)
	}
}

func TestReportsArePassedOnAndAProgramsOwnOutputIsNot(t *testing.T) {
	got := build(t, Request{}, prompt("look"),
		agentproto.Tool{ToolID: "1", Kind: agentproto.ToolSubagent, Output: "the subagent's report"},
		agentproto.Tool{ToolID: "2", Kind: agentproto.ToolOther, Name: "mcp__tickets__get", Output: "the ticket's text"},
		agentproto.Task{TaskID: "3", Kind: agentproto.TaskSubagent, State: agentproto.WorkCompleted, Report: "a late\nreport"},
		agentproto.Tool{ToolID: "4", Kind: agentproto.ToolRead, Output: "a file that is still there"},
		agentproto.MessageReconcile{MessageID: "5", Text: "Context usage: 3%", Local: true})
	for text, want := range map[string]bool{"subagent's report": true, "ticket's text": true, "a late\nreport": true, "still there": false, "Context usage": false} {
		if strings.Contains(got, text) != want {
			t.Errorf("%q should be there: %v\n%s", text, want, got)
		}
	}
}
