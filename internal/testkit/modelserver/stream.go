package modelserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
)

// object is a JSON literal on its way out. The frames of five APIs are written once each and never
// read back, so they are clearer spelled as they go on the wire than as structs.
type object map[string]any

// stream writes one reply as server-sent events. Write errors mean that the agent has hung up, which
// ctx reports too.
type stream struct {
	ctx     context.Context
	w       http.ResponseWriter
	reply   Reply
	vendor  Vendor
	started bool
}

// event sends frame under the event name that its "type" gives.
func (s *stream) event(kind string, frame object) {
	frame["type"] = kind
	s.send("event: " + kind + "\ndata: " + encode(frame))
}

func (s *stream) data(frame object) { s.send("data: " + encode(frame)) }

func (s *stream) send(lines string) {
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = fmt.Fprint(s.w, lines, "\n\n")
	_ = http.NewResponseController(s.w).Flush()
}

// text passes each chunk to send, keeping the reply's pace and gate, and reports whether the
// answer is to be finished.
func (s *stream) text(send func(chunk string)) bool {
	start := time.Now()
	for i, chunk := range s.reply.chunks {
		// Sleeping until a fixed schedule keeps the rate true however long each write takes.
		if wait := time.Until(start.Add(time.Duration(i) * s.reply.pace)); wait > 0 {
			select {
			case <-time.After(wait):
			case <-s.ctx.Done():
				return false
			}
		}
		send(chunk)
		if !s.hold(i + 1) {
			return false
		}
	}
	for _, data := range s.reply.extra {
		s.send("data: " + data)
	}
	return !s.reply.cut
}

// hold waits at the reply's gate if it comes after that many chunks, and reports whether to go on.
func (s *stream) hold(sent int) bool {
	gate := s.reply.gate
	if gate == nil || s.reply.gateAfter != sent {
		return s.ctx.Err() == nil
	}
	gate.reachOnce.Do(func() { close(gate.reached) })
	select {
	case <-gate.open:
		return true
	case <-s.ctx.Done():
		return false
	}
}

func writeJSON(w http.ResponseWriter, body object) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprint(w, encode(body))
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("modelserver: a scripted value is not JSON: %v", err))
	}
	return string(data)
}

// newID returns an id that no other server gives, as agents keep ids across restarts.
func newID(prefix string) string {
	return prefix + "_" + strings.ReplaceAll(uuid.NewString(), "-", "")[:16]
}
