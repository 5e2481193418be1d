package proc

import (
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	// termGrace is how long a process has to act on SIGTERM before SIGKILL.
	termGrace = time.Second
	// exitGrace is that time for an agent.
	exitGrace = 3 * time.Second
	// helperGrace keeps SIGTERM from a program that an agent starts as it exits, such as
	// the one that writes to the macOS keychain.
	helperGrace = 500 * time.Millisecond
	// termRound spaces out the SIGTERMs for processes born during a sweep, so
	// that a quick clean-up command run by a signal handler usually finishes.
	termRound = 100 * time.Millisecond
	// killGrace is how long after SIGKILL a process counts as a survivor.
	killGrace = 500 * time.Millisecond
	// sweepPoll paces a sweep, since only a keeper's own children announce their end.
	sweepPoll = 10 * time.Millisecond
	// freezeRounds bounds the chase after a tree that cannot be stopped.
	freezeRounds = 10
)

// targets is what a sweep has yet to end.
type targets struct {
	processes []entry
	// groups hold nothing but targets. A signal to a group also reaches a
	// process that forks and exits faster than it can be looked up.
	groups []int
}

// A sweep ends a changing set of processes: politely, then by force, until it
// sees none or gives up.
type sweep struct {
	seq  int
	find func() targets
	// agent, if set, leads the process group that has exitGrace.
	agent identity

	termAt map[identity]time.Time // when each process gets SIGTERM; zero once it has
	began  time.Time
	termed time.Time // the last round of SIGTERM
	killed time.Time // the first round of SIGKILL that left nothing out
}

func newSweep(seq int, find func() targets) *sweep {
	return &sweep{seq: seq, find: find, termAt: map[identity]time.Time{}, began: time.Now()}
}

func (s *sweep) step(now time.Time) (survivors []Info, over bool) {
	found := s.find()
	if len(found.processes) == 0 || !s.killed.IsZero() && now.Sub(s.killed) >= killGrace {
		return living(found.processes), true
	}
	var waiting []entry
	for _, e := range found.processes {
		if now.Sub(s.began) < s.grace(e) {
			waiting = append(waiting, e)
		} else {
			e.signal(syscall.SIGKILL)
		}
	}
	for _, group := range found.groups {
		if now.Sub(s.began) >= termGrace && !slices.ContainsFunc(waiting, func(e entry) bool { return e.group == group }) {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
	if len(waiting) == 0 && s.killed.IsZero() {
		s.killed = now
	}
	if now.Sub(s.termed) >= termRound {
		s.terminate(waiting, now)
	}
	return nil, false
}

// grace is how long a process has before SIGKILL. Agents give their commands process groups of
// their own, so an agent's holds only its launcher and helpers. One that ignores SIGTERM is not
// on its way out.
func (s *sweep) grace(e entry) time.Duration {
	if s.agent.Pid != 0 && (e.identity == s.agent || e.group == s.agent.Pid && !e.ignoresTerm) {
		return exitGrace
	}
	return termGrace
}

// terminate sends each process SIGTERM, once.
func (s *sweep) terminate(processes []entry, now time.Time) {
	for _, e := range processes {
		at, seen := s.termAt[e.identity]
		if !seen {
			at = now
			if !s.termed.IsZero() && s.grace(e) == exitGrace {
				at = now.Add(helperGrace)
			}
		}
		if !at.IsZero() && !at.After(now) {
			at = time.Time{}
			e.signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process handles no signal
		}
		s.termAt[e.identity] = at
	}
	s.termed = now
}

// follow finds the trees under roots, and remembers their members, since one
// whose parent dies no longer looks related.
func follow(roots []entry) func() targets {
	known := roots
	find := func() targets {
		var still []entry
		for _, e := range known {
			now, ok := lookup(e.Pid)
			ended := !ok || now.identity != e.identity || Tracing && now.othersZombie(os.Getpid())
			if !ended {
				still = append(still, now)
			}
		}
		known = new(table).trees(still)
		return targets{processes: known}
	}
	freeze(find)
	return find
}

// freeze stops all that find finds, until a sweep goes on with them. Otherwise a
// child forked between a scan and its parent's death would get away.
func freeze(find func() targets) {
	frozen := map[identity]bool{}
	for range freezeRounds {
		before := len(frozen)
		for _, e := range find().processes {
			if !frozen[e.identity] {
				frozen[e.identity] = true
				e.signal(syscall.SIGSTOP)
			}
		}
		if len(frozen) == before {
			return
		}
	}
}
