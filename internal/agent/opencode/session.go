package opencode

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"magi/internal/agent"
)

// choreTimeout bounds the requests that an event calls for, so that a server
// that has hung is reported.
const choreTimeout = 30 * time.Second

var errClosed = errors.New("opencode was closed")

// session is a running server with one conversation. Once the loop has started,
// it alone touches the fields that change.
type session struct {
	*translator
	server *server
	stream *stream
	tools  agent.Toolbox

	// toCopy is a conversation that the first turn takes up in a copy.
	toCopy *sessionInfo

	offer           offer
	warnedOfService bool
	// toolsAdded, model and persona are what the server is known to be set to.
	toolsAdded   bool
	toolsReadyAt time.Time
	model        modelRef
	persona      string
	// pastStart is set once the events are no longer those of the start, whose results setUp has read.
	pastStart bool
	// lastEvent is when the newest event happened.
	lastEvent int64

	work chan func()
	life context.Context
	end  context.CancelCauseFunc
	done chan struct{}
}

func (s *session) loop() {
	defer close(s.done)
	defer s.stopFollowing()
	for s.life.Err() == nil {
		select {
		case work := <-s.work:
			work()
		case e, ok := <-s.stream.events:
			s.receive(e, ok)
		case <-s.server.process.Done():
			s.end(s.server.exitError())
		case <-s.life.Done():
		}
	}
	if err := context.Cause(s.life); !errors.Is(err, errClosed) {
		s.emit(agent.Exited{Err: err})
	}
}

// do runs one of the host's calls on the loop.
func (s *session) do(ctx context.Context, work func() error) error {
	result := make(chan error, 1)
	select {
	case s.work <- func() { result <- work() }:
	case <-s.done:
		return context.Cause(s.life)
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// await handles events, within a call, until the condition holds or the time is up.
func (s *session) await(ctx context.Context, longest time.Duration, condition func() bool) {
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	for !condition() && ctx.Err() == nil && s.life.Err() == nil {
		select {
		case e, ok := <-s.stream.events:
			s.receive(e, ok)
		case <-ctx.Done():
		}
	}
}

func (s *session) receive(e event, ok bool) {
	if !ok {
		s.end(agent.WithStderr(s.stream.err, s.server.process))
		return
	}
	slog.Debug("opencode event", "type", e.Type, "session", e.Data.SessionID)
	s.apply(e)
	if chore := s.choreFor(e); chore != nil {
		s.runChore(chore)
	}
	s.lastEvent = max(s.lastEvent, e.Created)
	if len(s.strays) > 0 {
		s.runChore(s.killStrays)
	}
	if s.turn != nil && s.turn.abort {
		s.runChore(s.abort)
	}
}

// choreFor returns the requests that an event calls for, if any.
func (s *session) choreFor(e event) func(context.Context) error {
	switch e.Type {
	case serverConnected:
		return func(ctx context.Context) error { return s.catchUp(ctx, e.Created) }
	case inboxEnqueued:
		s.pastStart = s.pastStart || e.Data.Item.Type != itemMove
	case pluginsUpdated:
		if s.pastStart {
			return s.checkPlugins
		}
	case personasUpdated:
		if s.pastStart {
			return s.readPersonas
		}
	case locationShutdown: // after an idle hour, the server forgets the folder and the MCP servers added to it
		s.toolsAdded = false
	default:
	}
	return nil
}

func (s *session) runChore(chore func(context.Context) error) {
	ctx, cancel := context.WithTimeout(s.life, choreTimeout)
	defer cancel()
	if err := chore(ctx); err != nil {
		s.end(agent.WithStderr(fmt.Errorf("keep up with opencode: %w", err), s.server.process))
	}
}

func followFile(path string, emit func(text string)) (stop func()) {
	return agent.Go(func(ctx context.Context) { agent.FollowFile(ctx, path, emit) })
}
