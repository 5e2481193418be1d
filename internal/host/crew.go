package host

import (
	"context"
	"slices"
	"sync"

	"magi/internal/host/machine"
	"magi/internal/proc"
)

// crew is the workers that have processes. Any goroutine may use it, so that a
// Stop can reach them while the loop is stuck.
type crew struct {
	mu        sync.Mutex
	workers   []*worker     // running or closing
	unstopped []*proc.Group // of closed workers, with processes that would not die
	// halts counts the Stops that the loop has not come to yet. What it decides
	// meanwhile is already stopped, so no worker may start.
	halts int
	// shift lasts until the next Stop.
	shift    context.Context //nolint:containedctx // it is a lifetime
	endShift context.CancelFunc
}

func newCrew() *crew {
	c := &crew{}
	c.shift, c.endShift = context.WithCancel(context.Background())
	return c
}

// add reports whether a worker may start.
func (c *crew) add(w *worker) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halts == 0 {
		c.workers = append(c.workers, w)
	}
	return c.halts == 0
}

// remove forgets a worker that has ended, but not its survivors.
func (c *crew) remove(w *worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workers = slices.DeleteFunc(c.workers, func(other *worker) bool { return other == w })
	if len(w.survivors) > 0 {
		c.unstopped = append(c.unstopped, w.group)
	}
}

// endLeftovers ends what an earlier host left when its keepers were killed with it.
func (c *crew) endLeftovers(sessionDir string, spare []string) {
	if group := proc.Recover(sessionDir, spare); group != nil && len(group.Stop()) > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unstopped = append(c.unstopped, group)
	}
}

// forget drops a group whose survivors have ended.
func (c *crew) forget(group *proc.Group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unstopped = slices.DeleteFunc(c.unstopped, func(other *proc.Group) bool { return other == group })
}

func (c *crew) list() (workers []*worker, unstopped []*proc.Group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.workers), slices.Clone(c.unstopped)
}

func (c *crew) empty() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.workers)+len(c.unstopped) == 0
}

// find returns the running worker with an id, or nil.
func (c *crew) find(id machine.AgentID) *worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.workers, func(w *worker) bool { return w.id == id && !w.closing() }); i >= 0 {
		return c.workers[i]
	}
	return nil
}

// halt keeps workers from starting until release.
func (c *crew) halt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.halts++
	c.endShift()
}

func (c *crew) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.halts--
	if c.halts == 0 {
		c.shift, c.endShift = context.WithCancel(context.Background())
	}
}

// untilStop returns a context that the next Stop ends, or that has ended if one
// is waiting for the loop.
func (c *crew) untilStop() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shift
}
