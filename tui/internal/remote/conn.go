// Package remote is the interface's connection to its backend. It keeps
// requests in order, never blocks the screen, and reconnects by itself.
//
// Goroutines, all ended by Close:
//
//	run      connects, attaches, then does the requests of Do one at a time
//	pump     one for each connection: hands events to the Listener in batches
//	aside    one for each request of Aside or Ahead
//
// The Listener and every callback run on the term.Loop.
package remote

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"magi/agentproto"
	"magi/internal/client"
	"magi/tui/internal/term"
)

const (
	// Events are drawn as they come, unless they come closer together than this.
	// A host paces its streams itself; this is for the bursts of any other backend.
	batchInterval = 4 * time.Millisecond

	// A lost backend is started again at once, then ever less often. One that
	// lived for steadyAfter counts as a fresh start.
	firstRetry, lastRetry = 250 * time.Millisecond, 10 * time.Second
	steadyAfter           = 5 * time.Second

	// maxRepeats gives up on a request that may be what ends the backend.
	maxRepeats = 2
)

// Listener hears what the backend says and what becomes of it.
type Listener interface {
	// Connected is followed by a Snapshot event, also from a plain backend.
	Connected(agentproto.InitializeResult)
	Events([]agentproto.Event)
	// Lost is called again after each attempt that fails.
	Lost(err error, retryAt time.Time)
	// Failed ends a start that did not get as far as a session.
	Failed(error)
}

// Dial starts a backend.
type Dial func(context.Context) (*agentproto.Client, error)

// Conn is a connection that outlasts its backends.
type Conn struct {
	loop     *term.Loop
	listener Listener
	dial     Dial
	last     *client.Session                   // the latest to attach; run's alone
	current  atomic.Pointer[agentproto.Client] // for Ahead
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	queue   []request
	arrived chan struct{} // holds a token while requests may be waiting
}

// A request returns the error of its call, if that may mean the backend is gone.
type request func(context.Context, *client.Session) error

// Open connects behind the screen, and attaches to the session that opts name.
func Open(loop *term.Loop, dial Dial, opts client.Options, listener Listener) *Conn {
	ctx, cancel := context.WithCancel(context.Background())
	c := &Conn{loop: loop, listener: listener, dial: dial, cancel: cancel, arrived: make(chan struct{}, 1)}
	loop.Go(&c.running, func() { c.run(ctx, opts) })
	return c
}

// Close ends the backend and waits for it. The loop must have ended.
func (c *Conn) Close() {
	c.cancel()
	c.running.Wait()
}

// Do runs work once there is a session and all earlier work is done.
func Do[R any](c *Conn, work func(context.Context, *client.Session) (R, error), then func(R, error)) {
	c.enqueue(func(ctx context.Context, s *client.Session) error {
		result, err := work(ctx, s)
		c.loop.Post(func() { then(result, err) })
		return err
	})
}

// Retry is Do for work that magi.host makes safe to repeat. If the backend is
// lost before it answers, the work is the first thing that the next one does.
func Retry(c *Conn, work func(context.Context, *client.Session) error, then func(error)) {
	var attempt request
	repeats := 0
	attempt = func(ctx context.Context, s *client.Session) error {
		err := work(ctx, s)
		if errors.Is(err, agentproto.ErrDisconnected) && s.Conn.Extended() && repeats < maxRepeats {
			repeats++
			c.mu.Lock()
			defer c.mu.Unlock()
			c.queue = slices.Insert(c.queue, 0, attempt)
		} else {
			c.loop.Post(func() { then(err) })
		}
		return err
	}
	c.enqueue(attempt)
}

// Aside is Do for work that only reads and may be slow: later work, such as
// Stop, does not wait for it.
func Aside[R any](c *Conn, work func(context.Context, *agentproto.Client) (R, error), then func(R, error)) {
	c.enqueue(func(ctx context.Context, s *client.Session) error {
		c.loop.Go(&c.running, func() {
			result, err := work(ctx, s.Conn)
			c.loop.Post(func() { then(result, err) })
		})
		return nil
	})
}

// Call is Do for one method.
func Call[P, R any](c *Conn, method agentproto.Method[P, R], params P, then func(R, error)) {
	Do(c, func(ctx context.Context, s *client.Session) (R, error) { return method.Call(ctx, s.Conn, params) }, then)
}

// Read is Aside for one method.
func Read[P, R any](c *Conn, method agentproto.Method[P, R], params P, then func(R, error)) {
	Aside(c, func(ctx context.Context, conn *agentproto.Client) (R, error) {
		return method.Call(ctx, conn, params)
	}, then)
}

// Ahead calls a method at once, ahead of all that waits. A session must have been attached.
func Ahead[P, R any](c *Conn, method agentproto.Method[P, R], params P, then func(R, error)) {
	c.loop.Go(&c.running, func() {
		result, err := method.Call(context.Background(), c.current.Load(), params) // it ends with the connection
		c.loop.Post(func() { then(result, err) })
	})
}

// Unsent counts the requests that wait for their turn.
func (c *Conn) Unsent() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.queue)
}

func (c *Conn) enqueue(r request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, r)
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

func (c *Conn) dequeue() request {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		return nil
	}
	r := c.queue[0]
	c.queue[0], c.queue = nil, c.queue[1:]
	return r
}

func (c *Conn) run(ctx context.Context, opts client.Options) {
	for wait := time.Duration(0); ; wait = min(lastRetry, max(firstRetry, 2*wait)) {
		attached, err := c.serve(ctx, opts)
		switch {
		case ctx.Err() != nil:
			return
		case c.last == nil:
			c.loop.Post(func() { c.listener.Failed(err) })
			return
		case errors.Is(err, errEnded), !attached.IsZero() && time.Since(attached) > steadyAfter:
			wait = 0
		}
		retryAt := time.Now().Add(wait)
		c.loop.Post(func() { c.listener.Lost(err, retryAt) })
		if !sleep(ctx, wait) {
			return
		}
	}
}

var errEnded = errors.New("the backend was ended to stop its turn")

// serve uses one backend for as long as it lasts, and returns when it attached.
func (c *Conn) serve(ctx context.Context, opts client.Options) (attached time.Time, err error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return attached, err
	}
	c.current.Store(conn)
	s := client.New(conn, opts)
	c.loop.Post(func() { c.listener.Connected(conn.Info()) })

	var pumping sync.WaitGroup
	defer pumping.Wait()
	defer conn.Close()
	lost := make(chan error, 1)
	c.loop.Go(&pumping, func() { lost <- c.pump(ctx, s) })

	if c.last == nil {
		err = s.Attach(ctx)
	} else {
		err = s.Reattach(ctx, c.last)
	}
	if err != nil {
		return attached, err
	}
	c.last = s
	for attached = time.Now(); !s.Ended(); {
		if len(lost) == 0 {
			if r := c.dequeue(); r != nil {
				if err := r(ctx, s); errors.Is(err, agentproto.ErrDisconnected) {
					return attached, err
				}
				continue
			}
		}
		select {
		case <-c.arrived:
		case err := <-lost:
			return attached, err
		}
	}
	return attached, errEnded
}

func (c *Conn) pump(ctx context.Context, s *client.Session) error {
	for {
		asked := time.Now()
		events, err := s.Events(ctx)
		if err != nil {
			return err
		}
		c.loop.Post(func() { c.listener.Events(events) })
		if time.Since(asked) < batchInterval {
			sleep(ctx, batchInterval)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) (slept bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
