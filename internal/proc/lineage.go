package proc

import (
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"time"
)

const (
	// markVariable is in the environment of every command, with a value that is its keeper's alone.
	markVariable = "MAGI_LINEAGE"
	// sessionGrace is how long a session that looks empty is remembered. A scan is not atomic, so
	// it can miss both a shell and the child that it leaves. No pid is reused this quickly.
	sessionGrace = 2 * time.Second
)

// A lineage finds a keeper's descendants where no subreaper gathers them: on macOS, and after the
// keeper's death. It takes only proof of descent:
//
//   - the process was seen before, or its parent is a descendant;
//   - a descendant founded its session, which nobody else can join;
//   - it is an orphan with the mark in its environment.
type lineage struct {
	Keeper identity
	// Mark is the entry that the keeper added to its command's environment.
	Mark string
	// Adopters may become an orphan's parent. A marked child of any other process is the work of
	// a service that was handed the environment.
	Adopters []int
	// Known has the start of each descendant, by its pid.
	Known map[int]int64
	// Sessions has the pid of each descendant that may have founded a session, and when that was
	// first seen unused. A zero time means in use.
	Sessions map[int]time.Time
}

func newMark() string { return markVariable + "=" + rand.Text() }

// newLineage starts with this process, which is a keeper, and its command.
func newLineage(mark string, command identity) lineage {
	self, _ := lookup(os.Getpid())
	keeper := self.identity
	return lineage{
		Keeper: keeper, Mark: mark, Adopters: adopters(),
		Known:    map[int]int64{keeper.Pid: keeper.Start, command.Pid: command.Start},
		Sessions: map[int]time.Time{keeper.Pid: {}, command.Pid: {}},
	}
}

// adopters lists init and this process's ancestors, any of which may be a subreaper.
func adopters() []int {
	pids := []int{initPid}
	for _, ancestor := range ancestry(os.Getppid()) {
		pids = append(pids, ancestor.Pid)
	}
	return pids
}

func (l *lineage) clone() *lineage {
	c := *l
	c.Known, c.Sessions = map[int]int64{}, map[int]time.Time{}
	maps.Copy(c.Known, l.Known)
	maps.Copy(c.Sessions, l.Sessions)
	return &c
}

func (l *lineage) knows(e entry) bool {
	start, ok := l.Known[e.Pid]
	return ok && start == e.Start
}

// roots lists the top of every tree of descendants. It also reads the environments of orphans,
// which costs too much to do at every fork.
func (l *lineage) roots(t *table) []entry {
	for _, e := range t.all() {
		suspect := l.Mark != "" && e.Start >= l.Keeper.Start && slices.Contains(l.Adopters, e.parent) && !l.knows(e)
		if suspect && slices.Contains(environment(e.Pid), l.Mark) {
			l.Known[e.Pid] = e.Start
		}
	}
	members := l.trace(t)
	listed := startsOf(members)
	return slices.DeleteFunc(members, func(e entry) bool {
		_, hasParent := listed[e.parent]
		return hasParent
	})
}

// trace lists the descendants, and remembers them for the next time.
func (l *lineage) trace(t *table) []entry {
	if len(t.all()) == 0 {
		return nil // the scan failed, which is no reason to forget anything
	}
	now := time.Now()
	maps.DeleteFunc(l.Sessions, func(_ int, unused time.Time) bool { return !unused.IsZero() && now.Sub(unused) > sessionGrace })
	for _, e := range t.all() {
		if !l.knows(e) {
			delete(l.Sessions, e.Pid) // the number has changed hands
		}
	}

	var members []entry
	for before := -1; len(members) > before; {
		before = len(members)
		members = t.trees(slices.DeleteFunc(slices.Clone(t.all()), func(e entry) bool {
			_, ours := l.Sessions[e.session]
			return !ours && !l.knows(e)
		}))
		for _, e := range members {
			l.Sessions[e.Pid] = time.Time{}
		}
	}

	l.Known = startsOf(members)
	used := map[int]bool{}
	for _, e := range members {
		used[e.Pid], used[e.session] = true, true
	}
	for session, unused := range l.Sessions {
		switch {
		case used[session]:
			l.Sessions[session] = time.Time{}
		case unused.IsZero():
			l.Sessions[session] = now
		}
	}
	return slices.DeleteFunc(members, func(e entry) bool { return e.identity == l.Keeper || e.othersZombie(l.Keeper.Pid) })
}

func startsOf(entries []entry) map[int]int64 {
	starts := make(map[int]int64, len(entries))
	for _, e := range entries {
		starts[e.Pid] = e.Start
	}
	return starts
}
