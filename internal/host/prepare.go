package host

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"magi/internal/link"
)

// prepare gets ready for a prompt that is being typed, unless the folder needs trust.
func (h *host) prepare(p link.PrepareParams) error {
	h.prepared = true
	if _, err := h.providers.Driver(h.machine.State().Selection.Provider, h.origin); err != nil {
		return err
	}
	if p.StartAgent {
		h.machine.Prepare()
	} else if h.Config.Checkpoints {
		h.warmCheckpoint()
	}
	return nil
}

// warmCheckpoint does most of the next checkpoint's work. That one waits for it, by the store's lock.
func (h *host) warmCheckpoint() {
	ctx, cancel := context.WithTimeout(h.crew.untilStop(), checkpointTimeout)
	h.background.Go(func() {
		defer cancel()
		if err := h.files.Warm(ctx); err != nil {
			slog.Debug("warm the checkpoint's cache", "error", err) // the run says what is wrong
		}
	})
}

// discardIfUnused removes a session that was prepared for a prompt which never came. Its agent has ended.
func (h *host) discardIfUnused(ctx context.Context) {
	if !h.prepared || h.deleted || h.lost != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	var err error
	h.deleted, err = h.store.DiscardIfBlank(ctx, h.SessionID)
	if h.deleted {
		err = errors.Join(os.RemoveAll(h.Home.SessionDir(h.SessionID)), h.files.ForgetWarmed(ctx))
	}
	if err != nil {
		slog.Warn("remove a session that was never used", "error", err) // no list shows it
	}
}
