package proc

import (
	"fmt"
	"os"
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
	pid   int
	start int64 // in the system's own unit
}

func (id identity) String() string { return fmt.Sprintf("%d-%d", id.pid, id.start) }

// entry is one row of the system's process table.
type entry struct {
	identity
	parent int
	group  int
	name   string // the kernel's short name
	zombie bool
}

func (e entry) info() Info {
	command := strings.Join(arguments(e.pid), " ")
	if command == "" {
		command = e.name
	}
	return Info{ID: e.String(), Pid: e.pid, Started: startTime(e.start), Command: command}
}

// current reports whether the pid still belongs to this process.
func (id identity) current() bool {
	now, ok := lookup(id.pid)
	return ok && now.identity == id
}

// signal sends sigs to this process, and never to an heir of its pid: the
// handle is a pidfd where there are any, and is taken before the check.
func (id identity) signal(sigs ...syscall.Signal) {
	p, err := os.FindProcess(id.pid)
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

// table answers questions about parentage for the length of one scan.
type table struct {
	byParent map[int][]entry // filled on first use, where the system has no quicker way
}

func (t *table) childrenByScan(pid int) []entry {
	if t.byParent == nil {
		t.byParent = map[int][]entry{}
		for _, e := range everyProcess() {
			t.byParent[e.parent] = append(t.byParent[e.parent], e)
		}
	}
	return t.byParent[pid]
}

// trees returns roots and all their descendants, each once, parents first.
func (t *table) trees(roots []entry) []entry {
	var all []entry
	seen := map[int]bool{}
	add := func(entries []entry) {
		for _, e := range entries {
			if !seen[e.pid] {
				seen[e.pid] = true
				all = append(all, e)
			}
		}
	}
	add(roots)
	for i := 0; i < len(all); i++ { //nolint:intrange // the list grows
		add(t.children(all[i].pid))
	}
	return all
}

// inSession lists the members of a session, apart from its leader.
func inSession(leader int) []entry {
	var members []entry
	for _, e := range everyProcess() {
		if e.pid != leader && sessionOf(e.pid) == leader {
			members = append(members, e)
		}
	}
	return members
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
