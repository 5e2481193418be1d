package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/checkpoint"
	"magi/internal/delegate"
	"magi/internal/fork"
	"magi/internal/host/machine"
	"magi/internal/plaintext"
	"magi/internal/workspace"
	"magi/session"
)

func (h *host) race(ctx context.Context, p agentproto.RaceParams) (_ agentproto.Empty, err error) {
	race := agentproto.RaceStarted{Check: p.Check, Policy: p.Policy}
	if _, err := workspace.Open(ctx, h.origin.Cwd); errors.Is(err, workspace.ErrNoRepo) {
		return agentproto.Empty{}, fmt.Errorf("a race needs a git repository, and %s is not in one", h.origin.Cwd)
	}
	if p.Again {
		race.Again, race.Message, err = h.lastPrompt(ctx)
	} else {
		race.Text = p.Prompt
		h.attachments().AttachTo(&race.Message, *cmp.Or(p.Typed, &p.Prompt))
	}
	if err != nil {
		return agentproto.Empty{}, err
	}
	return agentproto.Empty{}, h.tell(func() error { return h.machine.Race(race, p.Models) })
}

// lastPrompt returns the latest run that a person's prompt began, and that prompt.
func (h *host) lastPrompt(ctx context.Context) (runID string, prompt agentproto.Message, err error) {
	runs, err := h.store.Runs(ctx, h.SessionID)
	if err != nil {
		return "", prompt, err
	}
	for _, run := range slices.Backward(runs) {
		switch prompt, err = h.store.Prompt(ctx, run); {
		case err != nil:
			return "", prompt, err
		case prompt.Text != "" && run.Before == "":
			return "", prompt, h.files.Unrecorded(ctx, run.First)
		case prompt.Text != "":
			return run.ID, prompt, nil
		}
	}
	return "", prompt, agentproto.Errorf(agentproto.CodeNotFound, "there is no prompt to try again")
}

// job says what a child's watcher is to do. It runs in the loop.
func (h *host) job(e machine.WatchChild) delegate.Job {
	race := h.machine.State().Race
	if !e.Task.Attempt || race == nil {
		return delegate.Job{Prompt: e.Prompt}
	}
	job := delegate.Job{Prompt: e.Prompt, Typed: h.attachments().Naming(race.Message), Policy: race.Policy, Check: race.Check}
	if e.Prompt != "" { // or else it is watched again after a crash
		job.Make = func(ctx context.Context) error { return h.makeAttempt(ctx, e.Task, race.Again) }
	}
	return job
}

func (h *host) makeAttempt(ctx context.Context, task agentproto.Task, again string) error {
	selection, err := h.selectStartable(ctx, catalog.Parse(task.Command))
	if err != nil {
		return err
	}
	_, err = fork.Make(ctx, h.files.Session, fork.Options{
		ID: task.ChildID, Before: again, Selection: &selection, Forked: agentproto.Forked{Attempt: true, Again: again},
		Worktree: strings.Trim(selection.Provider, "-") + "-" + plaintext.Head(task.ChildID, len("01234567")),
	})
	return err
}

// keep merges an attempt of one of this session's races, after taking back the run that it
// tried again, if any. A copy of the attempt then carries its conversation on in this folder.
func (h *host) keep(ctx context.Context, p agentproto.MergeParams) (agentproto.MergeResult, error) {
	attempt, err := h.store.State(ctx, p.SessionID)
	if err != nil && !p.Undo { // an undo needs nothing of it
		return agentproto.MergeResult{}, err
	}
	state, err := ask(h, func() (agentproto.State, error) { return h.machine.State(), h.machine.BeginRewind() })
	if err != nil {
		return agentproto.MergeResult{}, err
	}
	from := checkpoint.Session{Log: h.store, Home: h.Home, ID: p.SessionID, Origin: attempt.Origin}
	var result agentproto.MergeResult
	var rewound *agentproto.Rewound
	if p.Undo {
		result, rewound, err = h.files.Unkeep(h.crew.untilStop(), state.Pos, from.ID, p.Preview)
		result.ContinuesIn = h.SessionID
	} else {
		result, rewound, err = h.files.Keep(h.crew.untilStop(), state.Pos, from, attempt.Fork.Again, p.Preview)
	}
	err = cmp.Or(h.tell(func() error { h.machine.EndRewind(rewound); return nil }), explainStop(err))
	if err != nil || rewound == nil || p.Undo {
		return result, err
	}
	made, err := fork.Make(ctx, from, fork.Options{Into: &state, Forked: agentproto.Forked{KeptBy: h.SessionID}})
	if err != nil {
		return result, fmt.Errorf("the files are merged, but the conversation is still only in its worktree: %w", session.Explain(h.Home.Database(), err))
	}
	result.ContinuesIn = made.SessionID
	return result, nil
}
