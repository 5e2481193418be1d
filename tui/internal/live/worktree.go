package live

import (
	"context"

	"magi/internal/client"
)

// NewWorktree attaches a new session, in the worktree of that name.
func (s *Session) NewWorktree(name string) {
	s.leave()
	s.Say("Making the worktree " + name + "…")
	s.do(func(ctx context.Context, c *client.Session) error { return c.CreateInWorktree(ctx, name) }, func(err error) {
		s.Say("")
		s.switched(err)
	})
}
