package checkpoint

import (
	"context"
	"errors"

	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// Warm reads the working tree into the store's cache, so that the next checkpoint reads only what has changed since.
func (s Session) Warm(ctx context.Context) error {
	repo, err := s.openRepo(ctx)
	if errors.Is(err, workspace.ErrNoRepo) {
		return nil
	} else if err != nil {
		return err
	}
	store, err := s.openStore(ctx, repo)
	if err != nil {
		return err
	}
	defer store.Close()
	if err := store.Claim(s.ID); err != nil {
		return err
	}
	_, err = store.Take(ctx, repo, s.spared(repo))
	return err
}

// ForgetWarmed frees what Warm stored for a session that never had a run. Unlike Forget, it leaves a worktree alone.
func (s Session) ForgetWarmed(ctx context.Context) (err error) {
	for _, at := range snapshot.Find(s.Home.CheckpointDir(), s.ID) {
		err = errors.Join(err, at.Forget(ctx, s.ID))
	}
	return err
}
