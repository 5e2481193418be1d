package gateway

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// pruneInterval is how long a record, and its copy in Redis, may outlast its session.
const pruneInterval = time.Hour

// prune keeps the index true to the log until ctx ends. Sessions are deleted through
// other doors, and a gateway can die while it starts a run.
func (g *gateway) prune(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, pruneInterval) {
		records, err := g.index.all(ctx)
		for _, rec := range records {
			if _, gone := g.local(ctx, rec); errors.Is(gone, errNoStream) {
				err = errors.Join(err, g.pruneOne(ctx, rec.id))
			}
		}
		if err != nil {
			slog.Debug("pruning the list of streams", "error", err)
		}
	}
}

func (g *gateway) pruneOne(ctx context.Context, id string) error {
	unlock, err := g.index.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	rec, found, err := g.settle(ctx, id)
	if found {
		g.mirror.add(rec)
	}
	return err
}

// settle returns the record of a stream that has a run. It completes a record whose prompt
// turns out to have arrived, and forgets one that has no run. The caller holds the id's lock.
func (g *gateway) settle(ctx context.Context, id string) (rec record, found bool, err error) {
	if rec, found, err = g.index.find(ctx, id); !found {
		return rec, false, err
	}
	if rec.runID == "" {
		if rec.runID, err = g.runOf(ctx, rec); rec.runID != "" {
			err = g.index.put(ctx, rec)
		}
	}
	if err == nil {
		_, err = g.local(ctx, rec)
	}
	if errors.Is(err, errNoStream) {
		return rec, false, g.forget(ctx, rec)
	}
	return rec, err == nil, err
}

// forget frees the key of a stream that has no run. While Redis is away the record stays,
// so that its copy is deleted later.
func (g *gateway) forget(ctx context.Context, rec record) error {
	if g.mirror.forget(ctx, rec) != nil {
		return nil
	}
	return g.index.remove(ctx, rec.id)
}
