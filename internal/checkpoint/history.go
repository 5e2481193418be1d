package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/internal/realpath"
	"magi/internal/snapshot"
	"magi/internal/trust"
	"magi/internal/workspace"
	"magi/internal/worktree"
	"magi/session"
)

// step is something that changed the session's files: a run, a rewind or the undoing of one.
type step struct {
	pos int64
	// checkpoint names its group: a run's Before, or a rewind's Saved.
	checkpoint string
	run        *session.Run
	rewind     *agentproto.Rewound
	// until is the snapshot that it ended with, if magi's first release took it.
	until string
}

// timeline is all of a session's steps, oldest first, whether or not the conversation still has them.
type timeline struct {
	steps []step
	// standing are the rewinds that can be undone, oldest first.
	standing []step
}

func (s Session) timeline(ctx context.Context) (t timeline, err error) {
	runs, err := s.Log.EveryRun(ctx, s.ID)
	if err != nil {
		return t, err
	}
	rewinds, err := s.Log.Rewinds(ctx, s.ID)
	if err != nil {
		return t, err
	}
	before := map[string]string{}
	for _, run := range runs {
		before[run.ID] = run.Before
		t.steps = append(t.steps, step{pos: run.First, checkpoint: run.Before, run: &run, until: run.After})
	}
	for _, event := range rewinds {
		rewound, _ := event.Data.(agentproto.Rewound)
		t.steps = append(t.steps, step{pos: event.Pos, checkpoint: rewound.Saved, rewind: &rewound, until: before[rewound.ToRunID]})
	}
	slices.SortFunc(t.steps, func(a, b step) int { return cmp.Compare(a.pos, b.pos) })

	for i, next := range t.steps {
		if i > 0 && t.steps[i-1].until == "" {
			t.steps[i-1].until = next.checkpoint
		}
		switch last := len(t.standing) - 1; {
		case next.run != nil: // from here on, only their files can come back
			t.standing = slices.DeleteFunc(t.standing, func(earlier step) bool { return len(earlier.rewind.Files) == 0 })
		case !next.rewind.Undone:
			t.standing = append(t.standing, next)
		case last >= 0:
			t.steps[i].until, t.standing = t.standing[last].checkpoint, t.standing[:last]
		}
	}
	return t, nil
}

// since returns the steps from a position of the log on.
func (t timeline) since(pos int64) []step {
	return slices.DeleteFunc(slices.Clone(t.steps), func(s step) bool { return s.pos < pos })
}

// history is what some steps changed.
type history struct {
	// folder and root are as in a record, and the changes are oldest first.
	folder, root string
	changes      []snapshot.Change
	// landing is that of the last step, if it included a merge.
	landing *worktree.Landing
	// These count the runs that had no checkpoint, and those whose commands had none.
	unrecorded, partial int
	// dropped has the steps that the store no longer holds.
	dropped []step
}

// openFor opens the session's store, after moving into it any of the checkpoints that are still in the repository.
func (s Session) openFor(ctx context.Context, checkpoints ...string) (*snapshot.Store, error) {
	found := snapshot.Find(s.Home.CheckpointDir(), s.ID)
	missing := func(checkpoint string) bool {
		return checkpoint != "" && (len(found) == 0 || !s.stored(found[0], checkpoint))
	}
	if slices.ContainsFunc(checkpoints, missing) {
		if err := s.Adopt(ctx, false); err != nil && len(snapshot.Find(s.Home.CheckpointDir(), s.ID)) == 0 {
			return nil, err
		}
	}
	var repo *workspace.Repo
	if len(found) == 0 {
		repo, _ = s.openRepo(ctx) // it only chooses the store of a session that has none yet
	}
	return s.openStore(ctx, repo)
}

func (s Session) stored(at snapshot.Location, checkpoint string) bool {
	return at.Kept(s.ref(checkpoint, changeName))+at.Kept(s.ref(checkpoint, beforeName))+at.Kept(s.ref(snapshot.Permanent, checkpoint)) != ""
}

func checkpointsOf(steps []step) (checkpoints []string) {
	for _, s := range steps {
		if s.checkpoint != "" {
			checkpoints = append(checkpoints, s.checkpoint)
		}
	}
	return checkpoints
}

func (s Session) history(ctx context.Context, store *snapshot.Store, steps []step) (h history, err error) {
	var known []step
	var commits []string
	for _, step := range steps {
		switch {
		case step.checkpoint == "" && step.run != nil:
			h.unrecorded++
		case step.checkpoint == "":
		case !s.stored(store.Location, step.checkpoint):
			h.dropped = append(h.dropped, step)
		default:
			known = append(known, step)
			commits = append(commits, store.Kept(s.ref(step.checkpoint, changeName)))
		}
	}
	saved, err := snapshot.Records[record](ctx, store, slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return commit == "" })...)
	if err != nil {
		return h, err
	}
	records := make([]record, len(known))
	for i, step := range known {
		if commits[i] != "" {
			records[i], saved = saved[0], saved[1:]
		} else if records[i], err = s.workOut(ctx, store, step); err != nil {
			return h, err
		}
		if len(records[i].Folder) > len(h.folder) { // a run can make a repository of the folder, or around it
			h.folder = records[i].Folder
		}
	}
	h.root = s.root(h.folder)
	for _, rec := range records {
		h.landing = rec.Landing
		if rec.Partial {
			h.partial++
		}
		for _, c := range rec.Changes {
			c.Path = pathFrom(h.root, realpath.Absolute(s.root(rec.Folder), c.Path))
			h.changes = append(h.changes, c)
		}
	}
	return h, nil
}

