package opencode

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tmaxmax/go-sse"
)

const (
	// eventBacklog lets events pile up while the loop makes a request. The
	// server drops a reader that falls far behind.
	eventBacklog = 1024
	// maxEventBytes is far above any prompt with images that the server echoes.
	maxEventBytes = 256 << 20
)

// stream is the server's events. Each connection begins with serverConnected;
// what happened between two of them is not repeated.
type stream struct {
	// events is closed when the stream has ended for good; err says why.
	events chan event
	err    error
}

// subscribe follows the events for as long as life lasts. Ctx bounds the wait
// for the first of them, after which none is missed.
func subscribe(ctx, life context.Context, server *server) (*stream, error) {
	s := &stream{events: make(chan event, eventBacklog)}
	go s.run(life, server)
	select {
	case _, ok := <-s.events:
		if !ok {
			return s, s.err
		}
		return s, nil
	case <-ctx.Done():
		return s, context.Cause(ctx)
	}
}

func (s *stream) run(ctx context.Context, server *server) {
	defer close(s.events)
	for s.err == nil {
		var body io.ReadCloser
		if body, s.err = server.request(ctx, http.MethodGet, "/api/event", nil); s.err != nil {
			return
		}
		if s.err = s.read(ctx, body); s.err == nil {
			select {
			case <-time.After(retryDelay):
			case <-ctx.Done():
				s.err = ctx.Err()
			}
		}
	}
}

// read passes on the events of one connection. Losing it is no error.
func (s *stream) read(ctx context.Context, body io.ReadCloser) error {
	defer body.Close()
	for frame, lost := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxEventBytes}) {
		if lost != nil {
			break
		}
		if frame.Data == "" {
			continue
		}
		e, ok := decodeEvent([]byte(frame.Data))
		if !ok {
			return fmt.Errorf("opencode sent an event that is not JSON (%.120q)", frame.Data)
		}
		if e.Created == 0 { // serverConnected has no time
			e.Created = time.Now().UnixMilli()
		}
		select {
		case s.events <- e:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// wait returns when the stream, whose life must be over, has ended.
func (s *stream) wait() {
	for range s.events {
	}
}
