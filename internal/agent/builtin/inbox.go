package builtin

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"magi/agentproto"
	"magi/internal/agent"
)

// inbox is the state that the host's calls, the tasks and the turn share.
type inbox struct {
	// ready has a value when there may be a turn to begin.
	ready chan struct{}

	mu       sync.Mutex
	settings agent.Settings
	inputs   []input
	turn     *turn // nil when idle
	answers  map[string]chan agentproto.Answer
}

type turn struct {
	id     string
	reason string // what woke the agent, if it was not the host
	ctx    context.Context
	cancel context.CancelFunc
}

func newInbox(settings agent.Settings) *inbox {
	return &inbox{ready: make(chan struct{}, 1), settings: settings, answers: map[string]chan agentproto.Answer{}}
}

func (b *inbox) begin(ctx context.Context, id, reason string) {
	b.turn = &turn{id: id, reason: reason}
	b.turn.ctx, b.turn.cancel = context.WithCancel(ctx)
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

// send begins a turn, or takes over the one that a task began.
func (b *inbox) send(ctx context.Context, t agent.Turn, inputs []input) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settings = t.Settings
	b.inputs = append(b.inputs, inputs...)
	if b.turn == nil {
		b.begin(ctx, t.ID, "")
		return
	}
	b.turn.id, b.turn.reason = t.ID, ""
}

func (b *inbox) setAccess(access agent.Access) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settings.Access = access
}

func (b *inbox) steer(turnID string, in input) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turn != nil && b.turn.id == turnID {
		b.inputs = append(b.inputs, in)
	}
}

func (b *inbox) withdraw(id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := len(b.inputs)
	b.inputs = slices.DeleteFunc(b.inputs, func(in input) bool { return id != "" && in.id == id })
	return len(b.inputs) < before
}

func (b *inbox) interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turn != nil {
		b.turn.cancel()
	}
}

// tell passes on news of a task. With a reason, it wakes an idle agent.
func (b *inbox) tell(ctx context.Context, text, reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inputs = append(b.inputs, input{message: userMessage(text), quiet: reason == ""})
	if b.turn == nil && reason != "" {
		b.begin(ctx, "wake-"+rand.Text(), reason)
	}
}

// current returns a copy of the running turn.
func (b *inbox) current() (turn, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turn == nil {
		return turn{}, false
	}
	return *b.turn, true
}

// take empties the inbox for the next request, and says what settings it has.
func (b *inbox) take() ([]input, agent.Settings) {
	b.mu.Lock()
	defer b.mu.Unlock()
	inputs := b.inputs
	b.inputs = nil
	return inputs, b.settings
}

// end closes the turn and returns its id, unless the model has answered and
// there is more for it to answer. The host's messages are dropped, since it
// will send them again; news of tasks waits for the next turn.
func (b *inbox) end(answered bool) (id string, ended bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if answered && slices.ContainsFunc(b.inputs, func(in input) bool { return !in.quiet }) {
		return "", false
	}
	t := b.turn
	t.cancel()
	b.turn = nil
	b.inputs = slices.DeleteFunc(b.inputs, func(in input) bool { return in.id != "" })
	return t.id, true
}

// expect returns the channel on which an approval's answer will come.
func (b *inbox) expect(id string) (answers <-chan agentproto.Answer, forget func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answers[id] = make(chan agentproto.Answer, 1)
	return b.answers[id], func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.answers, id)
	}
}

func (b *inbox) answer(id string, answer agentproto.Answer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case b.answers[id] <- answer:
	default: // late, or a second one
	}
}
