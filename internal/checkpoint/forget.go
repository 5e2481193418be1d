package checkpoint

import (
	"context"
	"errors"
	"path/filepath"

	"magi/agentproto"
	"magi/internal/workspace"
	"magi/session"
)

// Forget removes a session's checkpoints and its own worktree.
func Forget(ctx context.Context, store *session.Store, id string, origin agentproto.SessionCreated, force bool) error {
	repo, err := workspace.OpenNearest(ctx, origin.Folder)
	if err != nil {
		return nil // the repository is gone, and the checkpoints with it
	}
	err = inOwnWorktree(ctx, store, id, origin, func(tree *workspace.Repo) error { return repo.RemoveWorktree(ctx, tree.Root(), force) })
	if err != nil {
		return err
	}
	return repo.DeleteRefs(ctx, id)
}

// CheckClean says, changing nothing, whether Forget would refuse without force.
func CheckClean(ctx context.Context, store *session.Store, id string, origin agentproto.SessionCreated) error {
	return inOwnWorktree(ctx, store, id, origin, func(tree *workspace.Repo) error { return tree.CheckClean(ctx) })
}

// inOwnWorktree calls do if the session has a worktree in which no other works.
func inOwnWorktree(ctx context.Context, store *session.Store, id string, origin agentproto.SessionCreated, do func(*workspace.Repo) error) error {
	if origin.Worktree == "" {
		return nil
	}
	tree, err := workspace.OpenNearest(ctx, origin.Cwd)
	if err != nil || filepath.Base(tree.Root()) != origin.Worktree {
		return nil // it was removed by hand
	}
	shared, err := store.SharesCwd(ctx, id, tree.Root())
	if err != nil || shared {
		return err
	}
	err = do(tree)
	if dirty, ok := errors.AsType[*workspace.DirtyError](err); ok {
		return agentproto.Errorf(agentproto.CodeUncommittedWork, "%v", dirty)
	}
	return err
}
