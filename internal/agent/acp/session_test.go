package acp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	dt "magi/internal/testkit/drivertest"
)

// prompted starts a script that opens a session and answers one prompt with
// the given lines. It is for what no real agent does on demand.
func prompted(t *testing.T, lines string) *dt.Events {
	const script = `read -r _; echo '{"id":1,"result":{"protocolVersion":1}}'
		read -r _; echo '{"id":2,"result":{"sessionId":"s"}}'
		read -r _; cat lines; read -r _`
	dir, group, events := t.TempDir(), proc.NewGroup(nil), dt.NewEvents(t)
	t.Cleanup(func() { group.Stop() })
	if err := os.WriteFile(filepath.Join(dir, "lines"), []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	driver := New(agent.Spec{Name: "script", Command: "/bin/sh", Args: []string{"-c", script}, Env: []string{"PATH=/usr/bin:/bin"}})
	started, err := driver.Start(t.Context(), agent.Options{Group: group, Cwd: dir, Dir: dir, Emit: events.Emit})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { started.Close(t.Context()) })
	if err := started.Send(t.Context(), agent.Turn{ID: "turn", Messages: []agentproto.Message{{MessageID: "m", Text: "Hello."}}}); err != nil {
		t.Fatal(err)
	}
	return events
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
	if provider.Availability != agentproto.LoggedOut || provider.Fix != "gemini" {
		t.Errorf("the provider is %+v", provider)
	}
}
