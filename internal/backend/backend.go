// Package backend serves the protocol to one client. It answers the catalog,
// lists and history itself, and passes whatever changes a session to that
// session's host.
//
// One goroutine, the loop, takes requests in order and follows the attached
// session's log. A request that is slow is handed to a goroutine of its own,
// which touches none of the loop's fields. Another goroutine reads ahead of the
// loop, so that a Stop can overtake whatever holds that up.
package backend

import (
	"context"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/config"
	"magi/internal/link"
	"magi/internal/providers"
	"magi/internal/workspace"
	"magi/session"
)

// Options are what a backend serves.
type Options struct {
	Home   config.Home
	Config config.Config
	// Folder is the workspace: an absolute path without symlinks.
	Folder  string
	Version string
}

type backend struct {
	Options
	server    *agentproto.Server
	routes    map[string]route
	providers *providers.Set
	catalog   *catalog.Catalog
	// store is set by openStore, which a Stop does without.
	store   *session.Store
	opening sync.Mutex
	// extended is set by initialize, before any other request is read.
	extended bool
	line     line
	shown    atomic.Pointer[shownSession]

	slow     sync.WaitGroup
	inFlight atomic.Int32

	// The rest belongs to the loop.
	// wanted is that of the job in hand.
	wanted      context.Context //nolint:containedctx // it saves every handler a parameter
	interactive bool
	// chosen is the latest selection that this client made or took as the default.
	chosen agentproto.Selection
	// blocked is open while a slow request that changes a session is under way.
	// Later requests wait for it; events do not.
	blocked  chan struct{}
	stopping bool

	attached attachment
	// revision is that of the selection, while none is stored.
	revision string
	served   servedCatalog
	plain    plainView
	watcher  *session.Watcher
	files    *workspace.Files
	filesOf  string // the folder of files
}

// Serve answers requests from in until that ends, the client says shutdown, or
// ctx ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	b := &backend{
		Options:   opts,
		server:    agentproto.NewServer(in, out),
		routes:    allRoutes(),
		providers: providers.New(opts.Home, opts.Config, os.Environ()),
	}
	b.catalog = b.providers.Catalog()
	b.attach(attachment{})
	defer b.closeStore()
	defer b.catalog.Close()
	defer b.stopWatching()
	defer b.server.Close()
	b.renewRevision()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := b.explain(b.loop(ctx))
	if err != nil {
		cancel()
	}
	b.slow.Wait() // a client may close its input and still read the answers
	b.detach(ctx)
	return err
}

func (b *backend) openStore(ctx context.Context) (err error) {
	b.opening.Lock()
	defer b.opening.Unlock()
	if b.store == nil {
		b.store, err = session.Open(ctx, b.Home.Database())
	}
	return err
}

func (b *backend) closeStore() {
	b.opening.Lock()
	defer b.opening.Unlock()
	if b.store != nil {
		_ = b.store.Close() // all that was written is committed
	}
}

// explain words the database's errors for a person.
func (b *backend) explain(err error) error { return session.Explain(b.Home.Database(), err) }

