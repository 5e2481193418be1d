package host

import (
	"errors"
	"sync"
)

// inboxBytes is how much output may wait for the loop before the command that
// prints it is made to wait. Nothing else ever waits: a driver that cannot
// hand over its events may lose its agent.
const inboxBytes = 4 << 20

var errClosing = errors.New("the session's host is ending")

// inbox is the loop's queue of work.
type inbox struct {
	ready chan struct{} // holds a token while there may be work
	done  chan struct{}

	mu     sync.Mutex
	room   sync.Cond
	work   []func()
	bytes  int
	closed bool
}

func newInbox() *inbox {
	in := &inbox{ready: make(chan struct{}, 1), done: make(chan struct{})}
	in.room.L = &in.mu
	return in
}

func (in *inbox) post(work func()) { in.postOutput(0, work) }

// postOutput is post for work that holds on to size bytes of output.
func (in *inbox) postOutput(size int, work func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for size > 0 && in.bytes > inboxBytes && !in.closed {
		in.room.Wait()
	}
	if in.closed {
		return
	}
	in.work, in.bytes = append(in.work, work), in.bytes+size
	offer(in.ready, struct{}{})
}

func (in *inbox) take() []func() {
	in.mu.Lock()
	defer in.mu.Unlock()
	work := in.work
	in.work, in.bytes = nil, 0
	in.room.Broadcast()
	return work
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	close(in.done)
	in.room.Broadcast()
}

// ask runs work in the loop, and returns once what it did is committed.
func ask[T any](h *host, work func() (T, error)) (none T, _ error) {
	var result T
	var err error
	committed := make(chan struct{})
	h.inbox.post(func() {
		result, err = work()
		h.replies = append(h.replies, func() { close(committed) })
	})
	select {
	case <-committed:
	case <-h.inbox.done:
		select {
		case <-committed:
		default:
			return none, errClosing
		}
	}
	return result, err
}

// tell is ask for work that has no result.
func (h *host) tell(work func() error) error {
	_, err := ask(h, func() (struct{}, error) { return struct{}{}, work() })
	return err
}

// serial runs functions in the background, one after the other. It belongs to
// one goroutine.
type serial struct{ last chan struct{} }

func (s *serial) then(work func()) {
	previous, done := s.last, make(chan struct{})
	s.last = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		work()
	}()
}
