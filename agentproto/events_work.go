package agentproto

import "time"

// MessageKind is what sort of text an agent wrote.
type MessageKind string

// The kinds of message. Plain clients get answers only.
const (
	KindAnswer    MessageKind = ""
	KindReasoning MessageKind = "reasoning"
)

// MessageDelta appends to a message. The first one begins it.
type MessageDelta struct {
	MessageID string      `json:"message_id"`
	Kind      MessageKind `json:"kind,omitempty"`
	Part      int         `json:"part"`
	Text      string      `json:"text"`
}

// MessageReconcile replaces a message with the text of its parts, from 0 to the
// last. Empty text erases the message. Partial text is not final, and stays so
// if the run was cut short. With magi.host there is always just one part.
type MessageReconcile struct {
	MessageID string      `json:"message_id"`
	Kind      MessageKind `json:"kind,omitempty"`
	Part      int         `json:"part"`
	LastPart  bool        `json:"last_part"`
	Partial   bool        `json:"partial"`
	Text      string      `json:"text"`
	// Local marks what the agent's program printed by itself, as for /context. No model said or saw it.
	Local bool `json:"local,omitempty"`
}

// Tool is a tool call, whole. A later one with the same id replaces it.
type Tool struct {
	ToolID string `json:"tool_id"`
	// ParentID is the call that started the subagent that made this one.
	ParentID string   `json:"parent_id,omitempty"`
	Kind     ToolKind `json:"kind"`
	// Name is the agent's own name for the tool.
	Name string `json:"name,omitempty"`
	// Subject is what the tool acts on: the command, path, pattern or URL.
	Subject string    `json:"subject"`
	State   WorkState `json:"state"`
	// Output, if not empty, replaces what [ToolOutput] events built.
	Output   string       `json:"output,omitempty"`
	ExitCode *int         `json:"exit_code,omitempty"`
	Changes  []FileChange `json:"changes,omitempty"`
	// ByPerson marks a command that the person ran with [ShellRun].
	ByPerson  bool      `json:"by_person,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// Reports says whether the call's Output is knowledge that is nowhere else, unlike a file that was read.
func (t Tool) Reports() bool {
	return t.Kind == ToolSubagent || t.Kind == ToolOther || t.Kind == ToolFetch
}

// SetupTool is the Name of the person's command that sets up a new worktree.
const SetupTool = "setup"

// ToolKind is what a tool does.
type ToolKind string

// The kinds of tool.
const (
	ToolCommand  ToolKind = "command"
	ToolRead     ToolKind = "read"
	ToolEdit     ToolKind = "edit"
	ToolSearch   ToolKind = "search"
	ToolFetch    ToolKind = "fetch"
	ToolSubagent ToolKind = "subagent"
	ToolOther    ToolKind = "other"
)

// WorkState is the state of a tool call or a task.
type WorkState string

// All but the first are final.
const (
	WorkRunning     WorkState = "running"
	WorkCompleted   WorkState = "completed"
	WorkFailed      WorkState = "failed"
	WorkDeclined    WorkState = "declined"
	WorkStopped     WorkState = "stopped"     // by an interrupt, a kill or Stop
	WorkInterrupted WorkState = "interrupted" // by a crash
	WorkBackground  WorkState = "background"  // the call goes on as a task
)

// ToolOutput appends to a running call's output. Gap says that some output
// before Text was left out.
type ToolOutput struct {
	ToolID string `json:"tool_id"`
	Text   string `json:"text"`
	Gap    bool   `json:"gap,omitempty"`
}

// FileChange is a change to one file. Diff, where given, is unified hunks,
// each beginning with its @@ line.
type FileChange struct {
	Path    string     `json:"path"`
	Kind    ChangeKind `json:"kind"`
	Added   int        `json:"added"`
	Removed int        `json:"removed"`
	Diff    string     `json:"diff,omitempty"`
	// Ignored marks a file that git ignores, or one outside the working tree.
	// A [Diff] names it, and leaves it out of its patch.
	Ignored bool `json:"ignored,omitempty"`
	// Uncertain marks a change that no edit tool accounts for. A command made
	// it, or somebody else did during the run.
	Uncertain bool `json:"uncertain,omitempty"`
}

// ChangeKind is what happened to a file.
type ChangeKind string

// The kinds of change.
const (
	FileAdded    ChangeKind = "added"
	FileModified ChangeKind = "modified"
	FileDeleted  ChangeKind = "deleted"
)

// Task is work in the background, whole. A later one with the same id replaces it.
type Task struct {
	TaskID string   `json:"task_id"`
	Kind   TaskKind `json:"kind"`
	// Command is the command line, or what a subagent was asked.
	Command  string    `json:"command"`
	State    WorkState `json:"state"`
	LastLine string    `json:"last_line,omitempty"`
	ExitCode *int      `json:"exit_code,omitempty"`
	// ToolID is the call that started the task.
	ToolID string `json:"tool_id,omitempty"`
	// Attempt marks an attempt of a [Race]. Its end wakes no agent.
	Attempt bool `json:"attempt,omitempty"`
	// Report is the end of what a subagent said, or why an Attempt failed. A [State] leaves it out.
	Report string `json:"report,omitempty"`
	// Reviewer is the provider at work on a [ReviewStart]. Findings is its answer, or why it has none.
	Reviewer string `json:"reviewer,omitempty"`
	Findings string `json:"findings,omitempty"`
	// Kept is set for what the person's own command detached. Only task.kill ends it.
	Kept bool `json:"kept,omitempty"`
	// ChildID is the session of a delegated task.
	ChildID   string    `json:"child_id,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// StoppableTasks returns the running tasks that a Stop would end.
func (s *State) StoppableTasks() []Task {
	return without(s.RunningTasks(), func(t Task) bool { return t.Kept })
}

// IsAgent reports whether the task is an agent at work, and not just a process.
func (t Task) IsAgent() bool { return t.Kind == TaskDelegated || t.Kind == TaskSubagent }

// MayWake reports whether the task has ended in a way that can wake its agent.
func (t Task) MayWake() bool {
	return (t.Kind == TaskShell || t.Kind == TaskSubagent) && (t.State == WorkCompleted || t.State == WorkFailed)
}

// WakeGrace is how long after a task's end its agent may still begin a turn to
// tell of it. Agents report the two apart, so the work is not over in between.
const WakeGrace = 5 * time.Second

// TaskKind is what sort of work a task is.
type TaskKind string

// The kinds of task.
const (
	TaskShell     TaskKind = "shell"
	TaskSubagent  TaskKind = "subagent"
	TaskDetached  TaskKind = "detached" // a process that the agent lost sight of
	TaskDelegated TaskKind = "delegated"
)

// Todos is the agent's whole checklist.
type Todos struct {
	Items []Todo `json:"items"`
}

// Todo is one line of a checklist.
type Todo struct {
	Text  string    `json:"text"`
	State TodoState `json:"state"`
}

// TodoState is how far a [Todo] has come.
type TodoState string

// The states of a [Todo].
const (
	TodoPending TodoState = "pending"
	TodoActive  TodoState = "active"
	TodoDone    TodoState = "done"
)

// Usage reports use. As an event, the first four fields are what was spent
// since the last one, and the rest are readings, left empty if unchanged. In
// a [State] they are the totals and the latest readings.
type Usage struct {
	InputTokens  int64   `json:"input_tokens,omitempty"` // cached ones included
	CachedTokens int64   `json:"cached_tokens,omitempty"`
	OutputTokens int64   `json:"output_tokens,omitempty"`
	CostUSD      float64 `json:"cost_usd,omitempty"`

	ContextTokens int64         `json:"context_tokens,omitempty"`
	ContextWindow int64         `json:"context_window,omitempty"`
	Windows       []UsageWindow `json:"windows,omitempty"`
}

// UsageWindow is how much of an allowance, such as "5h" or "7d", is used.
type UsageWindow struct {
	Name        string    `json:"name"`
	UsedPercent float64   `json:"used_percent"`
	ResetAt     time.Time `json:"reset_at,omitzero"`
}

// Notice is a remark for the person, from magi or from an agent's program.
type Notice struct {
	Text    string `json:"text"`
	Warning bool   `json:"warning,omitempty"`
}
