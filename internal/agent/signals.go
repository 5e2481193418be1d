package agent

import "magi/agentproto"

// The signals below go through Options.Emit, in order with the events. They
// are for the host alone, and are never logged or sent as they are.

// Bound gives the token that resumes the conversation in a new process. Only
// the driver reads it. Emit it before the first Taken, and whenever it changes.
type Bound struct{ Resume string }

// Taken says that a message, with the preface of its turn, is in the agent's
// history: every later request to the model has it, even if this turn fails.
type Taken struct{ MessageID string }

// Woke says that the agent began a turn by itself, with an id of the driver's
// choosing. TurnEnded follows as for any turn.
type Woke struct{ TurnID, Reason string }

// TurnEnded ends a turn. Failure is set if the outcome is Failed.
type TurnEnded struct {
	TurnID  string
	Outcome agentproto.Outcome
	Failure *agentproto.Failure
	// Mark names the end of this turn in the conversation that is bound, for a
	// later Options.ForkAt. An agent with the trait Forks sets it on a completed turn.
	Mark string
}

// TaskOutput is more of a task's output. The host stores it, capped.
type TaskOutput struct{ TaskID, Text string }

// Exited says that the agent died or can no longer be understood. Err ends
// with the last of its stderr. The host fails the turn, which needs no
// TurnEnded, calls Close, and starts another agent for the next prompt.
type Exited struct{ Err error }

// ChildEnded ends a delegated task. Notice tells the parent's agent of its result.
type ChildEnded struct {
	Task   agentproto.Task
	Notice string
}

// EventName implements agentproto.Payload.
func (ChildEnded) EventName() string { return "child ended" }

// EventName implements agentproto.Payload.
func (Bound) EventName() string { return "bound" }

// EventName implements agentproto.Payload.
func (Taken) EventName() string { return "taken" }

// EventName implements agentproto.Payload.
func (Woke) EventName() string { return "woke" }

// EventName implements agentproto.Payload.
func (TurnEnded) EventName() string { return "turn ended" }

// EventName implements agentproto.Payload.
func (TaskOutput) EventName() string { return "task output" }

// EventName implements agentproto.Payload.
func (Exited) EventName() string { return "exited" }
