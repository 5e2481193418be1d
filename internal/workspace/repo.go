// Package workspace looks at the folder that a session runs in: its git repository,
// and the names of its files. It is the one place that starts the git program, and
// sees to it that git runs nothing which a stranger's repository asks for.
//
// Paths in and out of a Repo are relative to its Root, with forward slashes.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrNoRepo reports a folder that is not in a git working tree, or a machine without git.
var ErrNoRepo = errors.New("not in a git repository")

// Repo is one working tree of a git repository. It is safe for concurrent use.
type Repo struct {
	Root      string // the top of the working tree
	Prefix    string // the opened folder below Root: "" or "a/b/"
	GitDir    string // this working tree's own git directory
	CommonDir string // the git directory that all working trees share
	Format    string // the object format: sha1 or sha256
	// HeadAtOpen is what [Repo.Head] would have returned when it was opened. It costs no process.
	HeadAtOpen string
	// Withheld are the keys of its own config that name programs, if [Repo.Guarded] turned them off.
	Withheld []string

	git   Git
	trust Trust
}

// Open finds the working tree that holds dir. If git refuses one, as it does
// another user's, the error gives git's reason and is not [ErrNoRepo].
func Open(ctx context.Context, dir string) (*Repo, error) {
	out, err := Git{Dir: dir}.Run(ctx, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--show-prefix", "--git-dir", "--git-common-dir", "--show-object-format", "--quiet", "--verify", "HEAD")
	if SaidNo(err) { // there is no commit yet, and so no last line
		out, err = out+"\n", nil
	}
	if meansNoRepo(err) {
		return nil, fmt.Errorf("%w: %w", ErrNoRepo, err)
	}
	if err != nil {
		return nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 6 {
		return nil, fmt.Errorf("magi needs git 2.32 or later, and no line break in the path %q", dir)
	}
	return &Repo{
		Root: lines[0], Prefix: lines[1], GitDir: lines[2], CommonDir: lines[3], Format: lines[4], HeadAtOpen: lines[5],
		git: Git{Dir: lines[0]},
	}, nil
}

func meansNoRepo(err error) bool {
	if failure, ok := errors.AsType[*GitError](err); ok {
		return strings.Contains(failure.Said, "not a git repository") || strings.Contains(failure.Said, "must be run in a work tree")
	}
	return errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist)
}

// OpenTop is Open for a folder that must be the top of its working tree.
func OpenTop(ctx context.Context, dir string) (*Repo, error) {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return nil, ErrNoRepo
	}
	repo, err := Open(ctx, dir)
	if err == nil && repo.Root != dir {
		return nil, ErrNoRepo
	}
	return repo, err
}

// OpenNearest is Open for a folder that may have been deleted.
func OpenNearest(ctx context.Context, dir string) (*Repo, error) {
	if _, err := os.Stat(dir + "/"); err == nil || filepath.Dir(dir) == dir {
		return Open(ctx, dir)
	}
	repo, err := OpenNearest(ctx, filepath.Dir(dir))
	if err == nil {
		repo.Prefix += filepath.Base(dir) + "/"
	}
	return repo, err
}

// Git runs git at the top of the working tree.
func (r *Repo) Git() Git { return r.git }

// Path returns the absolute path of a file in the working tree.
func (r *Repo) Path(name string) string { return filepath.Join(r.Root, name) }

// Below returns the path of one absolute path from another, and whether it is that folder or in it.
func Below(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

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
