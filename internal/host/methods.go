package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/attach"
	"magi/internal/drafts"
	"magi/internal/host/machine"
	"magi/internal/link"
	"magi/session"
)

func (h *host) handle(ctx context.Context, c *client, r *agentproto.Request) (any, error) {
	m := h.machine // for the functions that run in the loop
	switch r.Method {
	case string(agentproto.Initialize):
		return agentproto.InitializeResult{Host: &agentproto.HostInfo{Version: h.Version, Limits: agentproto.ExtendedLimits()}}, nil
	case string(link.Leave):
		h.leave(c)
		return agentproto.Empty{}, nil
	case string(link.Select):
		return with(r, h.selectModel)
	case string(link.Move):
		return with(r, func(p agentproto.SessionMoved) (agentproto.Empty, error) { return h.move(ctx, p) })
	case string(agentproto.TurnStart):
		return with(r, func(p agentproto.TurnStartParams) (agentproto.TurnStartResult, error) { return h.prompt(ctx, c, p) })
	case string(agentproto.TurnCancel):
		return with(r, h.cancelTurn)
	case string(agentproto.QueueRemove):
		return with(r, h.takeBack)
	case string(agentproto.SessionRewind):
		return with(r, func(p agentproto.RewindParams) (agentproto.RewindResult, error) { return h.rewind(ctx, p) })
	case string(agentproto.SessionMerge):
		return with(r, h.merge)
	case string(agentproto.RaceStart):
		return with(r, func(p agentproto.RaceParams) (agentproto.Empty, error) { return h.race(ctx, p) })
	case string(link.Keep):
		return with(r, func(p agentproto.MergeParams) (agentproto.MergeResult, error) { return h.keep(ctx, p) })
	case string(agentproto.SessionDelete):
		return with(r, func(p agentproto.DeleteParams) (agentproto.Empty, error) { return agentproto.Empty{}, h.delete(ctx, p) })
	case string(agentproto.ReviewStart):
		return with(r, func(p agentproto.ReviewParams) (agentproto.Empty, error) { return h.review(ctx, p) })
	case string(link.Prepare):
		return inLoop(h, r, h.prepare)
	case string(agentproto.TurnInterrupt):
		return inLoop(h, r, func(agentproto.SessionParams) error { m.Interrupt(); return nil })
	case string(agentproto.TurnBackground):
		return inLoop(h, r, func(agentproto.SessionParams) error { return m.Background() })
	case string(agentproto.TurnResume):
		return inLoop(h, r, func(agentproto.SessionParams) error { return m.Resume() })
	case string(agentproto.QueueRelease):
		return inLoop(h, r, func(agentproto.SessionParams) error { m.Release(); return nil })
	case string(agentproto.ApprovalAnswer):
		return inLoop(h, r, func(p agentproto.ApprovalAnswerParams) error { return m.Answer(p.ApprovalID, p.Answer) })
	case string(agentproto.ModeSet):
		return inLoop(h, r, func(p agentproto.ModeSetParams) error { return m.SetMode(p.Mode) })
	case string(agentproto.PermissionAdd):
		return inLoop(h, r, func(p agentproto.PermissionParams) error { m.AddPermissions(p); return nil })
	case string(agentproto.PermissionRemove):
		return inLoop(h, r, func(p agentproto.PermissionParams) error { m.RemovePermissions(p); return nil })
	case string(agentproto.TaskKill):
		return inLoop(h, r, func(p agentproto.TaskParams) error { return m.KillTask(p.TaskID) })
	case string(agentproto.ShellRun):
		return inLoop(h, r, func(p agentproto.ShellRunParams) error { return m.RunShell(p.Command) })
	case string(agentproto.SessionRename):
		return inLoop(h, r, func(p agentproto.RenameParams) error { m.Rename(p.Title); return nil })
	}
	return nil, agentproto.Errorf(agentproto.CodeUnknownMethod,
		"this session's host is magi %s, which has no %s; it is replaced once it is idle and nobody is attached", h.Version, r.Method)
}

func (h *host) selectModel(p agentproto.SelectionChanged) (agentproto.Empty, error) {
	err := h.tell(func() error {
		// While limited, the new provider starts at once, so trust cannot wait for a prompt.
		if h.machine.State().Limit != nil {
			if _, err := h.providers.Driver(p.Selection.Provider, h.origin); err != nil {
				return err
			}
		}
		h.machine.Select(p.Selection)
		return nil
	})
	if err == nil {
		err = h.tell(func() error { return h.log.err })
	}
	return agentproto.Empty{}, err
}

