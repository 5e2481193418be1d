package headless

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mattn/go-isatty"

	"magi/agentproto"
	"magi/internal/plaintext"
)

const (
	// stopTimeout outlasts any Stop that is going to finish.
	stopTimeout = 20 * time.Second
	// With auto_resume off, --wait resumes by itself: this long after the reset,
	// or at this interval if the reset is not known.
	resumeMargin, resumeInterval = 2 * time.Second, time.Minute
)

// Options describe one turn.
type Options struct {
	Setup
	Prompt             string
	JSON, Wait, Detach bool

	// If Stdin and Stderr are a terminal, approvals are asked there.
	Stdin, Stdout, Stderr *os.File
}

// Run sends a prompt and follows its run to the end. If ctx ends, it stops the
// session and returns ErrStopped.
func Run(ctx context.Context, connect func(context.Context) (*agentproto.Client, error), opts Options) error {
	c, err := connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if opts.Detach && !c.Extended() {
		return fmt.Errorf("--detach needs a backend that has %s", agentproto.CapabilityHost)
	}
	f := &follower{Options: opts, client: c, printer: newPrinter(opts.Stdout, opts.Stderr, opts.JSON)}
	if f.ticking = isatty.IsTerminal(opts.Stderr.Fd()); f.ticking && attended(opts.Stdin) {
		f.asker = &asker{keys: keyboard{opts.Stdin}, out: opts.Stderr}
	}
	if f.sessionID, err = opts.attach(ctx, c); err != nil {
		return err
	}
	err = f.send(ctx)
	switch {
	case err == nil && opts.Detach:
		_, err = fmt.Fprintln(opts.Stdout, f.sessionID)
		return err
	case err == nil:
		err = f.follow(ctx)
	}
	if ctx.Err() != nil {
		err = f.stop(context.WithoutCancel(ctx))
	}
	f.printer.close()
	if errors.Is(err, agentproto.ErrDisconnected) && c.Extended() {
		return fmt.Errorf("%w\nThe work goes on: `magi result %s --wait` gives the answer", err, f.sessionID)
	}
	return err
}

// follower follows the run that takes one prompt.
type follower struct {
	Options
	client  *agentproto.Client
	printer printer
	state   agentproto.State
	ticking bool   // stderr is a terminal, where a countdown can be redrawn
	asker   *asker // nil with nobody to ask

	sessionID, messageID string
	runID                string // empty while the prompt is queued
	limitedAt            time.Time
	answered             string // an approval that stays in state until its event arrives
}

func (f *follower) send(ctx context.Context) error {
	params := agentproto.TurnStartParams{SessionID: f.sessionID, Prompt: f.Prompt}
	if f.client.Extended() {
		params.Host = &agentproto.TurnOptions{Queue: true, Policy: agentproto.Policy{NoWait: !f.Wait && !f.Detach, Unattended: !f.Detach && f.asker == nil}}
	} else if limit := f.client.Info().Limits.PromptBytes; limit > 0 && len(f.Prompt) > limit {
		return agentproto.Errorf(agentproto.CodeLimitExceeded, "the prompt has %d bytes, and this backend takes %d", len(f.Prompt), limit)
	}
	started, err := agentproto.TurnStart.Call(ctx, f.client, params)
	if started.Host != nil && started.Host.Queued {
		f.messageID = started.Host.MessageID
		f.printer.say("Queued behind the session's open run.")
	} else {
		f.runID = started.RunID
	}
	return err
}

func (f *follower) follow(ctx context.Context) error {
	for {
		events, err := f.next(ctx)
		if err != nil {
			return err
		}
		for _, event := range events {
			if done, err := f.handle(event); done || err != nil {
				return err
			}
		}
	}
}

