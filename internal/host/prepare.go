package host

import (
	"context"
	"log/slog"
	"os"
)

// prepare starts the selected agent for a prompt that is being typed, unless its folder needs trust.
func (h *host) prepare() error {
	h.prepared = true
	if _, err := h.providers.Driver(h.machine.State().Selection.Provider, h.origin); err != nil {
		return err
	}
	h.machine.Prepare()
	return nil
}

// discardIfUnused removes a session that was prepared for a prompt which never came. Its agent has ended.
func (h *host) discardIfUnused(ctx context.Context) {
	if !h.prepared || h.deleted || h.lost != nil {
		return
	}
	var err error
	h.deleted, err = h.store.DiscardIfBlank(ctx, h.SessionID)
	if h.deleted {
		err = os.RemoveAll(h.Home.SessionDir(h.SessionID))
	}
	if err != nil {
		slog.Warn("remove a session that was never used", "error", err) // no list shows it
	}
}
