// Package checkpoint ties a session to records of its files: what each run changed,
// which of that is the run's own, and rewinding or merging it.
//
// A run has a group in the project's store, named by the snapshot taken before it:
//
//	before   that snapshot
//	held     the files that edit tools changed, as they were just before and after each call
//	change   the run's own changes, from which diffs and rewinds are made
//
// A rewind or a merge has a group too, named by its record. That is its change.
package checkpoint

import (
	"context"
	"errors"
	"os"
	"slices"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/link"
	"magi/internal/realpath"
	"magi/internal/snapshot"
	"magi/internal/workspace"
	"magi/internal/worktree"
	"magi/session"
)

// maxListedFiles keeps an event small when a run unpacks an archive.
const maxListedFiles = 1000

const beforeName, heldName, changeName = "before", "held", "change"

// Session is a stored session, for the sake of its files.
type Session struct {
	Log    *session.Store
	Home   config.Home
	ID     string
	Origin agentproto.SessionCreated
}

// record is a change to the files, by a run, a rewind or a merge.
type record struct {
	// Folder is the session's, below the top of the working tree that the paths are in.
	Folder  string            `json:"folder"`
	Changes []snapshot.Change `json:"changes"`
	// Partial is set if commands ran whose changes were not recorded.
	Partial bool `json:"partial,omitempty"`
	// Landing is the rest of a merge.
	Landing *worktree.Landing `json:"landing,omitempty"`
}

func (s Session) root(folder string) string {
	return snapshot.Snapshot{Folder: folder}.Root(s.Origin.Cwd)
}

func (s Session) ref(group, name string) snapshot.Ref {
	return snapshot.Ref{Owner: s.ID, Group: group, Name: name}
}

// openStore opens the session's store. A session keeps to its first one, so that its
// checkpoints are found whatever becomes of the repository. In a worktree that is the
// worktree's, which holds its merges. Repo may be nil.
func (s Session) openStore(ctx context.Context, repo *workspace.Repo) (*snapshot.Store, error) {
	dir := s.Home.CheckpointDir()
	found := snapshot.Find(dir, s.ID)
	if tree, ok := worktree.At(s.Home, s.Origin.Cwd); ok && len(found) == 0 {
		found = snapshot.Find(dir, tree.Owner())
	}
	if len(found) > 0 {
		return found[0].Open(ctx)
	}
	if repo == nil {
		return snapshot.LocatePlain(dir, s.Origin.Cwd).Open(ctx)
	}
	return snapshot.Locate(dir, repo).Open(ctx)
}

// openRepo opens the working tree that the session works in. A home folder, which is a
// repository for the sake of a few dotfiles, counts as none.
func (s Session) openRepo(ctx context.Context) (*workspace.Repo, error) {
	repo, err := workspace.Open(ctx, s.Origin.Cwd)
	if err == nil && (within(repo, os.Getenv("HOME")) != "" || s.spared(repo) == ".") {
		return nil, workspace.ErrNoRepo
	}
	return repo, err
}

// spared returns the path of magi's own state folder, if that is in the working tree.
func (s Session) spared(repo *workspace.Repo) string { return within(repo, s.Home.StateDir) }

// within returns the path of a folder in a working tree, or "" if it is not there.
func within(repo *workspace.Repo, dir string) string {
	dir, err := realpath.Existing(dir)
	if below, ok := workspace.Below(repo.Root, dir); err == nil && ok {
		return below
	}
	return ""
}

// Share lets a copy of the session diff and rewind the runs that it was given. Their
// checkpoints then last until both are deleted.
func (s Session) Share(ctx context.Context, copyID string) error {
	if err := s.Adopt(ctx, false); err != nil {
		return err
	}
	if len(snapshot.Find(s.Home.CheckpointDir(), s.ID)) == 0 {
		return nil
	}
	store, err := s.openStore(ctx, nil)
	if err != nil {
		return err
	}
	defer store.Close()
	return store.Share(s.ID, copyID)
}

// Neighbours returns the other sessions whose agents are at work in the session's working
// tree, less those that it delegated to or was delegated by.
func (s Session) Neighbours(ctx context.Context) ([]agentproto.SessionEntry, error) {
	working, err := s.Log.Working(ctx)
	working = slices.DeleteFunc(working, func(other agentproto.SessionEntry) bool {
		return other.SessionID == s.ID || s.Origin.ParentID != "" || other.Host.ParentID == s.ID
	})
	if err != nil || len(working) == 0 {
		return nil, err
	}
	repo, err := s.openRepo(ctx)
	if errors.Is(err, workspace.ErrNoRepo) {
		working = slices.DeleteFunc(working, func(other agentproto.SessionEntry) bool { return other.Host.Cwd != s.Origin.Cwd })
		return s.atWorkIn(ctx, s.Origin.Cwd, working), nil
	} else if err != nil {
		return nil, err
	}
	return s.atWorkIn(ctx, repo.Root, working), nil
}

// atWorkIn keeps the sessions, other than this one, that are live in the working tree at root.
func (s Session) atWorkIn(ctx context.Context, root string, working []agentproto.SessionEntry) []agentproto.SessionEntry {
	return slices.DeleteFunc(slices.Clone(working), func(other agentproto.SessionEntry) bool {
		if _, below := workspace.Below(root, other.Host.Cwd); !below || other.SessionID == s.ID {
			return true
		}
		// It may be in another worktree that lies inside this one.
		if repo, err := workspace.OpenNearest(ctx, other.Host.Cwd); err == nil && repo.Root != root && repo.GitDir != repo.CommonDir {
			return true
		}
		return !link.Live(ctx, s.Home, other.SessionID)
	})
}

func first[T any](list []T) []T { return list[:min(len(list), maxListedFiles)] }