// next waits for events, and meanwhile does what the run is waiting for.
func (f *follower) next(ctx context.Context) ([]agentproto.Event, error) {
	switch open := f.state.Approvals; {
	case f.runID != "" && len(open) > 0 && open[0].ApprovalID != f.answered && (f.asker != nil || !f.client.Extended()):
		return f.answer(ctx, open[0])
	case f.state.Limit != nil && f.Wait:
		return f.countDown(ctx, f.state.Limit)
	}
	return f.client.Next(ctx)
}

// countDown returns within a second, having shown how long the limit will last.
func (f *follower) countDown(ctx context.Context, limit *agentproto.Limit) ([]agentproto.Event, error) {
	resumeAt := limit.ResumeAt
	if resumeAt.IsZero() {
		if resumeAt = f.limitedAt.Add(resumeInterval); !limit.ResetAt.IsZero() {
			resumeAt = limit.ResetAt.Add(resumeMargin)
		}
		if time.Now().After(resumeAt) {
			_, _ = agentproto.TurnResume.Call(ctx, f.client, agentproto.SessionParams{SessionID: f.sessionID}) // if it fails, the events say why
		}
	}
	if f.ticking {
		f.printer.tick(fmt.Sprintf("Resuming in %s", max(0, time.Until(resumeAt)).Round(time.Second)))
	}
	second, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	events, err := f.client.Next(second)
	if errors.Is(err, context.DeadlineExceeded) {
		err = ctx.Err()
	}
	return events, err
}

func (f *follower) handle(event agentproto.Event) (done bool, err error) {
	f.state.Apply(event)
	switch data := event.Data.(type) {
	case agentproto.SessionDeleted:
		return true, errors.New("the session was deleted")
	case agentproto.Limit:
		f.limitedAt = time.Now()
	case agentproto.InputPersisted:
		if data.MessageID == f.messageID {
			f.runID = event.RunID
		}
	case agentproto.InputRemoved:
		if data.MessageID == f.messageID {
			return true, fmt.Errorf("%w: somebody took the prompt back", ErrStopped)
		}
	case agentproto.QueueHeld:
		if data.Held && slices.ContainsFunc(f.state.Queue, func(q agentproto.InputQueued) bool { return q.MessageID == f.messageID }) {
			return true, fmt.Errorf("%w: the prompt is held in the queue; `magi attach %s` shows it", ErrUnfinished, f.sessionID)
		}
	}
	_, warning := event.Data.(agentproto.Notice)
	if f.runID == "" || event.RunID != f.runID && !warning {
		return false, nil
	}

	if f.JSON {
		err = json.NewEncoder(f.Stdout).Encode(event)
	}
	f.printer.print(event.Data)
	if end, ok := event.Data.(agentproto.RunFinished); ok {
		return true, f.finished(end)
	}
	return false, cmp.Or(err, f.printer.err)
}

func (f *follower) finished(end agentproto.RunFinished) error {
	if tasks := len(f.state.RunningTasks()); tasks > 0 {
		f.printer.say(fmt.Sprintf("Still running: %s. `magi stop %s` ends them.", plaintext.Count(tasks, "task"), f.sessionID))
	}
	if end.Failure == nil && end.ErrorCode != nil {
		end.Failure = &agentproto.Failure{Class: *end.ErrorCode}
	}
	return outcomeError(f.sessionID, end.Outcome, end.Failure)
}

// stop stops the session, and prints what is left of the run.
func (f *follower) stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	f.asker = nil
	params := agentproto.RunParams{SessionID: f.sessionID}
	if !f.client.Extended() {
		params.RunID = f.runID
	}
	_, err := agentproto.TurnCancel.Call(ctx, f.client, params)
	if err != nil && f.client.Extended() {
		return fmt.Errorf("the run may not have stopped; try `magi stop %s`: %w", f.sessionID, err)
	}
	// A plain backend that refuses is stopped by ending it, which the caller does.
	if err == nil && f.runID != "" && (f.state.LastRun == nil || f.state.LastRun.RunID != f.runID) {
		_ = f.follow(ctx) // however it ended, the person asked for a Stop
	}
	return ErrStopped
}
