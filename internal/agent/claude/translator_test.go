package claude

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
)

// The recordings are made by the tests in live_test.go, which make the same checks.
var recordings = map[string]func(*testing.T, *dt.Events){
	"todos":           wantTodos,
	"background":      wantWakeByFailedTask,
	"subagent":        wantForegroundSubagent,
	"killed_subagent": wantQuietlyKilledSubagent,
	"gateway":         wantGatewayLimit,
	"subscriber":      wantSubscribersLimit,
	"broken_stream":   wantOnlyTheRetry,
}

// replay translates frames, and makes the calls of the host that they show to have been made.
func replay(tb testing.TB, frames []byte, send func(any)) *dt.Events {
	tb.Helper()
	events := dt.NewEvents(tb)
	t := newTranslator(agent.Spec{}, agent.Options{Cwd: "/sandbox/project", Emit: events.Emit}, send)
	defer t.stopFollowing()
	for line := range bytes.Lines(frames) {
		if !json.Valid(line) {
			continue
		}
		if f := agent.Decode[lifecycleFrame](line); f.State == "queued" {
			t.turn = &turn{id: f.UUID, queued: map[string][]string{f.UUID: {f.UUID}}}
		}
		if f := agent.Decode[taskFrame](line); f.Status == "stopped" {
			t.markKilled(f.TaskID)
		}
		t.handle(line)
		for id := range t.approvals {
			t.answer(id, agentproto.Answer{Decision: agentproto.Allow, Answers: [][]string{{"Yes"}}})
		}
	}
	return events
}

func TestRecordings(t *testing.T) {
	for name, check := range recordings {
		t.Run(name, func(t *testing.T) { check(t, replay(t, dt.Frames(t, name), func(any) {})) })
	}
}

// Whatever comes, what goes back must be JSON: one malformed line ends the CLI.
func FuzzTranslation(f *testing.F) {
	for name := range recordings {
		f.Add(dt.Frames(f, name))
	}
	f.Add([]byte(`{"type":"control_request","request":{"subtype":"can_use_tool","tool_name":"AskUserQuestion","input":null}}`))
	f.Add([]byte(`{"type":"assistant","parent_tool_use_id":"a","message":{"content":[{"type":"tool_use","id":"a"},{"type":"tool_use","id":"a"}]}}`))
	f.Fuzz(func(t *testing.T, frames []byte) {
		events := replay(t, frames, func(frame any) {
			if _, err := json.Marshal(frame); err != nil {
				t.Errorf("%+v: %v", frame, err)
			}
		})
		for _, ended := range dt.Seen[agent.TurnEnded](events) {
			if (ended.Outcome == agentproto.Failed) != (ended.Failure != nil) {
				t.Errorf("a turn ended as %+v", ended)
			}
		}
	})
}

func last[T agentproto.Payload](t *testing.T, e *dt.Events) T {
	t.Helper()
	all := dt.Seen[T](e)
	if len(all) == 0 {
		t.Fatalf("there is no %T", *new(T))
	}
	return all[len(all)-1]
}

func wantOnlyTheRetry(t *testing.T, e *dt.Events) {
	dt.Equal(t, "the answers", e.Texts(agentproto.KindAnswer), []string{"The answer."})
}

func wantTodos(t *testing.T, e *dt.Events) {
	dt.Equal(t, "the checklist", last[agentproto.Todos](t, e).Items,
		[]agentproto.Todo{{Text: "Read", State: agentproto.TodoDone}, {Text: "Write", State: agentproto.TodoActive}})
	dt.Equal(t, "the calls", e.Tools(), nil)
	dt.Equal(t, "the output tokens", e.Spent().OutputTokens, 80)
}

