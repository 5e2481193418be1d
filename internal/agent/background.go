package agent

import "context"

// Backgrounder is an Agent that has [agentproto.Traits.Background].
type Backgrounder interface {
	// Background turns the commands that the running turn waits for into tasks, and the turn goes on.
	Background(ctx context.Context) error
}
