package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

// turn is one of the host's turns. It is several of Codex's when a plan is
// carried out, or when a steer arrives too late to be answered.
type turn struct {
	id string

	// native is Codex's turn. It is empty between two, and while starting, that
	// is, until turn/start is answered.
	native      string
	starting    bool
	interrupted bool
	// prompt is the client id of an input whose receipt an interrupt waits for:
	// Codex, interrupted just before it, can keep the input without saying so.
	prompt string

	// held are steers that Codex would refuse until its turn has started.
	held []agentproto.Message
	// receipts lists the messages that each awaited userMessage item stands for.
	receipts map[string][]string
	// underWay is set once Codex's turn has its first input. Codex records a later
	// one even if it is about to finish, which leaves that one unanswered.
	underWay, unanswered bool

	// limit is set if Codex's turn is interrupted so that the host can do the waiting.
	limit *agentproto.Failure
	// renewing is set if it is interrupted to go on with other access.
	renewing bool

	plan      string // proposed in this turn of Codex's
	objection string // to the last plan
}

func newTurn(id string) *turn {
	return &turn{id: id, receipts: map[string][]string{}}
}

func text(s string) input { return input{Type: "text", Text: s} }

// inputOf returns the input for messages, and the id under which Codex will
// acknowledge it.
func (t *turn) inputOf(messages ...agentproto.Message) (parts []input, clientID string) {
	for _, m := range messages {
		clientID = cmp.Or(clientID, m.MessageID)
		t.receipts[clientID] = append(t.receipts[clientID], m.MessageID)
		if m.Text != "" {
			parts = append(parts, text(expandCommand(m.Text)))
		}
		for _, path := range m.Images {
			parts = append(parts, input{Type: "localImage", Path: path})
		}
	}
	return parts, clientID
}

// checkImages finds a missing image, of which Codex would tell only the model.
func checkImages(messages ...agentproto.Message) error {
	for _, m := range messages {
		for _, path := range m.Images {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("attach the image: %w", err)
			}
		}
	}
	return nil
}

func (c *conversation) send(request agent.Turn) {
	c.turn, c.settings, c.halted = newTurn(request.ID), request.Settings, false
	if len(request.Messages) == 1 && strings.TrimSpace(request.Messages[0].Text) == "/"+compactCommand {
		c.compact(request)
		return
	}
	parts, clientID := c.turn.inputOf(request.Messages...)
	if request.Preface != "" {
		if len(parts) == 0 {
			parts = []input{text(agent.Continue)}
		}
		parts = slices.Insert(parts, 0, text(request.Preface+paragraph))
		if c.unnamed {
			c.title = request.Title
		}
	}
	c.begin(parts, clientID)
	if len(request.Messages) == 0 && c.goal.Status == goalLimited { // the limit has been waited out
		c.rpc.call("thread/goal/set", goalParams{c.main.id, goalActive}, nil)
	}
}

// begin starts a turn of Codex's, or joins one that it began by itself. With no
// input, the model goes on from the history.
func (c *conversation) begin(parts []input, clientID string) {
	t := c.turn
	t.native, t.starting, t.plan, t.prompt = "", true, "", clientID
	t.underWay, t.unanswered = len(parts) == 0 || c.main.running != "", false
	t.renewing, c.access = false, c.wantedAccess()
	c.placeholders.watch(c.access.Folders...)
	params := turnParams{ThreadID: c.main.id, Input: append([]input{}, parts...), ClientID: clientID, turnAccess: c.access, Mode: c.modeOf(c.settings)}
	c.rpc.call("turn/start", params, func(result json.RawMessage, err error) {
		if c.turn != t {
			return
		}
		t.native, t.starting = agent.Decode[turnResult](result).Turn.ID, false
		switch {
		case err != nil:
			c.end(agentproto.Failed, agent.FailureOf(err))
		case t.native == c.main.finished.ID: // notifications can overtake the reply
			c.conclude(c.main.finished)
		default:
			c.deliver()
		}
	})
}

