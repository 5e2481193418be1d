package snapshot

import (
	"testing"

	"magi/internal/testkit/gittest"
	"magi/internal/workspace"
)

func TestMain(m *testing.M) { gittest.Main(m) }

type files = gittest.Files

// project is a folder in a repository, with its store.
type project struct {
	gittest.Folder
	repo   *workspace.Repo
	store  *Store
	spared string
}

func open(f gittest.Folder) project {
	f.Helper()
	repo, err := workspace.Open(f.Context(), f.Root)
	f.Must(err)
	store, err := Locate(f.TempDir(), repo).Open(f.Context())
	f.Must(err)
	f.Cleanup(store.Close)
	return project{Folder: f.At(repo.Root), repo: repo, store: store}
}

// save takes a snapshot, and returns its commit.
func (p project) save() string {
	p.Helper()
	snap, err := p.store.Take(p.Context(), p.repo, p.spared)
	p.Must(err)
	commit, err := p.store.Save(p.Context(), snap)
	p.Must(err)
	return commit
}

// since returns the changes from a saved snapshot to now.
func (p project) since(commit string) []Change {
	p.Helper()
	from, err := p.store.Load(p.Context(), commit)
	p.Must(err)
	changes, _, err := p.store.ChangesSince(p.Context(), from, p.repo, p.spared)
	p.Must(err)
	return changes
}

// reverse takes changes back. It returns what it did, and the files that it left alone.
func (p project) reverse(changes []Change) (done []Change, left []string) {
	p.Helper()
	draft := p.store.Draft(p.Root)
	p.Must(draft.Add(p.Context(), Reverse(changes)))
	done, blocked := draft.Result()
	p.Must(p.store.Apply(p.Context(), p.Root, p.repo.Prefix, done))
	return done, append(left, Paths(blocked)...)
}

func (p project) inStore(args ...string) string {
	p.Helper()
	out, err := p.store.git().Run(p.Context(), args...)
	p.Must(err)
	return out
}
