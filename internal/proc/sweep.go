package proc

import (
	"syscall"
	"time"
)

const (
	// termGrace is how long a process has to act on SIGTERM before SIGKILL.
	termGrace = time.Second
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
	seq    int
	find   func() targets
	asked  map[identity]bool
	began  time.Time
	termed time.Time // the last round of SIGTERM
	killed time.Time // the first round of SIGKILL
}

func newSweep(seq int, find func() targets) *sweep {
	return &sweep{seq: seq, find: find, asked: map[identity]bool{}, began: time.Now()}
}

func (s *sweep) step(now time.Time) (survivors []Info, over bool) {
	found := s.find()
	switch {
	case len(found.processes) == 0:
		return nil, true
	case !s.killed.IsZero() && now.Sub(s.killed) >= killGrace:
		return living(found.processes), true
	case now.Sub(s.began) >= termGrace:
		if s.killed.IsZero() {
			s.killed = now
		}
		for _, group := range found.groups {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
		for _, e := range found.processes {
			e.signal(syscall.SIGKILL)
		}
	case now.Sub(s.termed) >= termRound:
		s.termed = now
		for _, e := range found.processes {
			if !s.asked[e.identity] {
				s.asked[e.identity] = true
				e.signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process handles no signal
			}
		}
	}
	return nil, false
}

// follow finds the trees under roots, and remembers their members, since one
// whose parent dies no longer looks related. It first stops them all, or a
// child forked between the scan and its parent's death would get away.
func follow(roots []entry) func() targets {
	known := roots
	find := func() targets {
		var still []entry
		for _, e := range known {
			if now, ok := lookup(e.pid); ok && now.identity == e.identity {
				still = append(still, now)
			}
		}
		known = new(table).trees(still)
		return targets{processes: known}
	}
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
			break
		}
	}
	return find
}
