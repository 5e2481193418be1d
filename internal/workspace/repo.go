// Package workspace works on the folder that a session runs in: checkpoints of its
// files, worktrees, and a search of its file names. It uses the git program, and
// leaves the person's index, HEAD, stash, reflogs and hooks alone.
//
// Paths in and out of a Repo are relative to its Root, with forward slashes.
// Goroutines only run several git commands at once, and end before their call returns.
package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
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

// pipeDelay is how long to wait for a child of git that still holds its pipes.
const pipeDelay = time.Second

// git says where and how to run the git program.
type git struct {
	dir   string
	env   []string
	input string
}

func (g git) with(input string) git {
	g.input = input
	return g
}

// command prepares git so that it runs none of the project's hooks or monitors.
func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	quiet := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"}
	cmd := exec.CommandContext(ctx, "git", append(quiet, args...)...)
	cmd.Dir = g.dir
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), redirectsGit), g.env,
		[]string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"})
	cmd.Stdin = strings.NewReader(g.input)
	cmd.Stderr = new(bytes.Buffer)
	cmd.WaitDelay = pipeDelay
	return cmd
}

// redirectsGit reports whether a variable would point git at other files than the
// folder's own, as those that git sets for hooks and aliases do.
func redirectsGit(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch name {
	case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_DIFF_OPTS":
		return true
	}
	return strings.HasSuffix(name, "_PATHSPECS")
}

// run returns what git prints, less the last newline.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	cmd := g.command(ctx, args...)
	cmd.Stdout = &out
	if err := cmd.Run(); err != nil {
		return "", explain(ctx, cmd, args[0], err)
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

// list runs a command that prints records ended by NUL.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, args...)
	if out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// explain puts git's own words in place of its exit status.
func explain(ctx context.Context, cmd *exec.Cmd, name string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if said := strings.TrimSpace(fmt.Sprint(cmd.Stderr)); said != "" {
		return fmt.Errorf("git %s: %s", name, strings.TrimPrefix(said, "fatal: "))
	}
	return fmt.Errorf("git %s: %w", name, err)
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
