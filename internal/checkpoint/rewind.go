package checkpoint

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/realpath"
	"magi/internal/snapshot"
	"magi/internal/worktree"
	"magi/session"
)

// Rewind does or previews a rewind of a session that has no run open, and whose log ends at pos.
// It returns the event that records it; nil if nothing was done. Until that is in the log,
// [Session.Recover] takes the rewind back.
func (s Session) Rewind(ctx context.Context, pos int64, params agentproto.RewindParams) (agentproto.RewindResult, *agentproto.Rewound, error) {
	r := rewinder{Session: s, pos: pos, params: params}
	return r.rewind(ctx)
}

// RewindAndMerge is Rewind followed by the merge of another session's worktree into this one's
// folder, as one step that one undo takes back. The changes of later prompts stay.
// If the merge has Conflicts, nothing is done.
// If the checkout has new commits, which stay, the worktree's work arrives uncommitted.
func (s Session) RewindAndMerge(ctx context.Context, pos int64, params agentproto.RewindParams, from Session) (agentproto.RewindResult, agentproto.MergeResult, *agentproto.Rewound, error) {
	tree, err := from.openToMerge(ctx, s.ID)
	if err != nil {
		return agentproto.RewindResult{}, agentproto.MergeResult{}, nil, err
	}
	defer tree.Close()
	r := rewinder{Session: s, pos: pos, params: params, merging: tree}
	result, event, err := r.rewind(ctx)
	if event != nil {
		from.Measure(ctx)
	}
	return result, r.merged, event, err
}

type rewinder struct {
	Session
	pos     int64
	params  agentproto.RewindParams
	merging *worktree.Open

	steps  []step // to reverse
	result agentproto.RewindResult
	merged agentproto.MergeResult
	event  agentproto.Rewound
}

func (r *rewinder) rewind(ctx context.Context) (agentproto.RewindResult, *agentproto.Rewound, error) {
	t, err := r.timeline(ctx)
	if err != nil {
		return r.result, nil, err
	}
	last, _, err := r.Log.LastRewind(ctx, r.ID)
	if err != nil {
		return r.result, nil, err
	}
	r.event.Cuts = last.Cuts
	switch {
	case r.params.Undo:
		err = r.aimAtUndo(t)
	case r.merging == nil || r.params.Files: // or else there is only the merge
		err = r.aimAtRun(ctx, t)
	}
	if err == nil && (len(checkpointsOf(r.steps)) > 0 || r.merging != nil) {
		err = r.rewindFiles(ctx)
	}
	if err != nil || r.params.Preview || len(r.merged.Conflicts) > 0 {
		return r.result, nil, err
	}
	if r.event.Saved != "" {
		r.Measure(ctx)
	}
	return r.result, &r.event, nil
}

func (r *rewinder) aimAtRun(ctx context.Context, t timeline) error {
	if !r.params.Files && !r.params.Conversation {
		return agentproto.Errorf(agentproto.CodeInvalidParams, "say what to rewind: the files, the conversation or both")
	}
	runs, err := r.Log.Runs(ctx, r.ID)
	if err != nil {
		return err
	}
	i, err := session.FindRun(runs, r.params.RunID)
	if err != nil {
		return err
	}
	run := runs[i]
	r.result = agentproto.RewindResult{RunID: run.ID, Runs: len(runs) - i}
	r.event.ToRunID, r.event.Conversation = run.ID, r.params.Conversation
	if r.params.Conversation {
		r.event.Cuts = append(slices.Clip(r.event.Cuts), agentproto.Span{From: run.First, To: r.pos + 1})
	}
	switch {
	case !r.params.Files:
	case run.Before != "" && r.merging != nil:
		if err := r.aimAtAttempt(ctx, t.since(run.First)); err != nil {
			return err
		}
	case run.Before != "":
		r.steps = t.since(run.First)
	case r.params.Conversation:
		r.result.Unrecorded = true
	default:
		return r.Unrecorded(ctx, run.First)
	}

	prompt, err := r.Log.Prompt(ctx, run)
	r.result.Prompt = prompt.Text
	return err
}

// aimAtAttempt takes the steps up to the person's next prompt. A merge replaces
// the work on one prompt, and what was asked for since is no part of that.
func (r *rewinder) aimAtAttempt(ctx context.Context, steps []step) error {
	for i, next := range steps {
		if i > 0 && next.run != nil {
			if prompt, err := r.Log.Prompt(ctx, *next.run); err != nil || prompt.Text != "" {
				return err
			}
		}
		r.steps = append(r.steps, next)
	}
	return nil
}

func (r *rewinder) aimAtUndo(t timeline) error {
	if len(t.standing) == 0 {
		return agentproto.Errorf(agentproto.CodeNotFound, "there is no rewind to undo")
	}
	last := t.standing[len(t.standing)-1]
	r.steps, r.result.RunID = []step{last}, last.rewind.ToRunID
	r.event.ToRunID, r.event.Undone = last.rewind.ToRunID, true
	switch {
	case !last.rewind.Conversation:
	case slices.ContainsFunc(t.since(last.pos), func(later step) bool { return later.run != nil }):
		r.result.Notes = []string{"The conversation has gone on since that rewind, so only its files come back."}
	default:
		r.event.Conversation, r.event.Cuts = true, r.event.Cuts[:len(r.event.Cuts)-1]
	}
	return nil
}

