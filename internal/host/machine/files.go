package machine

import "magi/agentproto"

// Warn tells the person of something that the host has found.
func (m *Machine) Warn(text string) { m.notify(text) }

// CheckpointIsSlow explains a wait for a checkpoint, if that still goes on.
func (m *Machine) CheckpointIsSlow(asked TakeCheckpoint) {
	waiting := m.phase == preparing && !asked.After || m.phase == finishing && asked.After && !asked.Cancelled
	if waiting && m.state.Run.RunID == asked.RunID && !m.state.Stopping {
		m.emit(agentproto.Notice{Text: "Recording the files, so that this run can be rewound. Stop ends the wait."})
	}
}

// EndMerge is EndRewind for a merge, which keeps runs from starting in the same way.
func (m *Machine) EndMerge(merged *agentproto.Merged) {
	if merged != nil {
		m.emit(*merged)
	}
	m.EndRewind(nil)
}
