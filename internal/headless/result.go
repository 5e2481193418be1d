package headless

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// Result prints the answer of a session's last run. Its error says how that
// run ended, or wraps ErrUnfinished.
func Result(ctx context.Context, c *agentproto.Client, id string, wait bool, stdout io.Writer) error {
	// Opening, unlike reading, closes a run that a crash left open.
	opened, err := agentproto.SessionOpen.Call(ctx, c, agentproto.SessionOpenParams{SessionID: id})
	if err != nil {
		return err
	}
	var state agentproto.State
	for state.SessionID == "" || wait && unfinished(state) && !needsPerson(state) {
		events, err := c.Next(ctx)
		if err != nil {
			return err
		}
		for _, event := range events {
			if _, gone := event.Data.(agentproto.SessionDeleted); gone {
				return errors.New("the session was deleted")
			}
			state.Apply(event)
		}
	}
	switch {
	case unfinished(state) && needsPerson(state):
		return fmt.Errorf("%w: it is waiting for you; `magi attach %s`", ErrUnfinished, id)
	case unfinished(state):
		return fmt.Errorf("%w: it is %s; --wait waits for it", ErrUnfinished, state.Activity())
	}

	result, err := agentproto.RunRead.Call(ctx, c, agentproto.RunParams{SessionID: opened.SessionID})
	if err != nil {
		return err
	}
	if result.Outcome == "" { // another began just now
		return ErrUnfinished
	}
	if text := plaintext.Strip(result.Text); text != "" {
		if _, err := fmt.Fprintln(stdout, strings.TrimSuffix(text, "\n")); err != nil {
			return err
		}
	}
	return outcomeError(id, result.Outcome, result.Failure)
}

func unfinished(state agentproto.State) bool {
	return state.Run != nil || len(state.Queue) > 0 && !state.QueueHeld
}

func needsPerson(state agentproto.State) bool {
	return len(state.Approvals) > 0 || state.Limit != nil && state.Limit.ResumeAt.IsZero()
}
