package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/agent"
)

// turn is a turn as the host knows it. A message that comes too late to join
// the CLI's turn starts another at once, too soon to be withdrawn, so this one
// lasts until the CLI is idle and has none of its messages queued.
type turn struct {
	id      string
	queued  map[string][]string // the host's message ids, by the uuid that they were sent under
	started []string            // those on their way into the history
	taken   []string

	interrupted  bool
	acknowledged bool // the CLI has seen the interrupt
	outcome      agentproto.Outcome
	failure      *agentproto.Failure
	mark         string
}

// work is the CLI's own turn, up to its result.
type work struct {
	active     bool
	compacting bool
	blocked    bool // it is a wake-up that the prompt hook dropped
	apiError   apiError
	lastFrame  string        // the uuid of the model's latest
	ended      chan struct{} // made by whoever waits for the result
}

// prompt is what goes into one user frame.
type prompt struct {
	messageIDs []string
	content    content
}

// compose puts each text after its images, since only the last block can be a slash command.
func compose(preface string, messages []agentproto.Message) (prompt, error) {
	var p prompt
	addText := func(text string) {
		if strings.TrimSpace(text) != "" { // the API refuses a blank block
			p.content = append(p.content, block{Type: "text", Text: text})
		}
	}
	addText(preface)
	for _, m := range messages {
		for _, path := range m.Images {
			image, err := agent.ReadImage(path)
			if err != nil {
				return prompt{}, err
			}
			p.content = append(p.content, block{Type: "image", Source: &imageSource{Type: "base64", MediaType: image.MediaType, Data: image.Base64}})
		}
		addText(m.Text)
		p.messageIDs = append(p.messageIDs, m.MessageID)
	}
	if len(messages) == 0 || len(p.content) == 0 {
		addText(agent.Continue)
	}
	return p, nil
}

func (t *translator) begin(id string, p prompt) {
	t.turn = &turn{id: id, queued: map[string][]string{}}
	t.submit(p)
}

func (t *translator) steer(turnID string, p prompt) {
	if t.turn != nil && t.turn.id == turnID && !t.turn.interrupted {
		t.submit(p)
	}
}

// submit always takes a new uuid: the CLI silently drops one that it has seen.
func (t *translator) submit(p prompt) {
	id := uuid.NewString()
	t.turn.queued[id] = p.messageIDs
	t.send(userFrame{Type: "user", UUID: id, Message: userMessage{Role: "user", Content: p.content}})
}

// withdraw calls done once the CLI is known to have the message or not.
func (t *translator) withdraw(messageID string, done func(inTime bool)) {
	turn := t.turn
	if turn == nil {
		done(false)
		return
	}
	for id, messageIDs := range turn.queued {
		if !slices.Contains(messageIDs, messageID) {
			continue
		}
		t.request(request{Subtype: "cancel_async_message", MessageUUID: id}, func(answer reply) {
			inTime := agent.Decode[struct{ Cancelled bool }](answer.Body).Cancelled
			done(inTime)
			if inTime {
				delete(turn.queued, id)
				t.settle()
			}
		})
		return
	}
	done(!slices.Contains(turn.started, messageID) && !slices.Contains(turn.taken, messageID))
}

// interrupt also empties the CLI's queue, from which a new turn would start at once.
func (t *translator) interrupt() {
	turn := t.turn
	if turn == nil {
		return
	}
	turn.interrupted, turn.acknowledged = true, false
	t.request(request{Subtype: "interrupt", CancelQueued: true}, func(reply) { turn.acknowledged = true })
}

// beginClosing interrupts the turn, and returns a channel that closes when the CLI is idle.
func (t *translator) beginClosing() <-chan struct{} {
	t.closing = true
	t.interrupt()
	idle := make(chan struct{})
	if t.work.active {
		t.work.ended = idle
	} else {
		close(idle)
	}
	return idle
}

func (t *translator) onLifecycle(f lifecycleFrame) {
	if t.turn == nil || f.State == "queued" {
		return
	}
	messageIDs, ours := t.turn.queued[f.UUID]
	if !ours {
		return
	}
	delete(t.turn.queued, f.UUID)
	if f.State != "started" {
		t.settle()
		return
	}
	t.work.active = true
	t.turn.started = append(t.turn.started, messageIDs...)
	if t.turn.acknowledged { // the interrupt overtook the message
		t.interrupt()
	}
}

// working notes that the model is at work. Only then does a turn that the CLI
// began count as one: it also runs empty turns, as after a resume.
func (t *translator) working() {
	if t.turn == nil && t.work.active {
		t.turn = &turn{id: t.newID("wake-"), queued: map[string][]string{}}
		t.emit(agent.Woke{TurnID: t.turn.id, Reason: t.wakeReason})
	}
	t.wakeReason = ""
	t.take()
}

// take reports the messages that have reached the history.
func (t *translator) take() {
	if t.turn == nil {
		return
	}
	for _, id := range t.turn.started {
		t.emit(agent.Taken{MessageID: id})
	}
	t.turn.taken, t.turn.started = append(t.turn.taken, t.turn.started...), nil
}

func (t *translator) onResult(f resultFrame) {
	if f.StartupFailure != "" {
		t.startErr = startFailure(f)
		return
	}
	if t.work.active { // or else it tells of a fork that failed
		t.bind(f.SessionID) // /clear changes it
	}
	t.take()
	if !t.closing { // the host no longer listens, so it is left for the next result
		t.reportSpending(f)
	}
	if t.turn != nil {
		t.turn.outcome, t.turn.failure, t.turn.mark = agentproto.Completed, nil, ""
		switch { // the subtype is "success" for an error from the API too
		case strings.HasPrefix(f.TerminalReason, "aborted"):
			t.turn.outcome = agentproto.Cancelled
		case f.IsError:
			t.turn.outcome, t.turn.failure = agentproto.Failed, t.failureOf(f)
		case f.Requests > 0: // a local command's frames are not in the history
			t.turn.mark = t.work.lastFrame
		}
	}
	if t.work.ended != nil {
		close(t.work.ended)
	}
	t.work, t.text = work{}, nil
	t.settle()
}

// settle ends the turn if nothing of it is left.
func (t *translator) settle() {
	turn := t.turn
	if turn == nil || t.work.active || len(turn.queued) > 0 {
		return
	}
	t.turn = nil
	maps.DeleteFunc(t.calls, func(_ string, c *call) bool { return t.owner(c) == nil })
	ended := agent.TurnEnded{TurnID: turn.id, Outcome: cmp.Or(turn.outcome, agentproto.Cancelled), Failure: turn.failure, Mark: turn.mark}
	if turn.interrupted {
		ended = agent.TurnEnded{TurnID: turn.id, Outcome: agentproto.Cancelled}
	}
	t.emit(ended)
}
