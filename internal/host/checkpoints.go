package host

import (
	"context"
	"errors"
	"time"

	"magi/agentproto"
	"magi/internal/host/machine"
)

const (
	// checkpointTimeout lets a turn go on without a checkpoint if git hangs.
	checkpointTimeout = 30 * time.Second
	// cancelledTimeout is shorter, because the person's next prompt is waiting.
	cancelledTimeout = 5 * time.Second
	// lastCheckpointGrace lets a Stop spare a run's last checkpoint that is nearly done.
	lastCheckpointGrace = recordTimeout / 2
)

var (
	errGitStopped = errors.New("git was stopped")
	errGitSlow    = errors.New("git took too long")
)

// checkpoint takes a checkpoint in the background. A Stop cancels it.
func (h *host) checkpoint(take machine.TakeCheckpoint) {
	untilStop := h.crew.untilStop()
	timeout, grace := checkpointTimeout, time.Duration(0)
	if take.Cancelled {
		timeout = cancelledTimeout
	}
	if take.After {
		grace = lastCheckpointGrace
	}
	h.checkpoints.then(func() {
		ctx, cancel := context.WithCancelCause(context.Background())
		defer cancel(nil)
		defer time.AfterFunc(timeout, func() { cancel(errGitSlow) }).Stop()
		defer context.AfterFunc(untilStop, func() { time.AfterFunc(grace, func() { cancel(errGitStopped) }) })()

		taken, err := h.record(ctx, take)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if errors.Is(err, errGitStopped) && !take.After {
			err = nil // the run never began
		}
		h.inbox.post(func() { h.machine.Checkpointed(take, taken, err) })
	})
}

func (h *host) record(ctx context.Context, take machine.TakeCheckpoint) (*agentproto.Checkpoint, error) {
	switch {
	case take.After:
		return h.recorder.After(ctx, take.RunID, take.Before)
	case h.Config.Checkpoints:
		return h.recorder.Before(ctx, take.RunID)
	}
	return nil, nil //nolint:nilnil // checkpoints are off
}
