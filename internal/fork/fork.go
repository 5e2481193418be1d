// Package fork makes a new session from the events of another. Its agents go on in copies of
// their own conversations, so neither session ever writes to what the other reads.
package fork

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/checkpoint"
	"magi/internal/workspace"
	"magi/session"
)

// Options shape a copy. The zero value copies the whole session, in its own folder.
type Options struct {
	ID string
	// Before names the first run to leave out.
	Before string
	// Worktree names a new worktree to work in.
	Worktree string
	// Into is the session that held a race, for a copy of the attempt that was kept.
	// The copy takes its folder, mode and rules.
	Into *agentproto.State
	// Selection replaces the session's.
	Selection *agentproto.Selection
	// Forked has what only a race knows.
	Forked agentproto.Forked
}

// Make copies a session. If it fails, it leaves nothing behind.
func Make(ctx context.Context, source checkpoint.Session, opts Options) (result agentproto.ForkResult, err error) {
	state, err := source.Log.State(ctx, source.ID)
	if err != nil {
		return result, err
	}
	c := copier{id: cmp.Or(opts.ID, uuid.NewString()), present: *cmp.Or(opts.Into, &state), forked: opts.Forked}
	c.present.Selection = *cmp.Or(opts.Selection, &state.Selection)
	if opts.Forked.Attempt { // it goes by its parent's, which can then be taken back in one place
		c.present.Rules = nil
	}
	c.forked.From = source.ID
	through := state.Pos
	leftOut, err := firstLeftOut(ctx, source.Log, state, opts.Before)
	if err != nil {
		return result, err
	}
	if leftOut != nil {
		prompt, err := source.Log.Prompt(ctx, *leftOut)
		if err != nil {
			return result, err
		}
		through, result.Prompt = leftOut.First-1, prompt.Text
		c.forked.LaterFiles = opts.Worktree == "" && leftOut.Before != ""
	}
	if c.origin, err = place(ctx, source, c.present.Origin, opts, leftOut); err != nil {
		return result, err
	}
	c.forked.Left = treesLeft(ctx, state, c.origin.Cwd)
	if c.origin.Cwd != source.Origin.Cwd {
		c.forked.Cwd = c.origin.Cwd
	}

	made := checkpoint.Session{Log: source.Log, Home: source.Home, ID: c.id, Origin: c.origin}
	err = copyFiles(source.Home.AgentsDir(source.ID), source.Home.AgentsDir(c.id))
	if err == nil {
		err = source.Share(ctx, c.id)
	}
	if err == nil {
		err = source.Log.Seed(ctx, c.id, c.events(source.Log.Through(ctx, source.ID, through)))
	}
	if err != nil {
		if opts.Worktree == "" {
			made.Origin.Worktree = "" // it is not the copy's to remove
		}
		return result, errors.Join(err, made.Forget(context.WithoutCancel(ctx)), os.RemoveAll(source.Home.SessionDir(c.id)))
	}
	result.SessionID = c.id
	return result, nil
}

// firstLeftOut returns the run that ref names or else the open one, whose files are half changed.
func firstLeftOut(ctx context.Context, log *session.Store, state agentproto.State, ref string) (*session.Run, error) {
	if ref == "" && state.Run == nil {
		return nil, nil //nolint:nilnil // none is
	}
	runs, err := log.Runs(ctx, state.SessionID)
	if err != nil {
		return nil, err
	}
	i, err := session.FindRun(runs, ref)
	if err != nil {
		return nil, err
	}
	return &runs[i], nil
}

func place(ctx context.Context, source checkpoint.Session, origin agentproto.SessionCreated, opts Options, before *session.Run) (agentproto.SessionCreated, error) {
	origin.ParentID, origin.Depth = "", 0
	if opts.Forked.Attempt {
		origin.ParentID, origin.Depth = source.ID, source.Origin.Depth
	}
	if opts.Worktree == "" {
		return origin, nil
	}
	made, err := source.Branch(ctx, opts.Worktree, before)
	origin.Cwd, origin.Worktree = made.Cwd, opts.Worktree
	return origin, err
}

// treesLeft lists the working trees that a copy in cwd has only in its history.
func treesLeft(ctx context.Context, source agentproto.State, cwd string) (left []string) {
	if source.Fork != nil {
		left = slices.Clone(source.Fork.Left)
	}
	if repo, err := workspace.Open(ctx, source.Origin.Cwd); err == nil && !slices.Contains(left, repo.Root) {
		left = append(left, repo.Root)
	}
	return slices.DeleteFunc(left, func(root string) bool {
		_, holdsCwd := workspace.Below(root, cwd)
		return holdsCwd
	})
}

// copyFiles copies what the drivers keep for a session, such as the built-in agent's history.
func copyFiles(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		target := to + path[len(from):]
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // no agent has run yet, or one has just replaced the file
			return nil
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case entry.Type().IsRegular():
			return renameio.WriteFile(target, content, 0o600, renameio.WithTempDir(filepath.Dir(target)))
		}
		return nil
	})
}
