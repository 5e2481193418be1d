package checkpoint

import (
	"context"
	"errors"
	"log/slog"

	"magi/agentproto"
	"magi/internal/snapshot"
	"magi/internal/trust"
	"magi/internal/workspace"
	"magi/internal/worktree"
	"magi/session"
)

// Branch makes a worktree of the session's working tree, with the files as they were before
// a run or, if run is nil, as they are now, uncommitted and untracked ones included. Those
// are its starting snapshot, so a merge brings back only what changes after it.
func (s Session) Branch(ctx context.Context, name string, run *session.Run) (worktree.Made, error) {
	opts := worktree.Options{Home: s.Home, Folder: s.Origin.Cwd, Name: name, Trust: trust.ForGit(ctx, s.Home, s.Origin.Folder)}
	repo, err := s.openRepo(ctx)
	if errors.Is(err, workspace.ErrNoRepo) {
		return worktree.Made{}, agentproto.Errorf(agentproto.CodeInvalidParams, "a worktree needs a git repository, and %s is not in one", s.Origin.Cwd)
	} else if err != nil {
		return worktree.Made{}, err
	}
	store, err := s.openStore(ctx, repo)
	if err != nil {
		return worktree.Made{}, err
	}
	defer store.Close()
	var start snapshot.Snapshot
	if run == nil {
		start, err = store.Take(ctx, repo, s.spared(repo))
	} else {
		start, err = s.snapshotBefore(ctx, store, *run)
	}
	if err != nil {
		return worktree.Made{}, err
	}
	opts.Start, opts.Store = &start, store.Location
	return worktree.Create(ctx, opts)
}

func (s Session) snapshotBefore(ctx context.Context, store *snapshot.Store, run session.Run) (snapshot.Snapshot, error) {
	if run.Before == "" {
		return snapshot.Snapshot{}, s.Unrecorded(ctx, run.First)
	}
	if !s.stored(store.Location, run.Before) {
		_ = s.Adopt(ctx, false) // if that fails, it is still not stored
	}
	if !s.stored(store.Location, run.Before) {
		return snapshot.Snapshot{}, agentproto.Errorf(agentproto.CodeNotFound, "the files before that run are no longer stored: %s", overBudget())
	}
	snap, err := store.Load(ctx, run.Before)
	if err == nil && snap.Tree == "" {
		err = agentproto.Errorf(agentproto.CodeNotFound, "the folder was no git repository before that run, so its files were not recorded")
	}
	return snap, err
}

// Worktree opens the worktree that the session works in.
func (s Session) Worktree(ctx context.Context) (*worktree.Open, error) {
	tree, ok := worktree.At(s.Home, s.Origin.Cwd)
	if !ok {
		return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "that session has no worktree; its changes are in %s already", s.Origin.Cwd)
	}
	return tree.Open(ctx, s.Home, s.Origin.Folder, trust.ForGit(ctx, s.Home, s.Origin.Folder))
}

// Unmerged returns the work in the session's worktree that its checkout lacks.
func (s Session) Unmerged(ctx context.Context, enough int) (diff agentproto.Diff, err error) {
	tree, err := s.Worktree(ctx)
	if err != nil {
		return diff, err
	}
	defer tree.Close()
	work, err := tree.Work(ctx)
	if err != nil {
		return diff, err
	}
	return tree.Store.Diff(ctx, work, enough)
}

// Measure brings the size of the session's worktree up to date, if it has one.
func (s Session) Measure(ctx context.Context) {
	if _, ok := worktree.At(s.Home, s.Origin.Cwd); !ok {
		return
	}
	tree, err := s.Worktree(ctx)
	if err == nil {
		defer tree.Close()
		err = tree.Measure(ctx)
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("measure the worktree", "error", err) // lists go on showing the last size
	}
}

