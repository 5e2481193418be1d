// Package checkpoint ties a session's runs to records of its working tree:
// taking them, showing what changed, and going back.
package checkpoint

import (
	"context"
	"errors"
	"slices"

	"magi/agentproto"
	"magi/internal/workspace"
	"magi/session"
)

// maxListedFiles keeps an event small when a run unpacks an archive.
const maxListedFiles = 1000

// Recorder takes one session's checkpoints, one at a time.
type Recorder struct {
	SessionID, Cwd string

	repo   *workspace.Repo
	before string // of the run last begun
}

// Before records the files at the start of a run. Outside a repository it
// returns nil.
func (r *Recorder) Before(ctx context.Context, runID string) (*agentproto.Checkpoint, error) {
	var err error
	r.before = ""
	if r.repo, err = workspace.Open(ctx, r.Cwd); err != nil {
		return nil, ignoreNoRepo(err)
	}
	taken, err := r.repo.Checkpoint(ctx, r.SessionID, runID+"-before")
	if err != nil {
		return nil, err
	}
	r.before = taken.Commit
	return &agentproto.Checkpoint{Before: taken.Commit}, nil
}

// After records the files at the end of a run. Before is the checkpoint of its
// start, if an earlier host took that. Without one it returns nil.
func (r *Recorder) After(ctx context.Context, runID, before string) (_ *agentproto.Checkpoint, err error) {
	if before == "" {
		before = r.before
	}
	if r.before = ""; before == "" {
		return nil, nil //nolint:nilnil // nothing to record is no error
	}
	if r.repo == nil {
		if r.repo, err = workspace.Open(ctx, r.Cwd); err != nil {
			return nil, ignoreNoRepo(err)
		}
	}
	taken, err := r.repo.Checkpoint(ctx, r.SessionID, runID+"-after")
	if err != nil {
		return nil, err
	}
	files, err := r.repo.Changes(ctx, before, taken.Commit)
	return &agentproto.Checkpoint{Before: before, After: taken.Commit, Files: first(files), Skipped: first(taken.Skipped)}, err
}

func first[T any](list []T) []T { return list[:min(len(list), maxListedFiles)] }

func ignoreNoRepo(err error) error {
	if errors.Is(err, workspace.ErrNoRepo) {
		return nil
	}
	return err
}

var errNone = &agentproto.Error{
	Code:    agentproto.CodeNotFound,
	Message: "there is no checkpoint of that; files are recorded only in a git repository",
}

// Diff returns what a run changed or, if ref is empty, all the session's runs.
// A run without an end is compared with what came next: a later run, or the
// files as they are.
func Diff(ctx context.Context, store *session.Store, state agentproto.State, ref string) (diff agentproto.Diff, err error) {
	runs, err := store.Runs(ctx, state.SessionID)
	if err != nil {
		return diff, err
	}
	last, err := session.FindRun(runs, ref)
	if err != nil {
		return diff, err
	}
	from, to := runs[last].Before, runs[last].After
	if ref == "" {
		from = firstBefore(runs)
	}
	if from == "" {
		return diff, errNone
	}
	repo, err := workspace.Open(ctx, state.Origin.Cwd)
	if err != nil {
		return diff, err
	}
	if to == "" {
		to = firstBefore(runs[last+1:])
	}
	if to == "" {
		now, err := repo.Checkpoint(ctx, state.SessionID, "now")
		if err != nil {
			return diff, err
		}
		to = now.Commit
	}
	if diff.Files, err = repo.Changes(ctx, from, to); err != nil {
		return diff, err
	}
	diff.Patch, err = repo.Diff(ctx, from, to)
	return diff, err
}

func firstBefore(runs []session.Run) string {
	if i := slices.IndexFunc(runs, func(run session.Run) bool { return run.Before != "" }); i >= 0 {
		return runs[i].Before
	}
	return ""
}
