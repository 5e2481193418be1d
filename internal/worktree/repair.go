package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"magi/internal/workspace"
)

// Repair ties the worktree to its repository again, after that has moved to folder.
func (w Worktree) Repair(ctx context.Context, folder string) error {
	if _, err := os.Stat(w.Root); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return workspace.Git{Dir: folder}.Do(ctx, "worktree", "repair", w.Root)
}
