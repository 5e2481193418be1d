package acp

import (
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

// scripted starts a script that opens a session, waits for a prompt and goes on
// with rest. It is for what no real agent does on demand.
func scripted(t *testing.T, session, rest string, settings agent.Settings) (agent.Agent, *dt.Events, error) {
	t.Helper()
	const opening = `say() { echo '{"method":"session/update","params":{"sessionId":"s","update":'"$1"'}}'; }
		read -r _; echo '{"id":1,"result":{"protocolVersion":1}}'
		read -r _; echo '{"id":2,"result":{"sessionId":"s"'"$SESSION"'}}'
		read -r request; `
	dir, group, events := t.TempDir(), proc.NewGroup(nil), dt.NewEvents(t)
	t.Cleanup(func() { group.Stop() })
	script := filepath.Join(dir, "script")
	if err := os.WriteFile(script, []byte(opening+rest+"\nwhile read -r _; do :; done\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	d := New(agent.Spec{Name: "script", Command: "/bin/sh", Args: []string{script}, Env: []string{"PATH=/usr/bin:/bin", "SESSION=" + session}}).(driver)
	d.patience = patience{prompted: time.Second, unprompted: 200 * time.Millisecond}
	started, err := d.Start(t.Context(), agent.Options{Group: group, Cwd: dir, Dir: dir, Emit: events.Emit})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { started.Close(t.Context()) })
	message := agentproto.Message{MessageID: "m", Text: "Hello.", Files: []string{"/a b/spec.md"}}
	return started, events, started.Send(t.Context(), agent.Turn{ID: "turn", Messages: []agentproto.Message{message}, Settings: settings})
}

func running(t *testing.T, rest string) (agent.Agent, *dt.Events) {
	t.Helper()
	started, events, err := scripted(t, "", rest, agent.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	return started, events
}

// prompted answers the prompt with the given lines.
func prompted(t *testing.T, lines string) *dt.Events {
	t.Helper()
	_, events := running(t, "cat <<'END'\n"+lines+"END")
	return events
}

const (
	endTurn       = `echo '{"id":3,"result":{"stopReason":"end_turn"}}'; `
	speakAndStart = `printf '%s\n' \
'{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","status":"in_progress","title":"sleep 301"}}}' \
'{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"One more thing."}}}}'; `
	askToRun = `echo '{"id":0,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c","kind":"execute","title":"make"},` +
		`"options":[{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}}'; read -r answer; `
)

// pause returns a command with which a script waits until the test calls goOn.
func pause(t *testing.T) (wait string, goOn func()) {
	t.Helper()
	flag := filepath.Join(t.TempDir(), "go")
	return "until [ -e '" + flag + "' ]; do sleep 0.01; done; ", func() { dt.Equal(t, "the error", os.WriteFile(flag, nil, 0o600), nil) }
}

func TestWorkAfterTheTurnIsShownAndListed(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]string{"ended": endTurn, "interrupted": `read -r _; echo '{"id":3,"result":{"stopReason":"cancelled"}}'; `} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wait, goOn := pause(t)
			started, events := running(t, reply+wait+speakAndStart)
			if name == "interrupted" {
				dt.Equal(t, "the error", started.Interrupt(t.Context()), nil)
			}
			dt.Next[agent.TurnEnded](events)
			goOn()
			woke := dt.Next[agent.Woke](events)
			dt.Equal(t, "what it says", dt.Next[agentproto.MessageDelta](events).Text, "One more thing.")
			task := dt.Next[agentproto.Task](events)
			dt.Equal(t, "the task", [2]string{task.Command, string(task.State)}, [2]string{"sleep 301", "running"})
			dt.Equal(t, "the end", dt.Next[agent.TurnEnded](events), agent.TurnEnded{TurnID: woke.TurnID, Outcome: agentproto.Completed})

			dt.Equal(t, "the error", started.KillTask(t.Context(), task.TaskID), nil)
			if err := dt.Next[agent.Exited](events).Err; !strings.Contains(err.Error(), "no way to stop one command") {
				t.Errorf("an agent that ignores the cancellation ended with %v", err)
			}
		})
	}
}

func TestATaskEndsWithItsCall(t *testing.T) {
	t.Parallel()
	wait, goOn := pause(t)
	later, finish := pause(t)
	_, events := running(t, endTurn+wait+speakAndStart+later+
		`say '{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","content":[{"content":{"text":"done"}}],"rawOutput":{"exit_code":2}}'`)
	dt.Next[agent.TurnEnded](events)
	goOn()
	dt.Next[agentproto.Task](events)
	finish()
	task := dt.Next[agentproto.Task](events)
	dt.Equal(t, "the task's end", [2]string{string(task.State), events.TaskOutput(task.TaskID)}, [2]string{"failed", "done"})
	dt.Equal(t, "the turns that it began", len(dt.Seen[agent.Woke](events)), 1)
}

