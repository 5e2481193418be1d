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
	decided := agentproto.Answer{Decision: agentproto.Decline}
	if f.asker == nil {
		f.needed = append(f.needed, agentproto.Needed{})
	} else {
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
			decided = answer
		case !attended(f.Stdin): // the terminal has gone, and the question waits for `magi attach`
			return events, err
		}
	}
	err = f.session.Answer(ctx, approval.ApprovalID, decided)
	if agentproto.CodeOf(err) == agentproto.CodeNotFound { // another client was first
		err = nil
	}
	return events, err
}

// untilClosed collects the run's events until an approval is no longer open, or no more can come.
func (f *follower) untilClosed(ctx context.Context, approval agentproto.Approval) (events []agentproto.Event) {
	open := func(a agentproto.Approval) bool { return a.ApprovalID == approval.ApprovalID }
	for (f.turn == nil || f.session.State.Run != nil) && slices.ContainsFunc(f.session.State.Approvals, open) {
		event, err := f.read(ctx)
		if err != nil {
			break
		}
		events = append(events, event)
	}
	return events
}
