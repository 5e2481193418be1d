package host

import (
	"slices"
	"sync"
)

// audience is the connected clients. Any goroutine may use it, so that a client
// can join, and Stop, while the loop is stuck.
type audience struct {
	mu         sync.Mutex
	clients    []*client
	everJoined bool
	closed     bool
	owner      *client // of the latest prompt, if it asked for cancel_on_disconnect
}

// join reports whether a client may be served. None is by a host that has chosen to exit.
func (a *audience) join(c *client) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.clients, a.everJoined = append(a.clients, c), true
	}
	return !a.closed
}

func (a *audience) part(c *client) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clients = slices.DeleteFunc(a.clients, func(other *client) bool { return other == c })
}

// empty reports whether no client is there to see what happens. Observers do not count.
func (a *audience) empty() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !slices.ContainsFunc(a.clients, func(c *client) bool { return c.attends.Load() })
}

// closeIfDeserted turns later clients away, if all have left. A host's first
// client is waiting from the start, so that one must have come.
func (a *audience) closeIfDeserted() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = a.everJoined && len(a.clients) == 0
	return a.closed
}

// close turns later clients away, and returns the present ones.
func (a *audience) close() []*client {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed, a.owner = true, nil
	return slices.Clone(a.clients)
}

func (a *audience) setOwner(c *client) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.owner = c
}

// disown reports whether c was the owner.
func (a *audience) disown(c *client) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.owner != c {
		return false
	}
	a.owner = nil
	return true
}

// nudge tells the clients that the log has grown.
func (a *audience) nudge() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.clients {
		offer(c.nudges, struct{}{})
	}
}

// warn tells the clients what the log cannot.
func (a *audience) warn(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.clients {
		offer(c.warnings, text)
	}
}

// offer sends unless the channel is full.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
