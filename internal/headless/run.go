// Package headless runs a turn without the interface, for `magi run` and `magi result`.
//
// While the person is being asked, one goroutine reads on, to see whether another client answers.
package headless

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"

	"magi/agentproto"
	"magi/internal/client"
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
	client.Options
	// Typed is the part of the Prompt that was not piped in.
	Prompt, Typed      string
	JSON, Wait, Detach bool

	// If Stdin and Stderr are a terminal, approvals are asked there.
	Stdin, Stdout, Stderr *os.File
}

// Run sends a prompt and follows its run to the end. If ctx ends, it cancels the
// prompt and returns ErrStopped.
func Run(ctx context.Context, conn *agentproto.Client, opts Options) error {
	if opts.Detach && !conn.Extended() {
		return fmt.Errorf("--detach needs a backend that has %s", agentproto.CapabilityHost)
	}
	f := newFollower(conn, opts)
	if err := f.attach(ctx); err != nil {
		return err
	}
	err := f.send(ctx)
	switch {
	case err == nil && opts.Detach:
		return f.detach(ctx)
	case err == nil:
		err = f.follow(ctx)
	}
	if ctx.Err() != nil {
		err = f.cancel(context.WithoutCancel(ctx))
	}
	return cmp.Or(f.printer.close(f.outcome), f.session.Lost(err))
}

// follower follows the run that takes one prompt, or a race.
type follower struct {
	Options
	session *client.Session
	turn    *client.Turn // nil in a race
	// read returns the next event that is followed.
	read    func(context.Context) (agentproto.Event, error)
	printer *printer
	ticking bool   // stderr is a terminal, where a countdown can be redrawn
	asker   *asker // nil with nobody to ask

	limitedAt time.Time
	outcome   agentproto.Outcome
	needed    []agentproto.Needed
	answered  string // an approval that stays in the state until its event arrives
}

func newFollower(conn *agentproto.Client, opts Options) *follower {
	f := &follower{Options: opts, session: client.New(conn, opts.Options), printer: newPrinter(opts.Stdout, opts.Stderr, opts.JSON)}
	f.ticking = isatty.IsTerminal(opts.Stderr.Fd())
	if f.ticking && attended(opts.Stdin) {
		f.asker = &asker{keys: keyboard{opts.Stdin}, out: opts.Stderr}
	}
	return f
}

// attach returns once the session's state is known.
func (f *follower) attach(ctx context.Context) error {
	if err := f.session.Attach(ctx); errors.Is(err, client.ErrNoSession) {
		return fmt.Errorf("%w; leave out -c to start one", err)
	} else if err != nil {
		return err
	}
	return f.session.Until(ctx, func(agentproto.State) bool { return true })
}

func (f *follower) policy() agentproto.Policy {
	return agentproto.Policy{NoWait: !f.Wait && !f.Detach, Unattended: !f.Detach && f.asker == nil}
}

func (f *follower) send(ctx context.Context) (err error) {
	f.turn, err = f.session.Send(ctx, f.Prompt, agentproto.TurnOptions{Queue: true, Typed: &f.Typed, Policy: f.policy()})
	f.read = f.turn.Next
	if err != nil {
		return err
	}
	f.introduce(ctx)
	if f.turn.Queued {
		f.printer.say("Queued behind the session's open run.")
	}
	return nil
}

// introduce names what the command line left open.
func (f *follower) introduce(ctx context.Context) {
	if f.Provider != "" && !f.Continue {
		return
	}
	status, err := agentproto.GetStatus.Call(ctx, f.session.Conn, agentproto.Empty{})
	model := strings.TrimSuffix(status.Provider+"/"+status.Model, "/")
	switch mode := cmp.Or(f.Mode, f.session.State.Mode); {
	case err != nil: // following the run meets the same trouble
	case f.Continue && mode != "":
		f.printer.say(fmt.Sprintf("Continuing session %s with %s, in %s mode.", f.session.ID, model, mode))
	case f.Continue:
		f.printer.say(fmt.Sprintf("Continuing session %s with %s.", f.session.ID, model))
	default:
		f.printer.say(fmt.Sprintf("Using %s.", model))
	}
}

