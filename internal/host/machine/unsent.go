package machine

import (
	"cmp"
	"slices"

	"magi/agentproto"
	"magi/internal/clip"
	"magi/internal/plaintext"
)

// refused returns the messages that may be the cause of a turn's failure: the
// agent was running, and failed before it took them, for no reason of the account's
// or the network's. Kept, they would fail every prompt that they went with.
func (m *Machine) refused(by instance, failure *agentproto.Failure) []agentproto.Message {
	if failure == nil || failure.Class != agentproto.FailureOther && failure.Class != agentproto.FailureContext ||
		!by.ready || m.turn.heard || m.turn.interrupted {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.state.Unsent), func(message agentproto.Message) bool { return message.TaskID != "" })
}

// handBack fails the run, and gives its messages back to the person.
func (m *Machine) handBack(messages []agentproto.Message, failure agentproto.Failure) {
	for _, message := range messages {
		m.emit(agentproto.InputReturned{Message: message})
	}
	failure.Message = plaintext.Head(failure.Message, clip.FailureBytes)
	failure.Advice = cmp.Or(failure.Advice, "The agent did not take the prompt, so it is handed back. Change it, or send it again.")
	m.fail(failure)
}

// recoverUnsent deals with messages that may have reached the agent just before
// the host died. They will be sent again, so the agent goes on in a copy of its
// conversation that ends before them.
func (m *Machine) recoverUnsent() {
	if len(m.state.Unsent) == 0 {
		return
	}
	forks := m.Forks()
	for _, provider := range slices.Compact([]string{m.state.Run.Provider, m.state.Selection.Provider}) {
		if fork, ok := forks[provider]; ok {
			m.emit(agentproto.AgentSynced{Provider: provider, Binding: fork})
		}
	}
}
