package live

import (
	"context"
	"slices"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/client"
	"magi/tui/internal/editor"
	"magi/tui/internal/transcript"
)

// A Build is how the person wants a plan carried out.
type Build struct {
	// Plan is the text, as they may have edited it.
	Plan string
	Mode agentproto.Mode
	// Agent, if set, takes over from the one that made the plan.
	Agent catalog.Wish
	// Fresh starts a new session, which knows only the plan.
	Fresh bool
}

// Build answers a plan. An agent can be told only yes or no, so for anything else its turn is
// interrupted, and the plan is sent as a prompt.
func (s *Session) Build(a agentproto.Approval, b Build) {
	if !slices.ContainsFunc(s.Approvals(), func(open agentproto.Approval) bool { return open.ApprovalID == a.ApprovalID }) {
		s.Say("The plan has been answered or withdrawn meanwhile.")
		return
	}
	if b == (Build{Plan: a.Detail, Mode: b.Mode}) {
		s.SetMode(b.Mode)
		s.Answer(a, agentproto.Answer{Decision: agentproto.Allow})
		return
	}
	prompt := editor.Pasted(transcript.BuildPrompt(b.Plan))
	s.answered[a.ApprovalID] = true
	if b.Fresh {
		selection := s.State.Selection
		b.Agent = catalog.Wish{Provider: selection.Provider, Model: selection.Model, Effort: selection.RequestedEffort}
		s.leave()
	}
	s.do(func(ctx context.Context, c *client.Session) error { return prepare(ctx, c, b) }, func(err error) {
		if err != nil {
			s.switched(err)
			delete(s.answered, a.ApprovalID)
			s.observer.Unsent(prompt)
			return
		}
		s.Send(prompt, true)
	})
}

func prepare(ctx context.Context, c *client.Session, b Build) error {
	_, err := client.Call(ctx, c, agentproto.TurnInterrupt, justSession(c.ID))
	if err == nil && b.Fresh {
		err = c.CreateBeside(ctx)
	}
	if err == nil && b.Agent != (catalog.Wish{}) {
		_, err = c.Select(ctx, b.Agent)
	}
	if err != nil {
		return err
	}
	return c.SetMode(ctx, b.Mode)
}
