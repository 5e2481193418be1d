package host

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"magi/agentproto"
	"magi/session"
)

const (
	// commitInterval gathers the pieces of a fast stream into one commit. Each commit
	// wakes every client and draws a frame, and at 25 a second text still flows.
	commitInterval = 40 * time.Millisecond
	// storeRetryInterval is how often a full disk is tried again.
	storeRetryInterval = time.Second
)

// journal is the session's log, and the events that the disk has not taken yet.
type journal struct {
	*session.Log
	unsaved []agentproto.Event
	err     error // why they are unsaved
	triedAt time.Time
}

// save appends the unsaved events and these, all or none, and returns them all.
func (j *journal) save(ctx context.Context, events []agentproto.Event) ([]agentproto.Event, error) {
	j.triedAt = time.Now()
	events = append(slices.Clip(j.unsaved), events...)
	if err := j.Append(ctx, events); err != nil {
		slog.Error("append to the log", "error", err)
		return nil, err
	}
	j.unsaved, j.err = nil, nil
	return events, nil
}

// keep holds events for the next save.
func (j *journal) keep(events []agentproto.Event, why error) {
	j.unsaved, j.err = append(j.unsaved, events...), why
}

func (j *journal) behind() bool { return len(j.unsaved) > 0 }

// untilDue returns how long events that are not urgent should wait.
func (j *journal) untilDue() time.Duration {
	if j.err != nil {
		return storeRetryInterval - time.Since(j.triedAt)
	}
	return commitInterval - time.Since(j.triedAt)
}
