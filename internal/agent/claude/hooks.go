package claude

import (
	"strings"

	"magi/internal/agent"
)

// The ids of the two hooks, through which the CLI lets magi decide.
const (
	promptHook = "prompt"
	gateHook   = "gate"
)

// The events that call them.
const (
	beforePrompt = "UserPromptSubmit"
	beforeTool   = "PreToolUse"
)

type hookMatcher struct {
	CallbackIDs    []string `json:"hookCallbackIds"`
	TimeoutSeconds int      `json:"timeout,omitempty"`
}

// hookOutput is empty to let the CLI go on as it would.
type hookOutput struct {
	Decision string       `json:"decision,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Specific hookSpecific `json:"hookSpecificOutput,omitzero"`
}

type hookSpecific struct {
	Event      string `json:"hookEventName"`
	Permission string `json:"permissionDecision,omitempty"`
	Reason     string `json:"permissionDecisionReason,omitempty"`
	Context    string `json:"additionalContext,omitempty"`
}

func hooks() map[string][]hookMatcher {
	return map[string][]hookMatcher{
		beforePrompt: {{CallbackIDs: []string{promptHook}}},
		beforeTool:   {{CallbackIDs: []string{gateHook}, TimeoutSeconds: gateSeconds}},
	}
}

func (t *translator) onHook(requestID string, r hookRequest) {
	if r.CallbackID == promptHook {
		t.respond(requestID, t.gatePrompt(agent.Decode[struct{ Prompt string }](r.Input).Prompt))
		return
	}
	t.onGate(requestID, agent.Decode[gatedCall](r.Input))
}

// gatePrompt keeps the notice of a killed subagent from waking the model, which
// gets it with the next prompt instead.
func (t *translator) gatePrompt(prompt string) hookOutput {
	if t.onlyOfKilledTasks(prompt) && !t.work.active {
		t.heldNotices += prompt + "\n"
		t.work.blocked = true
		return hookOutput{Decision: "block", Reason: "The task was stopped."}
	}
	if t.heldNotices == "" {
		return hookOutput{}
	}
	held := t.heldNotices
	t.heldNotices = ""
	return hookOutput{Specific: hookSpecific{Event: beforePrompt, Context: held}}
}

// onlyOfKilledTasks also forgets those tasks, since a subagent can be resumed and end again.
func (t *translator) onlyOfKilledTasks(prompt string) bool {
	if !strings.HasPrefix(prompt, "<task-notification>") {
		return false
	}
	notices := strings.Split(prompt, "<task-id>")[1:]
	only := len(notices) > 0
	for _, notice := range notices {
		id, _, _ := strings.Cut(notice, "<")
		only = only && t.killed[id]
		delete(t.killed, id)
	}
	return only
}
