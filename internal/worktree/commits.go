package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// usageExit is git's exit code for an option that it does not know.
const usageExit = 129

// bringCommits returns a commit that has both the checkout's and the worktree's. It moves no branch.
func (p *part) bringCommits(ctx context.Context, name string) (next string, conflicts []string, err error) {
	if p.base == p.target {
		return p.head, nil, nil
	}
	g, err := p.committer(ctx)
	if err != nil {
		return "", nil, err
	}
	if p.rewritten {
		return p.replay(ctx, g)
	}
	tree, conflicts, err := mergeTrees(ctx, g, p.target, p.head)
	if err != nil || len(conflicts) > 0 {
		return "", conflicts, err
	}
	next, err = g.With("Merge branch '"+branchPrefix+name+"'\n").Run(ctx, "commit-tree", "-p", p.target, "-p", p.head, tree)
	return next, nil, err
}

// committer returns a git that commits as the person or, if git does not know them, as whoever made the last commit.
func (p *part) committer(ctx context.Context) (workspace.Git, error) {
	g := p.repo.Git()
	if g.Do(ctx, "var", "GIT_COMMITTER_IDENT") == nil {
		return g, nil
	}
	last, err := g.Run(ctx, "log", "-1", "--no-show-signature", "--format=%cn%x00%ce", p.head, "--")
	name, email, _ := strings.Cut(last, "\x00")
	return g.WithConfig("user.name="+name, "user.email="+email), err
}

// replay makes the worktree's commits again on the checkout's HEAD. A merge would also
// bring back the commits that the person has since amended or dropped.
func (p *part) replay(ctx context.Context, g workspace.Git) (next string, conflicts []string, err error) {
	commits, err := g.List(ctx, "log", "-z", "--reverse", "--first-parent", "--no-show-signature", "--date=raw",
		"--format=%H%n%an%n%ae%n%ad%n%B", p.base+".."+p.head, "--")
	if err != nil {
		return "", nil, err
	}
	next = p.target
	for _, description := range commits {
		fields := strings.SplitN(description, "\n", 5)
		if len(fields) < 5 {
			return "", nil, fmt.Errorf("git log: cannot read %q", description)
		}
		// A stand-in for next with the commit's own parent makes that parent the merge's base.
		standIn, err := g.Run(ctx, "commit-tree", "-p", fields[0]+"^", next+"^{tree}")
		if err != nil {
			return "", nil, err
		}
		tree, conflicts, err := mergeTrees(ctx, g, standIn, fields[0])
		if err != nil || len(conflicts) > 0 {
			return "", conflicts, err
		}
		author := g.WithEnv("GIT_AUTHOR_NAME="+fields[1], "GIT_AUTHOR_EMAIL="+fields[2], "GIT_AUTHOR_DATE="+fields[3])
		if next, err = author.With(fields[4]).Run(ctx, "commit-tree", "-p", next, tree); err != nil {
			return "", nil, err
		}
	}
	return next, nil, nil
}

func mergeTrees(ctx context.Context, g workspace.Git, ours, theirs string) (tree string, conflicts []string, err error) {
	records, err := g.List(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if failure, ok := errors.AsType[*workspace.GitError](err); ok && (failure.Code == usageExit || strings.Contains(failure.Said, "--write-tree")) {
		return "", nil, errors.New("the checkout and the worktree both have new commits, and merging those needs git 2.38 or later")
	}
	if workspace.SaidNo(err) && len(records) > 1 {
		return "", records[1:], nil
	}
	if err != nil {
		return "", nil, err
	}
	return records[0], nil, nil
}

// Landing is what a merge does besides writing files: it moves HEADs, and the worktree's baseline.
type Landing struct {
	Worktree Worktree   `json:"worktree"`
	Moves    []headMove `json:"moves,omitempty"`
	From     baseline   `json:"from"`
	To       baseline   `json:"to"`
}

type headMove struct {
	Root string `json:"root"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Holds returns the changes whose versions must be kept with the landing.
func (l Landing) Holds() []snapshot.Change { return slices.Concat(l.From.Changes, l.To.Changes) }

// Reverse returns the landing that takes this one back.
func (l Landing) Reverse() Landing {
	l.From, l.To, l.Moves = l.To, l.From, slices.Clone(l.Moves)
	for i, move := range l.Moves {
		l.Moves[i].From, l.Moves[i].To = move.To, move.From
	}
	return l
}

// Check reports an error if Make would find that a HEAD has moved elsewhere.
func (l Landing) Check(ctx context.Context) error {
	for _, move := range l.Moves {
		if _, _, err := move.open(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Make does what is not done yet.
func (l Landing) Make(ctx context.Context, store *snapshot.Store) error {
	var failures []error
	for _, move := range l.Moves {
		failures = append(failures, move.make(ctx, l.Worktree.Name()))
	}
	return errors.Join(append(failures, l.Worktree.setBaseline(ctx, store, l.To))...)
}

// Refresh has git look at the files that were written, so that its index does not take them for changed.
func (l Landing) Refresh(ctx context.Context) {
	for _, move := range l.Moves {
		if repo, _, err := move.open(ctx); err == nil {
			_ = repo.Git().Do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh") // the next git status does the same
		}
	}
}

func (m headMove) open(ctx context.Context) (repo *workspace.Repo, head string, err error) {
	if repo, err = openGuarded(ctx, m.Root, workspace.TrustNobody); err != nil {
		return nil, "", err
	}
	head, err = repo.Head(ctx)
	if err == nil && head != m.From && head != m.To {
		err = fmt.Errorf("%s has had other commits since; take the merge back with git revert", m.Root)
	}
	return repo, head, err
}

// make moves HEAD and the index, and keeps what is staged.
func (m headMove) make(ctx context.Context, name string) error {
	repo, head, err := m.open(ctx)
	if err != nil {
		return err
	}
	if err := repo.Git().Do(ctx, "read-tree", "-m", "-i", "--no-recurse-submodules", m.From, m.To); err != nil || head == m.To {
		return err
	}
	return repo.Git().Do(ctx, "update-ref", "-m", "magi merge: "+name, "HEAD", m.To, m.From)
}

// Idle reports whether the landing changes nothing.
func (l Landing) Idle() bool { return len(l.Moves) == 0 && slices.Equal(l.From.Changes, l.To.Changes) }

// Subjects returns those of the commits that the landing brings.
func (l Landing) Subjects(ctx context.Context) (all []string, err error) {
	for _, move := range l.Moves {
		repo, _, err := move.open(ctx)
		if err != nil {
			return nil, err
		}
		some, err := subjects(ctx, repo, move.To, "--not", move.From)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}
