package claude

import (
	"cmp"
	"path/filepath"
	"strings"
)

// The ids of the two hooks, through which the CLI lets magi decide.
const (
	promptHook = "prompt"
	editHook   = "edit"
)

type hookMatcher struct {
	Matcher     string   `json:"matcher,omitempty"`
	CallbackIDs []string `json:"hookCallbackIds"`
}

type hookInput struct {
	Prompt    string    `json:"prompt"`
	ToolInput toolInput `json:"tool_input"`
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
	Context    string `json:"additionalContext,omitempty"`
}

func hooks() map[string][]hookMatcher {
	return map[string][]hookMatcher{
		"UserPromptSubmit": {{CallbackIDs: []string{promptHook}}},
		"PreToolUse":       {{Matcher: "Edit|Write|NotebookEdit", CallbackIDs: []string{editHook}}},
	}
}

func (t *translator) onHook(id string, in hookInput) hookOutput {
	switch {
	case id == promptHook:
		return t.gatePrompt(in.Prompt)
	case id == editHook && !t.isOwnFile(t.absolute(in.ToolInput.file())):
		// The session's mode decides on edits, even where the person's rules allow them all.
		return hookOutput{Specific: hookSpecific{Event: "PreToolUse", Permission: "ask"}}
	default:
		return hookOutput{}
	}
}

// isOwnFile reports whether a path is among the CLI's plans, memories and
// scratch files, which its own rules govern and which it writes in plan mode too.
func (t *translator) isOwnFile(path string) bool {
	home := cmp.Or(t.spec.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(t.spec.Getenv("HOME"), ".claude"))
	return strings.HasPrefix(path, filepath.Join(home, "plans")+"/") ||
		strings.HasPrefix(path, filepath.Join(home, "projects")+"/") ||
		strings.Contains(path, "/"+t.memory.Session+"/scratchpad/")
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
	return hookOutput{Specific: hookSpecific{Event: "UserPromptSubmit", Context: held}}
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
