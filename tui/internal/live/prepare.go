package live

import "magi/agentproto"

// CanPrepare reports whether the session is at rest, on an agent that is known to be ready.
func (s *Session) CanPrepare() bool {
	ready := s.Provider(s.State.Selection.Provider).Availability == agentproto.Available
	return ready && !s.Plain() && s.Outage == nil && !s.InTurn() && !s.Stopping()
}

// Prepare has the agent started for a prompt that the person is typing.
func (s *Session) Prepare() {
	if !s.prepared {
		s.prepared = true
		Call(s, agentproto.TurnPrepare, justSession, func(agentproto.Empty, error) {}) // sending the prompt shows what is wrong
	}
}

// notePrepared has the next key prepare again, after an event that may have ended the agent.
func (s *Session) notePrepared(e agentproto.Event) {
	switch e.Data.(type) {
	case agentproto.SelectionChanged, agentproto.RunFinished, agentproto.StopFinished, agentproto.Rewound:
		s.prepared = false
	}
}
