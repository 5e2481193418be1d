package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magi/internal/link"
	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// magi's first release kept checkpoints in the project's repository, as refs/magi/SESSION/NAME,
// with a cache in the folder "magi" of each working tree's git directory.
const releasedRefs = "refs/magi/"

// Adopt moves such checkpoints into the store: those of this state folder's sessions that have
// no host, which might be of that release. Hosting says that this session's host is the caller.
// If it is another, the session's checkpoints are copied, and stay.
func (s Session) Adopt(ctx context.Context, hosting bool) error {
	repo, refs, err := s.released(ctx)
	if err != nil || len(refs) == 0 {
		return err
	}
	store, err := snapshot.Locate(s.Home.CheckpointDir(), repo).Open(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	unlock, err := store.LockFolder(ctx, repo.CommonDir)
	if err != nil {
		return err
	}
	defer unlock()
	if _, refs, err = s.released(ctx); err != nil { // another process may have moved them meanwhile
		return err
	}

	var failures []error
	for _, id := range slices.Sorted(maps.Keys(refs)) {
		if known, _ := s.Log.Resolve(ctx, id); known != id {
			continue
		}
		free := id == s.ID && hosting || !link.Live(ctx, s.Home, id)
		if !free && id != s.ID {
			continue
		}
		err := store.Import(ctx, repo, id, slices.Collect(maps.Values(refs[id])))
		if err == nil && free {
			err = deleteRefs(ctx, repo, refs[id])
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("move the checkpoints of %.8s out of the repository: %w", id, err))
		}
	}
	return errors.Join(failures...)
}

// released returns the commit of each such ref, by session.
func (s Session) released(ctx context.Context) (*workspace.Repo, map[string]map[string]string, error) {
	repo, err := workspace.OpenNearest(ctx, s.Origin.Folder)
	if err != nil {
		return nil, nil, ctx.Err() // the repository is gone, and they with it
	}
	listing, err := repo.Git().Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", releasedRefs)
	refs := map[string]map[string]string{}
	for line := range strings.Lines(listing) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		id, _, _ := strings.Cut(strings.TrimPrefix(name, releasedRefs), "/")
		if refs[id] == nil {
			refs[id] = map[string]string{}
		}
		refs[id][name] = commit
	}
	return repo, refs, err
}

func (s Session) forgetReleased(ctx context.Context) error {
	repo, refs, err := s.released(ctx)
	if len(refs[s.ID]) == 0 {
		return ctx.Err() // a repository that git cannot read must not keep a session from being deleted
	}
	return errors.Join(err, deleteRefs(ctx, repo, refs[s.ID]))
}

// deleteRefs deletes refs that still have the given commits, and the caches with the last one.
func deleteRefs(ctx context.Context, repo *workspace.Repo, refs map[string]string) error {
	repo, err := repo.Guarded(ctx, workspace.TrustNobody)
	if err != nil {
		return err
	}
	var commands strings.Builder
	for name, commit := range refs {
		fmt.Fprintf(&commands, "delete %s %s\n", name, commit)
	}
	if err := repo.Git().With(commands.String()).Do(ctx, "update-ref", "--stdin"); err != nil {
		return err
	}
	if left, err := repo.Git().Run(ctx, "for-each-ref", "--count=1", releasedRefs); left != "" || err != nil {
		return err
	}
	caches, _ := fs.Glob(os.DirFS(repo.CommonDir), "worktrees/*/magi") // the pattern is valid
	for _, cache := range append(caches, "magi") {
		err = errors.Join(err, os.RemoveAll(filepath.Join(repo.CommonDir, cache)))
	}
	_ = os.Remove(filepath.Join(repo.CommonDir, releasedRefs)) // git leaves the empty folder
	return err
}
