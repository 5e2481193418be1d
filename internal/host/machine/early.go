package machine

import (
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
)

// maxEarlyReports is more than an agent says as it starts.
const maxEarlyReports = 128

// early is an agent that was started while the person typed, or beside the checkpoint, and has had no turn.
// The log shows nothing of it until then, so that it can be ended without a trace.
type early struct {
	id              AgentID
	provider, model string
	reports         []report
	exited          bool
}

// Prepare starts the selected agent, for a prompt that is being typed.
func (m *Machine) Prepare() {
	defer m.settle()
	selection := m.state.Selection
	switch {
	case m.phase != idle, m.state.Stopping, m.rewinding:
	case m.usableAgent(selection.Provider) != "":
	case m.needsSetup(): // the agent must find its result
	case m.state.Agents[selection.Provider].Fork: // starting would copy the conversation
	default:
		m.startEarly()
	}
}

func (m *Machine) startEarly() {
	selection := m.state.Selection
	m.early = early{id: m.startAgent(selection.Provider, m.settings()), provider: selection.Provider, model: selection.Model}
}

// keepEarly keeps what the early agent reports for its first turn. If it begins
// to work unasked, it is ended, and the prompt starts another.
func (m *Machine) keepEarly(data agentproto.Payload) {
	switch data.(type) {
	case Ready:
		m.apply(report{m.early.id, data})
		return
	case agent.Exited:
		m.early.exited = true
	case agent.Woke:
		m.dropAgent(m.early.id, agentproto.WorkStopped)
		return
	case Detached: // each list replaces the last
		m.early.reports = slices.DeleteFunc(m.early.reports, func(r report) bool { _, old := r.data.(Detached); return old })
	}
	m.early.reports = append(m.early.reports, report{m.early.id, data})
	if len(m.early.reports) > maxEarlyReports {
		m.dropAgent(m.early.id, agentproto.WorkStopped)
	}
}

// adoptEarly makes the early agent an ordinary one, whose reports count.
func (m *Machine) adoptEarly() {
	m.postponed = append(m.postponed, m.early.reports...)
	m.early = early{}
}

// awaitsPrompt reports whether an agent was started early, and the next prompt could still go to it.
// Its model is fixed as it starts. The effort and the mode go with each turn.
func (m *Machine) awaitsPrompt(a instance) bool {
	if m.early.exited && m.phase != preparing { // with no run to fail, the next prompt tries again
		return false
	}
	selection := m.state.Selection
	return a.id == m.early.id && !a.stale && m.early.provider == selection.Provider && m.early.model == selection.Model
}
