package agentproto

import "time"

// Method is the name of a method that takes P and returns R.
type Method[P, R any] string

// Empty is the params or result of a method that has none.
type Empty struct{}

// CapabilityHost is the capability that brings everything version 1 lacks.
const CapabilityHost = "magi.host"

// The twelve methods of version 1.
const (
	Initialize     Method[InitializeParams, InitializeResult]     = "initialize"
	GetStatus      Method[Empty, Status]                          = "status"
	Shutdown       Method[Empty, ShutdownResult]                  = "shutdown"
	SessionCreate  Method[SessionCreateParams, SessionResult]     = "session.create"
	SessionOpen    Method[SessionOpenParams, SessionResult]       = "session.open"
	SessionList    Method[SessionListParams, SessionListResult]   = "session.list"
	ModelCatalog   Method[ModelCatalogParams, ModelCatalogResult] = "model.catalog"
	SelectionSet   Method[SelectionSetParams, SelectionSetResult] = "selection.set"
	HistoryPage    Method[HistoryPageParams, HistoryPageResult]   = "history.page"
	TurnStart      Method[TurnStartParams, TurnStartResult]       = "turn.start"
	TurnCancel     Method[RunParams, TurnCancelResult]            = "turn.cancel"
	ApprovalAnswer Method[ApprovalAnswerParams, Empty]            = "approval.answer"
)

// InitializeParams names the capabilities without which the client cannot work.
type InitializeParams struct {
	RequiredCapabilities []string `json:"required_capabilities"`
}

// InitializeResult describes the backend. Host is set if magi.host was asked for.
type InitializeResult struct {
	Capabilities []string  `json:"capabilities"`
	Limits       Limits    `json:"limits"`
	Status       Status    `json:"status"`
	Host         *HostInfo `json:"host,omitempty"`
}

// HostInfo describes a magi backend and the machine that it runs on.
type HostInfo struct {
	Version    string     `json:"version"`
	Limits     HostLimits `json:"limits"`
	Folder     string     `json:"folder"`
	Home       string     `json:"home"`
	ConfigPath string     `json:"config_path"`
	StateDir   string     `json:"state_dir"`
}

// Status is where the backend and its attached session stand.
type Status struct {
	State     Activity    `json:"state"`
	Readiness string      `json:"readiness"`
	ContextID string      `json:"context_id"`
	Provider  string      `json:"provider"`
	Model     string      `json:"model"`
	SessionID *string     `json:"session_id"`
	RunID     *string     `json:"run_id"`
	Selection Selection   `json:"selection"`
	Host      *HostStatus `json:"host,omitempty"`
}

// HostStatus describes the folder that the attached session works in.
type HostStatus struct {
	Branch   string    `json:"branch"`
	Worktree *Worktree `json:"worktree,omitempty"`
}

// ShutdownResult is the last frame that a backend sends.
type ShutdownResult struct {
	State string `json:"state"`
}

// SessionCreateParams has nothing in version 1.
type SessionCreateParams struct {
	Host *CreateOptions `json:"host,omitempty"`
}

// CreateOptions shape a new session.
type CreateOptions struct {
	// Worktree names a git worktree and branch for the session to work in.
	Worktree string `json:"worktree,omitempty"`
	// Beside, in place of Worktree, has it work where the attached session does, with the same added folders.
	Beside bool `json:"beside,omitempty"`
}

// SessionOpenParams names a stored session. With magi.host, here and
// everywhere, any unique prefix of its id will do.
type SessionOpenParams struct {
	SessionID string       `json:"session_id"`
	Host      *OpenOptions `json:"host,omitempty"`
}

// OpenOptions say where to follow the log from.
type OpenOptions struct {
	// After replays every event past this position. Without it, only events
	// newer than the [Snapshot] are sent.
	After *int64 `json:"after,omitempty"`
}

// SessionResult reports the session that is now attached. With magi.host a
// [Snapshot] event follows it.
type SessionResult struct {
	SessionID string   `json:"session_id"`
	Revision  string   `json:"revision"`
	Durable   bool     `json:"durable"`
	Notices   []string `json:"notices"`
}

