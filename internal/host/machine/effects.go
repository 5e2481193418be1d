package machine

import (
	"magi/agentproto"
	"magi/internal/agent"
)

// AgentID names one start of an agent. It goes in front of the ids of that
// agent's tool calls, tasks and approvals, which makes them unique and says
// whose they are.
type AgentID string

// Two sources of work are treated as agents that never have a turn.
const (
	// Shell runs the person's own commands.
	Shell AgentID = "shell"
	// Delegates watches the sessions that this one delegated to.
	Delegates AgentID = "delegate"
)

// Effect is something for the host to do. Those for one agent are done in order.
type Effect interface{ effect() }

// StartAgent starts an agent, which then reports Ready or agent.Exited.
type StartAgent struct {
	Agent    AgentID
	Provider string
	Resume   string
	ForkAt   string
	Settings agent.Settings
}

// Send gives an agent a turn. The host adds the preface: what the log has, up
// to Through, that Knows does not cover. If Handoff is set and there is a
// preface, the host reports it with its brief.
type Send struct {
	Agent   AgentID
	Turn    agent.Turn
	Knows   agentproto.Binding
	Current bool // it was the last to speak
	Through int64
	Handoff *agentproto.Handoff
}

// Steer adds a message to a turn. If the agent cannot, it reports NotSteered.
type Steer struct {
	Agent   AgentID
	TurnID  string
	Message agentproto.Message
}

// Withdraw asks an agent for a steered message back. It reports NotSteered or NotWithdrawn.
type Withdraw struct {
	Agent             AgentID
	TurnID, MessageID string
}

// TookBack answers a TakeBack, with the message or the reason why not.
type TookBack struct {
	MessageID string
	Message   agentproto.Message
	Err       error
}

// Interrupt ends an agent's turn.
type Interrupt struct{ Agent AgentID }

// Answer settles an approval, by the agent's own id for it.
type Answer struct {
	Agent      AgentID
	ApprovalID string
	Answer     agentproto.Answer
}

// Background asks an agent to turn the commands that it waits for into tasks.
type Background struct{ Agent AgentID }

// KillTask ends a task, by the agent's own id for it.
type KillTask struct {
	Agent    AgentID
	TaskID   string
	Detached bool
}

// CloseAgent ends an agent and all its processes.
type CloseAgent struct{ Agent AgentID }

// RunShell runs a command of the person's.
type RunShell struct {
	Command string
	// The rest may be empty. Dir is where, if not in the session's folder. ToolID and Name are those of its call.
	Dir, ToolID, Name string
}

// WatchChild follows a delegated session until its work ends. Prompt starts
// that work, and is empty for a child that an earlier host started.
type WatchChild struct {
	Task   agentproto.Task
	Prompt string
}

// PassMode gives the delegated sessions this session's new mode.
type PassMode struct{ Mode agentproto.Mode }

// SetAccess tells an agent of a new mode or new folders.
type SetAccess struct {
	Agent  AgentID
	Access agent.Access
}

// TakeCheckpoint records the working tree, and then calls Checkpointed.
// Checkpoints are taken in order.
type TakeCheckpoint struct {
	RunID string
	// After is set at the end of the run.
	After bool
	// Cancelled is set at the end of a run that somebody cut short, and is waiting on.
	Cancelled bool
}

// FindFallbacks looks up the configured fallbacks, and then calls Fallbacks.
type FindFallbacks struct{ RunID string }

func (StartAgent) effect()     {}
func (Send) effect()           {}
func (Steer) effect()          {}
func (Interrupt) effect()      {}
func (Answer) effect()         {}
func (Background) effect()     {}
func (KillTask) effect()       {}
func (CloseAgent) effect()     {}
func (Withdraw) effect()       {}
func (TookBack) effect()       {}
func (RunShell) effect()       {}
func (WatchChild) effect()     {}
func (PassMode) effect()       {}
func (SetAccess) effect()      {}
func (TakeCheckpoint) effect() {}
func (FindFallbacks) effect()  {}

// The host adds these signals to those that drivers report.

// Ready says that an agent has started, and whether it is agent.Gated.
type Ready struct{ Gated bool }

// NotSteered says that a message must wait for a run of its own.
type NotSteered struct{ TurnID, MessageID string }

// NotWithdrawn says that a Withdraw came too late.
type NotWithdrawn struct{ TurnID, MessageID string }

// Detached lists an agent's processes that have detached themselves.
type Detached struct{ Tasks []agentproto.Task }

// EventName implements agentproto.Payload.
func (Ready) EventName() string { return "ready" }

// EventName implements agentproto.Payload.
func (NotSteered) EventName() string { return "not steered" }

// EventName implements agentproto.Payload.
func (NotWithdrawn) EventName() string { return "not withdrawn" }

// EventName implements agentproto.Payload.
func (Detached) EventName() string { return "detached" }
