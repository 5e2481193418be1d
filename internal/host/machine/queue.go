package machine

import (
	"slices"

	"magi/agentproto"
)

// Prompt takes a message from a person. It calls store with all that has come
// about, and if that fails, the machine is as if the prompt had never come.
func (m *Machine) Prompt(message agentproto.Message, opts agentproto.TurnOptions, store func([]agentproto.Event) error) error {
	limits := agentproto.ExtendedLimits()
	queued := len(message.Text)
	for _, entry := range m.state.Queue {
		queued += len(entry.Text)
	}
	starts := m.phase == idle && !m.state.Stopping && !m.rewinding
	switch {
	case m.canResume() && opts.NoWait && !m.limitPassed():
		return agentproto.Errorf(agentproto.CodeLimited, "the session is waiting out a limit: %s", m.state.Limit.Message)
	case !starts && (len(m.state.Queue) >= limits.QueueMessages || queued > limits.QueueBytes):
		return agentproto.Errorf(agentproto.CodeLimitExceeded,
			"the queue holds %d messages or %d bytes; take one back, or wait", limits.QueueMessages, limits.QueueBytes)
	}

	// What follows only appends and assigns, so a shallow copy can undo it.
	before := *m
	if m.state.Title == "" {
		m.Rename(message.Text)
	}
	if opts.NoWait && m.limitPassed() {
		// The prompt needs a run that will not wait. What was never sent goes with it.
		m.emit(finished(agentproto.Failed, &m.state.Limit.Failure))
		starts = true
	}
	if starts {
		m.startRun(agentproto.RunStarted{Cause: agentproto.CausePrompt, Policy: opts.Policy}, message)
	} else {
		m.enqueue(agentproto.InputQueued{Message: message, Steer: !opts.Queue, Policy: opts.Policy})
	}
	if m.limitPassed() {
		m.resume()
	}
	if err := store(m.events); err != nil {
		*m = before
		return err
	}
	m.events = nil
	return nil
}

func (m *Machine) enqueue(entry agentproto.InputQueued) {
	ending := m.phase == idle || m.phase == finishing || m.state.Stopping || m.turn.interrupted
	entry.Steer = entry.Steer && !ending
	m.emit(entry)
	m.steer()
}

func (m *Machine) queued(messageID string) (agentproto.InputQueued, bool) {
	i := slices.IndexFunc(m.state.Queue, func(q agentproto.InputQueued) bool { return q.MessageID == messageID })
	if i < 0 {
		return agentproto.InputQueued{}, false
	}
	return m.state.Queue[i], true
}

// startQueued starts a run for the first message that is not held.
func (m *Machine) startQueued() {
	for _, entry := range m.state.Queue {
		if slices.Contains(m.held, entry.MessageID) {
			continue
		}
		run := agentproto.RunStarted{Cause: agentproto.CausePrompt, Policy: entry.Policy}
		if entry.TaskID != "" {
			run.Cause, run.Reason = agentproto.CauseWake, "a delegated task ended"
		}
		m.startRun(run, entry.Message)
		return
	}
}

// Hold keeps what is queued now from starting until Release. What is sent
// later is the person's newer word, and goes ahead.
func (m *Machine) Hold() { m.holdIf(func(agentproto.InputQueued) bool { return true }) }

func (m *Machine) holdIf(match func(agentproto.InputQueued) bool) {
	before := len(m.held)
	for _, entry := range m.state.Queue {
		if match(entry) && !slices.Contains(m.held, entry.MessageID) {
			m.held = append(m.held, entry.MessageID)
			m.unsteer(entry.MessageID)
		}
	}
	if len(m.held) > before {
		m.emit(agentproto.QueueHeld{Held: true})
	}
}

// unhold forgets a message that has left the queue.
func (m *Machine) unhold(messageID string) {
	m.held = slices.DeleteFunc(m.held, func(id string) bool { return id == messageID })
	if len(m.held) == 0 && m.state.QueueHeld {
		m.emit(agentproto.QueueHeld{Held: false})
	}
}

// Release lets the held messages go on.
func (m *Machine) Release() {
	defer m.settle()
	m.held = nil
	m.unhold("")
}
