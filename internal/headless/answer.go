package headless

import (
	"context"
	"errors"
	"slices"
	"sync"

	"magi/agentproto"
)

// answer answers an approval, and returns the events that came meanwhile. With nobody to
// ask it declines, which a host would have done itself.
func (f *follower) answer(ctx context.Context, approval agentproto.Approval) (events []agentproto.Event, err error) {
	f.answered = approval.ApprovalID
	params := agentproto.ApprovalAnswerParams{SessionID: f.sessionID, ApprovalID: approval.ApprovalID}
	if !f.client.Extended() {
		params.RunID = f.runID
	}
	if params.Decision = agentproto.Decline; f.asker != nil {
		f.printer.makeRoom()
		open, closed := context.WithCancel(ctx)
		var watching sync.WaitGroup
		watching.Go(func() {
			defer closed()
			events = f.untilClosed(open, approval)
		})
		answer, err := f.asker.ask(open, approval)
		closed()
		watching.Wait()
		switch {
		case errors.Is(err, context.Canceled):
			return events, nil
		case err == nil:
			params.Answer = answer
		case !attended(f.Stdin): // the terminal has gone, and the question waits for `magi attach`
			return events, err
		}
	}
	_, err = agentproto.ApprovalAnswer.Call(ctx, f.client, params)
	if agentproto.CodeOf(err) == agentproto.CodeNotFound { // another client was first
		err = nil
	}
	return events, err
}

// untilClosed collects events until an approval is no longer open, or no more can come.
func (f *follower) untilClosed(ctx context.Context, approval agentproto.Approval) (events []agentproto.Event) {
	closes := func(event agentproto.Event) bool {
		switch data := event.Data.(type) {
		case agentproto.ApprovalResolved:
			return data.ApprovalID == approval.ApprovalID
		case agentproto.RunFinished, agentproto.SessionDeleted:
			return true
		}
		return false
	}
	for {
		more, err := f.client.Next(ctx)
		if events = append(events, more...); err != nil || slices.ContainsFunc(more, closes) {
			return events
		}
	}
}
