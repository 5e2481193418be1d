package machine

import "magi/agentproto"

// Warn tells the person of something that the host has found.
func (m *Machine) Warn(text string) { m.notify(text) }

// EndMerge is EndRewind for a merge, which keeps runs from starting in the same way.
func (m *Machine) EndMerge(merged *agentproto.Merged) {
	if merged != nil {
		m.emit(*merged)
	}
	m.EndRewind(nil)
}
