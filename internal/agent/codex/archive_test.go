package codex

import (
	"encoding/json"
	"testing"
	"time"

	"magi/agentproto"
)

func TestAStoredPlanIsApprovedByThePromptThatFollowsIt(t *testing.T) {
	planning := storedTurn{Items: []item{{Type: proposedPlan, Text: "Sand it."}}}
	for prompt, want := range map[string]string{
		"Implement the plan.": "The plan, which the user approved:\n\nSand it.",
		"Think again.":        "The plan, which the user has not answered:\n\nSand it.",
	} {
		next := storedTurn{Items: []item{{Type: userMessage, Content: json.RawMessage(`[{"type":"text","text":"` + prompt + `"}]`)}}}
		var got string
		new(conversation).replay(planning, next.takesUpPlan(), func(_ time.Time, data agentproto.Payload) {
			if outcome, ok := data.(agentproto.ApprovalResolved); ok {
				got += outcome.Exchange()
			}
		})
		if got != want {
			t.Errorf("before %q: got %q, want %q", prompt, got, want)
		}
	}
}
