package machine

import (
	"fmt"
	"slices"
	"time"

	"magi/agentproto"
	"magi/internal/clip"
	"magi/internal/plaintext"
)

const (
	// resumeMargin allows for a provider's clock that runs behind ours.
	resumeMargin = 2 * time.Second
	// trustedResets is how many reset times in a row are taken at their word.
	// After that the wait also grows, lest "try again in 1s" be tried for ever.
	trustedResets = 3

	// With no time given, waits double between these bounds.
	firstLimitWait, longestLimitWait = 10 * time.Second, 15 * time.Minute
	firstRetryWait, longestRetryWait = 2 * time.Second, time.Minute
	// maxRetries gives up on an overload or a dead connection after some five
	// minutes: a wrong address never mends itself.
	maxRetries = 10

	// lingerWindow is how soon after a reset the same clock time, read as
	// tomorrow's, is taken for today's. Texts drop the seconds, so they are early.
	lingerWindow = 30 * time.Minute
	// longWait is one that is not worth an agent's memory.
	longWait      = 5 * time.Minute
	farthestReset = 400 * 24 * time.Hour
)

// streak is the limits that a run has met since it last made progress.
type streak struct {
	attempts  int
	since     time.Time
	lastReset time.Time
	// choosing is set while fallbacks are looked up.
	choosing bool
	// left are the providers that the run has moved away from.
	left []Candidate
}

// Candidate is a provider that work could move to, now or from LimitedUntil.
type Candidate struct {
	Selection    agentproto.Selection
	LimitedUntil time.Time
}

// failed decides whether a failed turn is waited out or ends the run.
func (m *Machine) failed(provider string, failure agentproto.Failure) {
	usage := failure.Class == agentproto.FailureUsageLimit
	passing := failure.Class == agentproto.FailureOverloaded || failure.Class == agentproto.FailureConnection
	failure.Message, failure.ResetAt = plaintext.Head(failure.Message, clip.FailureBytes), m.plausible(failure.ResetAt)
	if !usage && (!passing || m.limit.attempts >= maxRetries) {
		m.fail(failure)
		return
	}

	limit := m.schedule(provider, failure)
	if provider != m.state.Selection.Provider { // the person has picked another meanwhile
		m.emit(limit)
		m.limit = streak{}
		m.resume()
		return
	}
	// A run that may not wait takes a limit of unknown length for a long one.
	long := limitEnd(limit).Sub(m.limit.since) > m.FallbackAfter || m.policy().NoWait && limit.ResetAt.IsZero()
	m.limit.choosing = usage && m.Fallback && long
	if m.policy().NoWait && !m.limit.choosing {
		m.fail(limit.Failure)
		return
	}
	if m.policy().NoWait || usage && !m.AutoResume {
		limit.ResumeAt = time.Time{}
	}
	m.phase = waiting
	m.emit(limit)
	if m.limit.choosing {
		m.do(FindFallbacks{RunID: m.state.Run.RunID})
	}
}

// plausible drops a time that no reset has, such as milliseconds read as
// seconds. Past the year 9999 it could not even be stored.
func (m *Machine) plausible(t time.Time) time.Time {
	if t.Sub(m.Now()).Abs() > farthestReset {
		return time.Time{}
	}
	return t
}

// schedule works out when to try again.
func (m *Machine) schedule(provider string, failure agentproto.Failure) agentproto.Limit {
	now := m.Now()
	if m.limit.attempts++; m.limit.attempts == 1 {
		m.limit.since = now
	}
	sinceReset := now.Sub(m.limit.lastReset)
	sameClockTime := failure.ResetAt.Sub(m.limit.lastReset.Add(24*time.Hour)).Abs() <= time.Hour // daylight saving
	if !failure.ResetAt.After(now) || sameClockTime && sinceReset >= 0 && sinceReset < lingerWindow {
		failure.ResetAt = time.Time{}
	} else {
		m.limit.lastReset = failure.ResetAt
	}

	wait, longest := firstLimitWait, longestLimitWait
	if failure.Class != agentproto.FailureUsageLimit {
		wait, longest = firstRetryWait, longestRetryWait
	}
	for range m.limit.attempts - 1 {
		wait = min(2*wait, longest)
	}
	limit := agentproto.Limit{Provider: provider, Failure: failure, ResumeAt: now.Add(wait), Attempt: m.limit.attempts}
	if afterReset := failure.ResetAt.Add(resumeMargin); !failure.ResetAt.IsZero() &&
		(limit.Attempt <= trustedResets || afterReset.After(limit.ResumeAt)) {
		limit.ResumeAt = afterReset
	}
	return limit
}

