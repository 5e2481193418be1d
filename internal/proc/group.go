package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
)

// maxAncestors ends a walk up the parents, should pid reuse tie it in a loop.
const maxAncestors = 1024

// ErrStopped is the cause of a Start that came after Stop.
var ErrStopped = errors.New("its process group was stopped")

// A Group is everything that one agent started. Its methods are safe for concurrent use.
type Group struct {
	// Lock, if set before the first Start, is a file that each keeper holds open.
	// A flock on it then outlasts a killed owner until its processes are gone.
	Lock *os.File

	spare spareList

	mu        sync.Mutex // held across a Start, so that Stop misses none
	stopped   bool
	processes []*Process
}

// NewGroup returns an empty group. A detached process that matches a pattern in
// spare (see DefaultSpare) is neither listed nor ended, nor are its descendants.
func NewGroup(spare []string) *Group { return &Group{spare: slices.Clone(spare)} }

// Start runs a command under a keeper of its own.
func (g *Group) Start(c Command) (*Process, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		return nil, fmt.Errorf("start %s: %w", c.Path, ErrStopped)
	}
	p, err := g.start(c)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Path, err)
	}
	g.prune()
	g.processes = append(g.processes, p)
	return p, nil
}

func (g *Group) prune() {
	g.processes = slices.DeleteFunc(g.processes, func(p *Process) bool { return isClosed(p.gone) })
}

func (g *Group) live() []*Process {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.prune()
	return slices.Clone(g.processes)
}

// Detached lists, oldest first, the root of each tree whose parent has gone
// (nohup, setsid, a double fork). It is cheap enough to call every second.
func (g *Group) Detached() []Info {
	var t table
	var roots []entry
	for _, p := range g.live() {
		roots = append(roots, p.detached(&t)...)
	}
	slices.SortFunc(roots, func(a, b entry) int { return cmp.Or(cmp.Compare(a.start, b.start), a.pid-b.pid) })
	return living(roots)
}

// Survivors lists the root of each tree that has outlived Stop, and still runs.
func (g *Group) Survivors() []Info {
	var t table
	var roots []entry
	for _, p := range g.live() {
		roots = append(roots, p.roots(&t)...)
	}
	return living(roots)
}

// KillDetached ends the tree that Detached listed under id, and waits until it
// is gone. A tree that has already ended is no error.
func (g *Group) KillDetached(id string) error {
	var t table
	for _, p := range g.live() {
		if !slices.ContainsFunc(p.detached(&t), func(e entry) bool { return e.String() == id }) {
			continue
		}
		survivors, err := p.ask(request{Root: id})
		if len(survivors) > 0 {
			return fmt.Errorf("%s is still running; it may belong to another user, so end it by hand", survivors[0])
		}
		return err
	}
	return nil
}

// Contains reports whether pid descends from one of the group's keepers.
func (g *Group) Contains(pid int) bool {
	keepers := map[int]bool{}
	for _, p := range g.live() {
		keepers[p.keeper.Process.Pid] = true
	}
	if keepers[pid] {
		return false
	}
	for range maxAncestors {
		e, ok := lookup(pid)
		if !ok || pid <= initPid {
			return false
		}
		if keepers[e.parent] || keepers[sessionOf(pid)] {
			return true
		}
		pid = e.parent
	}
	return false
}

// Stop ends every process in the group, with SIGTERM and a second later
// SIGKILL, and refuses any further Start. It returns as soon as all are seen
// gone, or within two seconds with those that would not die. It may be repeated.
func (g *Group) Stop() (survivors []Info) {
	g.mu.Lock()
	g.stopped = true
	g.mu.Unlock()

	processes := g.live()
	each := make([][]Info, len(processes))
	var wg sync.WaitGroup
	for i, p := range processes {
		wg.Go(func() { each[i] = p.Kill() })
	}
	wg.Wait()
	return slices.Concat(each...)
}
