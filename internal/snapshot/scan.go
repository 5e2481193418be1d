package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"magi/internal/workspace"
)

const (
	// maxFileBytes is the largest file that a snapshot holds, unless the repository
	// stores it whole. Larger ones are nearly always data or build output.
	maxFileBytes = 10 << 20
	// Past these, the untracked files are a home folder or a dependency tree that
	// nobody ignored, and copying them would hold up the turn for minutes.
	maxUntrackedFiles = 100_000
	maxUntrackedBytes = 1 << 30
	// nestedAtOnce is how many nested repositories are listed at a time.
	nestedAtOnce = 4

	// lastTreeFile names the tree that a cache's index was last written as.
	lastTreeFile = "tree"
)

var errTooMuch = fmt.Errorf("more than %d untracked files, or %d GiB of them: add what is not source to .gitignore",
	maxUntrackedFiles, maxUntrackedBytes>>30)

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
	c.git = s.git().WithEnv("GIT_WORK_TREE="+repo.Root, "GIT_INDEX_FILE="+c.index)
	c.git.Dir = repo.Root
	// The lock is ours, so git's can only be left from a checkpoint that was killed.
	_ = os.Remove(c.index + ".lock")

	if _, err := os.Stat(c.index); err != nil {
		_ = os.Remove(c.lastTree)
		_ = c.seed(ctx) // without a seed, every file is hashed
	}
	snap, err := c.update(ctx)
	if err == nil || errors.Is(err, errTooMuch) || ctx.Err() != nil {
		return snap, err
	}
	// The cache may be damaged, or a file changed while it was read. Hashing everything afresh mends both.
	if err := errors.Join(os.RemoveAll(c.lastTree), os.RemoveAll(c.index)); err != nil {
		return Snapshot{}, err
	}
	return c.update(ctx)
}

// listing is what one repository says of its working tree.
type listing struct {
	dir     string // its path in the top one, with a slash
	head    string
	wanted  []string // tracked and untracked files, each after a tag and a space
	ignored []string
}

