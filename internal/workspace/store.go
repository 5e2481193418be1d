package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// lockPoll is how often a checkpoint looks whether another session's has finished.
const lockPoll = 10 * time.Millisecond

// store is a git directory of magi's own, inside the working tree's. It writes to the
// repository's objects, but has its own index, config and attributes. That is the only
// way to have git store files as they are on disk, whatever line endings and filters
// the project asks for. Its index is kept as a cache of what each file hashed to.
type store struct {
	repo  *Repo
	git   git
	index string
	lock  *flock.Flock
}

func (r *Repo) openStore(ctx context.Context) (*store, error) {
	dir := filepath.Join(r.gitDir, "magi")
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "refs"), 0o777), os.MkdirAll(filepath.Join(dir, "info"), 0o777)); err != nil {
		return nil, err
	}
	s := &store{
		repo:  r,
		index: filepath.Join(dir, "index"),
		lock:  flock.New(filepath.Join(dir, "lock")),
		git: git{dir: r.root, env: []string{
			"GIT_DIR=" + dir, "GIT_WORK_TREE=" + r.root, "GIT_OBJECT_DIRECTORY=" + filepath.Join(r.commonDir, "objects"),
			"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
			"GIT_AUTHOR_NAME=magi", "GIT_AUTHOR_EMAIL=magi@localhost", "GIT_COMMITTER_NAME=magi", "GIT_COMMITTER_EMAIL=magi@localhost",
		}},
	}
	if _, err := s.lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	for name, text := range map[string]string{
		"HEAD":            "ref: refs/heads/none\n",
		"config":          "[core]\nrepositoryFormatVersion = 1\nprotectNTFS = false\n[extensions]\nobjectFormat = " + r.format + "\n",
		"info/attributes": "* -text -crlf -eol -filter -ident !working-tree-encoding\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			s.close()
			return nil, err
		}
	}
	// The lock is ours, so git's can only be left from a checkpoint that was killed.
	_ = os.Remove(s.index + ".lock")
	return s, nil
}

func (s *store) close() { _ = s.lock.Close() }

// snapshot writes the working tree as a tree object.
func (s *store) snapshot(ctx context.Context) (snapshot, error) {
	var err error
	if _, missing := os.Stat(s.index); missing != nil {
		err = s.seed(ctx)
	}
	var snap snapshot
	if err == nil {
		snap, err = s.update(ctx)
	}
	if err == nil || errors.Is(err, errTooMuch) || ctx.Err() != nil {
		return snap, err
	}
	// The cache may be damaged or name objects that git has since pruned, or a file
	// changed while it was read. Hashing everything afresh mends all three.
	if err := os.Remove(s.index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return snapshot{}, err
	}
	return s.update(ctx)
}

// seed starts the cache from the person's index, which spares the first checkpoint
// from reading every file. It keeps only entries whose object is the file's own bytes.
func (s *store) seed(ctx context.Context) error {
	draft := s.index + ".seed"
	_ = os.Remove(draft + ".lock") // as in openStore
	defer os.Remove(draft)
	if err := copyWithTime(filepath.Join(s.repo.gitDir, "index"), draft); err != nil {
		return err
	}
	g := git{dir: s.git.dir, env: append([]string{"GIT_INDEX_FILE=" + draft}, s.git.env...)}
	entries, err := g.list(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	var objects strings.Builder
	for _, entry := range entries {
		objects.WriteString(strings.SplitN(entry, " ", 4)[2] + "\n") // tag, mode, object, stage and path
	}
	sizes, err := g.with(objects.String()).run(ctx, "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return err
	}
	doubtful, err := s.repo.git().list(ctx, "ls-files", "-z", "--", ":(exclude,attr:!filter !working-tree-encoding !ident)")
	if err != nil {
		return err
	}
	for i, size := range strings.Split(sizes, "\n")[:len(entries)] {
		_, p, _ := strings.Cut(entries[i], "\t")
		info, err := os.Lstat(filepath.Join(s.repo.root, p))
		// Any tag but H is unmerged, or a file that git has been told not to look at. A
		// size that differs means converted line ends. Empty may mean "git add -N".
		if err != nil || entries[i][0] != 'H' || size == "0" || size != strconv.FormatInt(info.Size(), 10) {
			doubtful = append(doubtful, p)
		}
	}
	if err := updateIndex(ctx, g, doubtful, "--force-remove"); err != nil {
		return err
	}
	return os.Rename(draft, s.index)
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
	if err := os.WriteFile(to, data, 0o666); err != nil {
		return fmt.Errorf("copying the index: %w", err)
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

func updateIndex(ctx context.Context, g git, paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	args := append(append([]string{"update-index"}, flags...), "-z", "--stdin")
	_, err := g.with(strings.Join(paths, "\x00")+"\x00").run(ctx, args...)
	return err
}