// SessionListParams asks for a page of the folder's sessions, latest first.
type SessionListParams struct {
	Cursor string       `json:"cursor,omitempty"`
	Limit  int          `json:"limit,omitempty"`
	Host   *ListOptions `json:"host,omitempty"`
}

// ListOptions widen a list.
type ListOptions struct {
	// All lists the sessions of every folder.
	All bool `json:"all,omitempty"`
	// Stoppable keeps those that have a host or wait out a limit, with a prompt or without.
	Stoppable bool `json:"stoppable,omitempty"`
}

// SessionListResult is a page of sessions.
type SessionListResult struct {
	Entries    []SessionEntry `json:"entries"`
	NextCursor *string        `json:"next_cursor"`
	Complete   bool           `json:"complete"`
}

// SessionEntry is one line of a list.
type SessionEntry struct {
	SessionID string   `json:"session_id"`
	Title     string   `json:"title"`
	Host      *Summary `json:"host,omitempty"`
}

// Summary is what a session is doing.
type Summary struct {
	Cwd      string   `json:"cwd"`
	Provider string   `json:"provider"`
	Model    string   `json:"model"`
	State    Activity `json:"state"`
	// Tasks counts the tasks that are running.
	Tasks int `json:"tasks"`
	// ResetAt is when a limit ends or, if that is not known, the next try.
	ResetAt   time.Time `json:"reset_at,omitzero"`
	UpdatedAt time.Time `json:"updated_at"`
	ParentID  string    `json:"parent_id,omitempty"`
	Worktree  *Worktree `json:"worktree,omitempty"`
	// Live is false when the session has no host, so that a limited one will
	// not resume until it is opened.
	Live bool `json:"live"`
	// Unread is set if its last run ended with nobody attached.
	Unread bool `json:"unread,omitempty"`
	// RaceOnly is set if it has held a race, but has had no run of its own.
	RaceOnly bool `json:"race_only,omitempty"`
}

// ModelCatalogParams asks for a page of choices.
type ModelCatalogParams struct {
	Cursor string `json:"cursor,omitempty"`
}

// ModelCatalogResult is a page of choices, sorted by provider, then model.
type ModelCatalogResult struct {
	Choices    []Choice `json:"choices"`
	Revision   string   `json:"revision"`
	Complete   bool     `json:"complete"`
	NextCursor *string  `json:"next_cursor"`
	Source     string   `json:"source"`
	Notices    []string `json:"notices"`
}

// SelectionSetParams picks a model. With magi.host the revisions may be empty,
// an empty provider keeps the present one, an empty model means the
// provider's default, and a model need not be listed if [Provider.AnyModel].
type SelectionSetParams struct {
	SessionID         string        `json:"session_id"`
	SelectionRevision string        `json:"selection_revision"`
	CatalogRevision   string        `json:"catalog_revision"`
	Provider          string        `json:"provider"`
	Model             string        `json:"model"`
	Effort            *EffortChoice `json:"effort,omitempty"`
}

// EffortChoice keeps the present effort, drops it, or sets it to Level.
type EffortChoice struct {
	Mode  EffortMode `json:"mode"`
	Level string     `json:"level,omitempty"`
}

// EffortMode is the kind of an [EffortChoice].
type EffortMode string

// The kinds of [EffortChoice].
const (
	EffortKeep  EffortMode = "keep"
	EffortReset EffortMode = "default"
	EffortSet   EffortMode = "set"
)

// SelectionSetResult reports a selection that is stored with its session.
type SelectionSetResult struct {
	SessionID       string    `json:"session_id"`
	Selection       Selection `json:"selection"`
	CatalogRevision string    `json:"catalog_revision"`
	HistoryRevision string    `json:"history_revision"`
	Scope           string    `json:"scope"`
	Durable         bool      `json:"durable"`
	Notices         []string  `json:"notices"`
}

