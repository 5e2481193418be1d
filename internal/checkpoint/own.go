package checkpoint

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magi/internal/realpath"
	"magi/internal/snapshot"
	"magi/internal/workspace"
	"magi/session"
)

// Why a run's change cannot be reversed.
const (
	notShown     = "the agent changed it before magi could record it"
	sharedEdit   = "another session edited it during the run too"
	movedToo     = "a pull or a checkout changed it during the run too"
	changedLater = "it changed after the run was cut short"
)

// ownChanges is a run's record, and what was learnt in making it.
type ownChanges struct {
	record
	skipped        []string
	mayHaveChanged bool
}

// sorter tells a run's own changes from all that happened during it.
type sorter struct {
	Session
	store *snapshot.Store
	run   session.Run
	underWay
	// after is the end of a run of magi's first release. Without it, the files are taken as they are now.
	after *snapshot.Snapshot
	root  string
	work  work
	// repos has those that were opened, by their path as in a snapshot's Heads.
	repos map[string]*workspace.Repo
	// changes are from the start of the run to its end. Exact ones are edits that were seen singly, so nobody else has a part in them.
	changes map[string]snapshot.Change
	exact   []snapshot.Change
}

// recordOf works out a run's record from the store, up to the saved snapshot until or, if that is empty, up to now.
func (s Session) recordOf(ctx context.Context, store *snapshot.Store, run session.Run, until string) (record, error) {
	begun, err := s.loadUnderWay(ctx, store, run.Before)
	if err != nil {
		return record{}, err
	}
	var after *snapshot.Snapshot
	if until != "" {
		snap, err := store.Load(ctx, until)
		if err != nil {
			return record{}, err
		}
		after = &snap
	}
	own, err := s.ownChanges(ctx, store, run, begun, after)
	return own.record, err
}

// ownChanges works out a run's own changes, up to the snapshot after or, if that is nil, up to now.
func (s Session) ownChanges(ctx context.Context, store *snapshot.Store, run session.Run, begun underWay, after *snapshot.Snapshot) (own ownChanges, err error) {
	t := sorter{Session: s, store: store, run: run, underWay: begun, after: after, repos: map[string]*workspace.Repo{}, changes: map[string]snapshot.Change{}}
	tools, err := s.Log.Tools(ctx, run)
	if err != nil {
		return own, err
	}
	t.root, t.work = t.before.Root(s.Origin.Cwd), workOf(tools, s.Origin.Cwd)
	own.Folder, own.mayHaveChanged = t.before.Folder, t.work.commands || len(t.work.edited) > 0
	if !own.mayHaveChanged {
		return own, nil
	}
	if t.work.commands {
		own.skipped, err = t.addEverything(ctx)
		if own.Partial = errors.Is(err, workspace.ErrNoRepo); err != nil && !own.Partial {
			return own, err
		}
	}
	for _, step := range []func(context.Context) error{t.addEdited, t.dropOthers, t.dropMoved} {
		if err := step(ctx); err != nil {
			return own, err
		}
	}
	if run.Last != 0 && run.After == "" {
		t.markLater()
	}
	own.Changes = snapshot.Join(slices.AppendSeq(t.exact, maps.Values(t.changes)))
	return own, nil
}

func (t *sorter) edited(p string) bool { return len(t.work.edited[realpath.Absolute(t.root, p)]) > 0 }

// addEverything adds all that differs in the working tree. It returns what was too large to record.
func (t *sorter) addEverything(ctx context.Context) (skipped []string, err error) {
	if t.before.Tree == "" {
		return nil, workspace.ErrNoRepo
	}
	var changes []snapshot.Change
	if t.after != nil {
		changes, err = t.store.Compare(ctx, t.before, *t.after)
	} else if repo, openErr := t.repository(ctx, ""); openErr != nil {
		return nil, openErr
	} else {
		changes, skipped, err = t.store.ChangesSince(ctx, t.before, repo, t.spared(repo))
	}
	for _, c := range changes {
		c.Uncertain = true
		t.changes[c.Path] = c
	}
	return skipped, err
}

