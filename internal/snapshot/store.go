// Package snapshot records files in a git store of magi's own, and puts changes to
// them back by three-way merge. It knows nothing of sessions. It only reads the
// project's repository, and what it records does not depend on it afterwards.
//
// Each project has one store: a bare repository in which
//
//	refs/owners/OWNER/GROUP/NAME   keeps a commit, for a session or a worktree
//	trees/KEY/index                is a cache of what a working tree's files hashed to
//
// A group is kept or dropped as a whole. Refs are never packed, so they are read and
// written as files. Goroutines only run several git commands at once, and end before
// their call returns.
package snapshot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"magi/internal/workspace"
)

const (
	// lockPoll is how often a lock is tried again.
	lockPoll = 5 * time.Millisecond
	// noHead is a HEAD file, without which git does not take a folder for its own.
	noHead = "ref: refs/heads/none\n"
)

// Location is the folder of a store, which need not exist yet.
type Location string

// Locate returns the store, below dir, of a repository.
func Locate(dir string, repo *workspace.Repo) Location {
	return locate(dir, repo.CommonDir, repo.Format)
}

// LocatePlain returns the store, below dir, of a folder that is in no repository.
func LocatePlain(dir, folder string) Location { return locate(dir, folder, "sha1") }

func locate(dir, project, format string) Location {
	return Location(filepath.Join(dir, key(project)+"."+format))
}

func key(path string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(path))) }

// Find returns the stores, below dir, that keep something for an owner.
func Find(dir, owner string) (found []Location) {
	entries, _ := os.ReadDir(dir) // there is none before the first checkpoint
	for _, entry := range entries {
		at := Location(filepath.Join(dir, entry.Name()))
		if _, err := os.Stat(at.ref(owner)); err == nil {
			found = append(found, at)
		}
	}
	return found
}

func (l Location) path(parts ...string) string {
	return filepath.Join(string(l), filepath.Join(parts...))
}

func (l Location) ref(parts ...string) string {
	return l.path("refs", "owners", filepath.Join(parts...))
}

func (l Location) format() string { return strings.TrimPrefix(filepath.Ext(string(l)), ".") }

// lock is shared by those who use the store, and exclusive to whoever deletes from it.
// It lies beside the store and outlives it, or two processes could each lock a file of that name.
func (l Location) lock() *flock.Flock { return flock.New(string(l) + ".lock") }

func (l Location) git() workspace.Git {
	return workspace.Git{Dir: string(l), Env: []string{
		"GIT_DIR=" + string(l), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=",
		"GIT_AUTHOR_NAME=magi", "GIT_AUTHOR_EMAIL=magi@localhost", "GIT_COMMITTER_NAME=magi", "GIT_COMMITTER_EMAIL=magi@localhost",
	}}
}

// Store is an open store. Nothing is deleted from it until it is closed. It is safe for concurrent use.
type Store struct {
	Location
	held *flock.Flock
}

// Open opens the store, and makes it if need be.
func (l Location) Open(ctx context.Context) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o700); err != nil {
		return nil, err
	}
	s := &Store{Location: l, held: l.lock()}
	if _, err := s.held.TryRLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	if err := l.create(); err != nil {
		s.Close()
		return nil, fmt.Errorf("make the checkpoint store: %w", err)
	}
	return s, nil
}

// Close lets go of the store.
func (s *Store) Close() { _ = s.held.Close() }

