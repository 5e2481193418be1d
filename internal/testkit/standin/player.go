package standin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// stragglerLimit bounds the wait, at a mark, for what magi is still to send.
	stragglerLimit = 30 * time.Second
	// hangupCode is the exit code of a program that is let go earlier than it was in the recording.
	hangupCode = 143
)

// A replay casts the tracks of a recording. One lock covers all its players, which share ids and marks.
type replay struct {
	config Config

	mu       sync.Mutex
	changed  *sync.Cond
	unplayed []track // a probe's track stays, as probes may be repeated
	players  []*player
	ids      *ids
	marks    map[string]bool
	failed   bool
}

func newReplay(config Config, tracks []track) *replay {
	r := &replay{config: config, unplayed: tracks, marks: map[string]bool{}}
	r.ids = newIDs(slices.DeleteFunc(slices.Clone(tracks), track.probe)...)
	r.changed = sync.NewCond(&r.mu)
	return r
}

func (r *replay) play(p *process, start entry) (agent, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	start = start.rewritten(p.names.generalize)
	for i, t := range r.unplayed {
		known := r.ids
		if t.probe() {
			known = newIDs(t)
		}
		if !known.match(t[0], start) {
			continue
		}
		if t.session() {
			r.unplayed = slices.Delete(r.unplayed, i, i+1)
		}
		player := newPlayer(r, p, t, known)
		r.players = append(r.players, player)
		p.running.Go(player.run)
		return player, nil
	}
	r.failed = true
	var starts []entry
	for _, t := range r.unplayed {
		starts = append(starts, t[0])
	}
	return nil, departure(start, starts)
}

// mark waits until all that was recorded before the mark has happened again, and lets the players past it.
func (r *replay) mark(name string, _ ...entry) {
	late := false
	timer := time.AfterFunc(stragglerLimit, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		late = true
		r.changed.Broadcast()
	})
	defer timer.Stop()

	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.owed(name)) > 0 && !late && !r.failed {
		r.changed.Wait()
	}
	if owed := r.owed(name); len(owed) > 0 {
		r.fail(fmt.Errorf("before %q, the recording has this, which never happened:\n%s", name, list(owed)))
	}
	r.marks[name] = true
	r.changed.Broadcast()
}

// owed returns what is still to happen before a mark, leaving out whatever follows a hangup.
func (r *replay) owed(name string) []entry {
	due := func(t track) int {
		i := slices.IndexFunc(t, func(e entry) bool { return e.Kind == mark && e.Text == name })
		if i < 0 && name == finishMark && t.session() {
			i = len(t)
		}
		if j := slices.IndexFunc(t, func(e entry) bool { return e.Kind == hangup }); j >= 0 {
			return min(i, j)
		}
		return i
	}
	var owed []entry
	for _, t := range r.unplayed {
		if due(t) > 0 {
			owed = append(owed, t[0])
		}
	}
	for _, pl := range r.players {
		limit := max(0, due(pl.track))
		owed = append(owed, pl.expected(limit)...)
		if pl.next < limit && !closed(pl.p.gone) {
			owed = append(owed, pl.track[pl.next])
		}
	}
	return owed
}

// fail reports the first departure only, as the others follow from it.
func (r *replay) fail(err error) {
	if !r.failed {
		r.failed = true
		r.config.Fail(err)
	}
}

func departure(sent entry, expected []entry) error {
	return errors.New("magi departed from the recording; if that is meant, run `task test:record`\nit sent:\n" +
		list([]entry{sent}) + "the recording has next:\n" + list(expected))
}

func list(entries []entry) string {
	const most = 3
	var out strings.Builder
	for _, e := range entries[:min(most, len(entries))] {
		fmt.Fprintf(&out, "  %.2000s\n", e)
	}
	return out.String()
}

// A player plays one track.
type player struct {
	*replay
	p     *process
	track track
	ids   *ids

	next     int               // the first entry not yet dealt with
	heard    []bool            // which of magi's entries it has sent again
	requests map[string]string // the ids of recorded requests, to those of today's
	hungUp   bool
}

func newPlayer(r *replay, p *process, t track, known *ids) *player {
	pl := &player{
		replay: r, p: p, track: t, ids: known, next: 1,
		heard: make([]bool, len(t)), requests: map[string]string{},
	}
	pl.heard[0] = true
	return pl
}

// expected returns magi's entries before limit that it has not sent again.
func (pl *player) expected(limit int) []entry {
	var entries []entry
	for i, e := range pl.track[:limit] {
		if e.fromMagi() && !pl.heard[i] {
			entries = append(entries, e)
		}
	}
	return entries
}

// receive takes magi's entries in any order, as its goroutines may race with each other.
func (pl *player) receive(sent entry) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	defer pl.changed.Broadcast()
	sent = sent.rewritten(pl.p.names.generalize)
	pl.hungUp = pl.hungUp || sent.Kind == hangup
	for i, e := range pl.track {
		if e.fromMagi() && !pl.heard[i] && pl.ids.match(e, sent) {
			pl.heard[i], pl.requests[e.ID] = true, sent.ID
			return
		}
	}
	if !pl.hungUp && !pl.marks[finishMark] {
		pl.fail(departure(sent, pl.expected(len(pl.track))))
	}
}

// awaited reports whether an entry is something that magi or the test has yet to do.
func (pl *player) awaited(i int) bool {
	e := pl.track[i]
	return e.fromMagi() && !pl.heard[i] || e.Kind == mark && !pl.marks[e.Text]
}

func (pl *player) run() {
	for {
		e, ok := pl.await()
		if !ok {
			return
		}
		pl.p.emit(e)
		if e.Kind == exit {
			return
		}
	}
}

// await returns the next thing for the agent to say, when it is due.
func (pl *player) await() (entry, bool) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	for !closed(pl.p.gone) {
		from := pl.next
		e, ok := pl.due()
		if pl.next > from {
			pl.changed.Broadcast()
		}
		if ok {
			return e.rewritten(pl.ids.translate).rewritten(pl.p.names.particular.Replace), true
		}
		if pl.hungUp || pl.marks[finishMark] {
			return entry{Kind: exit, Code: hangupCode}, true
		}
		pl.changed.Wait()
	}
	return entry{}, false
}

func (pl *player) due() (entry, bool) {
	for pl.next < len(pl.track) && !pl.awaited(pl.next) {
		e := pl.track[pl.next]
		pl.next++
		if !e.fromMagi() && e.Kind != mark {
			e.ID = pl.requests[e.ID]
			return e, true
		}
	}
	return entry{}, false
}

func (pl *player) close() {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	pl.changed.Broadcast()
}
