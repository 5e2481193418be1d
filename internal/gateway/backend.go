package gateway

import (
	"context"
	"sync"

	"magi/agentproto"
	"magi/catalog"
)

// backend is the connection through which one POST starts its run. Choosing a model,
// making a session and checking trust are then the same as for every other client.
type backend struct {
	client   *agentproto.Client // nil until it is needed
	draining sync.WaitGroup
}

func (b *backend) close() {
	if b.client != nil {
		_ = b.client.Close() // nothing is left to say
		b.draining.Wait()
		b.client = nil
	}
}

// attach opens a session, or makes one if sessionID is empty, and returns its state.
func (b *backend) attach(ctx context.Context, sessionID string) (state agentproto.State, err error) {
	if sessionID == "" {
		_, err = agentproto.SessionCreate.Call(ctx, b.client, agentproto.SessionCreateParams{})
	} else {
		_, err = agentproto.SessionOpen.Call(ctx, b.client, agentproto.SessionOpenParams{SessionID: sessionID})
	}
	for err == nil && state.SessionID == "" {
		var events []agentproto.Event
		events, err = b.client.Next(ctx)
		for _, event := range events {
			state.Apply(event)
		}
	}
	// From here on events are read from the log, at the client's pace. These would pile up.
	b.draining.Go(func() {
		for gone := error(nil); gone == nil; {
			_, gone = b.client.Next(context.WithoutCancel(ctx))
		}
	})
	return state, err
}

// prepare readies a session for the request's prompt, and returns its id.
func (b *backend) prepare(ctx context.Context, request startRequest) (string, error) {
	state, err := b.attach(ctx, request.SessionID)
	id := state.SessionID
	if err == nil && state.Run != nil {
		err = errBusy(id)
	}
	if wish := catalog.Parse(request.Model); err == nil && request.Model+request.Effort != "" {
		_, err = b.client.Select(ctx, id, wish.Provider, wish.Model, request.Effort)
	}
	if err == nil && request.Mode != "" {
		_, err = agentproto.ModeSet.Call(ctx, b.client, agentproto.ModeSetParams{SessionID: id, Mode: request.Mode})
	}
	return id, err
}

func errBusy(sessionID string) error {
	return agentproto.Errorf(agentproto.CodeBusy, "session %s has a run open: wait for its result, or stop it", sessionID)
}
