package codex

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
	"magi/internal/proc"
	dt "magi/internal/testkit/drivertest"
)

// bench is a conversation with no process, for orders of frames that the real
// Codex cannot be made to produce at will.
type bench struct {
	*conversation
	events []agentproto.Payload
	sent   []string
}

func newBench() *bench {
	b := &bench{}
	b.conversation = newConversation(
		func(event agentproto.Payload) { b.events = append(b.events, event) },
		func(frame outgoing) { b.sent = append(b.sent, frame.Method) },
		"")
	b.opened(agent.Decode[threadResult]([]byte(`{"thread":{"id":"main"},"cwd":"/project","sandbox":{"type":"workspaceWrite"}}`)), config{}, sandboxes{})
	b.foresee = func(_ gatedCall, then func(forecast)) { then(forecast{}) }
	b.send(agent.Turn{ID: "turn", Messages: []agentproto.Message{{MessageID: "prompt", Text: "Hello."}}})
	return b
}

func (b *bench) feed(lines ...string) {
	for _, line := range lines {
		b.receive([]byte(line))
	}
}

func (b *bench) ends() (ends []agent.TurnEnded) {
	for _, event := range b.events {
		if end, ok := event.(agent.TurnEnded); ok {
			ends = append(ends, end)
		}
	}
	return ends
}

func replied(request, turn string) string {
	return `{"id":` + request + `,"result":{"turn":{"id":"` + turn + `"}}}`
}

func started(turn string) string {
	return `{"method":"turn/started","params":{"threadId":"main","turn":{"id":"` + turn + `"}}}`
}

func completed(turn string) string {
	return `{"method":"turn/completed","params":{"threadId":"main","turn":{"id":"` + turn + `","status":"completed"}}}`
}

func receipt(message string) string {
	return `{"method":"item/started","params":{"threadId":"main","item":{"type":"userMessage","clientId":"` + message + `"}}}`
}

func endedWith(native string) []agent.TurnEnded {
	return []agent.TurnEnded{{TurnID: "turn", Outcome: agentproto.Completed, Mark: native}}
}

func TestTurnOvertakesItsReply(t *testing.T) {
	b := newBench()
	b.feed(started("a"), receipt("prompt"), completed("a"), replied("1", "a"))
	dt.Equal(t, "the ends", b.ends(), endedWith("a"))
}

func TestPromptFollowsATurnOfCodexs(t *testing.T) {
	b := newBench()
	b.feed(started("own"), completed("own"), replied("1", "a"), started("a"))
	dt.Equal(t, "the ends so far", b.ends(), nil)
	b.feed(receipt("prompt"), completed("a"))
	dt.Equal(t, "the ends", b.ends(), endedWith("a"))
}

func TestLateSteerIsAnswered(t *testing.T) {
	b := newBench()
	b.feed(replied("1", "a"), started("a"), receipt("prompt"))
	b.steer("turn", agentproto.Message{MessageID: "late", Text: "And this."})
	b.feed(receipt("late"), completed("a"))
	dt.Equal(t, "the ends so far", b.ends(), nil)
	b.feed(replied("3", "b"), started("b"), completed("b"))
	dt.Equal(t, "the requests", b.sent, []string{"turn/start", "turn/steer", "turn/start"})
	dt.Equal(t, "the ends", b.ends(), endedWith("b"))
}

func TestCallsWaitForTheTurnToStart(t *testing.T) {
	b := newBench()
	b.feed(replied("1", "a"))
	b.steer("turn", agentproto.Message{MessageID: "early", Text: "And this."})
	dt.Equal(t, "whether a held steer is given back", b.withdraw("early"), true)
	b.interrupt()
	b.feed(started("a"))
	dt.Equal(t, "the requests so far", b.sent, []string{"turn/start"})
	b.feed(receipt("prompt"))
	dt.Equal(t, "the requests", b.sent, []string{"turn/start", "turn/interrupt"})
}

func TestOnlyAnOrdinaryShellIsHidden(t *testing.T) {
	for command, want := range map[string]string{
		`/bin/bash -lc ls`:                   "ls",
		`/bin/zsh -c "echo \"it's\""`:        `echo "it's"`,
		`/project/bash -lc ls`:               "/project/bash -lc ls",
		`/bin/bash -lc 'ls' 'and more'`:      `/bin/bash -lc 'ls' 'and more'`,
		"/bin/bash -lc 'ls\r; echo \\\\ $x'": "ls\r; echo \\\\ $x",
	} {
		dt.Equal(t, command, newBench().script(command), want)
	}
}

func TestFailures(t *testing.T) {
	now := time.Date(2026, 12, 25, 18, 30, 10, 0, time.UTC)
	const limit = "You’ve hit your usage limit. Visit https://chatgpt.com/settings/usage to purchase more credits or try again at "
	for _, c := range []struct {
		message, info string
		class         agentproto.FailureClass
		wait          time.Duration
	}{
		{limit + "6:30 PM.", `"usageLimitExceeded"`, agentproto.FailureUsageLimit, 49 * time.Second},
		{limit + "Dec 26th, 2026 6:30 PM.", `"usageLimitExceeded"`, agentproto.FailureUsageLimit, 24*time.Hour + 49*time.Second},
		{"Slow down.", `"rateLimitExceeded"`, agentproto.FailureUsageLimit, 0},
		{"No.", `{"httpConnectionFailed":{"httpStatusCode":401}}`, agentproto.FailureAuth, 0},
		{"No.", `{"responseStreamDisconnected":{"httpStatusCode":null}}`, agentproto.FailureConnection, 0},
		{"No.", `"serverOverloaded"`, agentproto.FailureOverloaded, 0},
		{"No.", `"contextWindowExceeded"`, agentproto.FailureContext, 0},
		{"No.", `"projectSpendLimitExceeded"`, agentproto.FailureBilling, 0},
		{"No.", `["novel"]`, agentproto.FailureOther, 0},
	} {
		got := failureOf(turnError{Message: c.message, CodexErrorInfo: json.RawMessage(c.info)}, time.Time{}, now)
		if got.Class != c.class || max(0, got.ResetAt.Sub(now)) != c.wait {
			t.Errorf("%s %s: %s until %v", c.message, c.info, got.Class, got.ResetAt)
		}
	}
}

