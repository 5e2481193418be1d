package headless

import (
	"context"
	"fmt"
	"io"

	"magi/agentproto"
	"magi/internal/client"
)

// Result prints the final message of a session's last run. Its error says how that
// run ended, or wraps ErrUnfinished.
func Result(ctx context.Context, c *agentproto.Client, id string, wait bool, stdout io.Writer) error {
	// Opening, unlike reading, closes a run that a crash left open.
	s := client.New(c, client.Options{SessionID: id})
	if err := s.Attach(ctx); err != nil {
		return err
	}
	err := s.Until(ctx, func(state agentproto.State) bool {
		return !wait || !client.Unfinished(state) || client.NeedsPerson(state)
	})
	switch {
	case err != nil:
		return err
	case client.Unfinished(s.State) && client.NeedsPerson(s.State):
		return fmt.Errorf("%w: it is waiting for you; `magi attach %s`", ErrUnfinished, id)
	case client.Unfinished(s.State):
		return fmt.Errorf("%w: it is %s; --wait waits for it", ErrUnfinished, s.State.Activity())
	}

	result, err := agentproto.RunRead.Call(ctx, c, agentproto.RunParams{SessionID: s.ID})
	if err != nil {
		return err
	}
	if result.Outcome == "" { // another began just now
		return ErrUnfinished
	}
	if err := writeFinal(stdout, result.Text); err != nil {
		return err
	}
	return outcomeError(id, result.Outcome, result.Failure, result.Needed)
}
