package machine

import "time"

// A command that prints all day must not fill the log, so its updates come
// quickly at first and then ever more slowly.
const (
	quickestPace = 100 * time.Millisecond
	paceStep     = 10 * time.Millisecond
	slowestPace  = 5 * time.Second
)

// pace spaces the updates of one tool call or task.
type pace struct {
	count int
	last  time.Time
	due   time.Time // zero unless an update waits
}

func (p *pace) request(now time.Time) {
	interval := min(quickestPace+time.Duration(p.count)*paceStep, slowestPace)
	if p.due = p.last.Add(interval); p.due.Before(now) || p.last.After(now) {
		p.due = now
	}
}

// take reports whether an update is due, and counts it as made.
func (p *pace) take(now time.Time) bool {
	if p.due.IsZero() || now.Before(p.due) {
		return false
	}
	*p = pace{count: p.count + 1, last: now}
	return true
}
