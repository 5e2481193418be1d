package backend

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"magi/agentproto"
)

// urgency orders what a session may call for. An idle one is listed only while it is unread.
var urgency = []agentproto.Activity{agentproto.Waiting, agentproto.Idle, agentproto.Limited}

func (b *backend) watch(_ context.Context, _ agentproto.Empty) (any, error) {
	if b.watcher == nil {
		watcher, err := b.store.Watch()
		if err != nil { // the list is still right now, and whenever it is asked for
			slog.Warn("watch the other sessions", "error", err)
		}
		b.watcher = watcher
	}
	attached := b.attached.id
	return later(func(ctx context.Context) (any, error) {
		entries, err := b.store.Calling(ctx, time.Now())
		result := agentproto.WatchResult{Entries: []agentproto.SessionEntry{}}
		for _, entry := range entries {
			b.correct(ctx, entry)
			switch summary := entry.Host; {
			case entry.SessionID == attached && summary.Unread:
				err = b.store.SetUnread(ctx, attached, false)
			case entry.SessionID != attached && (summary.Unread || summary.State != agentproto.Idle):
				result.Entries = append(result.Entries, entry)
			}
		}
		slices.SortStableFunc(result.Entries, func(a, b agentproto.SessionEntry) int {
			return slices.Index(urgency, a.Host.State) - slices.Index(urgency, b.Host.State)
		})
		return result, err
	}), nil
}

// sessionsChanged is never ready until the client has asked to watch.
func (b *backend) sessionsChanged() <-chan struct{} {
	if b.watcher == nil {
		return nil
	}
	return b.watcher.Changed
}

func (b *backend) stopWatching() {
	if b.watcher != nil {
		_ = b.watcher.Close() // nothing depends on it any more
	}
}
