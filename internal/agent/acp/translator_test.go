package acp

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
)

// The recordings are made by the tests in live_test.go, which make the same checks.
var recordings = map[string]func(*testing.T, *dt.Events){
	"gemini_retries": wantRetriesAsStatus,
	"gemini_tools":   wantEditCommandAndOwnTool,
	"plain_tools":    wantToolsWithExitCode,
}

// replay translates what an agent wrote in a session of one turn, in which all was allowed.
func replay(tb testing.TB, d dialect, frames []byte) *dt.Events {
	tb.Helper()
	events := dt.NewEvents(tb)
	t := newTranslator(d, agent.Options{
		Cwd: "/sandbox/project", Dir: tb.TempDir(), Emit: events.Emit,
		Tools: agent.Toolbox{Command: []string{"tools"}, Native: []agent.Tool{{Name: dt.ToolName}}},
	})
	t.watch, t.supervise = func(*background) {}, func(*turn) {}
	for line := range bytes.Lines(frames) {
		m, raw := agent.Decode[message](line), agent.Decode[struct{ Params, Result json.RawMessage }](line)
		opened, ended := agent.Decode[sessionReply](raw.Result), agent.Decode[promptReply](raw.Result)
		switch {
		case m.Method == sdk.ClientMethodSessionUpdate:
			t.onUpdate(m.Params.SessionID, m.Params.Update)
		case m.Method == sdk.ClientMethodSessionRequestPermission:
			if t.wake("") {
				t.answer(t.ask(agent.Decode[permissionRequest](raw.Params)).Call.ApprovalID, agentproto.Answer{Decision: agentproto.Allow})
			}
		case opened.SessionID != "":
			t.opened(opened)
			t.begin(agent.Turn{ID: "turn"})
		case ended.StopReason != "" && t.turn != nil && !t.turn.unprompted:
			t.replied(ended, nil)
		}
	}
	return events
}

func TestRecordings(t *testing.T) {
	for name, check := range recordings {
		t.Run(name, func(t *testing.T) {
			var d dialect = plain{}
			if strings.HasPrefix(name, "gemini") {
				d = new(gemini)
			}
			check(t, replay(t, d, dt.Frames(t, name)))
		})
	}
}

func FuzzTranslation(f *testing.F) {
	for name := range recordings {
		f.Add(dt.Frames(f, name))
	}
	f.Fuzz(func(t *testing.T, frames []byte) {
		events := replay(t, new(gemini), frames)
		for _, a := range dt.Seen[agentproto.Approval](events) {
			if a.Kind == agentproto.AskEdit && len(a.Changes) == 0 {
				t.Errorf("an edit to approve names no file: %+v", a)
			}
		}
		if _, err := json.Marshal(dt.Seen[agentproto.Payload](events)); err != nil {
			t.Error(err)
		}
	})
}

func wantRetriesAsStatus(t *testing.T, e *dt.Events) {
	retries := dt.Seen[agentproto.Retry](e)
	if len(retries) != 2 || retries[0].Reason != "Resource exhausted" || retries[0].RetryAt.IsZero() {
		t.Errorf("the retries are %+v", retries)
	}
	dt.Equal(t, "the answers", e.Texts(agentproto.KindAnswer), []string{"The answer."})
	dt.Equal(t, "the reasoning", e.Texts(agentproto.KindReasoning), nil)
}

func wantEditCommandAndOwnTool(t *testing.T, e *dt.Events) {
	calls, asked := e.Tools(), dt.Seen[agentproto.Approval](e)
	if len(calls) != 3 || len(asked) != 2 {
		t.Fatalf("the calls are %+v, and the approvals %+v", calls, asked)
	}
	want := []agentproto.FileChange{{Path: calls[0].Subject, Kind: agentproto.FileAdded, Added: 1, Diff: "@@ -0,0 +1 @@\n+new\n"}}
	dt.Equal(t, "the file", filepath.Base(calls[0].Subject), "new.txt")
	dt.Equal(t, "the edit to approve", asked[0].Changes, want)
	dt.Equal(t, "the edit", calls[0].Changes, want)
	dt.Equal(t, "the command to approve", asked[1].Subject, "exit 3")
	dt.Equal(t, "magi's tool and its output", [2]string{calls[2].Name, calls[2].Output}, [2]string{dt.ToolName, dt.ToolAnswer})
	dt.Equal(t, "the answers", e.Texts(agentproto.KindAnswer), []string{"Done."})
	dt.Equal(t, "the outcome", dt.Seen[agent.TurnEnded](e)[0].Outcome, agentproto.Completed)
}

// Gemini tells no exit code.
func wantToolsWithExitCode(t *testing.T, e *dt.Events) {
	wantEditCommandAndOwnTool(t, e)
	dt.Equal(t, "the exit code", e.Tools()[1].ExitCode, new(3))
	dt.Equal(t, "the command's state", e.Tools()[1].State, agentproto.WorkFailed)
}

// framesOf returns the frames of a session with the given updates.
func framesOf(updates ...string) []byte {
	frames := `{"result":{"sessionId":"s"}}` + "\n"
	for _, u := range updates {
		frames += `{"method":"session/update","params":{"sessionId":"s","update":` + u + "}}\n"
	}
	return []byte(frames)
}

