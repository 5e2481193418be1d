package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// Merge is a plan for bringing a worktree's work into its checkout.
type Merge struct {
	// Result lacks only Files, which come of the draft.
	Result agentproto.MergeResult
	// Landing is what to do besides writing the draft's files.
	Landing Landing
}

// Plan works out a merge, and adds its changes to a draft of the checkout. Commits stay
// commits, unless flatten is set: then all the work arrives uncommitted.
func (o *Open) Plan(ctx context.Context, draft *snapshot.Draft, flatten bool) (Merge, error) {
	if err := o.CheckReady(ctx); err != nil {
		return Merge{}, err
	}
	parts, err := o.parts(ctx)
	if err != nil {
		return Merge{}, err
	}
	m := Merge{
		Result:  agentproto.MergeResult{Into: o.checkout.Root, Branch: o.source.Branch},
		Landing: Landing{Worktree: o.Worktree, From: o.baseline},
	}
	for _, p := range parts {
		if err := m.addPart(ctx, o, p, draft, flatten); err != nil {
			return Merge{}, err
		}
	}
	_, left := draft.Result()
	m.Result.Conflicts = slices.Compact(slices.Sorted(slices.Values(append(m.Result.Conflicts, snapshot.Paths(left)...))))
	if len(m.Result.Conflicts) > 0 {
		return m, m.explainConflicts(ctx, o, parts[0])
	}
	ignored, err := o.ownIgnored(ctx, parts)
	m.Result.NotCopied = append(m.Result.NotCopied, ignored...)
	return m, err
}

// CheckReady refuses a merge, or its undoing, that git's state on either side rules out.
func (o *Open) CheckReady(ctx context.Context) error {
	if o.checkout == nil {
		return agentproto.Errorf(agentproto.CodeNotFound, "the checkout that the worktree came from, %s, is gone", o.source.Checkout)
	}
	for _, repo := range []*workspace.Repo{o.checkout, o.repo} {
		if what := repo.Unfinished(); what != "" {
			return agentproto.Errorf(agentproto.CodeBusy, "a %s is under way in %s; finish or abort it first", what, repo.Root)
		}
	}
	branch, err := branchOf(ctx, o.checkout)
	if err == nil && branch != o.source.Branch {
		const none = "a detached HEAD"
		return agentproto.Errorf(agentproto.CodeFailed, "%s has changed branch: it is on %s, and the worktree came from %s; switch back first",
			o.checkout.Root, cmp.Or(branch, none), cmp.Or(o.source.Branch, none))
	}
	return err
}

func (m *Merge) addPart(ctx context.Context, o *Open, p part, draft *snapshot.Draft, flatten bool) error {
	if p.checkout == nil { // a submodule that the checkout does not have
		changes, err := p.since(ctx, o.Store, p.base, nil)
		if len(snapshot.Join(changes)) > 0 {
			m.Result.NotCopied = append(m.Result.NotCopied, p.dir)
		}
		return err
	}
	if p.base == "" || p.target == "" {
		return errors.New("the worktree and its checkout have no commit in common")
	}
	// committed is the worktree's last commit to arrive as one, and next is the checkout's HEAD then.
	committed, next := p.base, p.target
	// A submodule's commits must keep their names, which the commits around it record.
	if !flatten && p.head != p.base && (p.dir == "" || p.repo.Contains(ctx, p.head, p.target)) {
		var conflicts []string
		var err error
		if next, conflicts, err = p.bringCommits(ctx, o.Name()); err != nil {
			return err
		}
		if len(conflicts) > 0 {
			m.addConflicts(p, conflicts)
			return nil
		}
		committed = p.head
	}
	if p.dir == "" {
		m.Landing.To.Commit = committed
	}
	var moved []string
	if next != p.target {
		var err error
		if moved, err = m.addMove(ctx, p, next); err != nil {
			return err
		}
	}

	work, err := p.since(ctx, o.Store, committed, moved)
	if err != nil {
		return err
	}
	for _, c := range work {
		switch {
		case c.Obstacle != "" && slices.Contains(moved, c.Path):
			return fmt.Errorf("%s cannot be merged: %s; merge the branch with git", p.dir+c.Path, c.Obstacle)
		case c.Obstacle != "":
			m.Result.NotCopied = append(m.Result.NotCopied, p.dir+c.Path)
		}
	}
	work = slices.DeleteFunc(work, func(c snapshot.Change) bool { return c.Obstacle != "" })
	m.Landing.To.Changes = append(m.Landing.To.Changes, snapshot.Under(p.dir, snapshot.Join(work))...)
	changes, err := p.changesFor(ctx, o.Store, work, next)
	if err != nil {
		return err
	}
	return draft.Add(ctx, snapshot.Under(p.dir, changes))
}

