package checkpoint

import (
	"context"
	"errors"

	"magi/internal/snapshot"
	"magi/internal/worktree"
)

// ownWorktree returns the session's worktree, if it has one in which no other session works.
func (s Session) ownWorktree(ctx context.Context) (worktree.Worktree, bool, error) {
	tree, ok := worktree.At(s.Home, s.Origin.Cwd)
	if !ok || s.Origin.Worktree == "" {
		return tree, false, nil
	}
	shared, err := s.Log.SharesCwd(ctx, s.ID, tree.Root)
	return tree, !shared && err == nil, err
}

// CheckForgettable says, changing nothing, whether Forget would lose work in the session's worktree.
func (s Session) CheckForgettable(ctx context.Context) error {
	if _, own, err := s.ownWorktree(ctx); !own {
		return err
	}
	tree, err := s.Worktree(ctx)
	if errors.Is(err, worktree.ErrGone) {
		return nil
	} else if err != nil {
		return err
	}
	defer tree.Close()
	return tree.CheckRemovable(ctx)
}

// Forget removes a session's own worktree, and frees the space of its checkpoints.
func (s Session) Forget(ctx context.Context) error {
	owners := []string{s.ID}
	tree, own, err := s.ownWorktree(ctx)
	if own {
		err = tree.Remove(ctx, s.Origin.Folder)
		owners = append(owners, tree.Owner())
	}
	if err != nil {
		return err
	}
	if err := s.forgetReleased(ctx); err != nil {
		return err
	}
	stores := map[snapshot.Location]bool{}
	for _, owner := range owners {
		for _, at := range snapshot.Find(s.Home.CheckpointDir(), owner) {
			stores[at] = true
		}
	}
	for at := range stores {
		err = errors.Join(err, at.Forget(ctx, owners...))
	}
	return err
}
