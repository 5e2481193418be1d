package claude

import (
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
)

// gateSeconds is about the longest that the CLI's timers can run: 23 days. It then refuses the call.
const gateSeconds = 2_000_000

// gatedCall is the input of the hook that the CLI calls before each tool, and each inline command.
type gatedCall struct {
	toolUse
	Event string `json:"hook_event_name"`
	Cwd   string `json:"cwd"`
	// AgentID is the id of the subagent's task, if the call is a subagent's.
	AgentID string `json:"agent_id"`
}

// onGate puts a call to magi's gate. The CLI holds it until the hook is answered.
func (t *translator) onGate(requestID string, gated gatedCall) {
	if task := t.tasks[gated.AgentID]; task != nil && gated.Event == beforeTool { // a subagent's own frame comes later
		t.onToolUse(block{ID: gated.ID, Name: gated.Name, Input: gated.Input}, task.ToolID)
	}
	in := agent.Decode[toolInput](gated.Input)
	if t.touchesOnlyOwnState(gated.Name, in) {
		t.respond(requestID, hookOutput{})
		return
	}
	check := t.approvalOf(requestID, gated.toolUse, gated.Cwd)
	if task := t.tasks[gated.AgentID]; task != nil && task.background { // an inline command has no call that tells of it
		check.TaskID = task.TaskID
	}
	t.approvals[requestID] = question{Approval: check, hookEvent: gated.Event}
	submit := func() {
		if _, open := t.approvals[requestID]; !open {
			return
		}
		if c := t.calls[gated.ID]; c != nil {
			c.dir, c.leavesSandbox, c.effect = gated.Cwd, check.LeavesSandbox, check.Effect
		}
		t.emit(agent.Check{Call: check, Guard: permission.OwnChecks})
	}
	switch {
	case in.Unsandboxed && check.Kind == agentproto.AskCommand: // models set that also where there is no sandbox
		t.request(request{Subtype: "get_sandbox_dialog"}, func(answer reply) {
			enabled := agent.Decode[struct{ Enabled *bool }](answer.Body).Enabled
			check.LeavesSandbox = enabled == nil || *enabled
			submit()
		})
	case t.sessionMode == agentproto.ModePlan && strings.HasPrefix(gated.Name, "mcp__"):
		t.request(request{Subtype: "mcp_status"}, func(answer reply) {
			check.Effect = agent.EffectOf(check.Subject, agent.Decode[serversReply](answer.Body).tools())
			submit()
		})
	default:
		submit()
	}
}

// touchesOnlyOwnState reports whether a call needs no check. The CLI's own checks still apply to it.
func (t *translator) touchesOnlyOwnState(name string, in toolInput) bool {
	switch name {
	case "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ToolSearch", "TaskStop", "TaskOutput", "ListAgents", "ReportFindings":
		return true
	case "Agent", "Task":
		return in.Isolation == "" && (t.refusesWorktrees || t.sessionMode != agentproto.ModePlan) // see renewHooks
	case "Read", "Edit", "Write":
		return t.isOwnFile(t.absolute(t.cwd, in.file()))
	default:
		return keepsTodos(name) || strings.HasPrefix(name, ownToolPrefix)
	}
}

// isOwnFile reports whether a path is among the CLI's plans, memories and scratch files, which it writes in plan mode too.
func (t *translator) isOwnFile(path string) bool {
	home := configDir(t.spec)
	return strings.HasPrefix(path, filepath.Join(home, "plans")+"/") ||
		strings.HasPrefix(path, filepath.Join(home, "projects")+"/") ||
		strings.Contains(path, "/"+t.memory.Session+"/scratchpad/")
}

// gateOutput words the gate's answer. After an "allow", the person's ask and
// deny rules, their hooks and the CLI's safety checks still hold.
// An inline command has passed those already, and can only be refused.
func gateOutput(event string, answer agentproto.Answer) hookOutput {
	switch {
	case answer.Decision == agent.Defer, answer.Decision == agentproto.Allow && event == beforeInlineCommand:
		return hookOutput{}
	case answer.Decision == agentproto.Allow:
		return hookOutput{Specific: hookSpecific{Event: event, Permission: "allow"}}
	default:
		return hookOutput{Specific: hookSpecific{Event: event, Permission: "deny", Reason: agent.Refusal(answer.Reason)}}
	}
}

// modeFor returns the CLI's mode that matches the session's. In auto the gate
// does the allowing, since the CLI refuses to bypass its permissions as root.
func modeFor(mode agentproto.Mode) permissionMode {
	switch mode {
	case agentproto.ModePlan:
		return modePlan
	case agentproto.ModeEdits:
		return modeAcceptEdits
	default:
		return modeDefault
	}
}

// askFolders reports the folders in the person's settings, which the CLI reloads when they change.
func (t *translator) askFolders() {
	t.request(request{Subtype: "list_permission_rules"}, func(answer reply) {
		var paths []string
		for _, folder := range agent.Decode[rulesReply](answer.Body).State.Folders {
			paths = append(paths, folder.Path)
		}
		if !slices.Equal(paths, t.folders) {
			t.folders = paths
			t.emit(agent.Folders{Paths: paths})
		}
	})
}
