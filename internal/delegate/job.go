package delegate

import (
	"context"

	"magi/agentproto"
	"magi/internal/client"
)

// Job is what a child is to do. For one that is watched again after a crash, it has no Prompt.
type Job struct {
	Prompt string
	// Typed names what the prompt attaches. What a model wrote attaches nothing.
	Typed  string
	Policy agentproto.Policy
	// Make, if set, makes the child's session first.
	Make func(context.Context) error
	// Check is a command to run in the child's folder once its work has completed.
	Check string
}

// check runs the job's check, and returns its exit code; nil if it was killed.
func (c *child) check(ctx context.Context) (*int, error) {
	s := c.session
	if _, err := client.Call(ctx, s, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: s.ID, Command: c.job.Check}); err != nil {
		return nil, err
	}
	for {
		event, err := s.Next(ctx)
		if err != nil {
			return nil, err
		}
		c.mirror(event.Data)
		tool, ok := event.Data.(agentproto.Tool)
		if ok && tool.ByPerson && tool.State != agentproto.WorkRunning && tool.State != agentproto.WorkBackground {
			return tool.ExitCode, nil
		}
	}
}
