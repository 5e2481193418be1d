package opencode

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

const (
	// maxAttempts is how often the server may try a request before the host takes
	// over. Left alone it tries ten times.
	maxAttempts = 3
	// longestWait is the furthest reset that the server may wait for. The host
	// can wait without a process, and can move the work to another agent.
	longestWait = 5 * time.Second
)

// turn is the host's unit of work. It can span several executions, since a
// message that just misses one starts the next.
type turn struct {
	id string
	// pending maps what the turn put in the inbox to the host's message, if there is one.
	pending map[string]string
	// admitted is set once the events have caught up with the turn's start. Any
	// execution that ends before then was an earlier turn's.
	admitted bool
	// commands are the messages with slash commands whose prompts, if they make
	// any, have not been seen. While unmarked, more of those may come.
	commands []string
	unmarked bool

	// lastStep is the id of the model's latest message.
	lastStep string

	// outcome is set once the turn is known not to complete.
	outcome agentproto.Outcome
	failure *agentproto.Failure
	// abort asks the session to interrupt the server and empty its inbox.
	abort bool
}

// begin opens a turn for the host, in place of any that the agent began by itself.
func (t *translator) begin(id string) *turn {
	next := &turn{id: id, pending: map[string]string{}}
	if t.turn != nil {
		next.pending = t.turn.pending
	}
	t.turn, t.wakeReason = next, ""
	clear(t.taken)
	return next
}

// trackTurn follows an event of the conversation's session.
func (t *translator) trackTurn(e event) {
	if e.Type == inboxEnqueued && e.Data.Item.Type == itemMove {
		t.moveID = e.Data.InboxID
	}
	// Not at the start of an execution: clearing a revert starts one that does nothing, and so does a move.
	if t.turn == nil && (e.Type == inboxDelivered && e.Data.InboxID != t.moveID || e.Type == stepStarted) {
		t.turn = &turn{id: t.newID("wake"), pending: map[string]string{}, admitted: true}
		t.emit(agent.Woke{TurnID: t.turn.id, Reason: t.wakeReason})
	}
	turn, d := t.turn, &e.Data
	if turn == nil {
		return
	}
	switch e.Type {
	case inboxEnqueued:
		turn.admit(d.InboxID, d.Item.Type)
	case inboxDelivered:
		t.take(turn.pending[d.InboxID])
		delete(turn.pending, d.InboxID)
		t.threads[t.main].busy, t.wakeReason = true, ""
	case stepStarted:
		turn.lastStep = d.StepID
	case inboxCancelled:
		delete(turn.pending, d.InboxID)
	case metadataUpdated:
		t.mark()
	case executionInterrupted:
		turn.cutShort(agentproto.Cancelled, nil)
	case executionFailed:
		turn.cutShort(agentproto.Failed, failureOf(d.Error))
	default:
	}
}

func (turn *turn) admit(inboxID, itemType string) {
	_, ours := turn.pending[inboxID]
	if !ours && itemType == itemPrompt && len(turn.commands) > 0 {
		turn.pending[inboxID], turn.commands, ours = turn.commands[0], turn.commands[1:], true
	}
	turn.admitted = turn.admitted || ours
}

// mark notes that all which the turn's slash commands did has been seen.
func (t *translator) mark() {
	if !t.turn.unmarked {
		return
	}
	for _, messageID := range t.turn.commands {
		t.take(messageID)
	}
	t.turn.commands, t.turn.unmarked, t.turn.admitted = nil, false, true
}

func (t *translator) take(messageID string) {
	if messageID != "" {
		t.taken[messageID] = true
		t.emit(agent.Taken{MessageID: messageID})
	}
}

// cutShort notes the end of an execution that left work undone.
func (turn *turn) cutShort(outcome agentproto.Outcome, failure *agentproto.Failure) {
	if turn.admitted && turn.outcome == "" {
		turn.outcome, turn.failure, turn.abort = outcome, failure, len(turn.pending) > 0
	}
}

// settle ends the turn once the server rests and each message is delivered or gone.
func (t *translator) settle() {
	turn := t.turn
	if turn == nil || turn.unmarked || len(turn.pending) > 0 || t.threads[t.main].busy {
		return
	}
	t.turn = nil
	ended := agent.TurnEnded{TurnID: turn.id, Outcome: turn.outcome, Failure: turn.failure}
	if ended.Outcome == "" {
		ended.Outcome, ended.Mark = agentproto.Completed, turn.lastStep
	}
	t.emit(ended)
}

// retry shows a short wait of the server's, and fails the turn in place of a long one.
func (t *translator) retry(th *thread, e event) {
	d, failure := &e.Data, failureOf(e.Data.Error)
	retryAt := time.Now().Add(time.Duration(d.At-e.Created) * time.Millisecond)
	switch turn := t.turn; {
	case t.taskOf(th) != "":
		t.report(th, fmt.Sprintf("%s; trying again at %s\n", failure.Message, retryAt.Format(time.TimeOnly)))
	case turn == nil || turn.outcome != "":
	case d.Attempt > maxAttempts || time.Until(failure.ResetAt) > longestWait:
		turn.outcome, turn.failure, turn.abort = agentproto.Failed, failure, true
	default:
		t.emit(agentproto.Retry{Attempt: d.Attempt, MaxAttempts: maxAttempts, RetryAt: retryAt, Reason: failure.Message})
	}
}

func failureOf(e *wireError) *agentproto.Failure {
	if e == nil {
		e = &wireError{}
	}
	failure := agent.Classify(strings.TrimSpace(e.Message+"\n"+e.Response.Body), e.Status)
	failure.Message = cmp.Or(e.Message, e.Type, "opencode gave no reason")
	// The server's types follow from the status, so a text that says more outranks them.
	if failure.Class == agentproto.FailureOther {
		failure.Class = classOf(e.Type)
	}
	switch failure.Class {
	case agentproto.FailureAuth:
		failure.Advice = agent.LoginAdvice(loginCommand)
	case agentproto.FailureUsageLimit, agentproto.FailureOverloaded:
		if e.RetryAfterMs > 0 { // the true wait, where the server's own is capped
			failure.ResetAt = time.Now().Add(time.Duration(e.RetryAfterMs) * time.Millisecond)
		}
	default:
	}
	return failure
}

func classOf(errorType string) agentproto.FailureClass {
	switch errorType {
	case "provider.rate-limit", "provider.chatgpt-limit", "provider.free-limit", "provider.go-limit":
		return agentproto.FailureUsageLimit
	case "provider.quota", "provider.budget-limit", "provider.model-budget-limit":
		return agentproto.FailureBilling
	case "provider.auth":
		return agentproto.FailureAuth
	case "provider.internal":
		return agentproto.FailureOverloaded
	case "provider.transport", "provider.timeout":
		return agentproto.FailureConnection
	default:
		return agentproto.FailureOther
	}
}