// workOut makes the record of a step that has none: a run that is open or had no end, or a step of magi's first release.
func (s Session) workOut(ctx context.Context, store *snapshot.Store, step step) (record, error) {
	released := store.Kept(s.ref(snapshot.Permanent, step.checkpoint)) != ""
	endsInSnapshot := store.Kept(s.ref(snapshot.Permanent, step.until))+store.Kept(s.ref(step.until, beforeName)) != ""
	if !released || !endsInSnapshot {
		step.until = ""
	}
	if step.run != nil {
		return s.recordOf(ctx, store, *step.run, step.until)
	}
	from, err := store.Load(ctx, step.checkpoint)
	if err != nil || step.until == "" {
		return record{Folder: from.Folder}, err
	}
	to, err := store.Load(ctx, step.until)
	if err != nil {
		return record{}, err
	}
	changes, err := store.Compare(ctx, from, to)
	if listed := step.rewind.Files; len(listed) < maxListedFiles {
		changes = slices.DeleteFunc(changes, func(c snapshot.Change) bool {
			return !slices.ContainsFunc(listed, func(file agentproto.FileChange) bool { return file.Path == c.Path })
		})
	}
	return record{Folder: from.Folder, Changes: changes}, err
}

// Unrecorded says why the run that begins at a position has no checkpoint, as far as that can be told now.
func (s Session) Unrecorded(ctx context.Context, pos int64) error {
	why := "checkpoints were off, or git failed or was stopped"
	if _, err := workspace.Open(ctx, s.Origin.Cwd); err != nil && !errors.Is(err, workspace.ErrNoRepo) {
		why = err.Error()
	}
	events, _, _ := s.Log.Events(ctx, s.ID, pos-1) // without them, the reason is a general one
	if len(events) > 0 {
		if run, ok := events[0].Data.(agentproto.RunStarted); ok && run.Imported {
			why = "that run was imported from the agent's own terminal"
		} else if state, _ := s.Log.State(ctx, s.ID); ok && state.Run != nil && state.Run.RunID == events[0].RunID {
			why = "it is still being taken, or " + why
		}
	}
	return agentproto.Errorf(agentproto.CodeNotFound, "there is no checkpoint of that: %s", why)
}

func overBudget() string {
	return fmt.Sprintf("the oldest checkpoints are dropped to keep a project's within %d MiB", snapshot.Budget>>20)
}

// Diff returns the changes of a run or, if ref is empty, of the session: those of
// all its runs, less what was rewound. Enough is as for [snapshot.Store.Diff].
func (s Session) Diff(ctx context.Context, ref string, enough int) (diff agentproto.Diff, err error) {
	runs, err := s.Log.Runs(ctx, s.ID)
	if err != nil {
		return diff, err
	}
	t, err := s.timeline(ctx)
	if err != nil {
		return diff, err
	}
	steps := t.steps
	if ref != "" || len(steps) == 0 {
		i, err := session.FindRun(runs, ref)
		if err != nil {
			return diff, err
		}
		steps = t.since(runs[i].First)[:1]
	}
	if len(checkpointsOf(steps)) == 0 {
		return diff, s.Unrecorded(ctx, steps[0].pos)
	}
	store, err := s.openFor(ctx, checkpointsOf(steps)...)
	if err != nil {
		return diff, err
	}
	defer store.Close()
	h, err := s.history(ctx, store, steps)
	if err != nil {
		return diff, err
	}
	if len(h.dropped) == len(checkpointsOf(steps)) {
		return diff, agentproto.Errorf(agentproto.CodeNotFound, "that is no longer stored: %s", overBudget())
	}
	diff, err = store.Diff(ctx, h.changes, enough)
	if len(h.dropped) > 0 {
		diff.Inexact = strings.TrimSpace(fmt.Sprintf("It lacks %s: %s. %s", plaintext.Count(len(h.dropped), "earlier run"), overBudget(), diff.Inexact))
	}
	diff.Notes = h.notes()
	return diff, err
}

// notes say which changes the history cannot know of.
func (h history) notes() (notes []string) {
	if h.partial > 0 {
		notes = append(notes, "Outside a git repository only what edit tools change is recorded, not what commands do.")
	}
	if h.unrecorded > 0 {
		notes = append(notes, "This leaves out "+plaintext.Count(h.unrecorded, "run")+" with no checkpoint.")
	}
	return notes
}

// Uncommitted returns all that differs from HEAD in the session's working tree, whoever changed it.
func (s Session) Uncommitted(ctx context.Context, enough int) (diff agentproto.Diff, err error) {
	repo, err := workspace.Open(ctx, s.Origin.Cwd)
	if errors.Is(err, workspace.ErrNoRepo) {
		return diff, agentproto.Errorf(agentproto.CodeNotFound, "%s is not in a git repository", s.Origin.Cwd)
	}
	if err == nil {
		repo, err = repo.Guarded(ctx, trust.ForGit(ctx, s.Home, s.Origin.Folder))
	}
	if err != nil {
		return diff, err
	}
	store, err := snapshot.Locate(s.Home.CheckpointDir(), repo).Open(ctx)
	if err != nil {
		return diff, err
	}
	defer store.Close()
	changes, err := store.Uncommitted(ctx, repo, s.spared(repo))
	if err != nil {
		return diff, err
	}
	return store.Diff(ctx, changes, enough)
}
