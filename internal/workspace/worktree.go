package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// DirtyError reports a worktree with work that removing it would lose.
type DirtyError struct{ root, has string }

func (e *DirtyError) Error() string { return fmt.Sprintf("the worktree %s has %s", e.root, e.has) }

const branchPrefix = "magi/"

// Worktree returns the top folder of the worktree parentDir/name, on the branch
// magi/<name>. It makes whichever of the two does not exist, starting from HEAD.
func (r *Repo) Worktree(ctx context.Context, name, parentDir string) (string, error) {
	if err := checkName("worktree", name); err != nil {
		return "", err
	}
	if err := os.MkdirAll(parentDir, 0o700); err != nil {
		return "", err
	}
	dir, err := realPath(parentDir)
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, name)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		if _, err := r.linked(ctx, dir); err != nil {
			return "", fmt.Errorf("%w: move it away, or choose another name", err)
		}
		return dir, nil
	}

	g, branch := r.git(), branchPrefix+name
	// If the folder was deleted by hand, git still lists it, and would refuse it.
	_, _ = g.run(ctx, "worktree", "remove", dir)
	if _, err := g.run(ctx, "rev-parse", "--verify", "refs/heads/"+branch); err == nil {
		_, err = g.run(ctx, "worktree", "add", "--quiet", dir, branch)
		return dir, err
	}
	if _, err := g.run(ctx, "rev-parse", "--verify", "HEAD"); err != nil {
		return "", errors.Join(ctx.Err(), errors.New("a worktree starts from a commit, and this repository has none: commit something first"))
	}
	_, err = g.run(ctx, "worktree", "add", "--quiet", "--no-track", "-b", branch, dir, "HEAD")
	return dir, err
}

// RemoveWorktree removes a worktree, ignored files and all. Unless forced, it returns
// a DirtyError if that would lose work. The branch goes too, but only if it is merged.
func (r *Repo) RemoveWorktree(ctx context.Context, dir string, force bool) error {
	common := git{dir: r.commonDir} // r may be the worktree that is about to go
	tree, err := r.linked(ctx, dir)
	if err != nil {
		return err
	}
	args := []string{"worktree", "remove", tree.root}
	if force {
		args = append(args, "--force")
	} else if err := tree.CheckClean(ctx); err != nil {
		return err
	}
	branch, _ := tree.git().run(ctx, "branch", "--show-current") // without it, no branch is deleted
	if _, err := common.run(ctx, args...); err != nil {
		return err
	}
	if strings.HasPrefix(branch, branchPrefix) {
		_, _ = common.run(ctx, "branch", "-d", branch) // refused if unmerged, which is the point
	}
	return nil
}

// linked opens dir, which must be the top of a linked worktree of this repository.
func (r *Repo) linked(ctx context.Context, dir string) (*Repo, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	tree, err := Open(ctx, dir)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || tree.prefix != "" || tree.commonDir != r.commonDir || tree.gitDir == tree.commonDir {
		return nil, fmt.Errorf("%s is not a worktree of this repository", dir)
	}
	return tree, nil
}

// CheckClean returns a DirtyError if removing this working tree would lose work.
func (r *Repo) CheckClean(ctx context.Context) error {
	changed, err := r.git().run(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	if err != nil {
		return err
	}
	// Commits made on a detached HEAD would be lost with it.
	adrift, err := r.git().run(ctx, "rev-list", "--max-count=1", "HEAD", "--not", "--branches", "--tags", "--remotes", "--")
	if err != nil {
		return err
	}
	_, noModules := os.Stat(filepath.Join(r.gitDir, "modules"))
	switch {
	case changed != "":
		return &DirtyError{r.root, "uncommitted work"}
	case adrift != "":
		return &DirtyError{r.root, "commits that are on no branch"}
	case noModules == nil:
		return &DirtyError{r.root, "its own clones of submodules, whose commits may be nowhere else"}
	}
	return nil
}

func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
