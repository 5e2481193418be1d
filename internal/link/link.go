// Package link connects to a session's host, starting one if there is none.
//
// A host speaks the same protocol as a backend, but takes only the methods that
// change a session, and sends no logged event: it says that the log has grown,
// and the reader reads on from its own position. So a reader that stalls holds
// up nobody, and a newer magi can join an older host.
//
// Each Link has one goroutine, which waits for word from the host and starts
// another if it dies.
package link

import (
	"context"
	"errors"
	"sync"

	"magi/agentproto"
	"magi/internal/config"
	"magi/session"
)

// The methods that only a host has.
const (
	// Select stores a selection that the caller has checked against the catalog.
	Select agentproto.Method[agentproto.SelectionChanged, agentproto.Empty] = "host.select"
	// Move stores a session's new paths, after which the host exits.
	Move agentproto.Method[agentproto.SessionMoved, agentproto.Empty] = "host.move"
	// Keep merges an attempt of a race that the session holds.
	Keep agentproto.Method[agentproto.MergeParams, agentproto.MergeResult] = "host.keep"
	// Prepare gets ready for a prompt that is being typed.
	Prepare agentproto.Method[PrepareParams, agentproto.Empty] = "host.prepare"
	// Leave does what closing the connection would, and answers when that is done.
	Leave agentproto.Method[agentproto.Empty, agentproto.Empty] = "host.leave"
)

// Observer is a capability that a client names if no person is behind it. A host then acts as if it were not attached.
const Observer = "host.observer"

// PrepareParams say whether the agent may start before its prompt. If not, the prompt will wait for the checkpoint, so that is begun.
type PrepareParams struct {
	StartAgent bool `json:"start_agent"`
}

// Grown is the event by which a host says that the log has grown.
type Grown struct{}

// EventName implements agentproto.Payload.
func (Grown) EventName() string { return "host.grown" }

// Link is a lasting connection to one session. It keeps the host from exiting.
type Link struct {
	home         config.Home
	store        *session.Store
	id           string
	capabilities []string

	news   chan struct{}
	cancel context.CancelFunc
	done   chan struct{}

	mu       sync.Mutex
	client   *agentproto.Client
	replaced chan struct{} // closed when client has been replaced or given up
	notices  []agentproto.Event
	err      error
}

// Open connects to a stored session, by its whole id.
func Open(ctx context.Context, home config.Home, store *session.Store, id string, capabilities ...string) (*Link, error) {
	l := &Link{home: home, store: store, id: id, capabilities: capabilities, news: make(chan struct{}, 1), done: make(chan struct{}), replaced: make(chan struct{})}
	var err error
	if l.client, err = l.connect(ctx); err != nil {
		return nil, err
	}
	ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	l.announce()
	go l.watch(ctx, l.client)
	return l, nil
}

// Close lets go of the host.
func (l *Link) Close() {
	l.cancel()
	<-l.done
}

// News receives when Read may have something new.
func (l *Link) News() <-chan struct{} { return l.news }

// Read returns the next events past a position, and any notice that the host
// could not log. When the session is deleted, its error has CodeUnknownSession.
func (l *Link) Read(ctx context.Context, after int64) ([]agentproto.Event, error) {
	events, more, err := l.store.Events(ctx, l.id, after)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	events, l.notices = append(events, l.notices...), nil
	if more || l.err != nil {
		l.announce()
	}
	if len(events) == 0 {
		return nil, l.err
	}
	return events, nil
}

// Next is Read that waits until there is something.
func (l *Link) Next(ctx context.Context, after int64) ([]agentproto.Event, error) {
	for {
		if events, err := l.Read(ctx, after); len(events) > 0 || err != nil {
			return events, err
		}
		select {
		case <-l.news:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Call calls one of the host's methods.
func Call[P, R any](ctx context.Context, l *Link, method agentproto.Method[P, R], params P) (R, error) {
	l.mu.Lock()
	client, replaced := l.client, l.replaced
	l.mu.Unlock()
	result, err := method.Call(ctx, client, params)
	if !errors.Is(err, agentproto.ErrDisconnected) {
		return result, err
	}
	// The request may have been carried out, so it is not sent again. Waiting
	// lets the caller's next one find a host.
	select {
	case <-replaced:
	case <-ctx.Done():
	}
	return result, agentproto.Errorf(agentproto.CodeFailed, "the session's host ended before it answered; look at the session, then try again")
}

func (l *Link) announce() {
	select {
	case l.news <- struct{}{}:
	default:
	}
}

func (l *Link) watch(ctx context.Context, client *agentproto.Client) {
	defer close(l.done)
	for {
		l.listen(ctx, client)
		_ = client.Close()
		err := ctx.Err()
		if err == nil {
			client, err = l.connect(ctx)
		}
		l.mu.Lock()
		close(l.replaced)
		if l.err = err; err == nil {
			l.client, l.replaced = client, make(chan struct{})
		}
		l.mu.Unlock()
		l.announce()
		if err != nil {
			return
		}
	}
}

func (l *Link) listen(ctx context.Context, client *agentproto.Client) {
	for {
		events, err := client.Next(ctx)
		if err != nil {
			return
		}
		for _, event := range events {
			if _, ok := event.Data.(agentproto.Notice); ok {
				l.mu.Lock()
				l.notices = append(l.notices, event)
				l.mu.Unlock()
			}
		}
		l.announce()
	}
}
