package backend

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"magi/agentproto"
	"magi/internal/link"
	"magi/internal/realpath"
	"magi/internal/workspace"
	"magi/internal/worktree"
)

// move brings the sessions of another folder, and of those below it, to the backend's.
func (b *backend) move(_ context.Context, p agentproto.MoveParams) (any, error) {
	from := formerName(realpath.Absolute(b.Folder, p.From))
	if p.From == "" || from == b.Folder {
		return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "go to the folder's new place, and give the path that it had before")
	}
	return laterInOrder(func(ctx context.Context) (any, error) {
		ids, err := b.store.StartedUnder(ctx, from)
		if err == nil && len(ids) == 0 {
			err = agentproto.Errorf(agentproto.CodeNotFound, "no session was started in %s; `magi ls --all` shows where they were", from)
		}
		for _, id := range ids {
			if failure := b.moveSession(ctx, id, from); failure != nil {
				err = errors.Join(err, fmt.Errorf("session %s: %w", id, failure))
			}
		}
		return agentproto.MoveResult{SessionIDs: ids}, err
	}), nil
}

func (b *backend) moveSession(ctx context.Context, id, from string) error {
	state, err := b.store.State(ctx, id)
	if err != nil {
		return err
	}
	follow := func(path string) string {
		if rest, ok := workspace.Below(from, path); ok {
			return filepath.Join(b.Folder, rest)
		}
		return path // a worktree, which is among magi's own files
	}
	moved := agentproto.SessionMoved{Folder: follow(state.Origin.Folder), Cwd: follow(state.Origin.Cwd)}
	if tree, ok := worktree.At(b.Home, moved.Cwd); ok {
		if err := tree.Repair(ctx, moved.Folder); err != nil {
			return err
		}
	}
	_, err = callHost(ctx, b, target{id: id}, link.Move, moved)
	return err
}

// formerName resolves the links above a path that may be gone, or may now be a
// link to its new place.
func formerName(path string) string {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if resolved, err := realpath.Existing(parent); err == nil {
		return filepath.Join(resolved, name)
	}
	return filepath.Join(formerName(parent), name)
}
