package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/realpath"
	"magi/internal/snapshot"
	"magi/internal/workspace"
)

const (
	// maxNameBytes keeps a name well inside the limit on a file's name.
	maxNameBytes = 100
	lockPoll     = 20 * time.Millisecond
	includeFile  = ".worktreeinclude"
)

// Options describe a worktree to make.
type Options struct {
	Home config.Home
	// Folder is in the checkout that it comes from.
	Folder string
	Name   string
	Trust  workspace.Trust
	// Start, if set, is a snapshot in Store, which the caller has open. The worktree starts with
	// those files, on the commit that they were on. Otherwise it starts from HEAD.
	Start *snapshot.Snapshot
	Store snapshot.Location
}

// Made is a worktree that is ready for a session.
type Made struct {
	Worktree
	// Cwd is the folder in it that answers to [Options.Folder].
	Cwd string
	// Notices tell the person of what could not be filled in.
	Notices []string
}

// Create makes the worktree and its branch magi/NAME, or returns those that have the name
// already. If it fails, it leaves nothing behind.
func Create(ctx context.Context, opts Options) (Made, error) {
	if err := checkName(opts.Name); err != nil {
		return Made{}, err
	}
	checkout, err := workspace.Open(ctx, opts.Folder)
	if errors.Is(err, workspace.ErrNoRepo) {
		return Made{}, fmt.Errorf("a worktree needs a git repository, and %s is not in one", opts.Folder)
	}
	if err == nil {
		checkout, err = checkout.Guarded(ctx, opts.Trust)
	}
	if err != nil {
		return Made{}, err
	}
	sum := sha256.Sum256([]byte(checkout.Root))
	parent := filepath.Join(opts.Home.WorktreeDir(), fmt.Sprintf("%s-%x", filepath.Base(checkout.Root), sum[:3]))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return Made{}, err
	}
	if parent, err = realpath.Existing(parent); err != nil {
		return Made{}, err
	}
	// Git does not bear two worktrees being added at once.
	lock := flock.New(filepath.Join(filepath.Dir(parent), "."+filepath.Base(parent)+".lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return Made{}, err
	}

	m := maker{Options: opts, checkout: checkout, made: Made{Worktree: Worktree{filepath.Join(parent, opts.Name)}}}
	m.made.Cwd = filepath.Join(m.made.Root, checkout.Prefix)
	if err := m.findOrMake(ctx); err != nil {
		return Made{}, err
	}
	root, err := os.OpenRoot(m.made.Root)
	if err != nil {
		return Made{}, err
	}
	defer root.Close()
	return m.made, root.MkdirAll(path.Clean(checkout.Prefix), 0o777) // the folder may have nothing committed
}

// checkName admits what is safe as one part of a ref, a file name and an argument.
func checkName(name string) error {
	unsafe := func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.", r)
	}
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unsafe) || strings.ContainsAny(name[:1], "-.") ||
		strings.Contains(name, "..") || strings.HasSuffix(name, ".") || strings.HasSuffix(name, ".lock") {
		return agentproto.Errorf(agentproto.CodeInvalidParams,
			"%q cannot name a worktree: use up to %d ASCII letters and digits, with dashes, underscores or single dots between them", name, maxNameBytes)
	}
	return nil
}

type maker struct {
	Options
	checkout *workspace.Repo
	made     Made
}

func (m *maker) say(format string, args ...any) {
	m.made.Notices = append(m.made.Notices, fmt.Sprintf(format, args...))
}