func (c *conversation) modeOf(settings agent.Settings) collaborationMode {
	mode, effort := collaborationMode{Mode: "default"}, c.defaults.Effort
	if settings.Mode == agentproto.ModePlan {
		mode.Mode, effort = "plan", cmp.Or(c.defaults.PlanEffort, effort)
	}
	mode.Settings.Model = cmp.Or(settings.Model, c.defaults.Model)
	mode.Settings.Effort = cmp.Or(settings.Effort, effort)
	return mode
}

// compact has Codex run a turn of its own, which the host's turn adopts.
func (c *conversation) compact(request agent.Turn) {
	t := c.turn
	c.tell(c.main, request.Preface, func() {
		c.rpc.call("thread/compact/start", threadRef{c.main.id}, func(_ json.RawMessage, err error) {
			switch {
			case c.turn != t:
			case err != nil:
				c.end(agentproto.Failed, agent.FailureOf(err))
			default:
				c.taken(request.Messages[0].MessageID)
			}
		})
	})
}

// tell adds words of the person's to a thread's history, without a request to
// the model, and then goes on.
func (c *conversation) tell(t *thread, words string, then func()) {
	if words == "" {
		then()
		return
	}
	message := historyMessage{Type: "message", Role: "user", Content: []input{{Type: "input_text", Text: words}}}
	c.rpc.call("thread/inject_items", injectParams{t.id, []historyMessage{message}}, func(_ json.RawMessage, err error) {
		if err != nil {
			c.warn("Codex did not take your message: " + err.Error())
		}
		then()
	})
}

func (c *conversation) steer(turnID string, message agentproto.Message) {
	t := c.turn
	if t == nil || t.id != turnID || t.interrupted {
		return
	}
	if c.withdrawPlan() {
		c.begin(t.inputOf(message))
		return
	}
	t.held = append(t.held, message)
	c.deliver()
}

// withdraw is in time only for a held steer: Codex gives none back.
func (c *conversation) withdraw(messageID string) bool {
	if c.turn == nil {
		return false
	}
	held := len(c.turn.held)
	c.turn.held = slices.DeleteFunc(c.turn.held, func(m agentproto.Message) bool { return m.MessageID == messageID })
	return len(c.turn.held) < held
}

// deliver passes on an interrupt or the steers once Codex's turn has started.
// Before that it refuses them, even if it has answered turn/start.
func (c *conversation) deliver() {
	t := c.turn
	if t.native == "" || t.native != c.main.running || c.main.interrupting {
		return
	}
	if t.interrupted {
		if t.prompt == "" {
			c.interruptThread(c.main)
		}
		return
	}
	for _, message := range t.held {
		parts, clientID := t.inputOf(message)
		// The reply means little. A steer without a receipt is sent again by the host.
		c.rpc.call("turn/steer", turnParams{ThreadID: c.main.id, Input: parts, ClientID: clientID, ExpectedTurnID: t.native}, nil)
	}
	t.held = nil
}

func (c *conversation) received(clientID string) {
	t := c.turn
	if t == nil {
		return
	}
	for _, id := range t.receipts[clientID] {
		c.taken(id)
	}
	t.underWay, t.unanswered = true, t.underWay
	delete(t.receipts, clientID)
	if clientID == t.prompt {
		c.hurry(t)
	}
	c.renewAccess()
}

func (c *conversation) taken(messageID string) {
	if !c.bound { // a thread that has no message cannot be resumed
		c.bound = true
		c.emit(agent.Bound{Resume: c.main.id})
		if c.title != "" { // or Codex's own list would name it after the preface
			c.rpc.call("thread/name/set", nameParams{c.main.id, c.title}, nil)
		}
	}
	c.emit(agent.Taken{MessageID: messageID})
}

func (c *conversation) interrupt() {
	c.halted = true
	c.pauseGoal()
	if c.turn == nil {
		return
	}
	c.turn.interrupted = true
	if c.withdrawPlan() {
		c.end(agentproto.Cancelled, nil)
		return
	}
	c.deliver()
}

