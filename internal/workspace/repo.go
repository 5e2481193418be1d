// Package workspace works on the folder that a session runs in: checkpoints of its
// files, worktrees, and a search of its file names. It uses the git program, and
// leaves the person's index, HEAD, stash, reflogs and hooks alone.
//
// Paths in and out of a Repo are relative to its Root, with forward slashes.
// Goroutines only run several git commands at once, and end before their call returns.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ErrNoRepo reports a folder that is not in a git working tree, or a machine without git.
var ErrNoRepo = errors.New("not in a git repository")

// Repo is one working tree of a git repository. It is safe for concurrent use.
type Repo struct {
	root      string // the top of the working tree
	prefix    string // the opened folder below root: "" or "a/b/"
	gitDir    string // this working tree's own git directory
	commonDir string // the git directory that all working trees share
	format    string // the object format: sha1 or sha256
	spared    string // a folder that checkpoints leave out: "" or "a/b"
}

// Open finds the working tree that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	out, err := git{dir: dir}.run(ctx, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--show-prefix", "--git-dir", "--git-common-dir", "--show-object-format")
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoRepo, err)
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 5 {
		return nil, fmt.Errorf("%w that magi can use: it needs git 2.32 or later, and no line break in the path %q", ErrNoRepo, dir)
	}
	return &Repo{root: lines[0], prefix: lines[1], gitDir: lines[2], commonDir: lines[3], format: lines[4]}, nil
}

// OpenNearest is Open for a folder that may have been deleted.
func OpenNearest(ctx context.Context, dir string) (*Repo, error) {
	if _, err := os.Stat(dir + "/"); err == nil || filepath.Dir(dir) == dir {
		return Open(ctx, dir)
	}
	repo, err := OpenNearest(ctx, filepath.Dir(dir))
	if err == nil {
		repo.prefix += filepath.Base(dir) + "/"
	}
	return repo, err
}

// OpenAt finds the working tree in which a checkpoint was taken from dir. That is not
// always the one that holds dir now: a run can delete its own folder, or make a
// repository of it.
func OpenAt(ctx context.Context, dir, checkpoint string) (*Repo, error) {
	for at, below := dir, ""; ; {
		repo, err := OpenNearest(ctx, at)
		if err != nil {
			return nil, err
		}
		repo.prefix += below
		if notes, err := repo.readNotes(ctx, checkpoint); err == nil && notes.folder == repo.prefix {
			return repo, nil
		}
		if at, below = filepath.Dir(repo.root), filepath.Base(repo.root)+"/"+repo.prefix; at == repo.root {
			return nil, ErrNoRepo
		}
	}
}

// Holds reports whether dir is the top of the working tree, or in it.
func (r *Repo) Holds(dir string) bool { return r.relative(dir) != "" }

// Spare keeps dir out of checkpoints, and so out of a Restore's reach, if it is below the
// top of the working tree. It reports false if dir is that top. Call it before the Repo is shared.
func (r *Repo) Spare(dir string) bool {
	r.spared = r.relative(dir)
	return r.spared != "."
}

// relative returns the path of dir in the working tree, or "" if it is not there.
func (r *Repo) relative(dir string) string {
	if !filepath.IsAbs(dir) {
		return ""
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err == nil {
		dir, err = filepath.Rel(r.root, dir)
	}
	if err != nil || !filepath.IsLocal(dir) {
		return ""
	}
	return dir
}

// Root is the top folder of the working tree.
func (r *Repo) Root() string { return r.root }

func (r *Repo) git() git { return git{dir: r.root} }

// Branch names the branch that is checked out in dir, or returns "" if there is none.
// It reads two small files and starts no process.
func Branch(dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	for {
		gitDir := filepath.Join(dir, ".git")
		if pointer, err := os.ReadFile(gitDir); err == nil {
			gitDir = strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:"))
			if !filepath.IsAbs(gitDir) {
				gitDir = filepath.Join(dir, gitDir)
			}
		}
		if head, err := os.ReadFile(filepath.Join(gitDir, "HEAD")); err == nil {
			name, onBranch := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
			if !onBranch || name == ".invalid" { // the reftable format keeps HEAD elsewhere
				return ""
			}
			return name
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// maxNameBytes keeps a name well inside the limit on a file's name.
const maxNameBytes = 100

// checkName admits what is safe as one part of a ref, a file name and an argument.
func checkName(kind, name string) error {
	unsafe := func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.", r)
	}
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unsafe) || strings.ContainsAny(name[:1], "-.") ||
		strings.Contains(name, "..") || strings.HasSuffix(name, ".") || strings.HasSuffix(name, ".lock") {
		return fmt.Errorf("%q cannot name a %s: use up to %d ASCII letters and digits, with dashes, underscores or single dots between them",
			name, kind, maxNameBytes)
	}
	return nil
}
