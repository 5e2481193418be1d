package claude

import (
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

// The ids of the hooks, through which the CLI lets magi decide.
const (
	promptHook   = "prompt"
	gateHook     = "gate"
	worktreeHook = "worktree"
)

// The events that call them.
const (
	beforePrompt = "UserPromptSubmit"
	beforeTool   = "PreToolUse"
	// beforeInlineCommand is for a !`command` in a skill or a slash command, which is no tool call.
	beforeInlineCommand = "PreSkillShellCommand"
	makeWorktree        = "WorktreeCreate"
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

// initialize returns the request that sets the hooks. Sent again, it replaces them.
//
// A subagent's definition can ask for a worktree, which the gate does not see. The hook for
// that takes the place of the CLI's own way of making one, so it is set only in order to refuse.
func initialize(refuseWorktrees bool) request {
	gate := []hookMatcher{{CallbackIDs: []string{gateHook}, TimeoutSeconds: gateSeconds}}
	hooks := map[string][]hookMatcher{beforePrompt: {{CallbackIDs: []string{promptHook}}}, beforeTool: gate, beforeInlineCommand: gate}
	if refuseWorktrees {
		hooks[makeWorktree] = []hookMatcher{{CallbackIDs: []string{worktreeHook}}}
	}
	return request{Subtype: "initialize", Hooks: hooks, SpareTasks: true}
}

// renewHooks makes them match the mode, once no call waits in one: the CLI would fail that call.
func (t *translator) renewHooks() {
	plan := t.sessionMode == agentproto.ModePlan
	if plan == t.refusesWorktrees {
		return
	}
	for _, q := range t.approvals {
		if q.hookEvent != "" {
			return
		}
	}
	t.refusesWorktrees = plan
	t.request(initialize(plan), func(reply) {})
}

func (t *translator) onHook(requestID string, r hookRequest) {
	switch r.CallbackID {
	case promptHook:
		t.respond(requestID, t.gatePrompt(agent.Decode[struct{ Prompt string }](r.Input).Prompt))
	case worktreeHook:
		t.emit(agentproto.Notice{Text: "A subagent needs a worktree, which plan mode does not allow."})
		t.respond(requestID, hookOutput{}) // which names none
	default:
		t.onGate(requestID, agent.Decode[gatedCall](r.Input))
	}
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
