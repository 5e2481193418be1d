package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// maxNamed keeps a refusal to a line or two.
const maxNamed = 5

// CheckRemovable refuses with [agentproto.CodeUncommittedWork] if removing the worktree would lose something.
func (o *Open) CheckRemovable(ctx context.Context) error {
	parts, err := o.parts(ctx)
	if err != nil {
		return err
	}
	var uncommitted, adrift []string
	for _, p := range parts {
		changes, err := p.since(ctx, o.Store, p.head, nil)
		if err != nil {
			return err
		}
		for _, c := range snapshot.Join(changes) {
			if carried, ok := p.carried[c.Path]; !ok || carried.To != c.To || c.Obstacle != "" {
				uncommitted = append(uncommitted, p.dir+c.Path)
			}
		}
		if lost, err := p.commitsAdrift(ctx); err != nil {
			return err
		} else if lost {
			adrift = append(adrift, path.Join(o.Name(), p.dir))
		}
	}
	ignored, err := o.ownIgnored(ctx, parts)
	if err != nil {
		return err
	}
	var has []string
	for _, kind := range []struct {
		what  string
		paths []string
	}{{"uncommitted work", uncommitted}, {"commits that are on no branch", adrift}, {"new or changed ignored files", ignored}} {
		if len(kind.paths) > maxNamed {
			kind.paths = append(kind.paths[:maxNamed], fmt.Sprintf("and %d more", len(kind.paths)-maxNamed))
		}
		if len(kind.paths) > 0 {
			has = append(has, fmt.Sprintf("%s (%s)", kind.what, strings.Join(kind.paths, ", ")))
		}
	}
	if len(has) > 0 {
		return agentproto.Errorf(agentproto.CodeUncommittedWork, "the worktree %s has %s", o.Root, strings.Join(has, " and "))
	}
	return nil
}

// commitsAdrift reports whether the part has commits that would go with it.
func (p *part) commitsAdrift(ctx context.Context) (bool, error) {
	args := []string{"rev-list", "--max-count=1", "HEAD", "--not", "--branches", "--tags", "--remotes"}
	if p.repo.GitDir == p.repo.CommonDir { // a clone of its own, whose branches go too
		args = []string{"rev-list", "--max-count=1", "HEAD", "--branches", "--not", "--remotes"}
	} else if p.base != "" {
		args = append(args, p.base)
	}
	commit, err := p.repo.Git().Run(ctx, append(args, "--")...)
	return commit != "", err
}

// ownIgnored lists the ignored files that exist only in the worktree: all but caches and unchanged copies.
func (o *Open) ownIgnored(ctx context.Context, parts []part) (own []string, err error) {
	for _, p := range parts {
		ignored, err := p.repo.Git().List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
		if err != nil {
			return nil, err
		}
		for _, top := range ignored {
			err := filepath.WalkDir(p.repo.Path(top), func(full string, entry fs.DirEntry, err error) error {
				name, _ := workspace.Below(o.Root, full)
				switch {
				case err != nil:
					own = append(own, name)
				case entry.IsDir() && (isCache(name) || isTagged(full)):
					return filepath.SkipDir
				case entry.Type().IsRegular() && !isCache(name) && !o.isCopy(name):
					own = append(own, name)
				}
				return ctx.Err()
			})
			if err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(own)
	return slices.Compact(own), nil
}

// isCopy reports whether a file is as it was copied, or as the checkout has it.
func (o *Open) isCopy(name string) bool {
	copied, wasCopied := o.source.Copies[name]
	ours, theirs := filepath.Join(o.Root, name), filepath.Join(o.source.Checkout, name)
	if info, err := os.Stat(theirs); !wasCopied && (err != nil || !info.Mode().IsRegular()) {
		return false
	}
	now := stamp(ours)
	return now != "" && (now == copied || now == stamp(theirs))
}

// stamp is a digest of a file, or "" if it cannot be read.
func stamp(name string) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// isCache reports whether an ignored file is one that a build or an install makes again.
func isCache(name string) bool {
	switch path.Ext(name) {
	case ".pyc", ".o", ".class", ".tsbuildinfo":
		return true
	}
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		switch part {
		case "node_modules", "bower_components", "vendor", "Pods", ".venv", "venv", ".tox", ".nox", "__pycache__", "target", "build", "_build", "dist",
			"coverage", ".coverage", ".cache", ".gradle", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".eslintcache",
			".mypy_cache", ".pytest_cache", ".ruff_cache", ".dart_tool", ".zig-cache", ".DS_Store":
			return true
		}
		return strings.HasSuffix(part, ".egg-info")
	})
}

// isTagged reports whether a folder calls itself a cache, as those of many tools do.
func isTagged(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "CACHEDIR.TAG"))
	return err == nil
}

// Remove removes the worktree, whatever it holds. Its branch goes too, but only if it is
// merged. Folder is where its session was started. The caller forgets its [Worktree.Owner].
func (w Worktree) Remove(ctx context.Context, folder string) error {
	repo, err := workspace.OpenTop(ctx, w.Root)
	if errors.Is(err, workspace.ErrNoRepo) {
		if entries, _ := os.ReadDir(w.Root); len(entries) > 0 {
			return nil // its repository is gone, so these files may be all that is left
		}
		if repo, err = workspace.OpenNearest(ctx, folder); err != nil {
			return os.RemoveAll(w.file(""))
		}
	}
	if err == nil {
		repo, err = repo.Guarded(ctx, workspace.TrustNobody)
	}
	if err != nil {
		return err
	}
	var from source
	w.load(sourceFile, &from)
	if err := w.erase(ctx, repo); err != nil {
		return err
	}
	g := repo.Git()
	g.Dir = repo.CommonDir
	if checkout, err := workspace.OpenTop(ctx, from.Checkout); err == nil && checkout.CommonDir == repo.CommonDir {
		g.Dir = checkout.Root // git judges by the HEAD that it runs on
	}
	_ = g.Do(ctx, "branch", "-d", branchPrefix+w.Name()) // refused if unmerged, which is the point
	return nil
}

// erase deletes the worktree's folder, and what git and magi know of it.
func (w Worktree) erase(ctx context.Context, repo *workspace.Repo) error {
	if tree, err := workspace.OpenTop(ctx, w.Root); err == nil {
		eraseSubmodules(ctx, tree)
	}
	if err := os.RemoveAll(w.Root); err != nil {
		return err
	}
	_ = workspace.Git{Dir: repo.CommonDir}.Do(ctx, "worktree", "remove", "--force", w.Root) // git may not list it
	return os.RemoveAll(w.file(""))
}

// eraseSubmodules removes those that are worktrees of the checkout's, which would go on listing them.
func eraseSubmodules(ctx context.Context, tree *workspace.Repo) {
	submodules, _ := tree.Submodules(ctx) // git worktree prune mends what is missed
	for dir := range submodules {
		if inner, err := workspace.OpenTop(ctx, tree.Path(dir)); err == nil && inner.GitDir != inner.CommonDir {
			eraseSubmodules(ctx, inner)
			_ = inner.Git().Do(ctx, "worktree", "remove", "--force", inner.Root)
		}
	}
}
