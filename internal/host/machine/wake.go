package machine

import (
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

// wakes are the turns that the current agent may be about to begin.
type wakes struct {
	owed int
	by   time.Time // zero while the agent has a turn
}

func (m *Machine) awaitWakes() {
	switch {
	case m.wakes.owed == 0 || m.current == "" || m.due(m.wakes.by):
		m.wakes = wakes{}
	case m.phase != idle && m.phase != waiting:
		m.wakes.by = time.Time{}
	case m.wakes.by.IsZero():
		m.wakes.by = m.Now().Add(agentproto.WakeGrace)
	}
}

// woke handles a turn that an agent began by itself.
func (m *Machine) woke(from instance, woke agent.Woke) {
	m.wakes.owed = max(0, m.wakes.owed-1)
	switch {
	case from.id != m.current:
		// It was left running for its tasks' sake; the conversation has moved on.
		m.do(Interrupt{Agent: from.id})
		return
	case m.phase == idle:
		m.startRun(agentproto.RunStarted{Cause: agentproto.CauseWake, Reason: woke.Reason, Provider: from.provider, Policy: m.policy()})
	case m.phase == waiting:
		m.emit(agentproto.RunResumed{Provider: from.provider})
	default:
		return // our own turn joins it
	}
	m.phase, m.turn = working, turn{id: woke.TurnID, agent: from.id, heard: true}
}