func (m *Merge) addConflicts(p part, names []string) {
	for _, name := range names {
		m.Result.Conflicts = append(m.Result.Conflicts, p.dir+name)
	}
}

// addMove plans to move the checkout's HEAD, and returns the files that this changes.
func (m *Merge) addMove(ctx context.Context, p part, next string) ([]string, error) {
	m.Landing.Moves = append(m.Landing.Moves, headMove{Root: p.checkout.Root, From: p.target, To: next})
	commits, err := subjects(ctx, p.repo, p.head, "--not", p.base, p.target)
	if err != nil {
		return nil, err
	}
	m.Result.Commits = append(m.Result.Commits, commits...)
	moved, err := p.repo.Differing(ctx, p.target, next)
	if err != nil {
		return nil, err
	}
	// Git cannot keep a staged change to a file that the commits change in another way.
	staged := moved
	for _, commit := range []string{p.target, next} {
		differing, err := p.checkout.Git().List(ctx, "diff-index", "-z", "--cached", "--name-only", "--no-renames", commit, "--")
		if err != nil {
			return nil, err
		}
		staged = intersect(staged, differing)
	}
	m.addConflicts(p, staged)
	return moved, nil
}

func intersect(a, b []string) []string {
	b = slices.Sorted(slices.Values(b))
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool {
		_, found := slices.BinarySearch(b, item)
		return !found
	})
}

// changesFor returns the changes to make to the checkout's files. Each leads from the file as
// the checkout would have it with no edits of the person's, to the same after the merge. So it
// follows what git made of the commits, renames included. Work is what no commit brings.
func (p *part) changesFor(ctx context.Context, store *snapshot.Store, work []snapshot.Change, next string) (changes []snapshot.Change, err error) {
	at := map[string]map[string]snapshot.Version{}
	for _, commit := range []string{p.base, p.target, next} {
		if at[commit] == nil {
			if at[commit], err = store.ReadCommit(ctx, p.repo, commit, snapshot.Paths(work)); err != nil {
				return nil, untrusted(p.repo, err)
			}
		}
	}
	for _, c := range work {
		base := at[p.base][c.Path]
		start := p.start(c.Path, base)
		if start == c.To && start != base {
			continue // it is only carried
		}
		from, fromMerges, err := store.Merge(ctx, at[p.target][c.Path], snapshot.Change{From: base, To: start})
		if err != nil {
			return nil, err
		}
		to, toMerges, err := store.Merge(ctx, at[next][c.Path], c)
		if err != nil {
			return nil, err
		}
		if !fromMerges || !toMerges { // the file on disk may still take it
			from, to = start, c.To
		}
		changes = append(changes, snapshot.Change{Path: c.Path, From: from, To: to})
	}
	return changes, nil
}

func (m *Merge) explainConflicts(ctx context.Context, o *Open, top part) error {
	uncommitted, err := o.Store.Uncommitted(ctx, o.checkout, "")
	if err != nil {
		return err
	}
	m.Result.Uncommitted = intersect(m.Result.Conflicts, snapshot.Paths(uncommitted))
	onto := cmp.Or(o.source.Branch, top.target)
	how := "run `git merge " + onto + "`"
	if top.rewritten {
		how = fmt.Sprintf("run `git rebase --onto %s %s`", onto, top.base)
	}
	m.Result.UpdatePrompt = fmt.Sprintf("Your work in this worktree conflicts with %s in: %s. Bring the worktree up to date: commit your work, %s, "+
		"resolve the conflicts so that both sides' intent is kept, and commit the result. Change nothing outside this worktree.",
		onto, strings.Join(m.Result.Conflicts, ", "), how)
	return nil
}