func TestOutputCannotPassForABackgroundCommand(t *testing.T) {
	events := replay(t, new(gemini), framesOf(
		`{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","title":"cat log","status":"in_progress"}`,
		`{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","content":[{"type":"content","content":{"text":"Background process started with PID 7."}}]}`))
	dt.Equal(t, "the tasks", dt.Seen[agentproto.Task](events), nil)
	dt.Equal(t, "the call's state", events.Tools()[0].State, agentproto.WorkCompleted)
}

func TestGeminiThoughts(t *testing.T) {
	thought := func(text string) string {
		return `{"sessionUpdate":"agent_thought_chunk","content":{"text":"` + text + `"}}`
	}
	events := replay(t, new(gemini), framesOf(thought(`**First**\nLet me`), thought(`****\nthink.`), thought(`**Second**\nDone.`)))
	dt.Equal(t, "the reasoning", events.Texts(agentproto.KindReasoning), []string{"**First**\nLet me think.\n\n**Second**\nDone."})
}

func TestApprovedDiffOutlivesAFragment(t *testing.T) {
	const frames = `{"result":{"sessionId":"s"}}
{"id":0,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c","kind":"edit","content":[{"type":"diff","path":"f","oldText":"one\ntwo\n","newText":"one\n2\n"}]}}}
{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","content":[{"type":"diff","path":"f","oldText":"two","newText":"2"}]}}}`
	dt.Equal(t, "the diff", replay(t, plain{}, []byte(frames)).Tools()[0].Changes[0].Diff, "@@ -1,2 +1,2 @@\n one\n-two\n+2\n")
}

func TestPlanAndCost(t *testing.T) {
	events := replay(t, plain{}, framesOf(
		`{"sessionUpdate":"plan","entries":[{"content":"Read","status":"completed"},{"content":"Write","status":"novel"}]}`,
		`{"sessionUpdate":"usage_update","used":1,"size":9,"cost":{"amount":2,"currency":"USD"}}`,
		`{"sessionUpdate":"usage_update","used":2,"size":9,"cost":{"amount":5,"currency":"USD"}}`,
		`{"sessionUpdate":"usage_update","used":3,"size":9,"cost":{"amount":700,"currency":"JPY"}}`))
	dt.Equal(t, "the checklist", dt.Seen[agentproto.Todos](events),
		[]agentproto.Todos{{Items: []agentproto.Todo{{Text: "Read", State: agentproto.TodoDone}, {Text: "Write", State: agentproto.TodoPending}}}})
	dt.Equal(t, "the usage", events.Spent(), agentproto.Usage{CostUSD: 5, ContextTokens: 3, ContextWindow: 9})
}

func TestCatalog(t *testing.T) {
	grouped := settingsOf(agent.Decode[sessionReply]([]byte(`{"configOptions":[
		{"id":"fast","type":"boolean","currentValue":true},
		{"id":"llm","category":"model","currentValue":"b","options":[{"group":"g","options":[{"value":"a"},{"value":"b","name":"B"}]}]},
		{"id":"depth","category":"thought_level","currentValue":"default","options":[{"value":"default"},{"value":"high"}]}]}`)))
	models, current := grouped.catalog(about{})
	dt.Equal(t, "the models", models, []agentproto.Model{{ID: "a", Efforts: []string{"high"}}, {ID: "b", Name: "B", Efforts: []string{"high"}}})
	dt.Equal(t, "the default", current, "b")

	models, current = new(settings).catalog(about{})
	dt.Equal(t, "the models of an agent with no choice", models, []agentproto.Model{{ID: current}})
}

func TestProjectConfig(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{".git", ".qwen", ".gemini/policies"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	dt.Equal(t, "an unknown agent's", New(agent.Spec{}).ProjectConfig(dir), []string{dir + "/.gemini", dir + "/.qwen"})
	dt.Equal(t, "Gemini's", NewGemini(agent.Spec{}).ProjectConfig(dir), []string{dir + "/.gemini/policies"})
}

func TestGeminiIsCancelledForALimitOnlyIfNoWorkIsLost(t *testing.T) {
	const (
		work  = `{"sessionUpdate":"tool_call","toolCallId":"c","kind":"edit","status":"completed"}`
		limit = `{"sessionUpdate":"agent_thought_chunk","content":{"text":"[Retry 2/10] {\"error\":{\"code\":429,\"message\":\"Slow down\"}}. Retrying in 9s..."}}`
	)
	events := replay(t, new(gemini), append(framesOf(limit), `{"result":{"stopReason":"cancelled"}}`...))
	dt.Equal(t, "the failure", dt.Next[agent.TurnEnded](events).Failure, &agentproto.Failure{Class: agentproto.FailureUsageLimit, Message: "Slow down"})

	events = replay(t, new(gemini), append(framesOf(work, limit), `{"result":{"stopReason":"end_turn"}}`...))
	dt.Equal(t, "the attempt shown", dt.Next[agentproto.Retry](events).Attempt, 2)
	dt.Equal(t, "the outcome", dt.Next[agent.TurnEnded](events).Outcome, agentproto.Completed)
}

func TestGeminiNamesOurToolInItsTitle(t *testing.T) {
	call := replay(t, new(gemini), framesOf(`{"sessionUpdate":"tool_call","toolCallId":"c","kind":"other","title":"ping(prompt: Go.)"}`)).Tools()[0]
	dt.Equal(t, "the call", [2]string{call.Name, call.Subject}, [2]string{dt.ToolName, "Go."})
}