func (m *maker) findOrMake(ctx context.Context) error {
	w, branch := m.made.Worktree, branchPrefix+m.Name
	_, err := os.Stat(w.file(creatingFile))
	halfMade := err == nil
	entries, _ := os.ReadDir(w.Root)
	tip, err := m.checkout.Resolve(ctx, "refs/heads/"+branch)
	switch exists := len(entries) > 0 && !halfMade; {
	case err != nil:
		return err
	case m.Start != nil && (exists || tip != ""):
		return agentproto.Errorf(agentproto.CodeInvalidParams, "there is a worktree or a branch %s already; choose another name", branch)
	case exists:
		if tree, err := workspace.OpenTop(ctx, w.Root); err != nil || tree.CommonDir != m.checkout.CommonDir {
			return errors.Join(ctx.Err(), fmt.Errorf("%s is not a worktree of this repository: move it away, or choose another name", w.Root))
		}
		return nil
	}

	// If the folder was deleted by hand, git still lists it, and would refuse it.
	if err := errors.Join(w.erase(ctx, m.checkout), w.save(creatingFile, true)); err != nil {
		return err
	}
	if err = m.make(ctx, branch, tip); err == nil {
		return os.Remove(w.file(creatingFile))
	}
	ctx = context.WithoutCancel(ctx)
	_ = w.erase(ctx, m.checkout) // the first error says more
	if tip == "" {
		_ = m.checkout.Git().Do(ctx, "branch", "-D", branch) // it may never have been made
	}
	return err
}

