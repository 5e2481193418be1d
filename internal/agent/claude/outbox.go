package claude

import (
	"io"
	"sync"

	"magi/internal/agent"
)

// outbox holds frames for stdin, so that nobody waits for the CLI to read. The
// reader answers requests too, and if it waited behind a large prompt while the
// CLI waited to write, neither would ever go on.
type outbox struct {
	filled chan struct{}

	mu     sync.Mutex
	frames []any
}

func newOutbox() *outbox { return &outbox{filled: make(chan struct{}, 1)} }

func (o *outbox) put(frame any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.frames = append(o.frames, frame)
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

func (o *outbox) writeTo(w io.Writer, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-o.filled:
		}
		o.mu.Lock()
		frames := o.frames
		o.frames = nil
		o.mu.Unlock()
		for _, frame := range frames {
			if agent.WriteLine(w, frame) != nil {
				return // the CLI has gone, which the reader reports
			}
		}
	}
}