func wantWakeByFailedTask(t *testing.T, e *dt.Events) {
	call, task := e.Tools()[0], last[agentproto.Task](t, e)
	dt.Equal(t, "the call's state", call.State, agentproto.WorkBackground)
	dt.Equal(t, "the task", task, agentproto.Task{
		TaskID: task.TaskID, Kind: agentproto.TaskShell, Command: call.Subject, State: agentproto.WorkFailed, ExitCode: new(4), ToolID: call.ToolID,
	})
	woke := last[agent.Woke](t, e)
	dt.Equal(t, "the reason", woke.Reason, call.Subject+" failed")
	end := last[agent.TurnEnded](t, e)
	dt.Equal(t, "the last turn", end, agent.TurnEnded{TurnID: woke.TurnID, Outcome: agentproto.Completed, Mark: end.Mark})
	dt.Equal(t, "whether it has a mark", end.Mark != "", true)
	dt.Equal(t, "the answers", e.Texts(agentproto.KindAnswer), []string{"It ", "It ended."})
}

func wantForegroundSubagent(t *testing.T, e *dt.Events) {
	calls := e.Tools()
	if len(calls) != 2 || calls[0].Kind != agentproto.ToolSubagent || !strings.Contains(calls[0].Output, "The report.") {
		t.Fatalf("the calls are %+v", calls)
	}
	dt.Equal(t, "its command's parent", calls[1].ParentID, calls[0].ToolID)
	dt.Equal(t, "its command's state", calls[1].State, agentproto.WorkCompleted)
	dt.Equal(t, "the tasks", dt.Seen[agentproto.Task](e), nil)
	dt.Equal(t, "the answers", e.Texts(agentproto.KindAnswer), []string{"It is back."})
	dt.Equal(t, "the output tokens, with the subagent's", e.Spent().OutputTokens, 40)
}

func wantQuietlyKilledSubagent(t *testing.T, e *dt.Events) {
	task := last[agentproto.Task](t, e)
	dt.Equal(t, "the task", task, agentproto.Task{
		TaskID: task.TaskID, Kind: agentproto.TaskSubagent, Command: "Look around", State: agentproto.WorkStopped, ToolID: e.Tools()[0].ToolID,
	})
	dt.Equal(t, "the task that asked", last[agentproto.Approval](t, e).TaskID, task.TaskID)
	dt.Equal(t, "its command's state", e.Tools()[1].State, agentproto.WorkStopped)
	dt.Equal(t, "the wake-ups", dt.Seen[agent.Woke](e), nil)
	dt.Equal(t, "the notices", dt.Seen[agentproto.Notice](e), nil)
}

func wantGatewayLimit(t *testing.T, e *dt.Events) {
	if retry := last[agentproto.Retry](t, e); retry.Attempt != 2 || retry.MaxAttempts != 2 || retry.RetryAt.IsZero() {
		t.Errorf("the last retry is %+v", retry)
	}
	failure := dt.Seen[agent.TurnEnded](e)[0].Failure
	if wait := time.Until(failure.ResetAt); failure.Class != agentproto.FailureUsageLimit || wait <= 0 || wait > 40*time.Second {
		t.Errorf("the failure is %+v", failure)
	}
}

func wantSubscribersLimit(t *testing.T, e *dt.Events) {
	failure := last[agent.TurnEnded](t, e).Failure
	dt.Equal(t, "the class", failure.Class, agentproto.FailureUsageLimit)
	dt.Equal(t, "the seconds, which the text drops", failure.ResetAt.Second(), 17)
	dt.Equal(t, "the windows", e.Spent().Windows, []agentproto.UsageWindow{
		{Name: "5h", UsedPercent: 100, ResetAt: failure.ResetAt}, {Name: "7d", UsedPercent: 40, ResetAt: failure.ResetAt},
	})
}

