package agentproto

// SessionFork copies a session, without attaching the copy.
const SessionFork Method[ForkParams, ForkResult] = "session.fork"

// ForkParams name a session to copy.
type ForkParams struct {
	SessionID string `json:"session_id"`
	// Before names a run by its id or number. It and the later ones are left out.
	Before string `json:"before,omitempty"`
	// Worktree names a new worktree for the copy, with the files as they were at that point.
	Worktree string `json:"worktree,omitempty"`
}

// ForkResult names the copy.
type ForkResult struct {
	SessionID string `json:"session_id"`
	// Prompt began the first run that was left out. A run that is still open always is.
	Prompt string `json:"prompt,omitempty"`
}

// Forked ends the events that a session was given from another.
type Forked struct {
	From string `json:"from"`
	// Left are the working trees, other than its own, in which those events took place.
	// Its agents have those paths in their history, and may change nothing there.
	Left []string `json:"left,omitempty"`
	// Cwd is the session's own folder, if its agents knew another.
	Cwd string `json:"cwd,omitempty"`
	// LaterFiles is set if the folder's files have changes by runs that were left out.
	LaterFiles bool `json:"later_files,omitempty"`
	// Attempt is set if the session is one in a race that From holds, and Again is
	// the run of From that the race tries again, if any.
	Attempt bool   `json:"attempt,omitempty"`
	Again   string `json:"again,omitempty"`
	// KeptBy is set if From is an attempt that was kept, and names the session that held the race.
	KeptBy string `json:"kept_by,omitempty"`
}

// EventName implements [Payload].
func (Forked) EventName() string { return "session.forked" }

// Fork is the latest [Forked] of a session, and its position.
type Fork struct {
	Forked
	Pos int64 `json:"log_seq"`
}
