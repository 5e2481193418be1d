package snapshot

import (
	"context"
	"errors"
	"slices"
	"strings"

	"magi/internal/workspace"
)

const ownRepository = "it is a repository of its own"

// Since returns the change from a commit to each of the files on disk, even if there is none.
func (s *Store) Since(ctx context.Context, repo *workspace.Repo, commit string, paths []string) ([]Change, error) {
	if len(paths) > maxUntrackedFiles {
		return nil, errTooMuch
	}
	isRepository := func(p string) bool { return strings.HasSuffix(p, "/") }
	files := slices.DeleteFunc(slices.Clone(paths), isRepository)
	then, err := s.ReadCommit(ctx, repo, commit, files)
	if err != nil {
		return nil, err
	}
	now, err := s.Read(ctx, repo.Root, files)
	changes := make([]Change, len(paths))
	for i, p := range paths {
		from, hasFrom := then[p]
		to, hasTo := now[p]
		switch {
		case isRepository(p):
			changes[i] = Change{Path: p, Obstacle: ownRepository}
		case !hasFrom || !hasTo:
			changes[i] = Change{Path: p, Obstacle: unreadable}
		default:
			changes[i] = Change{Path: p, From: from, To: to}
		}
	}
	return changes, err
}

// Uncommitted returns what differs from HEAD in a working tree and its submodules, untracked
// files included. It leaves out the folder spared.
func (s *Store) Uncommitted(ctx context.Context, repo *workspace.Repo, spared string) ([]Change, error) {
	head, err := repo.Head(ctx)
	if err != nil {
		return nil, err
	}
	paths, err := repo.Changed(ctx, head)
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(paths, func(p string) bool { return strings.HasPrefix(p, spared+"/") })
	changes, err := s.Since(ctx, repo, head, paths)
	if err != nil {
		return nil, err
	}
	submodules, err := repo.Submodules(ctx)
	if err != nil {
		return nil, err
	}
	for dir := range submodules {
		submodule, err := repo.Nested(ctx, dir)
		if errors.Is(err, workspace.ErrNoRepo) {
			continue
		} else if err != nil {
			return nil, err
		}
		inner, err := s.Uncommitted(ctx, submodule, "")
		if err != nil {
			return nil, err
		}
		changes = append(changes, Under(dir+"/", inner)...)
	}
	return Join(changes), nil
}

// Under puts a folder, with its slash, before the path of each change.
func Under(dir string, changes []Change) []Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Path = dir + changes[i].Path
	}
	return changes
}
