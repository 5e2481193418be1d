package tui

import (
	"slices"

	"magi/agentproto"
	"magi/tui/internal/dialog"
	"magi/tui/internal/live"
)

// native shows the command that continues the session in its agent's own terminal, and copies it.
func (m *model) native() {
	s := m.session
	params := func(id string) agentproto.SessionParams { return agentproto.SessionParams{SessionID: id} }
	live.Call(s, agentproto.NativeCommand, params, func(result agentproto.NativeCommandResult, err error) {
		if s.Report(err); err != nil {
			return
		}
		table := dialog.Table{Rows: [][2]string{{"run", result.Command}}}
		for _, note := range slices.Concat(result.Notes, []string{"What is said there reaches the agent, but not magi's transcript."}) {
			table.Rows = append(table.Rows, [2]string{"note", note})
		}
		m.dialogs.Page("In the agent's own terminal", table.Draw)
		s.Copy(result.Command, "the command")
	})
}

// nativeID names the conversation that the last agent has in its own store.
func nativeID(state agentproto.State) string {
	binding := state.Agents[state.LastAgent]
	if binding.Fork {
		return binding.Resume + ", which the next prompt copies"
	}
	return binding.Resume
}
