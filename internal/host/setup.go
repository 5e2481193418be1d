package host

import (
	"log/slog"
	"path/filepath"

	"magi/internal/host/machine"
	"magi/internal/worktree"
)

// pendingSetup returns the command that the session's worktree still needs, if any. It is that of the
// nearest project in the config at or above the session's folder, and runs in the worktree's copy of that.
func (h *host) pendingSetup() machine.RunShell {
	tree, ok := worktree.At(h.Home, h.origin.Cwd)
	if !ok || !tree.NeedsSetup() || h.origin.ParentID != "" {
		return machine.RunShell{}
	}
	for folder, dir := h.origin.Folder, h.origin.Cwd; len(dir) >= len(tree.Root); folder, dir = filepath.Dir(folder), filepath.Dir(dir) {
		if setup := h.Config.Project(folder).Setup; setup != "" {
			return machine.RunShell{Command: setup, Dir: dir}
		}
	}
	return machine.RunShell{}
}

func (h *host) setupSucceeded() {
	tree, _ := worktree.At(h.Home, h.origin.Cwd)
	if err := tree.SetupDone(); err != nil {
		slog.Warn("record the worktree's setup", "error", err) // its next session runs it again
	}
}
