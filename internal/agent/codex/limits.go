package codex

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/failure"
)

const (
	// longestWait is the furthest reset that Codex may wait for. The host shows a
	// countdown, and can move the work to another agent.
	longestWait = 5 * time.Second
	// limitNote corrects the history, in which Codex puts every interrupt down to the person.
	limitNote = "[magi] That turn was cut short by a rate limit, not by the user. Its request still stands."
)

// limits merges the account's snapshots, each of which may have any of its windows.
type limits struct {
	windows []agentproto.UsageWindow
	// spentUntil is the last reset among the full windows of this turn's latest
	// snapshot. The error that follows it has no field for the time.
	spentUntil time.Time
}

func (l *limits) forgetSpent() { l.spentUntil = time.Time{} }

// update returns every known window, or none if the snapshot had none.
func (l *limits) update(snapshot rateLimits) []agentproto.UsageWindow {
	l.forgetSpent()
	var all []agentproto.UsageWindow
	for _, w := range []*window{snapshot.Primary, snapshot.Secondary} {
		if w == nil {
			continue
		}
		usage := agentproto.UsageWindow{Name: windowName(snapshot, w.WindowDurationMins), UsedPercent: w.UsedPercent}
		if w.ResetsAt > 0 {
			usage.ResetAt = time.Unix(w.ResetsAt, 0)
		}
		if w.UsedPercent >= 100 && usage.ResetAt.After(l.spentUntil) {
			l.spentUntil = usage.ResetAt
		}
		if i := slices.IndexFunc(l.windows, func(known agentproto.UsageWindow) bool { return known.Name == usage.Name }); i >= 0 {
			l.windows[i] = usage
		} else {
			l.windows = append(l.windows, usage)
		}
		all = l.windows
	}
	return slices.Clone(all)
}

func windowName(snapshot rateLimits, minutes int64) string {
	const hour, day = 60, 24 * 60
	var name string
	switch {
	case minutes <= 0:
		name = "usage"
	case minutes%day == 0:
		name = fmt.Sprint(minutes/day, "d")
	case minutes%hour == 0:
		name = fmt.Sprint(minutes/hour, "h")
	default:
		name = fmt.Sprint(minutes, "m")
	}
	if snapshot.LimitID == "" || snapshot.LimitID == "codex" {
		return name
	}
	return cmp.Or(snapshot.LimitName, snapshot.LimitID) + " " + name
}

// info returns Codex's name for the error, and the HTTP status or 0.
func (e turnError) info() (name string, httpStatus int) {
	for name, detail := range agent.Decode[map[string]struct{ HTTPStatusCode int }](e.CodexErrorInfo) {
		return name, detail.HTTPStatusCode
	}
	name = agent.Decode[string](e.CodexErrorInfo)
	if name == "rateLimitExceeded" { // which came within a stream
		return name, http.StatusTooManyRequests
	}
	return name, 0
}

func failureOf(cause turnError, spentUntil, now time.Time) *agentproto.Failure {
	name, httpStatus := cause.info()
	message := cmp.Or(strings.TrimSpace(cause.Message+"\n"+cause.AdditionalDetails), "Codex gave no reason")
	f := agent.Classify(message, httpStatus)
	switch name {
	case "usageLimitExceeded": // also said of a spent quota, and of a plan without Codex
		// Credits are needed only until a full window resets.
		if spentUntil.IsZero() && !strings.Contains(message, "usage limit") && (f.Class == agentproto.FailureBilling || strings.Contains(message, "upgrade to")) {
			return &agentproto.Failure{Class: agentproto.FailureBilling, Message: message}
		}
		f.Class, f.ResetAt = agentproto.FailureUsageLimit, spentUntil
		if spentUntil.IsZero() {
			f.ResetAt = resetInProse(message, now)
		}
	case "apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded":
		f.Class = agentproto.FailureBilling
	case "contextWindowExceeded":
		f.Class, f.Advice = agentproto.FailureContext, "Send /"+compactCommand+", or start a new session."
	case "unauthorized":
		f.Class = agentproto.FailureAuth
	case "serverOverloaded", "flexUnavailable", "internalServerError":
		if f.Class == agentproto.FailureOther {
			f.Class = agentproto.FailureOverloaded
		}
	case "httpConnectionFailed", "responseStreamConnectionFailed", "responseStreamDisconnected":
		if f.Class == agentproto.FailureOther && httpStatus == 0 {
			f.Class = agentproto.FailureConnection
		}
	}
	if f.Class == agentproto.FailureAuth {
		f.Advice = agent.LoginAdvice(login)
	}
	return f
}

// resetInProse reads "try again at 6:30 PM". Codex cuts the seconds off, so
// that minute may have begun already, and only its end is sure to be late enough.
func resetInProse(message string, now time.Time) time.Time {
	if !strings.Contains(message, "ry again at ") {
		return failure.Classify(message, 0, now).ResetAt
	}
	reset := failure.Classify(message, 0, now.Add(-time.Minute)).ResetAt
	if reset.IsZero() {
		return reset
	}
	return reset.Add(time.Minute - time.Second)
}

func retryOf(cause turnError, now time.Time) agentproto.Retry {
	_, httpStatus := cause.info()
	retry := agentproto.Retry{
		Reason:  cmp.Or(cause.AdditionalDetails, cause.Message),
		RetryAt: failure.Classify(cause.AdditionalDetails, httpStatus, now).ResetAt,
	}
	// A wait for the network has no count.
	_, _ = fmt.Sscanf(cause.Message, "Reconnecting... %d/%d", &retry.Attempt, &retry.MaxAttempts)
	return retry
}

// isLongLimit reports whether Codex is waiting out a 429 for long, or for a time
// that it keeps to itself, as it does a Retry-After. The host then takes over.
func isLongLimit(cause turnError, retry agentproto.Retry, now time.Time) bool {
	_, httpStatus := cause.info()
	return httpStatus == http.StatusTooManyRequests && (retry.RetryAt.IsZero() || retry.RetryAt.Sub(now) > longestWait)
}
