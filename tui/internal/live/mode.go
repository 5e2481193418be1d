package live

import (
	"cmp"
	"context"
	"slices"
	"time"

	"magi/agentproto"
	"magi/internal/client"
)

// modeSettles is how long Shift+Tab must rest on a mode while an agent works.
// The way from ask to plan leads through auto, which would allow the next call.
const modeSettles = 700 * time.Millisecond

// modeChange is a mode on its way to the backend.
type modeChange struct {
	mode           agentproto.Mode
	sent, accepted bool
}

// Mode returns the mode, or the one that it is about to be.
func (s *Session) Mode() agentproto.Mode {
	if s.modeChange != nil {
		return s.modeChange.mode
	}
	return s.State.Mode
}

// SetMode changes what may be done without asking.
func (s *Session) SetMode(mode agentproto.Mode) {
	if why := s.withheld(mode); why != "" {
		s.Say(string(mode) + " mode is not offered with this agent: " + why)
		return
	}
	s.modeChange = &modeChange{mode: mode}
	s.settleMode()
}

// NextMode goes to the next looser mode, and from the loosest to the strictest.
func (s *Session) NextMode() {
	current := cmp.Or(s.Mode(), agentproto.ModeAsk)
	modes := slices.DeleteFunc(agentproto.Modes(), func(mode agentproto.Mode) bool { return mode != current && s.withheld(mode) != "" })
	change := &modeChange{mode: modes[(slices.Index(modes, current)+1)%len(modes)]}
	s.modeChange = change
	if !s.Pending() {
		s.settleMode()
		return
	}
	s.Loop.After(modeSettles, func() {
		if s.modeChange == change {
			s.settleMode()
		}
	})
}

// withheld says why the selected agent cannot be held to a mode, if it cannot.
func (s *Session) withheld(mode agentproto.Mode) string {
	return s.Provider(s.State.Selection.Provider).WithheldModes[mode]
}

// ChangePermissions adds or removes rules and folders, and then says so.
func (s *Session) ChangePermissions(method agentproto.Method[agentproto.PermissionParams, agentproto.Empty], params agentproto.PermissionParams, done string) {
	Call(s, method, func(id string) agentproto.PermissionParams {
		params.SessionID = id
		return params
	}, func(_ agentproto.Empty, err error) {
		s.Report(err)
		if err == nil {
			s.Say(done)
		}
	})
}

func (s *Session) settleMode() {
	change := s.modeChange
	if change == nil || change.sent {
		return
	}
	change.sent = true
	s.do(func(ctx context.Context, c *client.Session) error { return c.SetMode(ctx, change.mode) }, func(err error) {
		if s.Report(err); err != nil && s.modeChange == change {
			s.modeChange = nil
		}
		change.accepted = true
		s.noteMode()
	})
}

// noteMode forgets a change once the state has caught up with it.
func (s *Session) noteMode() {
	if change := s.modeChange; change != nil && change.accepted && change.mode == s.State.Mode {
		s.modeChange = nil
	}
}