func TestPreview(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if err := os.WriteFile(path, []byte("a\r\nb\r\na\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	translator := newTranslator(agent.Spec{Env: []string{"HOME=" + dir}}, agent.Options{Cwd: dir}, nil)
	for name, test := range map[string]struct {
		tool string
		in   toolInput
		want agentproto.FileChange
	}{
		"over line ends": {"Edit", toolInput{FilePath: "file", OldString: "a\nb", NewString: "a\nc"}, agentproto.FileChange{Path: path, Kind: "modified", Added: 1, Removed: 1}},
		"everywhere":     {"Edit", toolInput{FilePath: "~/file", OldString: "a", NewString: "c", ReplaceAll: true}, agentproto.FileChange{Path: path, Kind: "modified", Added: 2, Removed: 2}},
		"with no match":  {"Edit", toolInput{FilePath: path, OldString: "x\n", NewString: "y\nz\n"}, agentproto.FileChange{Path: path, Kind: "modified", Added: 2, Removed: 1}},
		"over a file":    {"Write", toolInput{FilePath: path, Content: "c\n"}, agentproto.FileChange{Path: path, Kind: "modified", Added: 1, Removed: 3}},
		"outside":        {"Write", toolInput{FilePath: "../new", Content: "c\n"}, agentproto.FileChange{Path: filepath.Join(dir, "../new"), Kind: "added", Added: 1}},
	} {
		got := preview(test.tool, translator.absolute(dir, test.in.file()), test.in)
		got.Diff = ""
		dt.Equal(t, name, got, test.want)
	}
}

// After a kill, the CLI's totals go back to those that it last saved.
func TestSpendingWhenTotalsGoBack(t *testing.T) {
	events := replay(t, []byte(`
{"type":"result","session_id":"s","modelUsage":{"m":{"outputTokens":50,"costUSD":5}},"model_usage_since_last_result":{"m":{"outputTokens":50,"costUSD":5}}}
{"type":"result","session_id":"s","modelUsage":{"m":{"outputTokens":10,"costUSD":1}},"model_usage_since_last_result":{"m":{"outputTokens":10,"costUSD":1}}}
{"type":"result","session_id":"s","modelUsage":{"m":{"outputTokens":30,"costUSD":3}}}`), nil)
	dt.Equal(t, "the usage", events.Spent(), agentproto.Usage{OutputTokens: 80, CostUSD: 8})
}

func TestUnknownRequestIsRefused(t *testing.T) {
	var sent []any
	replay(t, []byte(`{"type":"control_request","request_id":"q","request":{"subtype":"novel"}}`), func(frame any) { sent = append(sent, frame) })
	dt.Equal(t, "the reply", sent, []any{
		replyFrame{Type: "control_response", Response: reply{Subtype: "error", RequestID: "q", Error: `magi does not support "novel"`}},
	})
}

func TestNotices(t *testing.T) {
	const overage = `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","overageStatus":"allowed","isUsingOverage":true}}` + "\n"
	const failed = `{"type":"system","subtype":"init","mcp_servers":[{"name":"tickets","status":"failed"},{"name":"b","status":"connected"}]}` + "\n"
	for want, frames := range map[string]string{
		"extra usage":        overage + overage,
		"MCP server tickets": failed + failed,
		"Which project?":     `{"type":"control_request","request":{"subtype":"elicitation","mcp_server_name":"tickets","message":"Which project?"}}`,
	} {
		notices := dt.Seen[agentproto.Notice](replay(t, []byte(frames), func(any) {}))
		if len(notices) != 1 || !strings.Contains(notices[0].Text, want) {
			t.Errorf("want one notice of %q, got %+v", want, notices)
		}
	}
}

func TestLeavingTheSandboxIsSaid(t *testing.T) {
	events := replay(t, []byte(`
{"type":"control_request","request_id":"q","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"curl x"},"decision_reason_type":"sandboxOverride"}}`), func(any) {})
	asked := last[agentproto.Approval](t, events)
	if !asked.LeavesSandbox || asked.Reserved != "" {
		t.Errorf("it asks %+v", asked)
	}
}

func TestModelName(t *testing.T) {
	for id, want := range map[string]string{"claude-opus-5-6": "Opus 5.6", "claude-haiku-4-5-20251001": "Haiku 4.5", "claude-opus-5-6[1m]": "", "glm-5": ""} {
		dt.Equal(t, id, modelName(id), want)
	}
}
