package proc

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// initPid adopts the orphans that no subreaper does.
const initPid = 1

// Info describes a process.
type Info struct {
	// ID names this process and no other, even after its pid is reused.
	ID      string
	Pid     int
	Started time.Time
	// Command is the command line. The process chose it: treat it as untrusted text.
	Command string
}

func (i Info) String() string { return fmt.Sprintf("%s (pid %d)", i.Command, i.Pid) }

// identity tells a process from a later one with the same pid.
type identity struct {
	Pid   int
	Start int64 // in the system's own unit
}

func (id identity) String() string { return fmt.Sprintf("%d-%d", id.Pid, id.Start) }

// entry is one row of the system's process table.
type entry struct {
	identity
	parent  int
	group   int
	session int
	name    string // the kernel's short name
	zombie  bool
	// ignoresTerm is set if SIGTERM is ignored, as opposed to handled.
	ignoresTerm bool
}

// othersZombie reports whether the process has ended, and is for another than the keeper to reap.
// Without a subreaper that may be init, which takes its own time.
func (e entry) othersZombie(keeper int) bool { return e.zombie && e.parent != keeper }

func (e entry) info() Info {
	command := strings.Join(arguments(e.Pid), " ")
	if command == "" {
		command = e.name
	}
	return Info{ID: e.String(), Pid: e.Pid, Started: startTime(e.Start), Command: command}
}

// current reports whether the pid still belongs to this process.
func (id identity) current() bool {
	now, ok := lookup(id.Pid)
	return ok && now.identity == id
}

// signal sends sigs to this process, and never to an heir of its pid: the
// handle is a pidfd where there are any, and is taken before the check.
func (id identity) signal(sigs ...syscall.Signal) {
	p, err := os.FindProcess(id.Pid)
	if err != nil {
		return
	}
	defer func() { _ = p.Release() }()
	if !id.current() {
		return
	}
	for _, sig := range sigs {
		_ = p.Signal(sig) // whatever stays is seen by the next scan
	}
}

// maxAncestors ends a walk up the parents, should pid reuse tie it in a loop.
const maxAncestors = 1024

// ancestry lists a process and its ancestors below init.
func ancestry(pid int) []identity {
	var line []identity
	for pid > initPid && len(line) < maxAncestors {
		e, ok := lookup(pid)
		if !ok {
			break
		}
		line = append(line, e.identity)
		pid = e.parent
	}
	return line
}

// hasTerm reports whether a set of signals, in the kernel's form, has SIGTERM.
func hasTerm(signals uint64) bool { return signals&(1<<(syscall.SIGTERM-1)) != 0 }

// table answers questions about parentage for the length of one scan.
type table struct {
	// These are filled on first use, where the system has no quicker way.
	entries  []entry
	byParent map[int][]entry
}

func (t *table) all() []entry {
	if t.byParent == nil {
		t.entries, t.byParent = everyProcess(), map[int][]entry{}
		for _, e := range t.entries {
			t.byParent[e.parent] = append(t.byParent[e.parent], e)
		}
	}
	return t.entries
}

func (t *table) children(pid int) []entry {
	if t.byParent == nil {
		if children, listed := listedChildren(pid); listed {
			return children
		}
		t.all()
	}
	return slices.Clone(t.byParent[pid])
}

// trees returns roots and all their descendants, each once, parents first.
func (t *table) trees(roots []entry) []entry {
	var all []entry
	seen := map[int]bool{}
	add := func(entries []entry) {
		for _, e := range entries {
			if !seen[e.Pid] {
				seen[e.Pid] = true
				all = append(all, e)
			}
		}
	}
	add(roots)
	for i := 0; i < len(all); i++ { //nolint:intrange // the list grows
		add(t.children(all[i].Pid))
	}
	return all
}

// living describes the entries that are not zombies.
func living(entries []entry) []Info {
	var infos []Info
	for _, e := range entries {
		if !e.zombie {
			infos = append(infos, e.info())
		}
	}
	return infos
}
