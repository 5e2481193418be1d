package snapshot

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"magi/internal/workspace"
)

// lastTreeFile names the tree that a cache's index was last written as.
const lastTreeFile = "tree"

// cache is the store's index of one working tree.
type cache struct {
	store           *Store
	repo            *workspace.Repo
	git             workspace.Git
	index, lastTree string
	spared          string
	// listsIgnored is set if the snapshot must know what the top repository ignores, which takes a second walk.
	listsIgnored bool
}

// Take records a working tree, less the folder spared, if that is not empty.
func (s *Store) Take(ctx context.Context, repo *workspace.Repo, spared string) (Snapshot, error) {
	return s.take(ctx, repo, spared, true)
}

// ChangesSince is Take and then Compare, but quicker. It also returns what the new snapshot skipped.
func (s *Store) ChangesSince(ctx context.Context, from Snapshot, repo *workspace.Repo, spared string) (changes []Change, skipped []string, err error) {
	files := newDisk(repo.Root)
	onlyIgnored := func(c Change) bool {
		if c.To != absent || c.Obstacle != "" {
			return false
		}
		info, err := files.stat(c.Path)
		return err == nil && !info.IsDir()
	}
	// What is ignored matters only if a file seems deleted and is still there.
	for _, listsIgnored := range []bool{false, true} {
		now, err := s.take(ctx, repo, spared, listsIgnored)
		if err != nil {
			return nil, nil, err
		}
		if changes, err = s.Compare(ctx, from, now); err != nil {
			return nil, nil, err
		}
		skipped = now.Skipped
		if !slices.ContainsFunc(changes, onlyIgnored) {
			break
		}
	}
	return changes, skipped, nil
}

func (s *Store) take(ctx context.Context, repo *workspace.Repo, spared string, listsIgnored bool) (Snapshot, error) {
	dir := s.path("trees", key(repo.Root))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Snapshot{}, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return Snapshot{}, err
	}
	c := &cache{store: s, repo: repo, index: filepath.Join(dir, "index"), lastTree: filepath.Join(dir, lastTreeFile), spared: spared, listsIgnored: listsIgnored}
	// A split index is updated without writing it whole. Git keeps its larger part in GIT_DIR,
	// so each cache is one of those, as a linked worktree's is.
	c.git = s.git().WithEnv("GIT_DIR="+dir, "GIT_COMMON_DIR="+string(s.Location), "GIT_WORK_TREE="+repo.Root).
		WithConfig("core.splitIndex=true", "splitIndex.sharedIndexExpire=now")
	c.git.Dir = repo.Root
	// The lock is ours, so git's can only be left from a checkpoint that was killed.
	_ = os.Remove(c.index + ".lock")

	if _, err := os.Stat(c.index); err != nil {
		if err := c.clear(); err != nil {
			return Snapshot{}, err
		}
		_ = c.seed(ctx) // without a seed, every file is hashed
	}
	snap, err := c.update(ctx)
	if err == nil || errors.Is(err, errTooMuch) || ctx.Err() != nil {
		return snap, err
	}
	// The cache may be damaged, or a file changed while it was read. Hashing everything afresh mends both.
	if err := c.clear(); err != nil {
		return Snapshot{}, err
	}
	return c.update(ctx)
}

// clear leaves the cache empty, and ready for git.
func (c *cache) clear() error {
	return errors.Join(os.RemoveAll(c.lastTree), os.RemoveAll(c.index), os.WriteFile(filepath.Join(filepath.Dir(c.index), "HEAD"), []byte(noHead), 0o600))
}

// update brings the cache in line with the working tree, and writes it as a tree.
func (c *cache) update(ctx context.Context) (Snapshot, error) {
	snap := Snapshot{Folder: c.repo.Prefix, Taken: time.Now(), Heads: map[string]string{}}
	var top listing
	var cached, stale []string // in the index's order, which is sorted; stale ones have since changed or gone
	group, surveying := errgroup.WithContext(ctx)
	group.Go(func() error { return top.read(surveying, c.repo, c.listsIgnored) })
	group.Go(func() (err error) {
		stale, err = c.git.List(surveying, "diff-files", "-z", "--name-only")
		return err
	})
	group.Go(func() (err error) {
		cached, err = c.git.List(surveying, "ls-files", "-z")
		return err
	})
	if err := group.Wait(); err != nil {
		return Snapshot{}, err
	}

	unchanged := without(cached, stale)
	chosen := chooser{disk: newDisk(c.repo.Root), spared: c.spared, heads: snap.Heads, unchanged: unchanged, unlisted: unchanged}
	if !chosen.addListing(top) {
		return Snapshot{}, errTooMuch
	}
	if err := errors.Join(chosen.addLarge(ctx, c.repo), chosen.addNested(ctx, c.repo)); err != nil {
		return Snapshot{}, err
	}
	snap.Skipped = slices.Compact(slices.Sorted(slices.Values(chosen.skipped)))
	snap.leftOut = newPathSet(slices.Concat(chosen.skipped, chosen.ignored))
	if c.spared != "" {
		snap.leftOut[c.spared] = true
	}

	var err error
	slices.Sort(chosen.add)
	snap.Tree, err = c.write(ctx, slices.Concat(chosen.unlisted, without(stale, chosen.add)), chosen.add)
	return snap, err
}

// write changes the index, and returns its tree.
func (c *cache) write(ctx context.Context, gone, changed []string) (string, error) {
	if tree, _ := os.ReadFile(c.lastTree); len(tree) > 0 && len(gone)+len(changed) == 0 {
		return string(tree), nil
	}
	if err := os.RemoveAll(c.lastTree); err != nil {
		return "", err
	}
	if err := updateIndex(ctx, c.git, gone, "--force-remove"); err != nil {
		return "", err
	}
	if err := updateIndex(ctx, c.git, changed, "--add", "--remove", "--replace"); err != nil {
		return "", err
	}
	tree, err := c.git.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return tree, os.WriteFile(c.lastTree, []byte(tree), 0o600)
}

func updateIndex(ctx context.Context, g workspace.Git, paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return g.WithList(paths).Do(ctx, slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})...)
}
