package proc

import (
	"maps"
	"time"
)

const (
	// A look reads the whole process table. A tracer takes lookBurst of them at once and then one
	// every lookInterval, so that a build's thousands of forks do not cost a core.
	lookBurst    = 200
	lookInterval = 20 * time.Millisecond
)

// A tracer stands in for a subreaper. It looks again whenever a descendant forks or exits, so as to
// see a command's shell, and so know its session, before that leaves an orphan.
type tracer struct {
	lineage *lineage
	forks   *forkWatch
	// changed is called when the set of descendants has.
	changed func(*lineage)

	watched map[int]int64
	// paidUntil is when the looks so far would have ended, at one every lookInterval.
	paidUntil time.Time
	// due fires when a look that had to wait may be taken. It is nil if none waits.
	due <-chan time.Time
}

// events returns the two channels that call for lookSoon. Only one is ever set: while a look waits,
// more forks change nothing.
func (r *tracer) events() (forked <-chan struct{}, due <-chan time.Time) {
	if r.due != nil {
		return nil, r.due
	}
	return r.forks.events, nil
}

// lookSoon looks now, unless it has done so too often of late.
func (r *tracer) lookSoon() {
	r.due = nil
	now := time.Now()
	if r.paidUntil.Before(now) {
		r.paidUntil = now
	}
	if wait := r.paidUntil.Sub(now) - lookBurst*lookInterval; wait > 0 {
		r.due = time.After(wait)
		return
	}
	r.paidUntil = r.paidUntil.Add(lookInterval)
	r.lineage.trace(&table{})
	r.watchNew()
}

// watchNew watches the new descendants. They may have forked before that, so it asks for another
// look, which the keeper takes in turn with its owner's requests.
func (r *tracer) watchNew() {
	if maps.Equal(r.watched, r.lineage.Known) {
		return
	}
	for pid, start := range r.lineage.Known {
		if r.watched[pid] != start {
			r.forks.add(pid)
			r.forks.wake()
		}
	}
	r.watched = maps.Clone(r.lineage.Known)
	r.changed(r.lineage)
}

// roots lists the top of every tree of descendants, from a scan that it leaves in t.
func (r *tracer) roots(t *table) []entry {
	roots := r.lineage.roots(t)
	if len(roots) == 0 { // one scan can miss a process that forks and exits meanwhile
		*t = table{}
		roots = r.lineage.roots(t)
	}
	r.watchNew()
	return roots
}

// wake asks for a look. Requests that wait are merged.
func (w *forkWatch) wake() {
	select {
	case w.events <- struct{}{}:
	default:
	}
}
