package acp

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
)

func (t *translator) inOwnPlanMode() bool {
	return slices.Contains(t.dialect.modes(agentproto.ModePlan), t.settings.mode.Current)
}

func (s *session) SetAccess(ctx context.Context, access agent.Access) error {
	s.mu.Lock()
	turn, planned := s.t.turn, (<-chan struct{})(nil)
	if turn != nil && turn.leavingPlan != nil {
		planned = turn.leavingPlan.ended
	}
	s.mu.Unlock()
	if planned != nil { // the agent is leaving plan mode by itself, and would take this for a change of mind
		select {
		case <-planned:
		case <-turn.over:
		case <-ctx.Done():
		}
	}
	return s.setMode(ctx, access.Mode)
}

// setMode puts the agent into its own mode that matches, or else into one in which it asks.
func (s *session) setMode(ctx context.Context, mode agentproto.Mode) error {
	have := s.settings()
	if why := s.dialect.withheld(have)[mode]; why != "" {
		return agent.WithheldMode(mode, why)
	}
	asking := have.mode.firstOf(slices.Concat(s.dialect.modes(agentproto.ModeAsk), askingModes, []string{have.defaultMode})...)
	if matching := have.mode.firstOf(s.dialect.modes(mode)...); matching != "" {
		err := s.switchMode(ctx, matching)
		if !refused(err) || mode != agentproto.ModeAuto {
			return err
		}
		slog.Debug("the agent refused to bypass its questions", "error", err) // so it asks, and the host answers
	}
	return s.switchMode(ctx, asking)
}

func (s *session) switchMode(ctx context.Context, mode string) error {
	if mode == "" || mode == s.settings().mode.Current {
		return nil
	}
	if err := s.set(ctx, &s.t.settings.mode, mode); err != nil {
		return fmt.Errorf("set the mode: %w", err)
	}
	return nil
}
