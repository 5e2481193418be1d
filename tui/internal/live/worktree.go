package live

import (
	"context"

	"magi/agentproto"
	"magi/internal/client"
	"magi/tui/internal/remote"
)

// NewWorktree attaches a new session, in the worktree of that name.
func (s *Session) NewWorktree(name string) {
	s.leave()
	s.attachAnother(name, func(ctx context.Context, c *client.Session) error { return c.CreateInWorktree(ctx, name) })
}

// Fork attaches a copy of the session, in a new worktree if one is named.
// Then it calls arrived with the prompt of the run before, if the copy ends there.
func (s *Session) Fork(before, worktree string, arrived func(prompt string)) {
	s.leave()
	var made agentproto.ForkResult
	s.arrival = func() { arrived(made.Prompt) }
	s.attachAnother(worktree, func(ctx context.Context, c *client.Session) (err error) {
		made, err = client.Call(ctx, c, agentproto.SessionFork, agentproto.ForkParams{SessionID: c.ID, Before: before, Worktree: worktree})
		if err != nil {
			return err
		}
		return c.Open(ctx, made.SessionID)
	})
}

// MakingWorktree returns the name of the worktree that is being made, or "".
func (s *Session) MakingWorktree() string {
	if s.next == nil {
		return ""
	}
	return s.next.worktree
}

// CancelWorktree gives that worktree up. The attached session goes on.
func (s *Session) CancelWorktree() {
	remote.Ahead(s.Conn, agentproto.WorktreeCancel, agentproto.Empty{}, s.Done)
}
