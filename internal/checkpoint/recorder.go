package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"magi/agentproto"
	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// Recorder records one session's runs. It is safe for concurrent use.
type Recorder struct {
	Session
	// Budget, if set, replaces [snapshot.Budget].
	Budget int64

	mu sync.Mutex
	// before is the checkpoint of the run under way.
	before string
	// latest is a copy of what the store has of the run last worked on.
	latest underWay
}

// underWay is what the store has of a run before that ends.
type underWay struct {
	checkpoint string
	before     snapshot.Snapshot
	held       []heldEdit
}

func (s Session) loadUnderWay(ctx context.Context, store *snapshot.Store, checkpoint string) (underWay, error) {
	before, err := store.Load(ctx, checkpoint)
	if err != nil {
		return underWay{}, err
	}
	held, err := snapshot.Record[[]heldEdit](ctx, store, s.ref(checkpoint, heldName))
	if err != nil {
		return underWay{}, err
	}
	return underWay{checkpoint, before, held}, nil
}

// loadLatest reads a run into latest, unless it is there. Only a run that an earlier host began is not.
func (r *Recorder) loadLatest(ctx context.Context, store *snapshot.Store, checkpoint string) (err error) {
	if r.latest.checkpoint != checkpoint {
		r.latest, err = r.loadUnderWay(ctx, store, checkpoint)
	}
	return err
}

// Before records the files at the start of a run. Without git it returns nil.
func (r *Recorder) Before(ctx context.Context) (*agentproto.Checkpoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.before = ""
	repo, err := r.openRepo(ctx)
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist):
		return nil, nil //nolint:nilnil // nothing to record is no error
	case err != nil && !errors.Is(err, workspace.ErrNoRepo):
		return nil, err
	}
	store, err := r.openStore(ctx, repo)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if err := store.Claim(r.ID); err != nil { // so that what a Stop cuts short goes with the session too
		return nil, err
	}
	if err := r.closeUnfinished(ctx, store); err != nil {
		slog.Warn("record a run that had no end", "error", err) // the next run tries again
	}

	snap := snapshot.Snapshot{Taken: time.Now()}
	if repo != nil {
		if snap, err = store.Take(ctx, repo, r.spared(repo)); err != nil {
			return nil, err
		}
	}
	commit, err := store.Save(ctx, snap)
	if err == nil {
		err = store.Keep(r.ref(commit, beforeName), commit)
	}
	if err != nil {
		return nil, err
	}
	r.before, r.latest = commit, underWay{checkpoint: commit, before: snap}
	return &agentproto.Checkpoint{Before: commit}, nil
}

// closeUnfinished records the changes of runs that a crash or a Stop left without any,
// before another run changes the files further.
func (r *Recorder) closeUnfinished(ctx context.Context, store *snapshot.Store) error {
	runs, err := r.Log.EveryRun(ctx, r.ID)
	for _, run := range runs {
		if run.After != "" || run.Last == 0 || store.Kept(r.ref(run.Before, beforeName)) == "" || store.Kept(r.ref(run.Before, changeName)) != "" {
			continue
		}
		rec, err := r.recordOf(ctx, store, run, "")
		if err == nil {
			_, err = r.keep(ctx, store, run.Before, rec)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// keep saves a record as the change of a group or, if group is empty, as a group of its own.
func (s Session) keep(ctx context.Context, store *snapshot.Store, group string, rec record) (string, error) {
	holds := rec.Changes
	if rec.Landing != nil {
		holds = slices.Concat(holds, rec.Landing.Holds())
	}
	commit, err := store.Write(ctx, rec, holds)
	if err != nil {
		return "", err
	}
	return commit, store.Keep(s.ref(cmp.Or(group, commit), changeName), commit)
}

// After records a run's own changes, at its end. It returns nil if the run had no checkpoint before it.
func (r *Recorder) After(ctx context.Context, runID string) (*agentproto.Checkpoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run, err := r.Log.Run(ctx, runID)
	run.Before = cmp.Or(r.before, run.Before) // the log may not have it yet
	r.before = ""
	if err != nil || run.Before == "" {
		return nil, err
	}
	store, err := r.openFor(ctx, run.Before)
	if err != nil {
		return nil, err
	}
	taken := &agentproto.Checkpoint{Before: run.Before}
	var own ownChanges
	err = r.loadLatest(ctx, store, run.Before)
	if err == nil {
		own, err = r.ownChanges(ctx, store, run, r.latest, nil)
	}
	if err == nil {
		taken.After, err = r.keep(ctx, store, run.Before, own.record)
	}
	if err == nil {
		taken.Files, err = store.Files(ctx, own.Changes)
	}
	store.Close()
	if err != nil {
		return nil, err
	}
	taken.Files, taken.Skipped = first(taken.Files), first(own.skipped)
	if own.mayHaveChanged {
		r.Measure(ctx)
	}
	if err := store.Trim(ctx, cmp.Or(r.Budget, snapshot.Budget), run.Before); err != nil {
		slog.Warn("trim the checkpoints", "error", err) // the next run tries again
	}
	return taken, nil
}
