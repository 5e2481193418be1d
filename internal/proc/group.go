package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
)

// ErrStopped is the cause of a Start that came after Stop.
var ErrStopped = errors.New("its process group was stopped")

// A Group is everything that one agent started. Its methods are safe for concurrent use.
type Group struct {
	// Lock, if set before the first Start, is a file that each keeper holds open.
	// A flock on it then outlasts a killed owner until its processes are gone.
	Lock *os.File

	// RecordDir, if set before the first Start, is a folder for what Recover needs.
	RecordDir string
	// LeaveDetached, if set before the first Start, has Stop, Kill and the owner's death end only
	// a command and what still hangs from it. What has detached lives on until KillDetached.
	LeaveDetached bool

	spare    spareList
	starting sync.WaitGroup

	mu        sync.Mutex
	stopped   bool
	processes []*Process
	strays    []*strays
}

// NewGroup returns an empty group. A detached process that matches a pattern in
// spare (see DefaultSpare) is neither listed nor ended, nor are its descendants.
func NewGroup(spare []string) *Group { return &Group{spare: slices.Clone(spare)} }

// Recover returns, as a group to be stopped, whatever an owner that was killed together with its
// keepers has left, or nil if there is no sign of that. dir was its groups' RecordDir.
func Recover(dir string, spare []string) *Group {
	g := NewGroup(spare)
	g.strays = readStrays(dir, g.spare)
	if len(g.strays) == 0 {
		return nil
	}
	return g
}

// Start runs a command under a keeper of its own.
func (g *Group) Start(c Command) (*Process, error) {
	if !g.admit() {
		return nil, fmt.Errorf("start %s: %w", c.Path, ErrStopped)
	}
	defer g.starting.Done()
	p, err := g.start(c)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Path, err)
	}
	g.mu.Lock()
	g.prune()
	g.processes = append(g.processes, p)
	late := g.stopped
	g.mu.Unlock()
	if late {
		p.Kill()
		if p.Stdout != nil {
			_ = p.Stdout.Close()
		}
		return nil, fmt.Errorf("start %s: %w", c.Path, ErrStopped)
	}
	return p, nil
}

// admit counts a Start as under way, unless the group is stopped.
func (g *Group) admit() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.stopped {
		g.starting.Add(1)
	}
	return !g.stopped
}

// adopt takes on the survivors of a keeper that died.
func (g *Group) adopt(left *strays) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.strays = append(g.strays, left)
}

func (g *Group) adopted() []*strays {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.strays)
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
	slices.SortFunc(roots, func(a, b entry) int { return cmp.Or(cmp.Compare(a.Start, b.Start), a.Pid-b.Pid) })
	return living(roots)
}

// Over reports whether the group is stopped and none of its keepers is left.
func (g *Group) Over() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.prune()
	return g.stopped && len(g.processes) == 0
}

// Survivors lists the root of each tree that has outlived Stop, and still runs.
func (g *Group) Survivors() []Info {
	var t table
	var roots []entry
	for _, p := range g.live() {
		roots = append(roots, p.ours(p.roots(&t))...)
	}
	for _, left := range g.adopted() {
		roots = append(roots, left.roots(&t)...)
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
	for line := ancestry(pid); len(line) > 0; {
		var t table
		for _, p := range g.live() {
			if slices.ContainsFunc(p.roots(&t), func(root entry) bool { return slices.Contains(line, root.identity) }) {
				return true
			}
		}
		// An ancestor that exits during the look hides its orphans from it.
		now := ancestry(pid)
		if slices.Equal(now, line) {
			break
		}
		line = now
	}
	return false
}

// Stop ends every process in the group, with SIGTERM and then SIGKILL, and refuses any further
// Start. It returns as soon as all are seen gone, or with those that would not die: within two
// seconds, or four if an agent is slow to exit. It may be repeated.
func (g *Group) Stop() []Info {
	g.mu.Lock()
	g.stopped = true
	g.mu.Unlock()

	var ends []func() []Info
	for _, p := range g.live() {
		ends = append(ends, p.Kill)
	}
	for _, left := range g.adopted() {
		ends = append(ends, left.clear)
	}
	each := make([][]Info, len(ends))
	var wg sync.WaitGroup
	for i, end := range ends {
		wg.Go(func() { each[i] = end() })
	}
	g.awaitStarts()
	wg.Wait()
	if survivors := slices.Concat(each...); len(survivors) > 0 {
		return survivors
	}
	return g.Survivors() // of a late start, or of a keeper that died meanwhile
}

// awaitStarts waits for the starts that are under way, each of which ends its own command. It gives
// up on one that hangs, as on a dead disk, and has started nothing.
func (g *Group) awaitStarts() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		g.starting.Wait()
	}()
	select {
	case <-done:
	case <-time.After(termGrace + killGrace):
	}
}
