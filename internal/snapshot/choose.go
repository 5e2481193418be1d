package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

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
)

var errTooMuch = fmt.Errorf("more than %d untracked files, or %d GiB of them: add what is not source to .gitignore",
	maxUntrackedFiles, maxUntrackedBytes>>30)

// listing is what one repository says of its working tree. Its paths are from the top repository, and sorted.
type listing struct {
	dir                         string // its own path, with a slash
	head                        string
	tracked, untracked, ignored []string
}

func (l *listing) read(ctx context.Context, repo *workspace.Repo, withIgnored bool) error {
	l.head = repo.HeadAtOpen
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		entries, err := repo.Git().List(ctx, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", "--deduplicate")
		l.tracked = make([]string, 0, len(entries))
		for _, entry := range entries { // a tag, a space and the path
			if p := l.dir + entry[len("? "):]; entry[0] == '?' {
				l.untracked = append(l.untracked, p)
			} else {
				l.tracked = append(l.tracked, p)
			}
		}
		slices.Sort(l.tracked)
		slices.Sort(l.untracked)
		return err
	})
	if withIgnored {
		group.Go(func() error {
			paths, err := repo.Git().List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
			for i, p := range paths {
				// Git also lists a folder in which all happens to be ignored. It is not ignored itself, and its contents follow.
				if !strings.HasSuffix(p, "/") || i+1 == len(paths) || !strings.HasPrefix(paths[i+1], p) {
					l.ignored = append(l.ignored, l.dir+p)
				}
			}
			return err
		})
	}
	return group.Wait()
}

// without returns the paths that are not among some others. Both must be sorted.
func without(paths, others []string) (rest []string) {
	for _, p := range paths {
		for len(others) > 0 && others[0] < p {
			others = others[1:]
		}
		if len(others) == 0 || others[0] != p {
			rest = append(rest, p)
		}
	}
	return rest
}

// chooser sorts the files of a working tree into those to hold and those to leave.
type chooser struct {
	disk   disk
	spared string
	heads  map[string]string
	// unchanged are the files that the cache has as they are. Unlisted are those of
	// them that no repository has listed yet. Both are sorted.
	unchanged, unlisted []string

	add              []string // to hold, and not in the cache as they are
	skipped, ignored []string
	large            []string // tracked, and over maxFileBytes
	nested           []string // repositories that are still to be listed
	untrackedFiles   int
	untrackedBytes   int64
}

// addListing chooses among a repository's files. If they are too many, it takes none and reports false.
func (c *chooser) addListing(l listing) bool {
	before := *c
	// A nested repository's files count as untracked: the limits are for what must be copied.
	c.addFiles(l.tracked, l.dir == "")
	c.addFiles(l.untracked, false)
	if c.untrackedFiles > maxUntrackedFiles || c.untrackedBytes > maxUntrackedBytes {
		*c = before
		return false
	}
	c.ignored = append(c.ignored, l.ignored...)
	c.heads[l.dir] = l.head
	return true
}

func (c *chooser) addFiles(paths []string, tracked bool) {
	if c.spared != "" {
		spared := c.spared + "/"
		paths = slices.DeleteFunc(paths, func(p string) bool { return strings.HasPrefix(p, spared) })
	}
	c.unlisted = without(c.unlisted, paths)
	for _, p := range without(paths, c.unchanged) {
		c.choose(p, tracked)
	}
}

// choose decides on a new or changed file.
func (c *chooser) choose(p string, tracked bool) {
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
	}
}

// addLarge holds large tracked files, except those that a filter such as Git LFS
// keeps out of the repository.
func (c *chooser) addLarge(ctx context.Context, repo *workspace.Repo) error {
	filtered, err := repo.Filtered(ctx, c.large)
	for _, p := range c.large {
		if filtered[p] {
			c.skipped = append(c.skipped, p)
		} else {
			c.add = append(c.add, p)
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