// hurry ends the wait for the receipt of t's prompt.
func (c *conversation) hurry(t *turn) {
	if t != nil && t == c.turn {
		t.prompt = ""
		c.deliver()
	}
}

func (c *conversation) interruptThread(t *thread) {
	if t.running != "" && !t.interrupting {
		t.interrupting = true
		c.rpc.call("turn/interrupt", interruptParams{t.id, t.running}, nil) // refused only if the turn is over
	}
}

func (c *conversation) goalChanged(now goal) {
	c.goal = now
	if c.halted {
		c.pauseGoal()
	}
}

// pauseGoal keeps a goal from starting turns again after the next prompt.
func (c *conversation) pauseGoal() {
	if c.goal.Status != goalActive {
		return
	}
	c.goal.Status = goalPaused
	c.rpc.call("thread/goal/set", goalParams{c.main.id, goalPaused}, func(_ json.RawMessage, err error) {
		if err == nil {
			c.emit(agentproto.Notice{Text: "Codex's goal is paused: " + c.goal.Objective})
		}
	})
}

func (c *conversation) turnStarted(t *thread, info turnInfo) {
	t.running, t.interrupting = info.ID, false
	c.noteReach(t)
	if t != c.main {
		c.subagentStarted(t)
		return
	}
	c.limits.forgetSpent()
	if c.turn == nil {
		c.wake()
		return
	}
	if !c.turn.starting && c.turn.native == "" {
		c.turn.native = info.ID
	}
	c.deliver()
}

// wake reports a running turn that the host did not ask for.
func (c *conversation) wake() {
	if c.closing || c.halted && c.goal.Status == goalPaused { // it began just before the pause
		c.interruptThread(c.main)
		return
	}
	woke := agent.Woke{TurnID: c.main.running}
	if c.goal.Status == goalActive {
		woke.Reason = "goal: " + c.goal.Objective
	}
	c.turn = newTurn(woke.TurnID)
	c.turn.native, c.turn.underWay = woke.TurnID, true
	c.emit(woke)
}

func (c *conversation) turnCompleted(t *thread, info turnInfo) {
	t.running, t.interrupting = "", false
	if t == c.main && c.turn != nil && c.turn.renewing {
		c.eraseUnfinished(t) // Codex does not keep it, so the model says it again
	}
	c.closeItems(t, info.Status == statusInterrupted, func() {
		t.finished = info
		switch {
		case t != c.main:
			c.subagentFinished(t, info)
		case c.turn != nil && c.turn.native == info.ID:
			c.conclude(info)
		}
	})
}

// conclude decides what the end of Codex's turn means for the host's.
func (c *conversation) conclude(info turnInfo) {
	t := c.turn
	t.native = ""
	switch more := t.unanswered || t.plan != ""; {
	case info.Status == statusFailed:
		c.end(agentproto.Failed, failureOf(info.Error, c.limits.spentUntil, c.now()))
	case info.Status == statusInterrupted && t.limit != nil && !t.interrupted:
		c.tell(c.main, limitNote, func() {
			if c.turn == t {
				c.end(agentproto.Failed, t.limit)
			}
		})
	case info.Status == statusInterrupted && t.renewing && !t.interrupted:
		c.begin([]input{text(modeNote)}, "")
	case info.Status == statusInterrupted, t.interrupted && more:
		c.end(agentproto.Cancelled, nil)
	case t.unanswered:
		c.begin(nil, "")
	case t.plan != "":
		c.proposePlan()
	default:
		c.end(agentproto.Completed, nil)
	}
}

func (c *conversation) end(outcome agentproto.Outcome, failure *agentproto.Failure) {
	c.withdrawPlan()
	ended := agent.TurnEnded{TurnID: c.turn.id, Outcome: outcome, Failure: failure}
	if outcome == agentproto.Completed {
		ended.Mark = c.main.finished.ID
	}
	c.emit(ended)
	c.turn = nil
	if c.main.running != "" {
		c.wake()
	}
}
