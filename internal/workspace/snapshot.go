package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	// maxFileBytes is the largest file held that git does not already store whole.
	// Larger ones are nearly always data or build output, and would swell the repository.
	maxFileBytes = 10 << 20
	// Past these, the untracked files are a home folder or a dependency tree that
	// nobody ignored, and copying them would hold up the turn for minutes.
	maxUntrackedFiles = 100_000
	maxUntrackedBytes = 1 << 30
)

var errTooMuch = fmt.Errorf("more than %d untracked files, or %d GiB of them: add what is not source to .gitignore",
	maxUntrackedFiles, maxUntrackedBytes>>30)

type snapshot struct {
	tree    string
	skipped []string // too large or unreadable
	ignored []string // by git's rules, or because they are repositories of their own
}

// survey is what git sees of the working tree and of the cache.
type survey struct {
	wanted  []string // tracked and untracked files, each after a tag and a space
	ignored []string
	cached  []string
	stale   []string // cached, and since changed or gone
}

func (s *store) survey(ctx context.Context) (survey, error) {
	var v survey
	group, ctx := errgroup.WithContext(ctx)
	list := func(into *[]string, g git, args ...string) {
		group.Go(func() (err error) {
			*into, err = g.list(ctx, args...)
			return err
		})
	}
	list(&v.wanted, s.repo.git(), "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", "--deduplicate")
	list(&v.ignored, s.repo.git(), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	list(&v.cached, s.git, "ls-files", "-z")
	list(&v.stale, s.git, "diff-files", "-z", "--name-only")
	err := group.Wait()
	return v, err
}

// update brings the cache in line with the working tree, and writes it as a tree.
func (s *store) update(ctx context.Context) (snapshot, error) {
	v, err := s.survey(ctx)
	if err != nil {
		return snapshot{}, err
	}
	fresh := make(map[string]bool, len(v.cached))
	for _, p := range v.cached {
		fresh[p] = true
	}
	for _, p := range v.stale {
		fresh[p] = false
	}
	c := chooser{folders: newFolders(s.repo.root), snapshot: snapshot{ignored: withoutListedFolders(v.ignored)}}
	spared := s.repo.spared + "/"
	if s.repo.spared != "" {
		c.ignored = append(c.ignored, spared)
	}
	keep := make(map[string]bool, len(v.wanted))
	for _, entry := range v.wanted {
		p := entry[len("H "):]
		if _, seen := keep[p]; !seen && !strings.HasPrefix(p, spared) {
			keep[p] = fresh[p] || c.choose(p, entry[0] != '?')
		}
	}
	if c.untrackedFiles > maxUntrackedFiles || c.untrackedBytes > maxUntrackedBytes {
		return snapshot{}, errTooMuch
	}
	if err := c.chooseLarge(ctx, s.repo.git(), keep); err != nil {
		return snapshot{}, err
	}

	gone := slices.DeleteFunc(v.cached, func(p string) bool { return keep[p] })
	if err := updateIndex(ctx, s.git, gone, "--force-remove"); err != nil {
		return snapshot{}, err
	}
	if err := updateIndex(ctx, s.git, c.add, "--add", "--remove", "--replace"); err != nil {
		return snapshot{}, err
	}
	slices.Sort(c.skipped)
	c.tree, err = s.git.run(ctx, "write-tree")
	return c.snapshot, err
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

// chooser sorts the files that are new or changed into those to hold and those to leave.
type chooser struct {
	snapshot
	folders        folders
	add            []string
	large          []string // tracked, and over maxFileBytes
	untrackedFiles int
	untrackedBytes int64
}

// choose reports whether p is to be held.
func (c *chooser) choose(p string, tracked bool) bool {
	if c.folders.obstacle(path.Dir(strings.TrimSuffix(p, "/"))) != "" {
		return false // tracked, but its folder has since become a file or a link
	}
	full := filepath.Join(c.folders.root, p)
	info, err := os.Lstat(full)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err == nil && info.IsDir():
		if _, err := os.Lstat(filepath.Join(full, ".git")); err == nil {
			c.ignored = append(c.ignored, p)
		}
	case err != nil, !storable(full, info), !tracked && info.Size() > maxFileBytes:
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

func storable(name string, info fs.FileInfo) bool {
	return info.Mode()&fs.ModeSymlink != 0 || info.Mode().IsRegular() && unix.Access(name, unix.R_OK) == nil
}

// chooseLarge holds large tracked files, except those that a filter such as Git LFS
// keeps out of the repository.
func (c *chooser) chooseLarge(ctx context.Context, g git, keep map[string]bool) error {
	if len(c.large) == 0 {
		return nil
	}
	answers, err := g.with(strings.Join(c.large, "\x00")).list(ctx, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(answers, 3) { // path, attribute, value
		if p := answer[0]; answer[len(answer)-1] == "unspecified" {
			c.add, keep[p] = append(c.add, p), true
		} else {
			c.skipped = append(c.skipped, p)
		}
	}
	return err
}

// folders remembers which folders of a working tree are real ones.
type folders struct {
	root string
	seen map[string]string
}

func newFolders(root string) folders { return folders{root, map[string]string{".": ""}} }

// obstacle returns the file or link that stands where dir, or a folder above it,
// should be. It returns "" if there is none.
func (f folders) obstacle(dir string) string {
	found, ok := f.seen[dir]
	if ok {
		return found
	}
	if found = f.obstacle(path.Dir(dir)); found == "" {
		if info, err := os.Lstat(filepath.Join(f.root, dir)); err == nil && !info.IsDir() {
			found = dir
		}
	}
	f.seen[dir] = found
	return found
}
