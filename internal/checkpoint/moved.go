package checkpoint

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"

	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// dropMoved leaves out what only a move of HEAD changed, such as a pull during the run.
func (t *sorter) dropMoved(ctx context.Context) error {
	if t.before.Taken.IsZero() || t.before.Tree == "" {
		return nil
	}
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(t.changes)), func(p string) bool {
		return !t.before.Covers(p) || t.changes[p].From == t.changes[p].To
	})
	return t.eachRepository(ctx, t.withNewRepositories(paths), paths, func(repo *workspace.Repo, dir string, paths []string) error {
		moves, err := repo.Moves(ctx, t.before.Heads[dir], t.before.Taken)
		if err != nil || len(moves) == 0 {
			return err
		}
		if repo, err = repo.Guarded(ctx, workspace.TrustNobody); err != nil {
			return err
		}
		spans, err := movesOf(ctx, repo, moves, paths)
		if err != nil {
			return ctx.Err() // an old commit has been pruned, so the changes stay, as uncertain as they were
		}
		for move, paths := range spans {
			if err := t.dropMove(ctx, repo, dir, move, paths); err != nil {
				return err
			}
		}
		return nil
	})
}

// withNewRepositories returns the snapshot before the run, with an empty head for each
// repository that the run made around one of the paths, as a clone does.
func (t *sorter) withNewRepositories(paths []string) snapshot.Snapshot {
	snap := snapshot.Snapshot{Heads: maps.Clone(t.before.Heads)}
	seen := map[string]bool{".": true}
	for _, p := range paths {
		for dir := path.Dir(p); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			if _, err := os.Lstat(path.Join(t.root, dir, ".git")); err == nil {
				snap.Heads[dir+"/"] = t.before.Heads[dir+"/"]
			}
		}
	}
	return snap
}

// movesOf sorts those of the paths that moves changed by the span from the first such move to the last.
func movesOf(ctx context.Context, repo *workspace.Repo, moves []workspace.Move, paths []string) (map[workspace.Move][]string, error) {
	spanOf := map[string]workspace.Move{}
	for _, move := range moves {
		changed, err := repo.Differing(ctx, move.From, move.To)
		if err != nil {
			return nil, err
		}
		for _, p := range changed {
			span := move
			if earlier, ok := spanOf[p]; ok {
				span.From, span.Reset = earlier.From, earlier.Reset && move.Reset
			}
			spanOf[p] = span
		}
	}
	spans := map[workspace.Move][]string{}
	for _, p := range paths {
		if span, ok := spanOf[p]; ok {
			spans[span] = append(spans[span], p)
		}
	}
	return spans, nil
}

// dropMove takes a move's part out of the changes to the given files of one repository.
func (t *sorter) dropMove(ctx context.Context, repo *workspace.Repo, dir string, move workspace.Move, paths []string) error {
	from, err := repo.Git().Entries(ctx, move.From, paths)
	if err != nil {
		return err
	}
	to, err := repo.Git().Entries(ctx, move.To, paths)
	if err != nil {
		return err
	}
	// Most files are on disk as git stores them, and need not be checked out to compare.
	paths = slices.DeleteFunc(paths, func(p string) bool {
		c := t.changes[dir+p]
		onlyMoved := c.From == from[p] && c.To == to[p]
		if onlyMoved {
			delete(t.changes, dir+p)
		}
		return onlyMoved
	})
	filtered, err := repo.Filtered(ctx, paths)
	if err != nil {
		return err
	}
	if from, err = t.store.ReadCommit(ctx, repo, move.From, paths); err != nil {
		return err
	}
	if to, err = t.store.ReadCommit(ctx, repo, move.To, paths); err != nil {
		return err
	}
	for _, p := range paths {
		switch c := t.changes[dir+p]; {
		case filtered[p]: // only its filter could tell what the move made of it
			t.disown(c.Path, movedToo)
		case move.Reset && c.To != to[p]: // the reset left the file as it was
		case c.From == from[p]: // the run's own change is from what the move left
			c.From = to[p]
			t.changes[c.Path] = c
		case move.Reset: // it threw uncommitted work away, which a rewind should bring back
		default:
			t.changes[c.Path] = snapshot.Change{Path: c.Path, Obstacle: movedToo}
		}
	}
	return nil
}
