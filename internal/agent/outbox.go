package agent

import (
	"encoding/json"
	"io"
	"sync"
)

// Outbox holds frames for an agent's stdin, so that nobody waits for it to
// read. A driver's reader answers requests too, and if it waited behind a large
// prompt while the agent waited to write, neither would ever go on.
type Outbox[F any] struct {
	filled chan struct{}

	mu     sync.Mutex
	frames []F
}

// NewOutbox returns an empty outbox.
func NewOutbox[F any]() *Outbox[F] { return &Outbox[F]{filled: make(chan struct{}, 1)} }

// Put adds a frame. It never blocks.
func (o *Outbox[F]) Put(frame F) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.frames = append(o.frames, frame)
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

// Drain writes each frame as a line of JSON, until stop is closed or a write fails.
func (o *Outbox[F]) Drain(w io.Writer, stop <-chan struct{}) {
	encoder := json.NewEncoder(w)
	for {
		select {
		case <-stop:
			return
		case <-o.filled:
		}
		o.mu.Lock()
		frames := o.frames
		o.frames = nil
		o.mu.Unlock()
		for _, frame := range frames {
			if encoder.Encode(frame) != nil {
				return // the agent has gone, which the reader reports
			}
		}
	}
}
