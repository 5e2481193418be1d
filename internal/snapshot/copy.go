package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"magi/internal/workspace"
)

// beside returns a git that also reads a repository's objects. It still has the
// store's config, and writes only to the store.
func (s *Store) beside(repo *workspace.Repo) workspace.Git {
	return s.git().WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quote(filepath.Join(repo.CommonDir, "objects")))
}

// sizes returns the size of each object, or -1 for one that is missing.
func sizes(ctx context.Context, g workspace.Git, objects []string) ([]int64, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	out, err := g.With(lines(objects)).Run(ctx, "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	found := make([]int64, 0, len(objects))
	for line := range strings.SplitSeq(out, "\n") {
		size, err := strconv.ParseInt(line, 10, 64)
		if err != nil {
			size = -1
		}
		found = append(found, size)
	}
	if len(found) != len(objects) {
		return nil, fmt.Errorf("git cat-file: %d answers for %d objects", len(found), len(objects))
	}
	return found, nil
}

// copyObjects copies those of a repository's objects that the store lacks.
func (s *Store) copyObjects(ctx context.Context, repo *workspace.Repo, objects []string) error {
	// Asking for a missing object is slow, and a new store lacks them all.
	if packs, _ := os.ReadDir(s.path("objects", "pack")); len(packs) > 0 {
		here, err := sizes(ctx, s.git(), objects)
		if err != nil {
			return err
		}
		var missing []string
		for i, size := range here {
			if size < 0 {
				missing = append(missing, objects[i])
			}
		}
		objects = missing
	}
	return s.pack(ctx, s.beside(repo), objects)
}

// pack writes objects as one pack. It looks for no new deltas, so it is little more than a copy.
func (l Location) pack(ctx context.Context, g workspace.Git, objects []string) error {
	if len(objects) == 0 {
		return nil
	}
	return g.With(lines(objects)).Do(ctx, "pack-objects", "--quiet", "--window=0", "--delta-base-offset", l.path("objects", "pack", "pack"))
}

// Import copies commits from a repository, with all that they reach, and keeps them
// for good. When it returns nil, they are whole and on the disk.
func (s *Store) Import(ctx context.Context, repo *workspace.Repo, owner string, commits []string) error {
	objects, err := reachable(ctx, s.beside(repo), commits)
	if err == nil {
		err = s.copyObjects(ctx, repo, objects)
	}
	if err == nil {
		_, err = reachable(ctx, s.git(), commits) // fails if anything is missing
	}
	if err != nil {
		return err
	}
	for _, commit := range commits {
		if err := s.Keep(Ref{owner, Permanent, commit}, commit); err != nil {
			return err
		}
		if err := syncFile(s.ref(owner, Permanent, commit)); err != nil {
			return err
		}
	}
	return errors.Join(syncFile(s.ref(owner, Permanent)), syncFile(s.ref(owner)), syncFile(s.ref()))
}

func syncFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func reachable(ctx context.Context, g workspace.Git, commits []string) ([]string, error) {
	out, err := g.With(lines(commits)).Run(ctx, "rev-list", "--objects", "--no-object-names", "--stdin")
	return strings.Fields(out), err
}

// seed starts the cache from the person's index and objects, which spares the first
// checkpoint from hashing and compressing every file. It keeps only entries whose
// object is the file's own bytes.
func (c *cache) seed(ctx context.Context) error {
	if c.repo.Format != c.store.format() {
		return errors.New("the repository's object format is not the store's")
	}
	dir, remove, err := c.store.scratch()
	if err != nil {
		return err
	}
	defer remove()
	draft := filepath.Join(dir, "index")
	if err := copyWithTime(filepath.Join(c.repo.GitDir, "index"), draft); err != nil {
		return err
	}
	g := c.git.WithEnv("GIT_INDEX_FILE=" + draft)
	entries, err := g.List(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	objects := make([]string, len(entries))
	for i, entry := range entries {
		objects[i] = strings.SplitN(entry, " ", 4)[2] // tag, mode, object, stage and path
	}
	stored, err := sizes(ctx, c.store.beside(c.repo), objects)
	if err != nil {
		return err
	}
	doubtful, err := c.repo.Git().List(ctx, "ls-files", "-z", "--", ":(exclude,attr:!filter !working-tree-encoding !ident)")
	if err != nil {
		return err
	}
	converted := newPathSet(doubtful)
	var verbatim []string
	for i, entry := range entries {
		_, p, _ := strings.Cut(entry, "\t")
		info, err := os.Lstat(c.repo.Path(p))
		// Any tag but H is unmerged, or a file that git has been told not to look at. A
		// size that differs means converted line ends. Empty may mean "git add -N".
		if err != nil || info.IsDir() || entry[0] != 'H' || stored[i] <= 0 || stored[i] != info.Size() {
			doubtful = append(doubtful, p)
		} else if !converted[p] {
			verbatim = append(verbatim, objects[i])
		}
	}
	if err := c.store.copyObjects(ctx, c.repo, verbatim); err != nil {
		return err
	}
	if err := updateIndex(ctx, g, doubtful, "--force-remove"); err != nil {
		return err
	}
	return os.Rename(draft, c.index)
}

// copyWithTime keeps the time of an index, by which git knows which entries were
// written too soon after their file to be trusted.
func copyWithTime(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o600); err != nil {
		return fmt.Errorf("copying the index: %w", err)
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}
