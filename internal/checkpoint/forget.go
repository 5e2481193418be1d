package checkpoint

import (
	"context"
	"errors"

	"magi/agentproto"
	"magi/internal/workspace"
	"magi/session"
)

// Forget removes a session's checkpoints and its own worktree.
func Forget(ctx context.Context, store *session.Store, id string, origin agentproto.SessionCreated, force bool) error {
	repo, err := workspace.Open(ctx, origin.Folder)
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
	tree, err := workspace.Open(ctx, origin.Cwd)
	if err != nil {
		return nil // it was removed by hand
	}
	shared, err := store.SharesCwd(ctx, id, tree.Root())
	if err != nil || shared {
		return err
	}
	if err = do(tree); errors.Is(err, workspace.ErrDirty) {
		return agentproto.Errorf(agentproto.CodeUncommittedWork, "the worktree %s has uncommitted work", tree.Root())
	}
	return err
}
