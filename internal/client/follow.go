package client

import (
	"context"
	"errors"
	"slices"

	"magi/agentproto"
)

// ErrDeleted ends the following of a session that somebody deleted.
var ErrDeleted = errors.New("the session was deleted")

// Events waits for events and returns all that have come, for a client that keeps its own state.
func (s *Session) Events(ctx context.Context) ([]agentproto.Event, error) {
	events, err := s.Conn.Next(ctx)
	if s.plain != nil {
		return s.plain.complete(events, err)
	}
	return events, err
}

// Next returns the next event, after folding it into State.
func (s *Session) Next(ctx context.Context) (event agentproto.Event, err error) {
	for len(s.unread) == 0 {
		if s.unread, err = s.Events(ctx); err != nil {
			return event, err
		}
	}
	event, s.unread = s.unread[0], s.unread[1:]
	s.State.Apply(event)
	if _, deleted := event.Data.(agentproto.SessionDeleted); deleted {
		return event, ErrDeleted
	}
	return event, nil
}

// Until reads events until the attached session's State meets a condition.
func (s *Session) Until(ctx context.Context, met func(agentproto.State) bool) error {
	for s.State.SessionID != s.ID || !met(s.State) {
		if _, err := s.Next(ctx); err != nil {
			return err
		}
	}
	return nil
}

// UntilQuiet passes events to see until the session is [Quiet], and no task that has
// just ended may yet wake its agent.
func (s *Session) UntilQuiet(ctx context.Context, see func(agentproto.Event)) error {
	for mayWake := false; s.State.SessionID != s.ID || !Quiet(s.State) || mayWake; {
		patience, cancel := ctx, context.CancelFunc(func() {})
		if mayWake && Quiet(s.State) {
			patience, cancel = context.WithTimeout(ctx, agentproto.WakeGrace)
		}
		event, err := s.Next(patience)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return nil
		} else if err != nil {
			return err
		}
		see(event)
		switch data := event.Data.(type) {
		case agentproto.Task:
			mayWake = mayWake || data.MayWake()
		case agentproto.RunStarted:
			mayWake = false
		}
	}
	return nil
}

// Unfinished reports whether a run is open, or will begin with nobody asking.
func Unfinished(state agentproto.State) bool {
	return state.Run != nil || len(state.Queue) > 0 && !state.QueueHeld
}

// NeedsPerson reports whether the work waits for somebody to act.
func NeedsPerson(state agentproto.State) bool {
	return len(state.Approvals) > 0 || state.Limit != nil && state.Limit.ResumeAt.IsZero()
}

// Quiet reports whether no agent has more to say. A shell that was left running
// may never end, so it does not count.
func Quiet(state agentproto.State) bool {
	return !Unfinished(state) && !state.Stopping && !slices.ContainsFunc(state.RunningTasks(), agentproto.Task.IsAgent)
}

// Stoppable reports whether a Stop would end anything.
func Stoppable(state agentproto.State) bool {
	return state.Run != nil || len(state.Approvals) > 0 || len(state.StoppableTasks()) > 0
}

// Busy is [Stoppable] for a session in a list.
func Busy(entry agentproto.SessionEntry) bool {
	return entry.Host != nil && (entry.Host.State != agentproto.Idle || entry.Host.Tasks > 0)
}