func TestAQuestionAfterTheTurnIsAsked(t *testing.T) {
	t.Parallel()
	wait, goOn := pause(t)
	started, events := running(t, endTurn+wait+askToRun+`echo "$answer" >&2; exit`)
	dt.Next[agent.TurnEnded](events)
	goOn()
	dt.Next[agent.Woke](events)
	dt.Equal(t, "the error", started.Answer(t.Context(), dt.Next[agentproto.Approval](events).ApprovalID, agentproto.Answer{Decision: agentproto.Allow}), nil)
	wantLastWords(t, events, `"yes"`)
}

func wantLastWords(t *testing.T, events *dt.Events, text string) {
	t.Helper()
	if err := dt.Next[agent.Exited](events).Err; !strings.Contains(err.Error(), text) {
		t.Errorf("want %s in: %v", text, err)
	}
}

func TestASilentTurnSaysSo(t *testing.T) {
	t.Parallel()
	_, events := running(t, `printf 'starting\n429: waiting for 600s\n    at retry (a.js:1)\n}\n' >&2`)
	dt.Next(events, func(n agentproto.Notice) bool {
		return strings.HasPrefix(n.Text, "script has been silent for ") && strings.HasSuffix(n.Text, "stderr: 429: waiting for 600s")
	})
}

func TestTheTurnGoesOnAfterADecline(t *testing.T) {
	t.Parallel()
	started, events := running(t, askToRun+endTurn+`read -r request; echo "$request" >&2; exit`)
	asked := dt.Next[agentproto.Approval](events)
	dt.Equal(t, "the error", started.Answer(t.Context(), asked.ApprovalID, agentproto.Answer{Decision: agentproto.Decline, Reason: "Use ninja."}), nil)
	wantLastWords(t, events, "Use ninja.")
	dt.Equal(t, "the turns that ended", dt.Seen[agent.TurnEnded](events), nil)
}

func TestAMentionedFileIsLinked(t *testing.T) {
	t.Parallel()
	_, events := running(t, `echo "$request" >&2; exit`)
	wantLastWords(t, events, `"uri":"file:///a%20b/spec.md"`)
}

func TestPlanIsWithheldFromAnAgentWithoutOne(t *testing.T) {
	t.Parallel()
	_, _, err := scripted(t, "", "", agent.Settings{Access: agent.Access{Mode: agentproto.ModePlan}})
	if err == nil || !strings.Contains(err.Error(), "plan mode is not offered") {
		t.Errorf("got %v", err)
	}
}

func TestWhatAnAgentAsksWhileBypassingIsReserved(t *testing.T) {
	t.Parallel()
	const modes = `,"modes":{"currentModeId":"default","availableModes":[{"id":"default"},{"id":"bypassPermissions"}]}`
	_, events, err := scripted(t, modes, `echo '{"id":3,"result":{}}'; read -r _; `+askToRun, agent.Settings{Access: agent.Access{Mode: agentproto.ModeAuto}})
	dt.Equal(t, "the error", err, nil)
	dt.Equal(t, "the reservation", dt.Next[agentproto.Approval](events).Reserved, agentproto.ReservedUnknown)
}

func TestBurstOfNotifications(t *testing.T) {
	t.Parallel()
	const pair = `{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"a"}}}}
{"method":"novel"}
`
	events := prompted(t, strings.Repeat(pair, 10_000)+`{"id":3,"result":{"stopReason":"end_turn"}}`+"\n")
	dt.Equal(t, "the outcome", dt.Next[agent.TurnEnded](events).Outcome, agentproto.Completed)
	dt.Equal(t, "the chunks", len(dt.Seen[agentproto.MessageDelta](events)), 10_000)
}

func TestRequestTooLongForTheSDK(t *testing.T) {
	t.Parallel()
	events := prompted(t, `{"id":0,"method":"session/request_permission","params":{"toolCall":{"title":"`+strings.Repeat("a", maxRequestBytes)+`"}}}`+"\n")
	dt.Equal(t, "the error", dt.Next[agent.Exited](events).Err.Error(), "script sent a request of more than 10 MB")
}

func TestErrorWithDetails(t *testing.T) {
	t.Parallel()
	events := prompted(t, `{"id":3,"error":{"code":-32603,"message":"Internal error","data":{"details":"Rate limit reached. Try again in 20s."}}}`+"\n")
	failure := dt.Next[agent.TurnEnded](events).Failure
	if failure == nil || failure.Class != agentproto.FailureUsageLimit || failure.ResetAt.IsZero() {
		t.Errorf("the failure is %+v", failure)
	}
	dt.Equal(t, "what was taken", dt.Seen[agent.Taken](events), nil)
}

// The script prints what Gemini does when its login with Google has run out.
func TestPromptToLogIn(t *testing.T) {
	t.Parallel()
	group := proc.NewGroup(nil)
	defer group.Stop()
	const script = `printf 'Please visit the following URL to authorize the application:\n\n'; read -r _; read -r _`
	provider := NewGemini(agent.Spec{Command: "/bin/sh", Args: []string{"-c", script}}).Probe(t.Context(), group, t.TempDir())
	if provider.Availability != agentproto.LoggedOut || !strings.Contains(provider.Fix, "GEMINI_API_KEY") {
		t.Errorf("the provider is %+v", provider)
	}
}