// HistoryPageParams asks for a page of a session as it was at Revision. Plain
// pages run from the oldest to the newest. With magi.host they run from the
// newest to the oldest, an empty revision means the present one, and a cursor
// is a log position in decimal: the page has what began before it.
type HistoryPageParams struct {
	SessionID string `json:"session_id"`
	Revision  string `json:"revision"`
	Cursor    string `json:"cursor,omitempty"`
	Limit     int    `json:"limit,omitempty"`
}

// HistoryPageResult is a page of history: Entries for a plain client, Host
// for one that has magi.host.
type HistoryPageResult struct {
	Entries    []HistoryEntry `json:"entries"`
	Revision   string         `json:"revision"`
	NextCursor *string        `json:"next_cursor"`
	Complete   bool           `json:"complete"`
	Host       *History       `json:"host,omitempty"`
}

// HistoryEntry is a prompt or an answer, or one part of a long one.
type HistoryEntry struct {
	MessageID string `json:"message_id"`
	RunID     string `json:"run_id"`
	Role      string `json:"role"` // "user" or "assistant"
	Part      int    `json:"part"`
	LastPart  bool   `json:"last_part"`
	Text      string `json:"text"`
}

// History is a page of the transcript, oldest first. A message or tool call is
// given as its latest whole form and the pieces that came after, all with the
// position at which it first appeared. A task is given only where it ended.
// Events that merely keep the [State], such as usage and the queue, are left out.
type History struct {
	Events []Event `json:"events"`
}

// TurnStartParams sends a prompt. With magi.host it may be sent during a run.
type TurnStartParams struct {
	SessionID string       `json:"session_id"`
	Prompt    string       `json:"prompt"`
	Host      *TurnOptions `json:"host,omitempty"`
}

// TurnOptions say how a prompt is to be handled.
type TurnOptions struct {
	// MessageID, a UUID, makes sending safe to repeat: if the session has the
	// message already, nothing starts and the answer describes that one.
	MessageID string `json:"message_id,omitempty"`
	// Queue keeps a prompt sent during a run for afterwards, instead of
	// steering the run with it.
	Queue bool `json:"queue,omitempty"`
	// CancelOnDisconnect stops the run, and the tasks that it leaves, when this
	// client goes away.
	CancelOnDisconnect bool `json:"cancel_on_disconnect,omitempty"`
	// Typed is the part of the prompt that the person typed or dropped, if that is not all
	// of it. Only the paths in that part attach files.
	Typed *string `json:"typed,omitempty"`
	Policy
}

// Policy is how a run behaves when it would have to wait.
type Policy struct {
	// NoWait ends the run as failed at a limit, and schedules no resume.
	NoWait bool `json:"no_wait,omitempty"`
	// Unattended declines whatever would be put to a person.
	Unattended bool `json:"unattended,omitempty"`
}

// TurnStartResult accepts a prompt. If the prompt was queued, RunID is the run
// now open, and the [InputPersisted] event names the run that takes it.
type TurnStartResult struct {
	Accepted bool     `json:"accepted"`
	RunID    string   `json:"run_id"`
	Host     *Receipt `json:"host,omitempty"`
}

// Receipt identifies a prompt that is on disk.
type Receipt struct {
	MessageID string `json:"message_id"`
	Queued    bool   `json:"queued"`
}

// RunParams names a run; without RunID, the latest.
type RunParams struct {
	SessionID string `json:"session_id"`
	RunID     string `json:"run_id,omitempty"`
	// Uncommitted asks [RunDiff] for the folder's uncommitted work, whoever did it.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// PatchBytes, if set, has [RunDiff] end its patch with the line that reaches this size.
	PatchBytes int `json:"patch_bytes,omitempty"`
}

// TurnCancelResult is sent once Stop has finished.
type TurnCancelResult struct {
	Accepted bool          `json:"accepted"`
	Host     *StopFinished `json:"host,omitempty"`
}

// ApprovalAnswerParams answers an [Approval]. The first answer wins.
type ApprovalAnswerParams struct {
	SessionID  string `json:"session_id"`
	RunID      string `json:"run_id,omitempty"`
	ApprovalID string `json:"approval_id"`
	// Allow is version 1's form of the answer. Give either it or a Decision.
	Allow *bool `json:"allow,omitempty"`
	Answer
}
