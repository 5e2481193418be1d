package agentproto

import "fmt"

// Diff is a change to the working tree. Patch is a unified diff.
type Diff struct {
	Files []FileChange `json:"files"`
	Patch string       `json:"patch"`
	// Inexact, if set, says how Patch falls short, and gives the command for the exact one.
	Inexact string `json:"inexact,omitempty"`
	// Notes say which changes were not recorded.
	Notes []string `json:"notes,omitempty"`
}

// RewindParams goes back to before RunID; without it, to before the last run.
// At least one of Files and Conversation must be set, unless Undo is.
type RewindParams struct {
	SessionID    string `json:"session_id"`
	RunID        string `json:"run_id,omitempty"`
	Files        bool   `json:"files,omitempty"`
	Conversation bool   `json:"conversation,omitempty"`
	// Undo takes back the last rewind that still stands. Once another run has
	// started, it brings back only the files.
	Undo bool `json:"undo,omitempty"`
	// Keep lists files or folders to leave as they are, as the preview names them.
	Keep []string `json:"keep,omitempty"`
	// Preview changes nothing.
	Preview bool `json:"preview,omitempty"`
}

// RewindResult is what a rewind did or would do.
type RewindResult struct {
	RunID string `json:"run_id"`
	// Prompt began that run, and Runs counts it and those after it.
	Prompt string       `json:"prompt"`
	Runs   int          `json:"runs"`
	Files  []FileChange `json:"files"`
	// Unrecorded is set if the files stay as they are, for want of a checkpoint.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// EditedSince lists those of Files that have later edits, which are kept.
	EditedSince []string `json:"edited_since"`
	// LeftAlone lists the files that cannot be restored, and Reasons says why for each.
	LeftAlone []string          `json:"left_alone"`
	Reasons   map[string]string `json:"reasons,omitempty"`
	// Notes say what else the rewind does not reach.
	Notes []string `json:"notes,omitempty"`
	// ContinuesIn is that of [MergeResult], if this undid the keeping of an attempt.
	ContinuesIn string `json:"continues_in,omitempty"`
}

// MergeParams names a session that works in a worktree.
type MergeParams struct {
	SessionID string `json:"session_id"`
	// Undo takes back the session's last merge that still stands.
	Undo bool `json:"undo,omitempty"`
	// Preview changes nothing.
	Preview bool `json:"preview,omitempty"`
}

// MergeResult is what a merge did or would do. With Conflicts, it does nothing.
type MergeResult struct {
	// Into is the checkout, and Branch is its branch, if it has one.
	Into   string `json:"into"`
	Branch string `json:"branch,omitempty"`
	// Commits has the subjects of the commits that it brings, oldest first.
	Commits []string     `json:"commits,omitempty"`
	Files   []FileChange `json:"files"`
	// NotCopied lists what stays in the worktree alone, such as its new ignored files.
	NotCopied []string `json:"not_copied,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	// Uncommitted lists those of Conflicts that the checkout has uncommitted
	// changes in. The person must commit or stash those.
	Uncommitted []string `json:"uncommitted,omitempty"`
	// UpdatePrompt asks the agent to resolve Conflicts in its worktree.
	UpdatePrompt string `json:"update_prompt,omitempty"`
	// Notes and ContinuesIn are for an attempt of a race: what else keeping it does, and
	// the session in which the conversation then goes on.
	Notes       []string `json:"notes,omitempty"`
	ContinuesIn string   `json:"continues_in,omitempty"`
}

// Merged records a merge or its undoing.
type Merged struct {
	Into    string       `json:"into"`
	Branch  string       `json:"branch,omitempty"`
	Commits int          `json:"commits,omitempty"`
	Files   []FileChange `json:"files,omitempty"`
	Undone  bool         `json:"undone,omitempty"`
	// Saved names the record of what it changed.
	Saved string `json:"saved"`
}

// EventName implements [Payload].
func (Merged) EventName() string { return "session.merged" }

// Worktree is a worktree's name, and the size of the work in it that is not merged yet.
type Worktree struct {
	Name    string `json:"name"`
	Files   int    `json:"files"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
}

// String gives the name and the size, as in "fix +12 −3".
func (w Worktree) String() string {
	if w.Files == 0 {
		return w.Name
	}
	return fmt.Sprintf("%s +%d −%d", w.Name, w.Added, w.Removed)
}
