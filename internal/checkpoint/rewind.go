package checkpoint

import (
	"context"
	"slices"
	"time"

	"magi/agentproto"
	"magi/internal/workspace"
	"magi/session"
)

// Rewind does or previews a rewind of a session that has no run open. It
// returns the event that records it; nil if nothing was touched. If some files
// could not be restored there is both an event and an error, so that what was
// done can be undone.
func Rewind(ctx context.Context, store *session.Store, state agentproto.State, params agentproto.RewindParams) (agentproto.RewindResult, *agentproto.Rewound, error) {
	r := rewinder{store: store, state: state}
	var err error
	if r.runs, err = store.Runs(ctx, state.SessionID); err != nil {
		return r.result, nil, err
	}
	last, _, err := store.LastRewind(ctx, state.SessionID)
	if err != nil {
		return r.result, nil, err
	}
	r.cuts = last.Cuts
	if params.Undo {
		err = r.aimAtUndo(ctx)
	} else {
		err = r.aimAtRun(ctx, params)
	}
	if err == nil && r.target != "" {
		err = r.planFiles(ctx, params.Preview)
	}
	if err != nil || params.Preview {
		return r.result, nil, err
	}
	if r.target != "" {
		err = r.repo.Restore(ctx, r.event.Saved, r.target, r.past...)
	}
	if err != nil { // the run must stay, for the next try to find it
		r.event.Conversation, r.event.Cuts = false, r.cuts
		if params.Undo { // and so must the rewind
			return r.result, nil, err
		}
	}
	return r.result, &r.event, err
}

type rewinder struct {
	store *session.Store
	state agentproto.State
	runs  []session.Run
	cuts  []agentproto.Span // in force

	repo   *workspace.Repo
	target string   // the checkpoint to restore, if any
	past   []string // the checkpoints of every run, rewound or not
	// pauses are the times between runs, as pairs of checkpoints. The last is
	// open: it lasts until now.
	pauses [][2]string

	result agentproto.RewindResult
	event  agentproto.Rewound
}

func (r *rewinder) aimAtRun(ctx context.Context, params agentproto.RewindParams) error {
	if !params.Files && !params.Conversation {
		return agentproto.Errorf(agentproto.CodeInvalidParams, "say what to rewind: the files, the conversation or both")
	}
	i, err := session.FindRun(r.runs, params.RunID)
	if err != nil {
		return err
	}
	run := r.runs[i]
	r.result = agentproto.RewindResult{RunID: run.ID, Runs: len(r.runs) - i}
	r.event = agentproto.Rewound{ToRunID: run.ID, Conversation: params.Conversation, Cuts: r.cuts}
	if params.Conversation {
		r.event.Cuts = append(slices.Clip(r.cuts), agentproto.Span{From: run.First, To: r.state.Pos + 1})
	}
	if params.Files {
		if r.target = run.Before; r.target == "" && !params.Conversation {
			return errNone
		}
		r.result.Unrecorded = r.target == ""
		for j, later := range r.runs[i:] {
			// In a run that waited or crashed, the person's edits cannot be told from the agent's.
			if later.Waited || later.After == "" {
				later.After = later.Before
			}
			r.pauses = append(r.pauses, [2]string{later.After, firstBefore(r.runs[i+j+1:])})
		}
	}

	events, _, err := r.store.History(ctx, r.state.SessionID, session.HistoryQuery{After: run.First, Limit: 1})
	for _, event := range events {
		if prompt, ok := event.Data.(agentproto.InputPersisted); ok && prompt.TaskID == "" {
			r.result.Prompt = prompt.Text
		}
	}
	return err
}

func (r *rewinder) aimAtUndo(ctx context.Context) error {
	standing, err := r.standing(ctx)
	if err != nil {
		return err
	}
	if len(standing) == 0 {
		return agentproto.Errorf(agentproto.CodeNotFound, "there is no rewind to undo; one can be undone until the next run starts")
	}
	last := standing[len(standing)-1]
	r.result = agentproto.RewindResult{RunID: last.ToRunID}
	r.event = agentproto.Rewound{ToRunID: last.ToRunID, Conversation: last.Conversation, Cuts: r.cuts, Undone: true}
	if last.Conversation {
		r.event.Cuts = r.cuts[:len(r.cuts)-1]
	}
	r.target = last.Saved
	run, err := r.store.Run(ctx, last.ToRunID)
	r.pauses = [][2]string{{run.Before, ""}}
	return err
}

// standing returns the rewinds since the latest run that have not been undone, oldest first.
func (r *rewinder) standing(ctx context.Context) (rewinds []agentproto.Rewound, err error) {
	if r.state.LastRun == nil {
		return nil, nil
	}
	run, err := r.store.Run(ctx, r.state.LastRun.RunID)
	for pos, more := run.Last, true; more && err == nil; {
		var events []agentproto.Event
		events, more, err = r.store.Events(ctx, r.state.SessionID, pos)
		for _, event := range events {
			pos = event.Pos
			if rewound, ok := event.Data.(agentproto.Rewound); ok && rewound.Undone {
				rewinds = rewinds[:max(0, len(rewinds)-1)]
			} else if ok {
				rewinds = append(rewinds, rewound)
			}
		}
	}
	return rewinds, err
}

func (r *rewinder) planFiles(ctx context.Context, preview bool) (err error) {
	if r.repo, err = openAt(ctx, r.state.Origin.Cwd, r.target); err != nil {
		return err
	}
	name := "rewind-" + time.Now().UTC().Format("20060102T150405.000Z")
	if preview {
		name = "now"
	}
	now, err := r.repo.Checkpoint(ctx, r.state.SessionID, name)
	if err != nil {
		return err
	}
	if r.past, err = r.repo.Checkpoints(ctx, r.state.SessionID, "*"+beforeSuffix, "*"+afterSuffix); err != nil {
		return err
	}
	plan, err := r.repo.Plan(ctx, now.Commit, r.target, r.past...)
	if err != nil {
		return err
	}
	r.result.Files, r.result.LeftAlone = plan.Changes, plan.Kept
	r.event.Files, r.event.Saved = first(plan.Changes), now.Commit

	edited := map[string]bool{}
	for _, pause := range r.pauses {
		if pause[0] == "" {
			continue
		}
		if pause[1] == "" {
			pause[1] = now.Commit
		}
		changes, err := r.repo.Changes(ctx, pause[0], pause[1])
		if err != nil {
			return err
		}
		for _, change := range changes {
			edited[change.Path] = true
		}
	}
	for _, change := range plan.Changes {
		if edited[change.Path] {
			r.result.EditedSince = append(r.result.EditedSince, change.Path)
		}
	}
	return nil
}