// addEdited adds the files that edit tools changed, wherever they are.
func (t *sorter) addEdited(ctx context.Context) error {
	firstSeen := map[string]snapshot.Version{}
	for _, e := range slices.Backward(t.held) {
		firstSeen[e.Change.Path] = e.Change.From
	}
	var paths []string
	for file := range t.work.edited {
		p := pathFrom(t.root, file)
		if _, shown := firstSeen[p]; !t.isAgentsOwn(p, shown) {
			paths = append(paths, p)
		}
	}
	ignored, err := t.ignored(ctx, paths)
	if err != nil {
		return err
	}
	if !t.work.commands {
		paths = t.addExact(paths, ignored)
	}
	from, err := t.store.Versions(ctx, t.before, paths)
	if err != nil {
		return err
	}
	to, err := t.versionsAfter(ctx, paths)
	if err != nil {
		return err
	}
	for _, p := range paths {
		c := snapshot.Change{Path: p, Ignored: ignored[p]}
		before, hasBefore := from[p]
		// An ignored file that was made during the run is not among those that the checkpoint left out.
		if seen, shown := firstSeen[p]; shown && (ignored[p] || !t.before.Covers(p)) {
			before, hasBefore = seen, true
		}
		after, hasAfter := to[p]
		switch {
		case !hasBefore && !t.before.Covers(p):
			c.Obstacle = notShown
		case !hasAfter:
			c.Obstacle = snapshot.NotHeld
		default:
			c.From, c.To = before, after
		}
		t.changes[p] = c
	}
	return nil
}

// addExact adds the files whose edits were each seen alone, and returns the others.
func (t *sorter) addExact(paths []string, ignored map[string]bool) (rest []string) {
	for _, p := range paths {
		edits, ok := exactEdits(t.held, p, t.work.edited[realpath.Absolute(t.root, p)])
		if !ok {
			rest = append(rest, p)
			continue
		}
		for _, edit := range edits {
			edit.Ignored = ignored[p]
			t.exact = append(t.exact, edit)
		}
	}
	return rest
}

// isAgentsOwn reports whether a file is among the plans and notes that agents keep outside
// the project. Those are in a hidden folder, or are written without being shown first.
func (t *sorter) isAgentsOwn(p string, shown bool) bool {
	in := func(folder string) bool { return strings.Contains("/"+p, folder) }
	notes := filepath.Ext(p) == ".md" && (in("/plans/") || in("/memory/")) || in("/scratchpad/") && !shown
	if filepath.IsAbs(p) {
		return notes && (in("/.") || !shown)
	}
	return notes && in("/.") && t.root == realpath.Of(os.Getenv("HOME")) // the project is the home folder
}

// versionsAfter returns those of the files whose state at the end of the run is known.
func (t *sorter) versionsAfter(ctx context.Context, paths []string) (map[string]snapshot.Version, error) {
	if t.after == nil {
		return t.store.Read(ctx, t.root, paths)
	}
	versions, err := t.store.Versions(ctx, *t.after, paths)
	for _, p := range paths {
		if _, holds := versions[p]; !holds && t.after.Covers(p) {
			versions[p] = snapshot.Version{}
		}
	}
	return versions, err
}

// ignored returns those of the files whose contents must stay out of diffs.
func (t *sorter) ignored(ctx context.Context, paths []string) (map[string]bool, error) {
	ignored := map[string]bool{}
	var covered []string
	for _, p := range paths {
		if t.before.Covers(p) {
			covered = append(covered, p)
		} else {
			ignored[p] = t.before.Tree != "" || filepath.IsAbs(p)
		}
	}
	return ignored, t.eachRepository(ctx, t.before, covered, func(repo *workspace.Repo, dir string, paths []string) error {
		names, _ := repo.Ignored(ctx, paths) // git refuses a path that has since gone behind a link
		for _, name := range names {
			ignored[dir+name] = true
		}
		return ctx.Err()
	})
}

func (t *sorter) repository(ctx context.Context, dir string) (repo *workspace.Repo, err error) {
	if t.repos[dir] == nil {
		t.repos[dir], err = workspace.OpenTop(ctx, filepath.Join(t.root, dir))
	}
	return t.repos[dir], err
}

// eachRepository calls do for each repository that holds some of the paths, with those, relative to it.
func (t *sorter) eachRepository(ctx context.Context, snap snapshot.Snapshot, paths []string, do func(repo *workspace.Repo, dir string, paths []string) error) error {
	byDir := map[string][]string{}
	for _, p := range paths {
		dir, rest := snap.Repository(p)
		byDir[dir] = append(byDir[dir], rest)
	}
	for dir, paths := range byDir {
		repo, err := t.repository(ctx, dir)
		if err != nil {
			continue // it is gone, or git will not read it
		}
		if err := do(repo, dir, paths); err != nil {
			return err
		}
	}
	return ctx.Err()
}
