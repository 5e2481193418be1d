package backend

import (
	"cmp"
	"context"
	"slices"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/fork"
	"magi/internal/link"
	"magi/internal/worktree"
	"magi/session"
)

func (b *backend) fork(ctx context.Context, p agentproto.ForkParams) (any, error) {
	state, err := b.stored(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	if state.Title == "" {
		return nil, agentproto.Errorf(agentproto.CodeNotFound, "the session has nothing to copy yet")
	}
	source, opts := b.checkpointsOf(state), fork.Options{Before: p.Before, Worktree: p.Worktree}
	if p.Worktree == "" {
		return later(func(ctx context.Context) (any, error) { return fork.Make(ctx, source, opts) }), nil
	}
	var made agentproto.ForkResult
	err = b.makeWorktree(ctx, func(ctx context.Context) (err error) {
		made, err = fork.Make(ctx, source, opts)
		return err
	})
	return made, err
}

func (b *backend) readRace(ctx context.Context, p agentproto.SessionParams) (result agentproto.RaceResult, err error) {
	state, err := b.stored(ctx, p.SessionID)
	if err != nil {
		return result, err
	}
	if state.Race == nil {
		return result, agentproto.Errorf(agentproto.CodeNotFound, "the session has had no race")
	}
	for _, task := range state.Race.Attempts {
		attempt, err := b.attempt(ctx, task)
		if err != nil {
			return result, err
		}
		result.Attempts = append(result.Attempts, attempt)
	}
	return result, nil
}

// attempt describes an attempt by its own session. Its task speaks only for what that cannot:
// the start, the check, and a Stop.
func (b *backend) attempt(ctx context.Context, task agentproto.Task) (agentproto.Attempt, error) {
	wish := catalog.Parse(task.Command)
	a := agentproto.Attempt{Provider: wish.Provider, Model: wish.Model, State: agentproto.Idle, CheckExitCode: task.ExitCode}
	switch task.State {
	case agentproto.WorkRunning:
		a.State = agentproto.Running
	case agentproto.WorkStopped:
		a.Outcome = agentproto.Cancelled
	case agentproto.WorkCompleted:
		a.Outcome = agentproto.Completed
	default:
		a.Outcome, a.Problem = agentproto.Failed, task.Report
	}
	state, err := b.store.State(ctx, task.ChildID)
	if agentproto.CodeOf(err) == agentproto.CodeUnknownSession || err == nil && state.Title == "" { // it is not whole yet
		return a, nil
	} else if err != nil {
		return a, err
	}
	a.SessionID, a.Provider, a.Model, a.CostUSD = state.SessionID, state.Selection.Provider, state.Selection.Model, state.Usage.CostUSD
	if tree, ok := worktree.At(b.Home, state.Origin.Cwd); ok {
		a.Work = *tree.Summary()
	}
	runs, err := b.store.Runs(ctx, state.SessionID)
	runs = slices.DeleteFunc(runs, func(run session.Run) bool { return run.First < state.Fork.Pos })
	for _, run := range runs {
		result, err := b.store.Result(ctx, run)
		if err != nil {
			return a, err
		}
		a.Answer, a.Needed = cmp.Or(result.Text, a.Answer), append(a.Needed, result.Needed...)
		a.DurationMS += result.Duration().Milliseconds()
	}
	switch {
	case state.Run != nil: // perhaps on a later prompt of the person's
		a.State, a.Outcome, a.Problem = state.Activity(), "", ""
		if state.Limit != nil {
			a.ResetAt = state.Limit.ResumeAt
		}
	case len(runs) == 0:
	case task.State == agentproto.WorkRunning:
		a.Checking = state.LastRun.Outcome == agentproto.Completed
	default:
		failure := cmp.Or(state.LastRun.Failure, &agentproto.Failure{})
		a.Outcome, a.Problem, a.Class, a.ResetAt = state.LastRun.Outcome, failure.Message, failure.Class, failure.ResetAt
	}
	return a, err
}

// merge takes the merge of a race's attempt to the session that holds the race.
func (b *backend) merge(ctx context.Context, p agentproto.MergeParams) (any, error) {
	state, err := b.stored(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	method, id := agentproto.SessionMerge, p.SessionID
	if from := state.Fork; from != nil && from.Attempt && b.exists(ctx, from.From) {
		method, id, p.SessionID = link.Keep, from.From, state.SessionID
	}
	to, err := b.target(ctx, id)
	return laterInOrder(func(ctx context.Context) (any, error) { return callHost(ctx, b, to, method, p) }), err
}

// rewind takes the first undo in the copy of a kept attempt to the session that kept it.
func (b *backend) rewind(ctx context.Context, p agentproto.RewindParams) (any, error) {
	state, err := b.stored(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	if from := state.Fork; p.Undo && from != nil && from.KeptBy != "" && b.exists(ctx, from.KeptBy) {
		if _, pos, err := b.store.LastRewind(ctx, state.SessionID); err == nil && pos < from.Pos {
			to, err := b.target(ctx, from.KeptBy)
			return laterInOrder(func(ctx context.Context) (any, error) {
				undone, err := callHost(ctx, b, to, link.Keep, agentproto.MergeParams{SessionID: from.From, Undo: true, Preview: p.Preview})
				return agentproto.RewindResult{Files: undone.Files, Notes: undone.Notes, ContinuesIn: undone.ContinuesIn}, err
			}), err
		}
	}
	to, err := b.target(ctx, p.SessionID)
	return laterInOrder(func(ctx context.Context) (any, error) { return callHost(ctx, b, to, agentproto.SessionRewind, p) }), err
}

func (b *backend) exists(ctx context.Context, id string) bool {
	_, err := b.store.Resolve(ctx, id)
	return err == nil
}

func (b *backend) race(ctx context.Context, p agentproto.RaceParams) (any, error) {
	if n := len(p.Models); n == 0 || n > agentproto.MaxAttempts {
		return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "a race has 1 to %d attempts, not %d", agentproto.MaxAttempts, n)
	}
	if !p.Again {
		if err := b.checkPrompt(p.Prompt); err != nil {
			return nil, err
		}
	}
	to, err := b.target(ctx, p.SessionID)
	return laterInOrder(func(ctx context.Context) (any, error) { return callHost(ctx, b, to, agentproto.RaceStart, p) }), err
}
