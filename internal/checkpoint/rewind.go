package checkpoint

import (
	"context"
	"fmt"
	"slices"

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
	if r.last, r.lastPos, err = store.LastRewind(ctx, state.SessionID); err != nil {
		return r.result, nil, err
	}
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
		err = r.repo.Restore(ctx, r.event.Saved, r.target)
	}
	if err != nil { // the run must stay, for the next try to find it
		r.event.Conversation, r.event.Cuts = false, r.last.Cuts
	}
	return r.result, &r.event, err
}

type rewinder struct {
	store   *session.Store
	state   agentproto.State
	runs    []session.Run
	last    agentproto.Rewound
	lastPos int64

	repo   *workspace.Repo
	target string // the checkpoint to restore, if any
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
	r.event = agentproto.Rewound{ToRunID: run.ID, Conversation: params.Conversation, Cuts: r.last.Cuts}
	if params.Conversation {
		r.event.Cuts = append(slices.Clip(r.last.Cuts), agentproto.Span{From: run.First, To: r.state.Pos + 1})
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
	if r.lastPos == 0 || r.last.Undone || len(r.runs) > 0 && r.runs[len(r.runs)-1].First > r.lastPos {
		return agentproto.Errorf(agentproto.CodeNotFound, "there is no rewind to undo; one can be undone until the next run starts")
	}
	r.result = agentproto.RewindResult{RunID: r.last.ToRunID}
	r.event = agentproto.Rewound{ToRunID: r.last.ToRunID, Conversation: r.last.Conversation, Cuts: r.last.Cuts, Undone: true}
	if r.last.Conversation {
		r.event.Cuts = r.last.Cuts[:len(r.last.Cuts)-1]
	}
	r.target = r.last.Saved
	run, err := r.store.Run(ctx, r.last.ToRunID)
	r.pauses = [][2]string{{run.Before, ""}}
	return err
}

func (r *rewinder) planFiles(ctx context.Context, preview bool) (err error) {
	if r.repo, err = workspace.Open(ctx, r.state.Origin.Cwd); err != nil {
		return err
	}
	name := fmt.Sprintf("rewind-%d", r.state.Pos)
	if preview {
		name = "now"
	}
	now, err := r.repo.Checkpoint(ctx, r.state.SessionID, name)
	if err != nil {
		return err
	}
	plan, err := r.repo.Plan(ctx, now.Commit, r.target)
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
