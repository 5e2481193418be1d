package dialog

import (
	"magi/agentproto"
	"magi/tui/internal/live"
	"magi/tui/internal/remote"
)

// Rename sets the attached session's title, or asks for one if none is given.
func (s *Stack) Rename(title string) {
	if state := s.session.State; title == "" {
		s.rename(state.SessionID, state.Title, func() {})
	} else {
		live.Call(s.session, agentproto.SessionRename, func(id string) agentproto.RenameParams {
			return agentproto.RenameParams{SessionID: id, Title: title}
		}, s.session.Done)
	}
}

func (s *Stack) rename(id, title string, then func()) {
	s.askLine("Rename the session", "save", title, func(title string) {
		remote.Call(s.session.Conn, agentproto.SessionRename, agentproto.RenameParams{SessionID: id, Title: title}, func(_ agentproto.Empty, err error) {
			s.session.Report(err)
			then()
		})
	})
}
