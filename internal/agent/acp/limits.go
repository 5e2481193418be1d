package acp

import (
	"time"

	"magi/agentproto"
)

// longestWait is above agents' first wait of a few seconds, and no more than the host's own for a limit.
const longestWait = 10 * time.Second

// retrying shows one short wait of the agent's, and leaves the rest of a limit to
// the host. That takes a cancellation, so an agent that would forget the turn's
// work goes on retrying.
func (t *translator) retrying(retry agentproto.Retry, failure *agentproto.Failure) {
	turn := t.turn
	if turn == nil || turn.isInterrupted() {
		return
	}
	turn.heard = time.Now()
	passing := failure.Class == agentproto.FailureUsageLimit || failure.Class == agentproto.FailureOverloaded
	long := time.Until(retry.RetryAt) > longestWait
	if losesWork := turn.progressed && t.about.forgetsCancelledTurns; passing && (retry.Attempt > 1 || long) && !losesWork {
		if long && failure.ResetAt.IsZero() {
			failure.ResetAt = retry.RetryAt
		}
		turn.failure = failure
		t.interrupt()
		return
	}
	retry.Reason = failure.Message
	t.emit(retry)
}
