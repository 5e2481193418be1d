package host

import (
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"time"

	"magi/agentproto"
	"magi/internal/plaintext"
)

const notifyTimeout = 10 * time.Second

// markUnread notes that a run ended with nobody attached, for the other sessions' windows to say.
func (h *host) markUnread(event agentproto.Event) {
	run, finished := event.Data.(agentproto.RunFinished)
	if finished && run.Outcome != agentproto.Cancelled && h.machine.State().Run == nil && h.audience.empty() {
		h.background.Go(func() {
			if err := h.store.SetUnread(context.Background(), h.SessionID, true); err != nil {
				slog.Warn("mark the session as unread", "error", err)
			}
		})
	}
}

// notify runs the configured command for an event that a person would want to
// hear of. The text is its last argument, and never passes through a shell.
func (h *host) notify(event agentproto.Event) {
	var kind, what string
	switch data := event.Data.(type) {
	case agentproto.RunFinished:
		kind, what = "finished", string(data.Outcome)
	case agentproto.Approval:
		kind, what = "waiting", "needs you"
	case agentproto.Limit:
		if data.Attempt == 1 && data.Class == agentproto.FailureUsageLimit {
			kind, what = "limited", "hit a limit"
		}
	}
	if kind == "" || len(h.Config.Notify) == 0 {
		return
	}
	// Our own words come first, so that no title can pass for an option.
	text := fmt.Sprintf("magi %s: %s", what, plaintext.Line(h.machine.State().Title))
	h.background.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
		defer cancel()
		cmd := exec.CommandContext(ctx, h.Config.Notify[0], append(slices.Clone(h.Config.Notify[1:]), text)...) //nolint:gosec // the user's own command
		cmd.Env = append(h.environ(), "MAGI_EVENT="+kind, "MAGI_SESSION="+h.SessionID)
		if err := cmd.Run(); err != nil {
			slog.Warn("run the notify command", "error", err)
		}
	})
}
