package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"magi/agentproto"
	"magi/session"
)

// checkInterval is how often, at most, the host looks whether its files are still there.
const checkInterval = time.Second

// commit stores what the machine has decided, then publishes it and acts on it.
// If the disk is full, the events wait in memory and the work goes on. After an
// error that will not pass, the work could never be seen, so the host ends.
func (h *host) commit(ctx context.Context) {
	events, effects := h.machine.Drain()
	if (len(events) > 0 || h.log.behind()) && !h.deleted && h.lost == nil {
		if err := h.save(ctx, events); err != nil {
			h.keepUnsaved(events, err)
		}
	}
	if h.lost == nil {
		for _, effect := range effects {
			h.perform(ctx, effect)
		}
	}
	h.answerStopWaiters()
	for _, reply := range h.replies {
		reply()
	}
	h.replies = nil
}

func (h *host) keepUnsaved(events []agentproto.Event, err error) {
	switch {
	case !session.MayPass(err):
		h.lost = err
	case h.log.err == nil:
		h.audience.warn(err.Error() + ". The work goes on, and will show once it can be saved.")
	}
	h.log.keep(events, err)
}

// save stores events, all or none, and publishes them.
func (h *host) save(ctx context.Context, events []agentproto.Event) error {
	h.publishGlance()
	events, err := h.log.save(ctx, events)
	if err != nil {
		return err
	}
	h.audience.nudge()
	h.trim.Reset(trimDelay)
	for _, event := range events {
		h.observe(event)
	}
	return nil
}

// observe reacts to a stored event in the ways that are not decisions.
func (h *host) observe(event agentproto.Event) {
	switch event.Data.(type) {
	case agentproto.MessageDelta, agentproto.ToolOutput:
		return
	case agentproto.Tool, agentproto.Task, agentproto.AgentSynced, agentproto.RunFinished:
		h.scanSoon()
	}
	slog.Debug("event", "name", event.Data.EventName(), "pos", event.Pos)
	if h.audience.empty() {
		h.notify(event)
		h.markUnread(event)
	}
}

// checkFiles ends the host if its database or its socket's folder was deleted.
// Nobody could then see its work, or stop it.
func (h *host) checkFiles() {
	if h.deleted || time.Since(h.checkedAt) < checkInterval {
		return
	}
	h.checkedAt = time.Now()
	dir := h.Home.SessionDir(h.SessionID)
	if err := h.store.CheckFile(); err != nil {
		h.lost = err
	} else if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		h.lost = fmt.Errorf("%s was deleted while the session ran", dir)
	}
}
