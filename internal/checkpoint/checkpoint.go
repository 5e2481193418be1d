// Package checkpoint ties a session's runs to records of its working tree:
// taking them, showing what changed, and going back.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/workspace"
	"magi/session"
)

// maxListedFiles keeps an event small when a run unpacks an archive.
const maxListedFiles = 1000

// A run's two checkpoints are named by its id and these.
const beforeSuffix, afterSuffix = "-before", "-after"

// Recorder takes one session's checkpoints, one at a time.
type Recorder struct {
	SessionID, Cwd string

	// repo and before are of the run last begun.
	repo   *workspace.Repo
	before string
}

// Before records the files at the start of a run. Outside a repository it
// returns nil.
func (r *Recorder) Before(ctx context.Context, runID string) (*agentproto.Checkpoint, error) {
	r.repo, r.before = nil, ""
	repo, err := workspace.Open(ctx, r.Cwd)
	if err == nil {
		err = spareHome(repo)
	}
	if err != nil {
		return nil, ignoreNoRepo(err)
	}
	taken, err := repo.Checkpoint(ctx, r.SessionID, runID+beforeSuffix)
	if err != nil {
		return nil, err
	}
	r.repo, r.before = repo, taken.Commit
	return &agentproto.Checkpoint{Before: taken.Commit}, nil
}

// After records the files at the end of a run. Before is the checkpoint of its
// start, if an earlier host took that. Without one it returns nil.
func (r *Recorder) After(ctx context.Context, runID, before string) (_ *agentproto.Checkpoint, err error) {
	repo, before := r.repo, cmp.Or(before, r.before)
	if r.repo, r.before = nil, ""; before == "" {
		return nil, nil //nolint:nilnil // nothing to record is no error
	}
	if repo == nil {
		if repo, err = openAt(ctx, r.Cwd, before); err != nil {
			return nil, err
		}
	}
	taken, err := repo.Checkpoint(ctx, r.SessionID, runID+afterSuffix)
	if err != nil {
		return nil, err
	}
	files, err := repo.Changes(ctx, before, taken.Commit)
	return &agentproto.Checkpoint{Before: before, After: taken.Commit, Files: first(files), Skipped: first(taken.Skipped)}, err
}

func first[T any](list []T) []T { return list[:min(len(list), maxListedFiles)] }

func ignoreNoRepo(err error) error {
	if errors.Is(err, workspace.ErrNoRepo) {
		return nil
	}
	return err
}

// spareHome keeps a rewind away from files that running programs depend on: magi's own
// database, if that is in the working tree, and a whole home folder, which is a repository
// for the sake of a few dotfiles and counts as none.
func spareHome(repo *workspace.Repo) error {
	home, _ := config.FindHome(os.Getenv) // no session runs without one
	if repo.Holds(os.Getenv("HOME")) || !repo.Spare(home.StateDir) {
		return workspace.ErrNoRepo
	}
	return nil
}

// openAt opens the working tree in which a checkpoint was taken.
func openAt(ctx context.Context, cwd, commit string) (*workspace.Repo, error) {
	repo, err := workspace.OpenAt(ctx, cwd, commit)
	if err == nil {
		err = spareHome(repo)
	}
	if errors.Is(err, workspace.ErrNoRepo) {
		err = agentproto.Errorf(agentproto.CodeNotFound,
			"the repository that held the checkpoints of %s is gone or has moved; put it back, or rewind only the conversation", cwd)
	}
	return repo, err
}

var errNone = &agentproto.Error{
	Code:    agentproto.CodeNotFound,
	Message: "there is no checkpoint of that; files are recorded only in a git repository other than the home folder",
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
	repo, err := openAt(ctx, state.Origin.Cwd, from)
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
	return repo.Diff(ctx, from, to)
}

func firstBefore(runs []session.Run) string {
	if i := slices.IndexFunc(runs, func(run session.Run) bool { return run.Before != "" }); i >= 0 {
		return runs[i].Before
	}
	return ""
}