// make checks the branch out, after making it if it has no tip.
func (m *maker) make(ctx context.Context, branch, tip string) error {
	w := m.made.Worktree
	start, err := m.startingCommit(ctx)
	if err != nil {
		return err
	}
	args := []string{"--no-track", "-b", branch, w.Root, start}
	if tip != "" {
		args, start = []string{w.Root, branch}, "" // all that the checkout lacks of it is its work
	}
	tree, err := m.add(ctx, m.checkout, w.Root, args...)
	if err != nil {
		return err
	}
	if err := m.fillSubmodules(ctx, m.checkout, tree); err != nil {
		return err
	}
	from := source{Checkout: m.checkout.Root}
	if from.Branch, err = branchOf(ctx, m.checkout); err != nil {
		return err
	}
	if from.Copies, err = m.copyIncluded(ctx); err != nil {
		return fmt.Errorf("copy what %s names: %w", includeFile, err)
	}

	store, err := cmp.Or(m.Store, snapshot.Locate(m.Home.CheckpointDir(), tree)).Open(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	base := baseline{Commit: start}
	if m.Start != nil {
		if base.Changes, err = m.fillFromSnapshot(ctx, store, tree); err != nil {
			return err
		}
	}
	if err := errors.Join(w.save(sourceFile, from), w.save(setupFile, true)); err != nil {
		return err
	}
	return w.setBaseline(ctx, store, base)
}

func (m *maker) startingCommit(ctx context.Context) (string, error) {
	names := []string{"HEAD"}
	if m.Start != nil && m.Start.Heads[""] != "" {
		names = slices.Insert(names, 0, m.Start.Heads[""])
	}
	for _, name := range names {
		if commit, err := m.checkout.Resolve(ctx, name); commit != "" || err != nil {
			return commit, err
		}
	}
	return "", errors.New("a worktree starts from a commit, and this repository has none: commit something first")
}

// add adds a worktree to a repository. The files come in a second step, once the
// config is known as the new worktree sees it.
func (m *maker) add(ctx context.Context, repo *workspace.Repo, root string, args ...string) (*workspace.Repo, error) {
	if err := repo.Git().Do(ctx, append([]string{"worktree", "add", "--quiet", "--no-checkout"}, args...)...); err != nil {
		return nil, err
	}
	tree, err := openGuarded(ctx, root, m.Trust)
	if err != nil {
		return nil, err
	}
	if err := tree.Git().Do(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"); err != nil {
		return nil, untrusted(tree, err)
	}
	if filters := slices.DeleteFunc(slices.Clone(tree.Withheld), func(key string) bool { return !strings.HasPrefix(key, "filter.") }); len(filters) > 0 {
		m.say("This folder is not trusted, so the worktree was checked out without %s. --trust lets git run that.", strings.Join(filters, ", "))
	}
	return tree, nil
}

// untrusted blames a failure of git on the programs that it was not allowed, if there are any.
func untrusted(repo *workspace.Repo, err error) error {
	if _, failed := errors.AsType[*workspace.GitError](err); !failed || len(repo.Withheld) == 0 {
		return err
	}
	return agentproto.Errorf(agentproto.CodeUntrusted, "the repository's own git config names programs (%s), and git fails without them; "+
		"if you trust this folder, run magi there with --trust (%v)", strings.Join(repo.Withheld, ", "), err)
}

// fillSubmodules checks out each submodule as a worktree of the checkout's own copy, which
// needs no network and shares its commits. Without such a copy, it clones one.
func (m *maker) fillSubmodules(ctx context.Context, from, tree *workspace.Repo) error {
	submodules, err := tree.Submodules(ctx)
	if err != nil {
		return err
	}
	for _, dir := range slices.Sorted(maps.Keys(submodules)) {
		original, err := from.Nested(ctx, dir)
		if err != nil || !original.Contains(ctx, submodules[dir], submodules[dir]) {
			// Being active for this command alone, it leaves the shared config as it is.
			err := tree.Git().WithConfig("submodule.active=:(literal)"+dir).Do(ctx, "submodule", "update", "--checkout", "--", ":(literal)"+dir)
			if err != nil {
				m.say("The submodule %s is empty. The checkout has no copy of its commit, and it could not be cloned: %v", dir, err)
			}
			continue
		}
		filled, err := m.add(ctx, original, tree.Path(dir), "--force", "--detach", tree.Path(dir), submodules[dir])
		if err == nil {
			err = m.fillSubmodules(ctx, original, filled)
		}
		if err != nil {
			return fmt.Errorf("fill the submodule %s: %w", dir, err)
		}
	}
	return ctx.Err()
}

// fillFromSnapshot gives the new worktree the files of Start, and returns what that changed.
func (m *maker) fillFromSnapshot(ctx context.Context, store *snapshot.Store, tree *workspace.Repo) ([]snapshot.Change, error) {
	fresh, err := store.Take(ctx, tree, "")
	if err != nil {
		return nil, err
	}
	changes, err := store.Compare(ctx, fresh, *m.Start)
	if err != nil {
		return nil, err
	}
	draft := store.Draft(tree.Root)
	if err := draft.Add(ctx, changes); err != nil {
		return nil, err
	}
	changes, _ = draft.Result()
	if skipped := m.Start.Skipped; len(skipped) > 0 {
		m.say("Too large or unreadable, and so not copied to the worktree: %s", strings.Join(skipped, ", "))
	}
	return changes, store.Apply(ctx, tree.Root, "", changes)
}

// copyIncluded copies the files that match .worktreeinclude and are also ignored, but no links.
func (m *maker) copyIncluded(ctx context.Context) (stamps map[string]string, err error) {
	if info, err := os.Stat(m.checkout.Path(includeFile)); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	named, err := m.checkout.Git().List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeFile)
	if err != nil {
		return nil, err
	}
	if named, err = m.checkout.Ignored(ctx, named); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(m.made.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	stateDir, _ := realpath.Existing(m.Home.StateDir) // it holds this worktree
	stamps = map[string]string{}
	for _, name := range named {
		info, err := os.Lstat(m.checkout.Path(name))
		if _, magis := workspace.Below(stateDir, m.checkout.Path(name)); magis || err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := errors.Join(ctx.Err(), copyFile(m.checkout.Path(name), root, name, info.Mode().Perm())); errors.Is(err, fs.ErrExist) {
			continue // the branch has a file of that name
		} else if err != nil {
			return nil, err
		}
		if !isCache(name) {
			stamps[name] = stamp(filepath.Join(m.made.Root, name))
		}
	}
	return stamps, nil
}

func copyFile(from string, root *os.Root, name string, perm fs.FileMode) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, original)
	return errors.Join(err, file.Close())
}
