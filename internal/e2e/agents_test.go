//go:build agents

package e2e

import (
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func testedAgents() []agents.Agent { return agents.All() }

// delegatingAgents adds those that get magi's tools in ways of their own.
func delegatingAgents() []agents.Agent { return append(agents.All(), agents.Copilot, agents.Qwen) }

func TestClaudeBehindAGatewayKeepsOneCountdown(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Claude)
	wrapped := func(after string) ms.Reply {
		return ms.Error(503, `{"error":{"message":"[relay/sonnet] [429]: {\"type\":\"error\",\"error\":{\"type\":\"rate_limit_error\",`+
			`\"message\":\"Too many requests.\"}} (reset after `+after+`)"}}`)
	}
	m.Model.Script(ms.Calls(ms.BackgroundShell(untilExists("go"))))
	m.Model.Handle(func(r ms.Request) ms.Reply {
		if r.Count("<task-notification>") > 0 && strings.Contains(r.Text(ms.RoleUser), "completed") {
			return wrapped("4m")
		}
		return wrapped("2m")
	})
	s := autoSession(m)
	run := s.Prompt("build it")

	first := magitest.Next[agentproto.Limit](s)
	if left := time.Until(first.ResetAt); first.Class != agentproto.FailureUsageLimit || left <= 0 || left > 2*time.Minute {
		t.Fatalf("the first limit is %+v", first)
	}
	if tries := len(m.Model.Requests()) - 1; tries > 3 {
		t.Errorf("the limit showed after %d tries", tries)
	}
	m.WriteFile("go", "")
	second := magitest.Next[agentproto.Limit](s)
	if !second.ResetAt.After(first.ResetAt.Add(time.Minute)) || s.State.Run.RunID != run.RunID {
		t.Fatalf("the countdown did not move within the run: %+v", second)
	}

	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("built") })
	resume(s)
	s.Completed()
	last := lastRequest(m)
	if last.Count("build it") != 1 || !strings.Contains(last.Text(ms.RoleUser), "<task-notification>") {
		t.Errorf("the resumed request lacks the task's end, or repeats the prompt:\n%s", last.Text(ms.RoleUser))
	}
	wantRuns(t, s, 1)
}
