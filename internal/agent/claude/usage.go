package claude

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

// reportSpending emits what was spent since the last result.
//
// The CLI's totals go on across a resume, so their growth includes a turn that
// was stopped before its result. But after a kill they go back to when they were
// last saved, and then its count since the last result is the greater.
func (t *translator) reportSpending(f resultFrame) {
	total, spent := sum(f.Total), sum(f.Recent)
	if before := t.memory.Reported; before != nil {
		spent.InputTokens = max(spent.InputTokens, total.InputTokens-before.InputTokens)
		spent.CachedTokens = max(spent.CachedTokens, total.CachedTokens-before.CachedTokens)
		spent.OutputTokens = max(spent.OutputTokens, total.OutputTokens-before.OutputTokens)
		spent.CostUSD = max(spent.CostUSD, total.CostUSD-before.CostUSD)
	}
	if len(f.Total) > 0 {
		t.memory.Reported = &total
		t.memory.save()
	}
	if spent.InputTokens+spent.OutputTokens > 0 {
		t.emit(spent)
	}
}

func sum(byModel map[string]modelUsage) agentproto.Usage {
	var total agentproto.Usage
	for _, u := range byModel {
		total.InputTokens += u.Input + u.CacheRead + u.CacheCreation
		total.CachedTokens += u.CacheRead
		total.OutputTokens += u.Output
		total.CostUSD += u.CostUSD
	}
	return total
}

// askContextWindow asks for the size at which the CLI compacts, which can be far
// below the model's own and can change within a session.
func (t *translator) askContextWindow() {
	t.request(request{Subtype: "get_context_usage", Detail: "summary"}, func(answer reply) {
		sizes := agent.Decode[contextReply](answer.Body)
		if size := cmp.Or(sizes.Ahead, sizes.MaxTokens); size > 0 {
			t.emit(agentproto.Usage{ContextWindow: size})
		}
	})
}

func (t *translator) onLimit(info limitInfo) {
	t.limitEnds = time.Time{}
	if info.Status == "rejected" {
		t.limitEnds = info.resetAt()
	}
	if info.Overage && !t.overage {
		t.emit(agentproto.Notice{Text: "Your Claude plan's limit is reached. " + displayName + " is now using extra usage, which you pay for.", Warning: true})
	}
	t.overage = info.Overage
	all := map[string]window{info.Type: info.window}
	maps.Copy(all, info.Windows)
	var windows []agentproto.UsageWindow
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if w := all[name]; w.Utilization != nil {
			short := strings.NewReplacer("five_hour", "5h", "seven_day", "7d", "_", " ").Replace(name)
			windows = append(windows, agentproto.UsageWindow{Name: short, UsedPercent: *w.Utilization * 100, ResetAt: w.resetAt()})
		}
	}
	if len(windows) > 0 {
		t.emit(agentproto.Usage{Windows: windows})
	}
}

func (w window) resetAt() time.Time {
	if w.ResetsAt <= 0 {
		return time.Time{}
	}
	return time.Unix(w.ResetsAt, 0)
}

func (t *translator) onRetry(f retryFrame) {
	t.working()
	reason := strings.ReplaceAll(f.Error, "_", " ")
	if f.Status != 0 {
		reason = fmt.Sprintf("%s (%d)", reason, f.Status)
	} else if f.Error == "unknown" {
		reason = "no connection"
	}
	delay := time.Duration(f.DelayMillis) * time.Millisecond
	t.emit(agentproto.Retry{Attempt: f.Attempt, MaxAttempts: f.MaxRetries, RetryAt: time.Now().Add(delay), Reason: reason})
}

// failureOf puts the CLI's own labels over what the text says, except for
// "server_error", which it also gives to a 429 that a gateway wrapped in a 503.
func (t *translator) failureOf(f resultFrame) *agentproto.Failure {
	cause := t.work.apiError
	failure := agent.Classify(cmp.Or(f.text(), displayName+" gave up: "+f.TerminalReason), f.APIStatus)
	unknown := failure.Class == agentproto.FailureOther
	switch {
	case cause.Kind == "authentication_failed":
		failure.Class = agentproto.FailureAuth
	case cause.Kind == "billing_error":
		failure.Class = agentproto.FailureBilling
	case f.TerminalReason == "prompt_too_long" || f.TerminalReason == "blocking_limit":
		failure.Class = agentproto.FailureContext
	case f.APIError == "connection_failed":
		failure.Class = agentproto.FailureConnection
	case f.APIError == "usage_limit_reached", cause.Kind == "rate_limit" && unknown:
		failure.Class = agentproto.FailureUsageLimit
	case unknown && (cause.Kind == "server_error" || cause.Kind == "overloaded"):
		failure.Class = agentproto.FailureOverloaded
	}

	switch exact := cause.Params.Limit.resetAt(); {
	case failure.Class == agentproto.FailureAuth:
		failure.Advice = agent.LoginAdvice(loginCommand)
	case failure.Class != agentproto.FailureUsageLimit:
	case !exact.IsZero(): // the text drops the seconds
		failure.ResetAt = exact
	case t.limitEnds.After(time.Now()):
		failure.ResetAt = t.limitEnds
	case failure.ResetAt.IsZero():
		failure.ResetAt = agent.Classify(cause.Params.ServerMessage, f.APIStatus).ResetAt
	}
	return failure
}

func (f resultFrame) text() string { return cmp.Or(f.Result, strings.Join(f.Errors, "\n")) }

func startFailure(f resultFrame) error {
	if f.StartupFailure == "resume_target_not_found" {
		return agent.ErrSessionLost
	}
	return errors.New(displayName + " did not start: " + cmp.Or(f.text(), f.StartupFailure))
}