func (h *host) prompt(ctx context.Context, c *client, p agentproto.TurnStartParams) (agentproto.TurnStartResult, error) {
	if _, err := h.folder(); err != nil {
		return agentproto.TurnStartResult{}, err
	}
	opts := *cmp.Or(p.Host, &agentproto.TurnOptions{})
	message := agentproto.Message{MessageID: cmp.Or(opts.MessageID, uuid.NewString()), Text: p.Prompt}
	h.attachments().AttachTo(&message, *cmp.Or(opts.Typed, &p.Prompt))
	return ask(h, func() (agentproto.TurnStartResult, error) {
		if result, err := h.receipt(ctx, message.MessageID); result.Accepted || err != nil {
			return result, err
		}
		if _, err := h.providers.Driver(h.machine.State().Selection.Provider, h.origin); err != nil {
			return agentproto.TurnStartResult{}, err
		}
		if err := h.machine.Prompt(message, opts, func(events []agentproto.Event) error { return h.save(ctx, events) }); err != nil {
			return agentproto.TurnStartResult{}, err
		}
		var owner *client
		if opts.CancelOnDisconnect {
			owner = c
		}
		h.audience.setOwner(owner)
		return h.receipt(ctx, message.MessageID)
	})
}

func (h *host) attachments() attach.Place {
	return attach.Place{
		Dir: h.origin.Cwd, Home: os.Getenv("HOME"),
		Dropped: attach.Dropped(h.Home.DroppedDir()), Kept: filepath.Join(h.Home.SessionDir(h.SessionID), "images"),
	}
}

// receipt says where a message is, if the session has it.
func (h *host) receipt(ctx context.Context, messageID string) (agentproto.TurnStartResult, error) {
	state := h.log.State()
	result := agentproto.TurnStartResult{Accepted: true, Host: &agentproto.Receipt{MessageID: messageID}}
	if slices.ContainsFunc(state.Queue, func(q agentproto.InputQueued) bool { return q.MessageID == messageID }) {
		result.Host.Queued, result.RunID = true, cmp.Or(state.Run, &agentproto.Run{}).RunID
		return result, nil
	}
	var err error
	result.RunID, err = h.store.RunOf(ctx, h.SessionID, messageID)
	result.Accepted = result.RunID != ""
	return result, err
}

// takeBackWaiter is a request that awaits its machine.TookBack.
type takeBackWaiter struct {
	messageID string
	answer    chan machine.TookBack
}

func (h *host) takeBack(p agentproto.QueueRemoveParams) (agentproto.Message, error) {
	waiter := takeBackWaiter{messageID: p.MessageID, answer: make(chan machine.TookBack, 1)}
	h.inbox.post(func() {
		h.takeBacks = append(h.takeBacks, waiter)
		h.machine.TakeBack(p.MessageID)
	})
	select {
	case answer := <-waiter.answer:
		return answer.Message, answer.Err
	case <-h.inbox.done:
		return agentproto.Message{}, errClosing
	}
}

func (h *host) tookBack(answer machine.TookBack) {
	i := slices.IndexFunc(h.takeBacks, func(w takeBackWaiter) bool { return w.messageID == answer.MessageID })
	h.takeBacks[i].answer <- answer
	h.takeBacks = slices.Delete(h.takeBacks, i, i+1)
}

func (h *host) forks(ctx context.Context, cuts []agentproto.Span) (forks map[string]agentproto.Binding, last string) {
	forks, last, err := h.store.Forks(ctx, h.SessionID, cuts)
	if err != nil {
		slog.Warn("find where the agents can fork", "error", err) // a brief will serve
	}
	return forks, last
}

// latestForks returns where the agents can fork in the conversation as it stands.
func (h *host) latestForks(ctx context.Context) map[string]agentproto.Binding {
	rewound, _, err := h.store.LastRewind(ctx, h.SessionID)
	if err != nil {
		slog.Warn("read the last rewind", "error", err)
		return nil
	}
	forks, _ := h.forks(ctx, rewound.Cuts)
	return forks
}

func (h *host) delete(ctx context.Context, p agentproto.DeleteParams) error {
	if !p.Force { // a refusal must not have stopped the run
		if err := h.files.CheckForgettable(ctx); err != nil {
			return err
		}
	}
	if h.glance.Load().busy || !h.crew.empty() {
		select {
		case <-h.stop().over: // or its last checkpoint would outlive the session
		case <-h.inbox.done:
		}
	}
	h.files.cancelOpening()
	<-h.files.settled
	return h.tell(func() error {
		if err := h.files.Forget(ctx); err != nil {
			return err
		}
		typed, typedErr := h.store.Typed(ctx, h.SessionID) // a damaged session can still be deleted
		if err := h.store.Delete(ctx, h.SessionID); err != nil {
			return err
		}
		h.deleted = true
		err := errors.Join(typedErr, os.RemoveAll(h.Home.SessionDir(h.SessionID)),
			drafts.Store(h.Home.StateDir).Forget(h.SessionID, typed), h.store.Scrub(ctx))
		if err != nil {
			return fmt.Errorf("the session is deleted, but some of its text may remain on the disk: %w", session.Explain(h.Home.Database(), err))
		}
		return nil
	})
}
