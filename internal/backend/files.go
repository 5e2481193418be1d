package backend

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/checkpoint"
	"magi/internal/trust"
	"magi/internal/workspace"
	"magi/internal/worktree"
)

func (b *backend) diff(ctx context.Context, p agentproto.RunParams) (any, error) {
	state, err := b.stored(ctx, p.SessionID)
	if b.isDraft(p.SessionID) {
		state.Origin = b.attached.draft.origin
	}
	files := b.checkpointsOf(state)
	return later(func(ctx context.Context) (any, error) {
		switch {
		case p.Uncommitted:
			return files.Uncommitted(ctx, p.PatchBytes)
		case p.RunID == "" && state.Fork != nil && state.Fork.Attempt: // the runs before its own are not its work
			return files.Unmerged(ctx, p.PatchBytes)
		}
		return files.Diff(ctx, p.RunID, p.PatchBytes)
	}), err
}

func (b *backend) checkpointsOf(state agentproto.State) checkpoint.Session {
	return checkpoint.Session{Log: b.store, Home: b.Home, ID: state.SessionID, Origin: state.Origin}
}

// newOrigin returns where a new session is to work, after making the worktree that it may ask for.
func (b *backend) newOrigin(ctx context.Context, opts *agentproto.CreateOptions) (origin agentproto.SessionCreated, notices []string, err error) {
	origin = agentproto.SessionCreated{Folder: b.Folder, Cwd: b.Folder, Worktree: cmp.Or(opts, &agentproto.CreateOptions{}).Worktree}
	if origin.Worktree == "" {
		return origin, nil, nil
	}
	b.providers.AdoptTrust(ctx, origin)
	var made worktree.Made
	err = b.makeWorktree(ctx, func(ctx context.Context) (err error) {
		made, err = worktree.Create(ctx, worktree.Options{Home: b.Home, Folder: b.Folder, Name: origin.Worktree, Trust: trust.ForGit(ctx, b.Home, b.Folder)})
		return err
	})
	origin.Cwd = made.Cwd
	return origin, made.Notices, err
}

// makeWorktree has the loop wait for work that can take minutes. The attached session's events
// go on meanwhile, and the client can give the work up.
func (b *backend) makeWorktree(ctx context.Context, work func(context.Context) error) error {
	wanted := b.wanted
	var failure error
	err := b.relayDuring(ctx, func() { failure = work(wanted) })
	if failure != nil && wanted.Err() != nil {
		failure = agentproto.Errorf(agentproto.CodeFailed, "the worktree was not made, as that was cancelled")
	}
	return cmp.Or(err, failure)
}

// worktreeCancelled has nothing left to do: readAhead has done it.
func (*backend) worktreeCancelled(context.Context, agentproto.Empty) (agentproto.Empty, error) {
	return agentproto.Empty{}, nil
}

// worktreeAt describes the worktree that holds a folder; nil if none does.
func (b *backend) worktreeAt(dir string) *agentproto.Worktree {
	if tree, ok := worktree.At(b.Home, dir); ok {
		return tree.Summary()
	}
	return nil
}

// sessionsInWorktree returns the sessions in this project's worktree of that name, the latest first.
// One that was delegated is only a guest there.
func (b *backend) sessionsInWorktree(ctx context.Context, name string) (ids []string, _ error) {
	if uuid.Validate(name) == nil {
		return nil, nil
	}
	candidates, err := b.store.InWorktree(ctx, name)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	root := b.Folder
	if repo, err := workspace.Open(ctx, b.Folder); err == nil {
		root = repo.Root
	}
	for _, entry := range candidates {
		state, err := b.store.State(ctx, entry.SessionID)
		if err != nil {
			return nil, err
		}
		if state.Origin.ParentID != "" && (state.Fork == nil || !state.Fork.Attempt) {
			continue
		}
		tree, _ := worktree.At(b.Home, state.Origin.Cwd)
		if _, here := workspace.Below(root, state.Origin.Folder); state.Origin.Worktree == name && (here || tree.Root == root) {
			ids = append(ids, entry.SessionID)
		}
	}
	return ids, nil
}

// deleteSession does not guess which of a worktree's sessions its name means.
func (b *backend) deleteSession(ctx context.Context, p agentproto.DeleteParams) (any, error) {
	ids, err := b.sessionsInWorktree(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	if len(ids) > 1 {
		return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "more than one session works in %s; give an id: %s", p.SessionID, strings.Join(ids, ", "))
	}
	to, err := b.target(ctx, p.SessionID)
	return laterInOrder(func(ctx context.Context) (any, error) { return callHost(ctx, b, to, agentproto.SessionDelete, p) }), err
}
