package agent

// Gated is an Agent that may put every call to the gate. See Check.
type Gated interface {
	// Gated reports whether no tool of this agent's can change a file before the host has answered.
	// Its turn then begins while the run's checkpoint is still being taken.
	Gated() bool
}