func TestRetryWithADelay(t *testing.T) {
	now := time.Now()
	cause := turnError{Message: "Reconnecting... 2/5", AdditionalDetails: "Rate limit reached. Please try again in 2s."}
	dt.Equal(t, "the retry", retryOf(cause, now), agentproto.Retry{Attempt: 2, MaxAttempts: 5, RetryAt: now.Add(2 * time.Second), Reason: cause.AdditionalDetails})
}

// firstTurn returns what Codex said in a recording from its first turn on, as a bench would hear it.
func firstTurn(tb testing.TB, file string) (frames []byte) {
	tb.Helper()
	recording, err := os.ReadFile(file)
	if err != nil {
		tb.Fatal(err)
	}
	var thread string
	for line := range bytes.Lines(recording) {
		entry := agent.Decode[struct {
			Kind string
			JSON json.RawMessage
		}](line)
		frame := agent.Decode[incoming](entry.JSON)
		switch {
		case frame.Method == "turn/start" && thread == "":
			thread = agent.Decode[threadRef](frame.Params).ThreadID
		case entry.Kind == "stdout" && thread != "":
			frames = append(frames, strings.NewReplacer(thread, "main", `"$ID"`, "1").Replace(string(entry.JSON))+"\n"...)
		}
	}
	return frames
}

func FuzzTranslation(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.jsonl") // the pattern is sound
	for i, file := range files {
		f.Add(firstTurn(f, file), uint8(i), uint8(3*i))
	}
	f.Fuzz(func(t *testing.T, frames []byte, interruptAt, closeAt uint8) {
		b, count := newBench(), 0
		for line := range bytes.Lines(frames) {
			switch count++; count {
			case int(interruptAt):
				b.interrupt()
			case int(closeAt):
				b.close(func() {})
			}
			b.receive(line)
			if len(b.approvals) > 0 && count%2 == 0 {
				b.answer(b.approvals[0].id, agentproto.Answer{Decision: agentproto.Allow})
			}
		}
		open, over := "turn", map[string]bool{}
		for _, event := range b.events {
			switch event := event.(type) {
			case agent.Woke:
				dt.Equal(t, "the turn open at a wake", open, "")
				open = event.TurnID
			case agent.TurnEnded:
				dt.Equal(t, "the turn that ends", event.TurnID, open)
				dt.Equal(t, "whether it has a failure", event.Failure != nil, event.Outcome == agentproto.Failed)
				open = ""
			case agentproto.Task:
				dt.Equal(t, "whether the task had ended", over[event.TaskID], false)
				over[event.TaskID] = isFinal(event)
			}
		}
	})
}

func FuzzQuoting(f *testing.F) {
	for _, seed := range []string{"", "ls", `it's "so" \`, "a\nb\r$c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		splitWords(word)
		dt.Equal(t, "the words", splitWords("sh -c "+quote(word)), []string{"sh", "-c", word})
	})
}

func TestInit(t *testing.T) {
	for text, want := range map[string]string{
		"/init": initPrompt, "/init\nin French": initPrompt + "\n\nin French", "/initial": "/initial", "see /init": "see /init",
	} {
		dt.Equal(t, text, expandCommand(text), want)
	}
}

func TestCodexWithoutTheHookIsTooOld(t *testing.T) {
	program := filepath.Join(t.TempDir(), "codex")
	complaint := "Error: error loading default config after config error: unknown variant `mcp_tool`, expected one of `command`" // as 0.140.0 says
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho '"+complaint+"' >&2\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	group := proc.NewGroup(nil)
	defer group.Stop()
	provider := New(agent.Spec{Command: program}).Probe(t.Context(), group, "/")
	dt.Equal(t, "the problem and its fix", []string{provider.Problem, provider.Fix}, []string{errTooOld.Error(), install})
}

func TestArgumentsInScript(t *testing.T) {
	const script = `await tools.exec_command({cmd: "ls"});
await tools.exec_command({cmd: "npm i > \"log\"", sandbox_permissions: "require_escalated", justification: "For the \"network\"."});
await tools.exec_command({cmd: 'git push', sandbox_permissions: 'require_escalated'});`
	for command, want := range map[string]commandArguments{
		"ls":            {},
		"npm":           {},
		`npm i > "log"`: {SandboxPermissions: leaveSandbox, Justification: `For the "network".`},
		"git push":      {SandboxPermissions: leaveSandbox},
	} {
		want.NoTerminal = true
		dt.Equal(t, command, argumentsInScript(script, command), want)
	}
	dt.Equal(t, "a shell", argumentsInScript(`tools.exec_command({cmd: "sh", tty: true})`, "sh"), commandArguments{})
}