func (l Location) create() error {
	if _, err := os.Stat(l.path("HEAD")); err == nil {
		return nil
	}
	for _, dir := range []string{"refs/owners", "objects/pack", "info", "tmp"} {
		if err := os.MkdirAll(l.path(dir), 0o700); err != nil {
			return err
		}
	}
	for _, file := range [][2]string{
		// These outrank the project's attributes, so files are stored as they are on disk.
		{"info/attributes", "* -text -crlf -eol -filter -ident !working-tree-encoding\n"},
		{"config", "[core]\nrepositoryFormatVersion = 1\nprotectNTFS = false\ncompression = 1\nsharedRepository = 0600\n[extensions]\nobjectFormat = " + l.format() + "\n"},
		{"HEAD", noHead}, // last, since it says that the store is whole
	} {
		if err := renameio.WriteFile(l.path(file[0]), []byte(file[1]), 0o600, renameio.WithTempDir(l.path("tmp"))); err != nil {
			return err
		}
	}
	return nil
}

// scratch returns a new folder, and the function that removes it.
func (s *Store) scratch() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(s.path("tmp"), "")
	return dir, func() { _ = os.RemoveAll(dir) }, err // what is left goes with the next clean-up
}

// Ref names a commit that the store keeps.
type Ref struct{ Owner, Group, Name string }

// Permanent is the group that the budget neither counts nor drops.
const Permanent = "permanent"

// Claim makes the store one that [Find] returns for an owner, before that keeps anything.
func (s *Store) Claim(owner string) error { return os.MkdirAll(s.ref(owner), 0o700) }

// Keep keeps a commit, in place of any other of that name.
func (s *Store) Keep(ref Ref, commit string) error {
	dir, remove, err := s.scratch()
	if err != nil {
		return err
	}
	defer remove()
	draft := filepath.Join(dir, "ref")
	if err := errors.Join(os.WriteFile(draft, []byte(commit+"\n"), 0o600), os.MkdirAll(s.ref(ref.Owner, ref.Group), 0o700)); err != nil {
		return err
	}
	return os.Rename(draft, s.ref(ref.Owner, ref.Group, ref.Name))
}

// Kept returns the commit of that name, or "" if there is none.
func (l Location) Kept(ref Ref) string {
	commit, _ := os.ReadFile(l.ref(ref.Owner, ref.Group, ref.Name))
	return strings.TrimSpace(string(commit))
}

// Share has another owner keep all that one keeps. The groups stay as old as they are.
func (s *Store) Share(from, to string) error {
	groups, err := s.groups(from)
	for _, g := range groups {
		for name, commit := range g.commits {
			err = errors.Join(err, s.Keep(Ref{to, g.name, name}, commit))
		}
		err = errors.Join(err, os.Chtimes(s.ref(to, g.name), time.Time{}, g.changed))
	}
	return err
}

type group struct {
	owner, name string
	changed     time.Time
	commits     map[string]string // by name
}

// groups returns those of the owners that match a pattern, newest first.
func (l Location) groups(owners string) (groups []group, err error) {
	root := os.DirFS(l.ref())
	names, err := fs.Glob(root, owners+"/*/*")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		parts := strings.Split(name, "/")
		ref := Ref{parts[0], parts[1], parts[2]}
		if last := len(groups) - 1; last < 0 || groups[last].owner != ref.Owner || groups[last].name != ref.Group {
			info, err := os.Stat(l.ref(ref.Owner, ref.Group))
			if err != nil {
				return nil, err
			}
			groups = append(groups, group{ref.Owner, ref.Group, info.ModTime(), map[string]string{}})
		}
		groups[len(groups)-1].commits[ref.Name] = l.Kept(ref)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return b.changed.Compare(a.changed) })
	return groups, nil
}

func lines(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\n") + "\n"
}

// quote writes a path in the way that git reads quoted ones.
func quote(path string) string {
	var quoted strings.Builder
	quoted.WriteByte('"')
	for _, b := range []byte(path) {
		if b < ' ' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return quoted.String() + `"`
}

// LockFolder keeps others from rewinding or merging into a working tree until unlock is called.
func (s *Store) LockFolder(ctx context.Context, root string) (unlock func(), err error) {
	lock := flock.New(s.path("tmp", key(root)+".lock"))
	_, err = lock.TryLockContext(ctx, lockPoll)
	return func() { _ = lock.Close() }, err
}
