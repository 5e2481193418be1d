package live

import (
	"magi/agentproto"
	"magi/tui/internal/remote"
)

// watch reads which other sessions call for the person. The backend says when to read again.
func (s *Session) watch() {
	if s.Plain() {
		return
	}
	s.watchAgain = s.watching
	if s.watching { // one at a time, so that the answers come in order
		return
	}
	s.watching = true
	remote.Read(s.Conn, agentproto.SessionWatch, agentproto.Empty{}, func(result agentproto.WatchResult, _ error) {
		s.watching = false
		if s.watchAgain {
			s.watch()
		} else {
			s.Calling = result.Entries // none from an older backend
		}
	})
}

// Attend goes to the session that calls the most urgently.
func (s *Session) Attend() {
	if len(s.Calling) == 0 {
		s.Say("No other session needs you.")
		return
	}
	s.Switch(s.Calling[0].SessionID, nil)
}
