package host

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/link"
	"magi/session"
)

const (
	// hangUpTimeout lets a last reply go out as the host exits.
	hangUpTimeout = time.Second
	// acceptRetryInterval paces the tries while the host is out of descriptors, say.
	acceptRetryInterval = 100 * time.Millisecond
)

// client is one connection to the session's socket.
type client struct {
	conn   net.Conn
	server *agentproto.Server
	// nudges holds a token while the client has not been told that the log
	// grew, and warnings a notice that could not be logged. Neither ever blocks.
	nudges   chan struct{}
	warnings chan string
	// requests is held for reading while a request is being answered.
	requests sync.RWMutex
	// attends is set once the client has greeted the host, unless it is an observer.
	attends atomic.Bool
}

// acceptAll serves each connection until the listener is closed. Any other
// error may pass, and a host that stopped listening could not be stopped.
func acceptAll[C net.Conn](accept func() (C, error), serve func(C)) {
	for {
		conn, err := accept()
		switch {
		case err == nil:
			go serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			slog.Error("accept a connection", "error", err)
			time.Sleep(acceptRetryInterval)
		}
	}
}

func (h *host) serve(ctx context.Context, conn net.Conn) {
	c := &client{conn: conn, server: agentproto.NewServer(conn, conn), nudges: make(chan struct{}, 1), warnings: make(chan string, 1)}
	defer c.conn.Close()
	defer c.server.Close()
	if !h.audience.join(c) {
		return
	}
	gone := make(chan struct{})
	go c.publish(gone)
	for request := range c.server.Requests() {
		if request.Method == string(agentproto.Initialize) {
			greeting := agent.Decode[agentproto.InitializeParams](request.Params)
			c.attends.Store(!slices.Contains(greeting.RequiredCapabilities, link.Observer))
		}
		c.requests.RLock()
		if slow(request.Method) {
			go h.answer(ctx, c, request)
		} else {
			h.answer(ctx, c, request)
		}
	}
	close(gone)
	c.requests.RLock()
	h.leave(c)
	c.requests.RUnlock()
	h.audience.part(c)
	h.inbox.post(func() {}) // the host may now be unneeded
}

// slow methods must not hold up those behind them, least of all a Stop.
func slow(method string) bool {
	return slices.Contains([]string{
		string(agentproto.TurnCancel), string(agentproto.QueueRemove), string(agentproto.SessionRewind), string(agentproto.SessionMerge), string(link.Keep),
	}, method)
}

func (h *host) answer(ctx context.Context, c *client, request *agentproto.Request) {
	defer c.requests.RUnlock()
	var result any
	var err error
	if request.Refusal != nil {
		err = request.Refusal
	} else {
		result, err = h.handle(ctx, c, request)
	}
	slog.Debug("request", "method", request.Method, "code", agentproto.CodeOf(err))
	_ = c.server.Reply(request, result, session.Explain(h.Home.Database(), err)) // a client that is gone needs no answer
}

func (c *client) publish(gone <-chan struct{}) {
	for {
		var data agentproto.Payload = link.Grown{}
		select {
		case <-c.nudges:
		case text := <-c.warnings:
			data = agentproto.Notice{Text: text, Warning: true}
		case <-gone:
			return
		}
		if c.server.Emit(agentproto.Event{Data: data}) != nil {
			return
		}
	}
}

// hangUp closes the connection once the requests in hand are answered. A failure
// that ends the host is told first.
func (c *client) hangUp(failure error) {
	_ = c.conn.SetWriteDeadline(time.Now().Add(hangUpTimeout))
	if failure != nil {
		notice := agentproto.Notice{Text: "The work was stopped, because " + failure.Error() + ".", Warning: true}
		_ = c.server.Emit(agentproto.Event{Data: notice}) // a client that is gone needs no word
	}
	c.requests.Lock()
	defer c.requests.Unlock()
	_ = c.conn.Close()
}

// with decodes a request's params for a handler. Fields that it does not know
// are let by, because the caller may be a newer magi.
func with[P, R any](request *agentproto.Request, handle func(P) (R, error)) (any, error) {
	var params P
	if err := json.Unmarshal(request.Params, &params); err != nil {
		return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "params of %s: %v", request.Method, err)
	}
	return handle(params)
}

// inLoop is with for a handler that runs in the loop and has no result.
func inLoop[P any](h *host, request *agentproto.Request, handle func(P) error) (any, error) {
	return with(request, func(params P) (agentproto.Empty, error) {
		return agentproto.Empty{}, h.tell(func() error { return handle(params) })
	})
}
