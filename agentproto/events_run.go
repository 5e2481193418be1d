package agentproto

import "time"

// RunStarted opens a run: the work on one prompt and whatever steers it,
// through any limits, until it is answered or stopped.
type RunStarted struct {
	Cause Cause `json:"cause"`
	// Reason says what woke the agent, if that is known.
	Reason   string `json:"reason,omitempty"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"effort"`
	// Imported is set if the run took place in the agent's own terminal.
	Imported bool `json:"imported,omitempty"`
	Policy
}

// Cause is what started a run.
type Cause string

// The causes of a run.
const (
	CausePrompt Cause = "prompt"
	CauseRetry  Cause = "retry" // a failed run was tried again
	CauseWake   Cause = "wake"  // a task ended, or the agent began by itself
)

// RunFinished closes a run. Only this event does.
type RunFinished struct {
	Outcome     Outcome       `json:"outcome"`
	ErrorCode   *FailureClass `json:"error_code"`
	Persistence string        `json:"persistence"`
	Revision    string        `json:"revision"`
	Failure     *Failure      `json:"failure,omitempty"`
}

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run.
const (
	Completed Outcome = "completed"
	Cancelled Outcome = "cancelled"
	Failed    Outcome = "failed"
)

// Failure is why a turn failed. Advice says what to do next.
type Failure struct {
	Class   FailureClass `json:"class"`
	Message string       `json:"message"`
	Advice  string       `json:"advice,omitempty"`
	ResetAt time.Time    `json:"reset_at,omitzero"`
}

// FailureClass is the kind of a [Failure].
type FailureClass string

// The first three pass with time; the host waits them out.
const (
	FailureUsageLimit  FailureClass = "usage_limit"
	FailureOverloaded  FailureClass = "overloaded"
	FailureConnection  FailureClass = "connection"
	FailureBilling     FailureClass = "billing"
	FailureAuth        FailureClass = "auth"
	FailureContext     FailureClass = "context"
	FailureInterrupted FailureClass = "interrupted" // the host crashed
	FailureSetup       FailureClass = "setup"       // a new worktree's setup command failed
	FailureOther       FailureClass = "other"
)

// Limit suspends the open run. A later Limit replaces it.
type Limit struct {
	Provider string `json:"provider"`
	Failure
	// ResumeAt is when the host tries again. If it is zero, the run waits for
	// a person: auto_resume is off, or the time passed with no host running.
	ResumeAt time.Time `json:"resume_at,omitzero"`
	// Attempt counts the limits in a row, from 1.
	Attempt int `json:"attempt"`
}

// RunResumed ends a [Limit].
type RunResumed struct {
	Provider string `json:"provider"`
}

// ResumeCancelled ends a [Limit] for good. The run's own end follows, once its
// files are recorded.
type ResumeCancelled struct{}

// Retry is a wait of the agent's own, within its turn. The next sign of
// progress ends it. RetryAt is zero if the agent does not say how long.
type Retry struct {
	Attempt     int       `json:"attempt,omitempty"`
	MaxAttempts int       `json:"max_attempts,omitempty"`
	RetryAt     time.Time `json:"retry_at,omitzero"`
	Reason      string    `json:"reason,omitempty"`
}

// StopStarted begins a Stop.
type StopStarted struct{}

// StopFinished is sent when the processes are seen gone. Stopped names the
// commands and tasks that were ended; Survivors would not die.
type StopFinished struct {
	Stopped   []string  `json:"stopped"`
	Survivors []Process `json:"survivors"`
	// Kept names the tasks that were left running, because the person's own commands detached them.
	Kept []string `json:"kept,omitempty"`
	// Inexact says that the system, such as macOS, lets a process detach unseen, so one may be left.
	Inexact bool `json:"inexact,omitempty"`
	// Unlogged is set in the answer to a Stop whose events still wait for the database.
	Unlogged bool `json:"unlogged,omitempty"`
}

// Process is a process on the backend's machine.
type Process struct {
	Pid     int    `json:"pid"`
	Command string `json:"command"`
}

// Message is something to tell the agent.
type Message struct {
	MessageID string `json:"message_id"`
	Text      string `json:"text,omitempty"`
	// Images are the absolute paths of the images that Text attaches.
	Images []string `json:"images,omitempty"`
	// Files are those of the other files that it attaches, with @.
	Files []string `json:"files,omitempty"`
	// Unattached says, of each image that it names in vain, the path and the reason.
	Unattached []string `json:"unattached,omitempty"`
	// TaskID is set on the notice of a delegated task's end, which magi wrote.
	TaskID string `json:"task_id,omitempty"`
}

// InputQueued holds a message, on disk, until the agent can take it. A later
// one with the same id replaces it.
type InputQueued struct {
	Message
	// Steer is set while the message is meant for the running turn.
	Steer bool `json:"steer,omitempty"`
	Policy
}

// InputRemoved takes a message out of the queue unsent.
type InputRemoved struct {
	MessageID string `json:"message_id"`
}

// InputReturned hands a message of the transcript back to the person, because the
// agent failed on it before taking it. It is not sent again.
type InputReturned struct {
	Message
}

// QueueHeld holds the queue, or lets it go on.
type QueueHeld struct {
	Held bool `json:"held"`
}

// InputPersisted puts a message, on disk, into the transcript and takes it out
// of the queue. A plain client gets only its id.
type InputPersisted struct {
	Message
	Steered  bool   `json:"steered,omitempty"`
	Revision string `json:"revision"`
	Durable  bool   `json:"durable"`
}

// Handoff marks that an agent was told of a conversation that it had not seen.
// From equals To when the agent had to begin a new session of its own.
type Handoff struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Brief string `json:"brief"`
}

// Checkpoint records the working tree: once with Before alone, and again when
// the run ends. Before and After are commits in magi's own store. Files are the
// run's own changes; Skipped files were too large to record.
type Checkpoint struct {
	Before  string       `json:"before"`
	After   string       `json:"after,omitempty"`
	Files   []FileChange `json:"files,omitempty"`
	Skipped []string     `json:"skipped,omitempty"`
}