// openToMerge opens the session's worktree, unless an agent is at work there or in its
// checkout. The session that asks is known to be idle.
func (s Session) openToMerge(ctx context.Context, askingID string) (*worktree.Open, error) {
	tree, err := s.Worktree(ctx)
	if err != nil {
		return nil, err
	}
	working, err := s.Log.Working(ctx)
	asking := Session{Home: s.Home, ID: askingID}
	for _, root := range []string{tree.Root, tree.Checkout()} {
		if busy := asking.atWorkIn(ctx, root, working); len(busy) > 0 {
			err = agentproto.Errorf(agentproto.CodeBusy, "the session %.8s (%s) is at work in %s; wait for it or stop it, then merge",
				busy[0].SessionID, busy[0].Title, root)
		}
	}
	if err != nil {
		tree.Close()
		return nil, err
	}
	return tree, nil
}

// Merge does or previews the merge of a session that has no run open. It returns the event that
// records it; nil if nothing was done. Until that is in the log, [Session.Recover] takes the merge back.
func (s Session) Merge(ctx context.Context, params agentproto.MergeParams) (agentproto.MergeResult, *agentproto.Merged, error) {
	tree, err := s.openToMerge(ctx, s.ID)
	if err != nil {
		return agentproto.MergeResult{}, nil, err
	}
	defer tree.Close()
	unlock, err := tree.Store.LockFolder(ctx, tree.Checkout())
	if err != nil {
		return agentproto.MergeResult{}, nil, err
	}
	defer unlock()

	draft := tree.Store.Draft(tree.Checkout())
	var plan worktree.Merge
	if params.Undo {
		plan, err = s.planUnmerge(ctx, tree, draft)
	} else {
		plan, err = tree.Plan(ctx, draft, false)
	}
	result := plan.Result
	if err != nil || len(result.Conflicts) > 0 {
		return result, nil, err
	}
	rec := record{Landing: &plan.Landing}
	rec.Changes, _ = draft.Result()
	if repo, err := workspace.Open(ctx, s.Origin.Folder); err == nil {
		rec.Folder = repo.Prefix
	}
	result.Files, err = tree.Store.Files(ctx, rec.Changes)
	if err != nil || params.Preview {
		return result, nil, err
	}
	event := agentproto.Merged{Into: result.Into, Branch: result.Branch, Commits: len(result.Commits), Files: first(result.Files), Undone: params.Undo}
	if plan.Landing.Idle() && len(rec.Changes) == 0 && !params.Undo {
		return result, nil, nil
	}
	if event.Saved, err = s.carryOut(ctx, tree.Store, tree.Checkout(), rec); err != nil {
		return result, nil, err
	}
	s.Measure(ctx)
	return result, &event, nil
}

// planUnmerge plans to take back the last merge that still stands.
func (s Session) planUnmerge(ctx context.Context, tree *worktree.Open, draft *snapshot.Draft) (plan worktree.Merge, err error) {
	events, err := s.Log.Merges(ctx, s.ID)
	if err != nil {
		return plan, err
	}
	var standing []agentproto.Merged
	for _, event := range events {
		if merged, _ := event.Data.(agentproto.Merged); !merged.Undone {
			standing = append(standing, merged)
		} else {
			standing = standing[:max(0, len(standing)-1)]
		}
	}
	if len(standing) == 0 {
		return plan, agentproto.Errorf(agentproto.CodeNotFound, "there is no merge to undo")
	}
	last := standing[len(standing)-1]
	rec, err := snapshot.Record[record](ctx, tree.Store, s.ref(last.Saved, changeName))
	switch {
	case err != nil:
		return plan, err
	case rec.Landing == nil:
		return plan, agentproto.Errorf(agentproto.CodeNotFound, "that merge can no longer be undone: %s", overBudget())
	case rec.Landing.Worktree != tree.Worktree: // the session was copied from one that merged
		return plan, agentproto.Errorf(agentproto.CodeNotFound, "there is no merge to undo")
	}
	plan.Landing = rec.Landing.Reverse()
	if err := tree.CheckReady(ctx); err != nil {
		return plan, err
	}
	if err := errors.Join(plan.Landing.Check(ctx), draft.Add(ctx, snapshot.Reverse(rec.Changes))); err != nil {
		return plan, err
	}
	_, left := draft.Result()
	plan.Result = agentproto.MergeResult{Into: last.Into, Branch: last.Branch, Conflicts: snapshot.Paths(left)}
	plan.Result.Commits, err = rec.Landing.Subjects(ctx)
	return plan, err
}
