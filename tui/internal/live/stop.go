package live

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"magi/agentproto"
	"magi/internal/client"
	"magi/tui/internal/remote"
)

// stopPatience is how long a Stop waits behind earlier requests, such as the prompt that it stops.
const stopPatience = 100 * time.Millisecond

var errOvertaken = errors.New("not sent, as you stopped the session first")

// Stopping reports whether a Stop is under way.
func (s *Session) Stopping() bool { return s.stopping || s.State.Stopping }

// Stop ends the turn, every task and a scheduled resume. If an earlier request is
// stuck, it goes ahead of that.
func (s *Session) Stop() {
	if s.Untrusted != "" {
		s.Distrust()
	}
	if s.stopping || !s.Pending() {
		return
	}
	s.stopping = true
	var begun, needless atomic.Bool
	remote.Retry(s.Conn, func(ctx context.Context, c *client.Session) error {
		begun.Store(true)
		if needless.Load() {
			return nil
		}
		stopped, err := c.Stop(ctx)
		s.Loop.Post(func() { s.noteStop(&stopped) })
		return err
	}, func(err error) {
		s.stopping = false
		s.Report(err)
	})

	// Those that have yet to be sent may start work, so they need the Stop in its turn too.
	alone := s.Conn.Unsent() <= 1
	overtaken := slices.Clone(s.outbox)
	s.Loop.After(stopPatience, func() {
		// With nothing stored yet, nothing runs.
		if begun.Load() || s.Plain() || s.State.Pos == 0 || s.Outage != nil {
			return
		}
		for _, o := range overtaken {
			o.overtaken.Store(true)
		}
		needless.Store(alone)
		remote.Ahead(s.Conn, agentproto.TurnCancel, agentproto.RunParams{SessionID: s.State.SessionID}, func(result agentproto.TurnCancelResult, err error) {
			s.noteStop(result.Host)
			if err != nil {
				needless.Store(false)
				s.Report(err)
			}
		})
	})
}

// noteStop speaks for a Stop whose event, which says what ended and what survived, is held up.
func (s *Session) noteStop(stopped *agentproto.StopFinished) {
	if stopped != nil && stopped.Unlogged && len(stopped.Survivors) == 0 {
		s.Say("The work has stopped. That will show once the database can be written.")
	}
}
