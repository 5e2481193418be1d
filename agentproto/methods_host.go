package agentproto

import (
	"cmp"
	"time"
)

// The methods that come with magi.host. Those that take a session id accept
// any stored session, attached or not.
const (
	// TurnPrepare says that a prompt is being typed for the attached session, so that its agent can start.
	// If the session then gets nothing but settings, it is removed when its last client leaves.
	TurnPrepare Method[SessionParams, Empty] = "turn.prepare"
	// TurnInterrupt ends the turn or cancels a resume. Tasks live on.
	TurnInterrupt Method[SessionParams, Empty] = "turn.interrupt"
	// TurnResume resumes a limited run now, or tries a failed one again.
	TurnResume Method[SessionParams, Empty] = "turn.resume"
	// TurnBackground turns the commands that the turn waits for into tasks, with [Traits.Background].
	TurnBackground Method[SessionParams, Empty] = "turn.background"
	// QueueRemove takes back a message that the agent has not taken.
	QueueRemove Method[QueueRemoveParams, Message] = "queue.remove"
	// QueueRelease lets a held queue go on.
	QueueRelease Method[SessionParams, Empty] = "queue.release"
	// ModeSet changes what may be done without asking.
	ModeSet Method[ModeSetParams, Empty] = "mode.set"
	// TaskKill ends one task.
	TaskKill Method[TaskParams, Empty] = "task.kill"
	// TaskRead reads a task's stored output.
	TaskRead Method[TaskReadParams, TaskReadResult] = "task.read"
	// ShellRun starts a command of the person's own. It shows as a [Tool].
	ShellRun Method[ShellRunParams, Empty] = "shell.run"
	// RunRead returns a run's answer.
	RunRead Method[RunParams, RunResult] = "run.read"
	// RunDiff returns what a run changed or, without a run id, the session.
	// With [RunParams.Uncommitted] it returns all that differs from HEAD.
	RunDiff Method[RunParams, Diff] = "run.diff"
	// SessionRewind goes back to before a run.
	SessionRewind Method[RewindParams, RewindResult] = "session.rewind"
	// SessionMerge brings the work in a session's worktree into the checkout that it came from.
	SessionMerge Method[MergeParams, MergeResult] = "session.merge"
	// WorktreeCancel gives up the worktree that an earlier [SessionCreate] or [SessionFork] is still
	// making. That request then fails, and leaves nothing behind. No session is stopped.
	WorktreeCancel Method[Empty, Empty] = "worktree.cancel"
	// SessionRename sets a title.
	SessionRename Method[RenameParams, Empty] = "session.rename"
	// SessionDelete stops a session and removes all that is stored of it.
	SessionDelete Method[DeleteParams, Empty] = "session.delete"
	// SessionSearch searches the text of every conversation.
	SessionSearch Method[SearchParams, SearchResult] = "session.search"
	// StoreCheck reads all that is stored, and refuses with what is damaged.
	StoreCheck Method[Empty, Empty] = "store.check"
	// ProviderList returns the whole catalog.
	ProviderList Method[ProviderListParams, ProviderListResult] = "provider.list"
	// FolderTrust lets agents load the backend's folder's own configuration.
	FolderTrust Method[Empty, Empty] = "folder.trust"
	// FolderFiles completes a path in the attached session's folder.
	FolderFiles Method[SearchParams, FilesResult] = "folder.files"
	// ImageDrop keeps a dropped image for the prompt that will name it.
	ImageDrop Method[ImageDropParams, Empty] = "image.drop"
	// ClientIdentify says what kind of client this is. It comes before attaching.
	ClientIdentify Method[IdentifyParams, Empty] = "client.identify"
)

// IdentifyParams describe a client.
type IdentifyParams struct {
	// Interactive marks an interface with a person at it. Its new sessions fall back to
	// the demo, and a model that it chose becomes the default once that has worked.
	Interactive bool `json:"interactive"`
}

// ImageDropParams hold an image, and its absolute path on the client's machine.
type ImageDropParams struct {
	Path string `json:"path"`
	Data []byte `json:"data"`
}

// SessionParams names a session.
type SessionParams struct {
	SessionID string `json:"session_id"`
}

// QueueRemoveParams names a queued message.
type QueueRemoveParams struct {
	SessionID string `json:"session_id"`
	MessageID string `json:"message_id"`
}

// ModeSetParams names a session's new mode.
type ModeSetParams struct {
	SessionID string `json:"session_id"`
	Mode      Mode   `json:"mode"`
}

// TaskParams names a task.
type TaskParams struct {
	SessionID string `json:"session_id"`
	TaskID    string `json:"task_id"`
}

// TaskReadParams asks for a task's output from a byte offset on.
type TaskReadParams struct {
	SessionID string `json:"session_id"`
	TaskID    string `json:"task_id"`
	Offset    int64  `json:"offset,omitempty"`
}

// TaskReadResult is the newest output. Skipped counts the bytes between the
// offset asked for and Text; Next is the offset to ask for next.
type TaskReadResult struct {
	Text    string `json:"text"`
	Skipped int64  `json:"skipped"`
	Next    int64  `json:"next"`
}

// ShellRunParams holds a line for the shell.
type ShellRunParams struct {
	SessionID string `json:"session_id"`
	Command   string `json:"command"`
}

// RunResult has a run's final message. Outcome is empty while the run is open; after
// that the result never changes.
type RunResult struct {
	RunID     string   `json:"run_id"`
	Outcome   Outcome  `json:"outcome,omitempty"`
	Text      string   `json:"text"`
	Failure   *Failure `json:"failure,omitempty"`
	ToolCalls int      `json:"tool_calls"`
	// Needed has an entry for each action that was declined because nobody was there.
	Needed     []Needed  `json:"needed,omitempty"`
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

// RenameParams holds a session's new title.
type RenameParams struct {
	SessionID string `json:"session_id"`
	Title     string `json:"title"`
}

// DeleteParams names a session to delete. Without Force, a worktree with
// uncommitted work in it refuses with [CodeUncommittedWork].
type DeleteParams struct {
	SessionID string `json:"session_id"`
	Force     bool   `json:"force,omitempty"`
}

// SearchParams holds a query, all of which is plain text.
type SearchParams struct {
	Query string `json:"query"`
	Limit int    `json:"limit,omitempty"`
}

// SearchResult has the newest match of each session that has one.
type SearchResult struct {
	Hits []SearchHit `json:"hits"`
}

// SearchHit is a match in the transcript item at Pos.
type SearchHit struct {
	SessionEntry
	Pos     int64  `json:"log_seq"`
	Snippet string `json:"snippet"`
}

// ProviderListParams asks for the catalog: as cached, or with Refresh after
// asking every provider again, which takes seconds.
type ProviderListParams struct {
	Refresh bool `json:"refresh,omitempty"`
}

// ProviderListResult has the providers in order of preference.
type ProviderListResult struct {
	Providers []Provider `json:"providers"`
	Revision  string     `json:"revision"`
}

// FilesResult has paths relative to the session's folder, best first.
type FilesResult struct {
	Paths []string `json:"paths"`
}

// Duration is how long the run took, or has taken so far.
func (r RunResult) Duration() time.Duration {
	return max(0, cmp.Or(r.FinishedAt, time.Now()).Sub(r.StartedAt))
}