func (l *listing) read(ctx context.Context, repo *workspace.Repo, withIgnored bool) error {
	group, ctx := errgroup.WithContext(ctx)
	listInto(ctx, group, &l.wanted, repo.Git(), "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", "--deduplicate")
	if withIgnored {
		listInto(ctx, group, &l.ignored, repo.Git(), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	}
	group.Go(func() (err error) {
		l.head, err = repo.Head(ctx)
		return err
	})
	return group.Wait()
}

func listInto(ctx context.Context, group *errgroup.Group, into *[]string, g workspace.Git, args ...string) {
	group.Go(func() (err error) {
		*into, err = g.List(ctx, args...)
		return err
	})
}

// update brings the cache in line with the working tree, and writes it as a tree.
func (c *cache) update(ctx context.Context) (Snapshot, error) {
	snap := Snapshot{Folder: c.repo.Prefix, Taken: time.Now(), Heads: map[string]string{}}
	var top listing
	var cached, stale []string // stale are cached, and since changed or gone
	group, surveying := errgroup.WithContext(ctx)
	group.Go(func() error { return top.read(surveying, c.repo, c.listsIgnored) })
	listInto(surveying, group, &stale, c.git, "diff-files", "-z", "--name-only")
	listInto(surveying, group, &cached, c.git, "ls-files", "-z")
	if err := group.Wait(); err != nil {
		return Snapshot{}, err
	}

	chosen := chooser{disk: newDisk(c.repo.Root), spared: c.spared, heads: snap.Heads, files: make(map[string]fileState, len(cached))}
	for _, p := range cached {
		chosen.files[p] = unchanged
	}
	for _, p := range stale {
		delete(chosen.files, p)
	}
	if !chosen.addListing(top) {
		return Snapshot{}, errTooMuch
	}
	if err := errors.Join(chosen.addLarge(ctx, c.repo), chosen.addNested(ctx, c.repo)); err != nil {
		return Snapshot{}, err
	}
	snap.Skipped = slices.Sorted(slices.Values(chosen.skipped))
	snap.leftOut = newPathSet(slices.Concat(chosen.skipped, chosen.ignored))
	if c.spared != "" {
		snap.leftOut[c.spared] = true
	}

	var err error
	gone := slices.DeleteFunc(cached, func(p string) bool { return chosen.files[p] == held })
	snap.Tree, err = c.write(ctx, gone, chosen.add)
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

// withoutListedFolders drops each folder whose contents follow it. Git lists such a
// folder when all that is in it happens to be ignored, though it is not ignored itself.
func withoutListedFolders(paths []string) []string {
	var kept []string
	for i, p := range paths {
		if !strings.HasSuffix(p, "/") || i+1 == len(paths) || !strings.HasPrefix(paths[i+1], p) {
			kept = append(kept, p)
		}
	}
	return kept
}

type fileState int

const (
	unseen    fileState = iota
	unchanged           // the cache has it as it is
	held
)

// chooser sorts the files of a working tree into those to hold and those to leave.
type chooser struct {
	disk   disk
	spared string
	files  map[string]fileState
	heads  map[string]string

	add              []string // held, and not in the cache as they are
	skipped, ignored []string
	large            []string // tracked, and over maxFileBytes
	nested           []string // repositories that are still to be listed
	untrackedFiles   int
	untrackedBytes   int64
}

// addListing chooses among a repository's files. If they are too many, it takes none and reports false.
func (c *chooser) addListing(l listing) bool {
	before, spared := *c, c.spared+"/"
	for _, entry := range l.wanted {
		p := l.dir + entry[len("H "):]
		// A nested repository's files count as untracked: the limits are for what must be copied.
		tracked := entry[0] != '?' && l.dir == ""
		if state := c.files[p]; !strings.HasPrefix(p, spared) && (state == unchanged || state == unseen && c.choose(p, tracked)) {
			c.files[p] = held
		}
	}
	if c.untrackedFiles > maxUntrackedFiles || c.untrackedBytes > maxUntrackedBytes {
		for _, entry := range l.wanted {
			delete(c.files, l.dir+entry[len("H "):])
		}
		*c = before
		return false
	}
	for _, p := range withoutListedFolders(l.ignored) {
		c.ignored = append(c.ignored, l.dir+p)
	}
	c.heads[l.dir] = l.head
	return true
}

// choose reports whether a new or changed file is to be held.
func (c *chooser) choose(p string, tracked bool) bool {
	p = strings.TrimSuffix(p, "/")
	info, err := c.disk.stat(p)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err == nil && info.IsDir():
		if _, err := os.Lstat(c.disk.path(p + "/.git")); err == nil {
			c.nested = append(c.nested, p)
		}
	case err != nil, !storable(c.disk.path(p), info), !tracked && info.Size() > maxFileBytes:
		c.skipped = append(c.skipped, p)
	case info.Size() > maxFileBytes:
		c.large = append(c.large, p)
	default:
		if !tracked {
			c.untrackedFiles++
			c.untrackedBytes += info.Size()
		}
		c.add = append(c.add, p)
		return true
	}
	return false
}

// addLarge holds large tracked files, except those that a filter such as Git LFS
// keeps out of the repository.
func (c *chooser) addLarge(ctx context.Context, repo *workspace.Repo) error {
	filtered, err := repo.Filtered(ctx, c.large)
	for _, p := range c.large {
		if filtered[p] {
			c.skipped = append(c.skipped, p)
		} else {
			c.add, c.files[p] = append(c.add, p), held
		}
	}
	return err
}

// addNested adds submodules and nested repositories, and those in them.
func (c *chooser) addNested(ctx context.Context, top *workspace.Repo) error {
	for len(c.nested) > 0 {
		dirs := c.nested
		c.nested = nil
		listings, problems := make([]listing, len(dirs)), make([]error, len(dirs))
		var group errgroup.Group
		group.SetLimit(nestedAtOnce)
		for i, dir := range dirs {
			group.Go(func() error {
				repo, err := workspace.OpenTop(ctx, top.Path(dir))
				if err == nil && repo.CommonDir != top.CommonDir { // another worktree is somebody else's work
					listings[i].dir = dir + "/"
					err = listings[i].read(ctx, repo, true)
				}
				problems[i] = err
				return ctx.Err()
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, dir := range dirs {
			switch {
			case problems[i] == nil && listings[i].dir == "":
				c.ignored = append(c.ignored, dir)
			case problems[i] != nil || !c.addListing(listings[i]):
				c.skipped = append(c.skipped, dir)
			}
		}
	}
	return nil
}
