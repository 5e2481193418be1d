package worktree

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// part is one repository of a worktree: the top one, or a submodule.
type part struct {
	dir  string // its path, with a slash; "" for the top one
	repo *workspace.Repo
	head string
	// checkout is the same repository in the checkout, and target is its HEAD. They are
	// unset if that is gone, or has other objects.
	checkout *workspace.Repo
	target   string
	// base is the commit from which its work counts.
	base string
	// rewritten is set if the checkout's branch has lost base, as to an amend or a rebase.
	rewritten bool
	// carried has the baseline's changes in this part, by their path in it.
	carried map[string]snapshot.Change
}

// parts returns the worktree's repositories, each before those in it.
func (o *Open) parts(ctx context.Context) ([]part, error) {
	top := part{repo: o.repo, checkout: o.checkout}
	if err := top.locate(ctx, o.baseline.Commit); err != nil {
		return nil, err
	}
	parts := []part{top}
	for i := 0; i < len(parts); i++ { // the list grows
		inner, err := parts[i].submodules(ctx)
		if err != nil {
			return nil, err
		}
		parts = append(parts, inner...)
	}
	for _, c := range o.baseline.Changes {
		for _, p := range slices.Backward(parts) {
			if name, ok := strings.CutPrefix(c.Path, p.dir); ok {
				p.carried[name] = c
				break
			}
		}
	}
	return parts, nil
}

// locate finds head, target and base. Start is the commit that the part began on, if known.
func (p *part) locate(ctx context.Context, start string) (err error) {
	p.carried = map[string]snapshot.Change{}
	if p.head, err = p.repo.Head(ctx); err != nil {
		return err
	}
	if p.checkout != nil {
		if p.target, err = p.checkout.Head(ctx); err != nil {
			return err
		}
	}
	if p.target != "" && p.head != "" {
		if p.base, err = p.repo.Git().Run(ctx, "merge-base", p.target, p.head); err != nil && !workspace.SaidNo(err) {
			return err
		}
	}
	if start != "" && start != p.base && p.repo.Contains(ctx, p.head, start) && (p.base == "" || p.repo.Contains(ctx, start, p.base)) {
		p.base, p.rewritten = start, true
	}
	return ctx.Err()
}

func (p *part) submodules(ctx context.Context) (parts []part, err error) {
	present, err := p.repo.Submodules(ctx)
	if err != nil {
		return nil, err
	}
	dirs := slices.Sorted(maps.Keys(present))
	pinned, err := p.repo.Git().Entries(ctx, p.base, dirs)
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		inner := part{dir: p.dir + dir + "/"}
		if inner.repo, err = p.repo.Nested(ctx, dir); errors.Is(err, workspace.ErrNoRepo) {
			continue
		} else if err != nil {
			return nil, err
		}
		if p.checkout != nil {
			if twin, err := p.checkout.Nested(ctx, dir); err == nil && twin.CommonDir == inner.repo.CommonDir {
				inner.checkout = twin
			}
		}
		if err := inner.locate(ctx, pinned[dir].Object); err != nil {
			return nil, err
		}
		if inner.base == "" { // it was added in the worktree, and its commits are its own affair
			inner.base = inner.head
		}
		parts = append(parts, inner)
	}
	return parts, nil
}

// since returns the change from a commit to each file that differs from it, is carried or is in also.
func (p *part) since(ctx context.Context, store *snapshot.Store, commit string, also []string) ([]snapshot.Change, error) {
	paths, err := p.repo.Changed(ctx, commit)
	if err != nil {
		return nil, err
	}
	paths = slices.AppendSeq(append(paths, also...), maps.Keys(p.carried))
	slices.Sort(paths)
	changes, err := store.Since(ctx, p.repo, commit, slices.Compact(paths))
	return changes, untrusted(p.repo, err)
}

// start returns the version from which a file's work counts, given the one at base. What was
// carried stops counting once the worktree has taken in a commit that changed the file.
func (p *part) start(name string, atBase snapshot.Version) snapshot.Version {
	if carried, ok := p.carried[name]; ok && carried.From == atBase {
		return carried.To
	}
	return atBase
}

// Work returns what the worktree has changed and not yet merged, committed or not.
func (o *Open) Work(ctx context.Context) (work []snapshot.Change, err error) {
	parts, err := o.parts(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range parts {
		changes, err := p.since(ctx, o.Store, p.base, nil)
		if err != nil {
			return nil, err
		}
		for i, c := range changes {
			changes[i].From = p.start(c.Path, c.From)
		}
		work = append(work, snapshot.Under(p.dir, changes)...)
	}
	return snapshot.Join(work), nil
}

// Measure brings the [Worktree.Summary] up to date.
func (o *Open) Measure(ctx context.Context) error {
	work, err := o.Work(ctx)
	if err != nil {
		return err
	}
	files, err := o.Store.Files(ctx, work)
	if err != nil {
		return err
	}
	size := agentproto.Worktree{Name: o.Name(), Files: len(files)}
	for _, file := range files {
		size.Added += file.Added
		size.Removed += file.Removed
	}
	return o.save(sizeFile, size)
}

// Behind returns the subjects of the checkout's commits that the worktree lacks, oldest first.
func (o *Open) Behind(ctx context.Context) ([]string, error) {
	head, err := o.repo.Head(ctx)
	if err != nil || o.checkout == nil {
		return nil, err
	}
	return subjects(ctx, o.checkout, "HEAD", "--not", head)
}

func subjects(ctx context.Context, repo *workspace.Repo, revisions ...string) ([]string, error) {
	return repo.Git().List(ctx, slices.Concat([]string{"log", "-z", "--reverse", "--no-merges", "--no-show-signature", "--format=%s"}, revisions, []string{"--"})...)
}