func (b *backend) loop(ctx context.Context) error {
	jobs := make(chan *job, maxWaiting)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	go b.readAhead(reading, jobs)
	for !b.stopping {
		requests := jobs
		if b.blocked != nil {
			requests = nil
		}
		var news <-chan struct{}
		// Requests go first, so that those pipelined behind turn.start are
		// answered before the run's events.
		if b.attached.link != nil && (requests == nil || len(jobs)+len(b.server.Requests()) == 0) {
			news = b.attached.link.News()
		}

		var err error
		select {
		case j, ok := <-requests:
			if !ok {
				return nil
			}
			err = b.take(ctx, j)
		case <-b.blocked:
			b.blocked = nil
		case <-news:
			err = b.relay(ctx)
		case <-b.sessionsChanged():
			err = b.server.Emit(agentproto.Event{Data: agentproto.SessionsChanged{}})
		case <-b.catalog.Changed():
			err = b.catalogChanged(ctx)
		case <-ctx.Done():
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A handler may return one of these in place of a result.
type (
	// later is the slow part of a request that only reads.
	later func(context.Context) (any, error)
	// laterInOrder is the slow part of a request that later ones must follow.
	laterInOrder func(context.Context) (any, error)
	// thenEmit is a result and the events that follow it.
	thenEmit struct {
		result any
		events []agentproto.Event
	}
)

// take does a job, unless a Stop has done it or undone it.
func (b *backend) take(ctx context.Context, j *job) error {
	defer b.line.remove(j)
	b.wanted = j.wanted
	switch {
	case j.taken.Swap(true):
		b.blocked = j.overtook
		return nil
	case j.wanted.Err() != nil && j.startsWork():
		return b.reply(j.Request, nil, errOvertaken)
	}
	return b.answer(ctx, j.Request)
}

// answer handles a request. Its error is the connection's, not the request's.
func (b *backend) answer(ctx context.Context, request *agentproto.Request) error {
	result, err := b.handle(ctx, request)
	if err != nil {
		return b.reply(request, nil, err)
	}
	switch result := result.(type) {
	case later:
		if most := agentproto.PlainLimits().PendingResponses; int(b.inFlight.Load()) >= most {
			return b.reply(request, nil, agentproto.Errorf(agentproto.CodeLimitExceeded, "%d requests are waiting already", most))
		}
		b.finish(ctx, request, result, func() {})
	case laterInOrder:
		blocked := make(chan struct{})
		b.blocked = blocked
		b.finish(ctx, request, later(result), func() { close(blocked) })
	case thenEmit:
		if err := b.reply(request, result.result, nil); err != nil {
			return err
		}
		return b.server.Emit(result.events...)
	default:
		return b.reply(request, result, nil)
	}
	return nil
}

func (b *backend) finish(ctx context.Context, request *agentproto.Request, work later, done func()) {
	b.inFlight.Add(1)
	b.slow.Go(func() {
		defer done()
		defer b.inFlight.Add(-1)
		result, err := work(ctx)
		_ = b.reply(request, result, err) // the loop meets a broken connection by itself
	})
}

func (b *backend) reply(request *agentproto.Request, result any, refusal error) error {
	slog.Debug("request", "method", request.Method, "refused", refusal != nil, "code", agentproto.CodeOf(refusal))
	return b.server.Reply(request, result, b.explain(refusal))
}

// relay sends the client what is new in the attached session's log.
func (b *backend) relay(ctx context.Context) error {
	events, err := b.attached.link.Read(ctx, b.attached.pos)
	if agentproto.CodeOf(err) == agentproto.CodeUnknownSession {
		events = []agentproto.Event{{SessionID: b.attached.id, Data: agentproto.SessionDeleted{}}}
		b.detach(ctx)
	} else if err != nil {
		return err
	}
	for _, event := range events {
		b.attached.pos = max(b.attached.pos, event.Pos)
		b.rememberIfItWorked(ctx, event)
	}
	if !b.extended {
		events = b.plain.translate(events)
	}
	return b.server.Emit(events...)
}

// relayDuring keeps the client's events coming while the loop waits for slow work.
func (b *backend) relayDuring(ctx context.Context, work func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	defer func() { <-done }()
	for b.attached.link != nil {
		select {
		case <-b.attached.link.News():
			if err := b.relay(ctx); err != nil {
				return err
			}
		case <-done:
			return nil
		}
	}
	return nil
}

func (b *backend) catalogChanged(ctx context.Context) error {
	if !b.extended {
		return nil
	}
	events := []agentproto.Event{{Data: agentproto.CatalogChanged{}}}
	if b.attached.draft != nil { // its default selection may have changed
		events = append(events, b.draftSnapshot(ctx))
	}
	return b.server.Emit(events...)
}

// callHost calls a method of a session's host, over the attached link if that
// is the one.
func callHost[P, R any](ctx context.Context, b *backend, to target, method agentproto.Method[P, R], params P) (none R, _ error) {
	if to.link == nil {
		joined, err := link.Open(ctx, b.Home, b.store, to.id)
		if err != nil {
			return none, err
		}
		defer joined.Close()
		to.link = joined
	}
	return link.Call(ctx, to.link, method, params)
}
