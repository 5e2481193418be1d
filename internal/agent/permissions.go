package agent

import (
	"context"
	"fmt"

	"magi/agentproto"
	"magi/internal/permission"
)

// Access is what the session lets an agent do.
type Access struct {
	// Mode says which of the agent's own modes to match: see docs/permissions.md.
	// The host applies it too, to each Check and Approval.
	Mode agentproto.Mode
	// Folders are those that the person added to the session's own, as absolute paths.
	Folders []string
}

// AccessSetter is an Agent whose own checks depend on its Access.
type AccessSetter interface {
	// SetAccess is called at each change, during a turn or between two. The
	// change holds from the next tool call. After an error the host ends the
	// agent, which might otherwise go on under a looser mode.
	SetAccess(ctx context.Context, access Access) error
}

// WithheldMode is the error of Start, Send or SetAccess for a mode that the
// agent cannot be held to. What Probe knows of these goes in Provider.WithheldModes.
func WithheldMode(mode agentproto.Mode, why string) error {
	return fmt.Errorf("%s mode is not offered: %s", mode, why)
}

// Check is a signal that puts a tool call to magi's gate before it runs. The
// call must wait for Agent.Answer with its ApprovalID, however long: the host may
// first ask the person or take a checkpoint. If no answer can come, it must not run.
// An ApprovalResolved with Withdrawn takes a Check back.
//
// The answer is one of three:
//
//   - Allow: run it without the agent's ordinary question. The person's own ask
//     and deny rules, its safety checks and its sandbox must still hold.
//   - Decline: do not run it, and give the model the Reason.
//   - Defer: leave it to the Guard. A call with no guard is never deferred.
//
// Every call is checked, a subagent's too, except magi's own tools and those that
// touch only the agent's own state: its to-do list, its plan and session files,
// starting a subagent, asking a question.
//
// Whatever the agent then asks is an Approval. An agent with no way to hold a
// call sends only those, and must then ask before every edit.
//
// Both are filled in alike:
//
//   - Kind and Subject. A command is the script as the model wrote it, without the
//     shell that wraps it, with Description and Dir if known. A tool is its name,
//     after its MCP server's, with the arguments in Detail, and Effect if known.
//   - Changes, with every path that an edit writes, moves or deletes; Paths, for a read.
//   - ToolID, the same in both, so that nobody is asked twice about one call.
//   - For an Approval, Reserved if the question comes, or may come, from the
//     person's own rule or a safety check, with the agent's words in Detail; and
//     LeavesSandbox. Without those, the mode and magi's rules may answer it, unless
//     the gate had already allowed the call.
//
// The host sets the other fields.
type Check struct {
	Call agentproto.Approval
	// Guard is what holds the call back if magi does not.
	Guard permission.Guard
}

// Defer is the answer to a Check that leaves the call to the agent's own checks.
const Defer agentproto.Decision = "defer"

// Folders is a signal that lists, as absolute paths, the folders that the agent's
// own settings add to the session's. It replaces the last such list.
type Folders struct{ Paths []string }

// EventName implements agentproto.Payload.
func (Check) EventName() string { return "check" }

// EventName implements agentproto.Payload.
func (Folders) EventName() string { return "folders" }
