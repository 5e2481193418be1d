package machine

import (
	"slices"
	"strings"

	"magi/agentproto"
)

const slowCheckpointNotice = "Recording the files, so that this run can be rewound. Stop ends the wait."

// recording is a run's first checkpoint, which must be whole before the run changes a file.
// A gated agent gets its turn meanwhile, and its calls wait. Any other's prompt waits.
type recording struct {
	underWay bool
	answers  []Answer // that wait for it
	// unexplained is set from when it has become slow until the person is told.
	unexplained bool
}

// record begins the run's first checkpoint, and starts the agent beside it.
func (m *Machine) record() {
	m.do(TakeCheckpoint{RunID: m.state.Run.RunID})
	m.recording = recording{underWay: true}
	if provider := m.state.Selection.Provider; provider == m.state.Run.Provider && m.usableAgent(provider) == "" {
		m.startEarly()
	}
}

// recorded lets the calls that waited go ahead.
func (m *Machine) recorded() {
	for _, answer := range m.recording.answers {
		m.do(answer)
	}
	m.recording = recording{}
}

// mayBeginUnrecorded reports whether the run's first turn need not wait for the checkpoint.
func (m *Machine) mayBeginUnrecorded() bool {
	next, _ := m.agent(m.usableAgent(m.state.Selection.Provider))
	// A slash command can run a shell command as it is expanded, which no gate sees.
	isCommand := func(message agentproto.Message) bool { return strings.HasPrefix(strings.TrimSpace(message.Text), "/") }
	return m.phase == preparing && m.recording.underWay && !m.state.Stopping && next.gated &&
		!slices.ContainsFunc(m.state.Unsent, isCommand) &&
		!slices.ContainsFunc(m.steers(), func(entry agentproto.InputQueued) bool { return isCommand(entry.Message) })
}

// CheckpointIsSlow has a wait for a checkpoint explained.
func (m *Machine) CheckpointIsSlow(asked TakeCheckpoint) {
	defer m.settle()
	switch {
	case m.state.Run == nil || m.state.Run.RunID != asked.RunID || m.state.Stopping:
	case !asked.After:
		m.recording.unexplained = m.recording.underWay
	case m.phase == finishing && !asked.Cancelled:
		m.emit(agentproto.Notice{Text: slowCheckpointNotice})
	}
}

// AwaitsCheckpoint reports whether the run cannot go on, or end, until a checkpoint is taken.
func (m *Machine) AwaitsCheckpoint() bool {
	return m.phase == preparing || len(m.recording.answers) > 0 || m.phase == finishing && m.end.Outcome != agentproto.Cancelled
}

// explainRecording tells of a slow first checkpoint once something waits for it.
func (m *Machine) explainRecording() {
	if m.recording.unexplained && m.AwaitsCheckpoint() {
		m.recording.unexplained = false
		m.emit(agentproto.Notice{Text: slowCheckpointNotice})
	}
}