// limitEnd is when a limit ends or, if that is not known, the next try.
func limitEnd(limit agentproto.Limit) time.Time {
	if limit.ResetAt.IsZero() {
		return limit.ResumeAt
	}
	return limit.ResetAt
}

func (m *Machine) canResume() bool { return m.phase == waiting && !m.state.Stopping }

// limitPassed reports whether a run waits for a person, and no longer for its limit.
func (m *Machine) limitPassed() bool {
	return m.canResume() && !m.limit.choosing && m.state.Limit.ResumeAt.IsZero() && !m.state.Limit.ResetAt.After(m.Now())
}

func (m *Machine) resumeTime() time.Time {
	if !m.canResume() {
		return time.Time{}
	}
	return m.state.Limit.ResumeAt
}

func (m *Machine) resume() {
	m.limit.choosing = false
	m.emit(agentproto.RunResumed{Provider: m.state.Selection.Provider})
	m.dispatch()
}

// Fallbacks reports a FindFallbacks with the providers that could be used, in
// the configured order. The run moves to the first that is not limited, or
// else waits for whichever is free soonest.
func (m *Machine) Fallbacks(runID string, configured []Candidate) {
	defer m.settle()
	if !m.canResume() || !m.limit.choosing || m.state.Run.RunID != runID {
		return
	}
	m.limit.choosing = false
	limit := *m.state.Limit
	here := Candidate{Selection: m.state.Selection, LimitedUntil: limitEnd(limit)}
	if here.LimitedUntil.IsZero() {
		here.LimitedUntil = m.Now().Add(longestLimitWait)
	}
	left := slices.DeleteFunc(m.limit.left, func(c Candidate) bool { return c.Selection.Provider == limit.Provider })

	best := here
	for _, candidate := range slices.Concat(configured, left) {
		if i := slices.IndexFunc(left, func(c Candidate) bool { return c.Selection.Provider == candidate.Selection.Provider }); i >= 0 &&
			left[i].LimitedUntil.After(candidate.LimitedUntil) {
			candidate.LimitedUntil = left[i].LimitedUntil
		}
		if candidate.Selection.Provider != limit.Provider && best.LimitedUntil.After(m.Now()) && candidate.LimitedUntil.Before(best.LimitedUntil) {
			best = candidate
		}
	}

	free := !best.LimitedUntil.After(m.Now())
	switch provider := best.Selection.Provider; {
	case !free && m.policy().NoWait:
		m.fail(limit.Failure)
	case provider == here.Selection.Provider:
		m.limit.left = left
	case free:
		m.moveTo(best, append(left, here), fmt.Sprintf("%s is limited, so the work moves to %s.", limit.Provider, provider))
		m.resume()
	default:
		m.moveTo(best, append(left, here), fmt.Sprintf("Every fallback is limited. %s is free first, so the work will go on there.", provider))
		limit.Provider, limit.ResetAt, limit.Message = provider, best.LimitedUntil, provider+" is limited too"
		if m.AutoResume {
			limit.ResumeAt = best.LimitedUntil.Add(resumeMargin)
		}
		m.emit(limit)
	}
}

func (m *Machine) moveTo(candidate Candidate, left []Candidate, why string) {
	m.limit = streak{left: left}
	m.notify(why)
	candidate.Selection.Revision = m.NewID()
	m.emit(agentproto.SelectionChanged{Selection: candidate.Selection})
}
