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
	// before is the checkpoint of the run under way, and seen has the files that Hold was given in it.
	before string
	seen   map[string]bool
}

// Before records the files at the start of a run. Without git it returns nil.
func (r *Recorder) Before(ctx context.Context) (*agentproto.Checkpoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.before, r.seen = "", nil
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
	r.before = commit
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
		own, err := r.ownChanges(ctx, store, run, "")
		if err == nil {
			_, err = r.keep(ctx, store, run.Before, own.record)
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

// Hold records files, given by their real paths, that an edit tool is about to change, if the
// run's checkpoint lacks them. Before is that checkpoint, if an earlier host took it.
func (r *Recorder) Hold(ctx context.Context, before string, files []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	before = cmp.Or(r.before, before)
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return file == "" || r.seen[file] })
	if before == "" || len(files) == 0 {
		return nil
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	for _, file := range files {
		r.seen[file] = true // even if this fails: the next sight of it would be too late
	}
	store, err := r.openStore(ctx, nil)
	if err != nil {
		return err
	}
	defer store.Close()
	snap, err := store.Load(ctx, before)
	if err != nil {
		return err
	}
	root := snap.Root(r.Origin.Cwd)
	for i, file := range files {
		files[i] = pathFrom(root, file)
	}
	known, err := store.Versions(ctx, snap, files)
	if err != nil {
		return err
	}
	held, err := snapshot.Record[[]snapshot.Change](ctx, store, r.ref(before, heldName))
	if err != nil {
		return err
	}
	for _, c := range held {
		known[c.Path] = c.From
	}
	files = slices.DeleteFunc(files, func(p string) bool {
		_, isKnown := known[p]
		_, err := os.Lstat(absolute(root, p))
		return isKnown || err != nil && snap.Covers(p)
	})
	if len(files) == 0 {
		return nil
	}
	versions, err := store.Read(ctx, root, files)
	if err != nil {
		return err
	}
	for p, version := range versions {
		held = append(held, snapshot.Change{Path: p, From: version})
	}
	commit, err := store.Write(ctx, held, held)
	if err != nil {
		return err
	}
	return store.Keep(r.ref(before, heldName), commit)
}

// After records a run's own changes, at its end. It returns nil if the run had no checkpoint before it.
func (r *Recorder) After(ctx context.Context, runID string) (*agentproto.Checkpoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run, err := r.Log.Run(ctx, runID)
	run.Before = cmp.Or(r.before, run.Before) // the log may not have it yet
	r.before, r.seen = "", nil
	if err != nil || run.Before == "" {
		return nil, err
	}
	store, err := r.openFor(ctx, run.Before)
	if err != nil {
		return nil, err
	}
	taken := &agentproto.Checkpoint{Before: run.Before}
	own, err := r.ownChanges(ctx, store, run, "")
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
	if err := store.Trim(ctx, cmp.Or(r.Budget, snapshot.Budget)); err != nil {
		slog.Warn("trim the checkpoints", "error", err) // the next run tries again
	}
	return taken, nil
}