func (r *rewinder) rewindFiles(ctx context.Context) error {
	store, err := r.openFor(ctx, checkpointsOf(r.steps)...)
	if err != nil {
		return err
	}
	defer store.Close()
	h, err := r.history(ctx, store, r.steps)
	if err != nil {
		return err
	}
	if len(h.dropped) > 0 {
		return r.errDropped(ctx, h.dropped[len(h.dropped)-1])
	}
	if _, err := os.Stat(h.root); err != nil {
		return agentproto.Errorf(agentproto.CodeNotFound, "%s is gone or has moved; put it back, or rewind only the conversation", h.root)
	}
	unlock, err := store.LockFolder(ctx, h.root)
	if err != nil {
		return err
	}
	defer unlock()

	draft := store.Draft(h.root)
	if err := draft.Add(ctx, snapshot.Reverse(h.changes)); err != nil {
		return err
	}
	if unknown := r.omitKept(draft, h.root); len(unknown) > 0 {
		return agentproto.Errorf(agentproto.CodeInvalidParams, "the rewind does not change %s; name a file to keep as the preview does", strings.Join(unknown, ", "))
	}
	rec := record{Folder: h.folder}
	if rec.Landing, err = r.planMerge(ctx, store, h, draft); err != nil {
		return err
	}
	var left []snapshot.Change
	rec.Changes, left = draft.Result()
	if err := r.describe(ctx, store, draft, rec.Changes, left); err != nil {
		return err
	}
	r.result.Notes = append(r.result.Notes, h.notes()...)
	if r.params.Preview || len(r.merged.Conflicts) > 0 || len(rec.Changes) == 0 && rec.Landing == nil {
		return nil
	}
	r.event.Files = first(r.result.Files)
	r.event.Saved, err = r.carryOut(ctx, store, h.root, rec)
	return err
}

// omitKept takes the files to keep out of the draft, whether they are named as in the preview
// or from the session's folder. It returns the names that fit no file.
func (r *rewinder) omitKept(draft *snapshot.Draft, root string) (unknown []string) {
	for _, name := range r.params.Keep {
		if !draft.Omit(pathFrom(root, realpath.Absolute(root, name))) && !draft.Omit(pathFrom(root, realpath.Absolute(r.Origin.Cwd, name))) {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

// planMerge adds the merge that goes with the rewind, or takes back the one that went with it.
func (r *rewinder) planMerge(ctx context.Context, store *snapshot.Store, h history, draft *snapshot.Draft) (*worktree.Landing, error) {
	if r.params.Undo && h.landing != nil {
		landing := h.landing.Reverse()
		return &landing, landing.Check(ctx)
	}
	if r.merging == nil {
		return nil, nil //nolint:nilnil // most rewinds have none
	}
	if r.merging.Checkout() != h.root || r.merging.Store.Location != store.Location {
		return nil, fmt.Errorf("the worktree %s did not come from %s", r.merging.Name(), h.root)
	}
	behind, err := r.merging.Behind(ctx)
	if err != nil {
		return nil, err
	}
	merge, err := r.merging.Plan(ctx, draft, len(behind) > 0)
	if len(behind) > 0 {
		r.result.Notes = append(r.result.Notes, "These commits stay: "+strings.Join(first(behind), "; "))
	}
	r.merged = merge.Result
	return &merge.Landing, err
}

func (r *rewinder) describe(ctx context.Context, store *snapshot.Store, draft *snapshot.Draft, changes, left []snapshot.Change) (err error) {
	for _, c := range changes {
		if draft.Merged(c.Path) {
			r.result.EditedSince = append(r.result.EditedSince, c.Path)
		}
	}
	r.result.LeftAlone, r.result.Reasons = snapshot.Paths(left), map[string]string{}
	for _, c := range left {
		r.result.Reasons[c.Path] = c.Obstacle
	}
	r.result.Files, err = store.Files(ctx, changes)
	r.merged.Files = r.result.Files
	return err
}

// errDropped says how far a rewind can still reach, given the latest step that is no longer stored.
func (r *rewinder) errDropped(ctx context.Context, latest step) error {
	runs, err := r.Log.Runs(ctx, r.ID)
	if err != nil {
		return err
	}
	advice := "rewind only the conversation"
	if i := slices.IndexFunc(runs, func(run session.Run) bool { return run.First > latest.pos }); i >= 0 {
		advice = fmt.Sprintf("go back to run %d or a later one, or %s", i+1, advice)
	}
	if r.params.Undo {
		return agentproto.Errorf(agentproto.CodeNotFound, "that rewind can no longer be undone: %s", overBudget())
	}
	return agentproto.Errorf(agentproto.CodeNotFound, "a rewind can no longer reach that far: %s; %s", overBudget(), advice)
}
