package headless

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/plaintext"
)

// Race starts a race, waits for its attempts, and returns them. If ctx ends, it stops them
// all, and also returns ErrStopped. Of the Options it does not use JSON and Detach.
func Race(ctx context.Context, conn *agentproto.Client, opts Options, models []string, check string) ([]agentproto.Attempt, error) {
	f := newFollower(conn, opts)
	if err := f.attach(ctx); err != nil {
		return nil, err
	}
	s := f.session
	f.read = s.Next
	params := agentproto.RaceParams{SessionID: s.ID, Prompt: opts.Prompt, Typed: &opts.Typed, Models: models, Check: check, Policy: f.policy()}
	if _, err := client.Call(context.WithoutCancel(ctx), s, agentproto.RaceStart, params); err != nil {
		return nil, err
	}
	f.printer.say(fmt.Sprintf("Racing %s in session %s.", plaintext.Count(len(models), "attempt"), s.ID))
	err := f.followRace(ctx, len(models))
	if ctx.Err() != nil {
		err = f.stopRace(context.WithoutCancel(ctx))
	}
	if err != nil && !errors.Is(err, ErrStopped) {
		return nil, fmt.Errorf("%w\nThe race may go on: `magi attach %s` shows it", err, s.ID)
	}
	result, readErr := client.Call(context.WithoutCancel(ctx), s, agentproto.RaceRead, agentproto.SessionParams{SessionID: s.ID})
	if err == nil && readErr == nil {
		err = raceError(result.Attempts)
	}
	return result.Attempts, errors.Join(readErr, err)
}

func (f *follower) followRace(ctx context.Context, attempts int) error {
	for started, ended := false, 0; ended < attempts; {
		events, err := f.next(ctx)
		if err != nil {
			return err
		}
		for _, event := range events {
			switch data := event.Data.(type) {
			case agentproto.RaceStarted:
				started = true
				f.printer.print(agentproto.InputPersisted{Message: data.Message})
			case agentproto.Task:
				if started && data.Attempt && data.State != agentproto.WorkRunning {
					ended++
					f.printer.say(fmt.Sprintf("%s %s.", short(data.Command), data.State))
				}
			}
		}
	}
	return nil
}

func (f *follower) stopRace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	stopped, err := f.session.Stop(ctx)
	if err != nil {
		return err
	}
	f.printer.say(DescribeStop(stopped))
	return ErrStopped
}

// raceError is nil if the race has given at least one whole attempt.
func raceError(attempts []agentproto.Attempt) error {
	var needed []agentproto.Needed
	failed := errors.New("no attempt completed")
	for _, attempt := range attempts {
		if attempt.Class == agentproto.FailureUsageLimit || attempt.Class == agentproto.FailureOverloaded {
			failed = &FailedError{agentproto.Failure{Class: attempt.Class, Message: "no attempt completed", ResetAt: attempt.ResetAt}}
		}
		if attempt.Outcome == agentproto.Completed {
			if len(attempt.Needed) == 0 {
				return nil
			}
			needed = append(needed, attempt.Needed...)
		}
	}
	switch {
	case len(needed) > 0:
		return &UnattendedError{needed}
	case !slices.ContainsFunc(attempts, func(a agentproto.Attempt) bool { return a.Outcome != agentproto.Cancelled }):
		return ErrStopped
	}
	return failed
}