// detach says what the prompt attached, and prints the session's id.
func (f *follower) detach(ctx context.Context) error {
	for {
		event, err := f.session.Next(ctx)
		if err != nil {
			return err
		}
		var message agentproto.Message
		switch data := event.Data.(type) {
		case agentproto.InputQueued:
			message = data.Message
		case agentproto.InputPersisted:
			message = data.Message
		}
		if message.MessageID == f.turn.MessageID {
			f.printer.print(agentproto.InputPersisted{Message: message})
			_, err = fmt.Fprintln(f.Stdout, f.session.ID)
			return err
		}
	}
}

func (f *follower) follow(ctx context.Context) error {
	for {
		events, err := f.next(ctx)
		for _, event := range events {
			if done, err := f.handle(event); done || err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, client.ErrTakenBack):
			return fmt.Errorf("%w: %w", ErrStopped, err)
		case errors.Is(err, client.ErrHeld):
			return fmt.Errorf("%w: %w; `magi attach %s` shows it", ErrUnfinished, err, f.session.ID)
		case err != nil:
			return err
		}
	}
}

// next waits for events, and meanwhile does what the run is waiting for.
func (f *follower) next(ctx context.Context) ([]agentproto.Event, error) {
	state := f.session.State
	switch open := state.Approvals; {
	case (f.turn == nil || !f.turn.Queued) && len(open) > 0 && open[0].ApprovalID != f.answered && (f.asker != nil || !f.session.Conn.Extended()):
		return f.answer(ctx, open[0])
	case state.Limit != nil && f.Wait:
		return f.countDown(ctx, state.Limit)
	}
	return f.readOne(ctx)
}

func (f *follower) readOne(ctx context.Context) ([]agentproto.Event, error) {
	event, err := f.read(ctx)
	if err != nil {
		return nil, err
	}
	return []agentproto.Event{event}, nil
}

// countDown returns within a second, having shown how long the limit will last.
func (f *follower) countDown(ctx context.Context, limit *agentproto.Limit) ([]agentproto.Event, error) {
	resumeAt := limit.ResumeAt
	if resumeAt.IsZero() {
		resumeAt = f.limitedAt.Add(resumeInterval)
		if !limit.ResetAt.IsZero() {
			resumeAt = limit.ResetAt.Add(resumeMargin)
		}
		if time.Now().After(resumeAt) {
			_, _ = client.Call(ctx, f.session, agentproto.TurnResume, agentproto.SessionParams{SessionID: f.session.ID}) // if it fails, the events say why
		}
	}
	if f.ticking {
		f.printer.tick(fmt.Sprintf("Resuming in %s", max(0, time.Until(resumeAt)).Round(time.Second)))
	}
	second, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	events, err := f.readOne(second)
	if errors.Is(err, context.DeadlineExceeded) {
		err = ctx.Err()
	}
	return events, err
}

func (f *follower) handle(event agentproto.Event) (done bool, err error) {
	if f.JSON {
		err = json.NewEncoder(f.Stdout).Encode(event)
	}
	f.printer.print(event.Data)
	switch data := event.Data.(type) {
	case agentproto.Limit:
		f.limitedAt = time.Now()
	case agentproto.ApprovalResolved:
		if data.Needed != nil {
			f.needed = append(f.needed, *data.Needed)
		}
	case agentproto.RunFinished:
		f.outcome = data.Outcome
		return true, f.finished(data)
	}
	return false, cmp.Or(err, f.printer.err)
}

func (f *follower) finished(end agentproto.RunFinished) error {
	if tasks := len(f.session.State.StoppableTasks()); tasks > 0 {
		f.printer.say(fmt.Sprintf("Still running: %s. `magi stop %s` ends them.", plaintext.Count(tasks, "task"), f.session.ID))
	}
	return outcomeError(f.session.ID, end.Outcome, end.Failure, f.needed)
}

// cancel takes the prompt back or stops its run, and prints what is left of that.
func (f *follower) cancel(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	f.asker = nil
	if err := f.turn.Cancel(ctx); err != nil {
		return fmt.Errorf("the run may not have stopped; try `magi stop %s`: %w", f.session.ID, err)
	}
	switch last := f.session.State.LastRun; {
	case f.turn.Queued:
		return fmt.Errorf("%w: %w", ErrStopped, client.ErrTakenBack)
	case f.turn.RunID != "" && (last == nil || last.RunID != f.turn.RunID):
		_ = f.follow(ctx) // however it ended, the person asked for a Stop
	}
	return ErrStopped
}
