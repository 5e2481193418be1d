package host

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/agent"
	"magi/internal/brief"
	"magi/internal/host/machine"
	"magi/internal/proc"
)

// perform starts an effect. It never waits for one.
func (h *host) perform(ctx context.Context, effect machine.Effect) {
	switch e := effect.(type) {
	case machine.StartAgent:
		h.startWorker(ctx, e)
	case machine.Send:
		todos := h.machine.State().Todos
		e.Turn.Title = h.machine.State().Title
		h.call(e.Agent, func(w *worker) error { h.send(w, e, todos); return nil })
	case machine.Steer:
		h.call(e.Agent, func(w *worker) error { h.steer(w, e); return nil })
	case machine.Withdraw:
		h.call(e.Agent, func(w *worker) error { h.withdraw(w, e); return nil })
	case machine.TookBack:
		h.tookBack(e)
	case machine.Interrupt:
		h.call(e.Agent, func(w *worker) error {
			if w.shell != nil {
				w.shell.interrupt()
			} else if err := w.started().Interrupt(w.ctx); err != nil {
				slog.Warn("interrupt", "error", err) // the machine ends an agent that goes on
			}
			return nil
		})
	case machine.Answer:
		h.passAnswer(e)
	case machine.Background:
		h.call(e.Agent, func(w *worker) error {
			if able, ok := w.started().(agent.Backgrounder); ok {
				return able.Background(w.ctx)
			}
			return errors.New("this agent cannot send a command to the background")
		})
	case machine.KillTask:
		h.killTask(e)
	case machine.CloseAgent:
		if w := h.crew.find(e.Agent); w != nil {
			h.closeWorker(w)
		}
	case machine.RunShell:
		h.call(machine.Shell, func(w *worker) error { w.shell.run(e); return nil })
	case machine.SetupSucceeded:
		h.setupSucceeded()
	case machine.WatchChild:
		if w := h.crew.find(machine.Delegates); w != nil {
			w.children.Watch(e.Task, h.job(e))
		}
	case machine.PassMode:
		h.call(machine.Delegates, func(w *worker) error { return w.children.SetMode(w.ctx, e.Mode) })
	case machine.SetAccess:
		h.call(e.Agent, func(w *worker) error { h.setAccess(w, e.Access); return nil })
	case machine.TakeCheckpoint:
		h.checkpoint(e)
	case machine.FindFallbacks:
		h.background.Go(func() {
			candidates := h.findFallbacks(ctx)
			h.inbox.post(func() { h.machine.Fallbacks(e.RunID, candidates) })
		})
	}
}

func (h *host) send(w *worker, send machine.Send, todos []agentproto.Todo) {
	if err := h.checkFolder(w); err != nil {
		h.emit(w, agent.Exited{Err: err})
		return
	}
	turn := send.Turn
	var err error
	turn.Preface, err = brief.Build(w.ctx, h.store, brief.Request{
		SessionID: h.SessionID, Knows: send.Knows, Current: send.Current, Through: send.Through, Sending: turn.Messages, Todos: todos,
	})
	if err == nil {
		if turn.Preface != "" && send.Handoff != nil {
			h.emit(w, agentproto.Handoff{From: send.Handoff.From, To: send.Handoff.To, Brief: turn.Preface})
		}
		if turn.Preface != "" && len(turn.Messages) == 0 {
			// A preface needs a message to travel with, and to be seen taken by.
			turn.Messages = []agentproto.Message{{MessageID: uuid.NewString(), Text: agent.Continue}}
		}
		err = w.started().Send(w.ctx, turn)
	}
	if errors.Is(err, agent.ErrSessionLost) {
		h.emit(w, agent.Exited{Err: err})
	} else if err != nil {
		h.emit(w, agent.TurnEnded{TurnID: turn.ID, Outcome: agentproto.Failed, Failure: agent.FailureOf(err)})
	}
}

func (h *host) steer(w *worker, steer machine.Steer) {
	if err := w.started().Steer(w.ctx, steer.TurnID, steer.Message); err != nil {
		slog.Debug("steer", "error", err)
		h.emit(w, machine.NotSteered{TurnID: steer.TurnID, MessageID: steer.Message.MessageID})
	}
}

func (h *host) withdraw(w *worker, withdraw machine.Withdraw) {
	if w.started().Withdraw(w.ctx, withdraw.MessageID) {
		h.emit(w, machine.NotSteered{TurnID: withdraw.TurnID, MessageID: withdraw.MessageID})
	} else {
		h.emit(w, machine.NotWithdrawn{TurnID: withdraw.TurnID, MessageID: withdraw.MessageID})
	}
}

func (h *host) killTask(kill machine.KillTask) {
	if !kill.Detached {
		h.call(kill.Agent, func(w *worker) error { return w.owner().KillTask(w.ctx, kill.TaskID) })
		return
	}
	w, groups := h.own.worker, slices.Clone(h.own.groups)
	if kill.Agent != machine.Own {
		w = h.crew.find(kill.Agent)
		if w == nil {
			return
		}
		groups = []*proc.Group{w.group}
	}
	h.background.Go(func() {
		for _, group := range groups {
			if err := group.KillDetached(kill.TaskID); err != nil {
				h.emit(w, agentproto.Notice{Text: err.Error(), Warning: true})
			}
		}
		h.inbox.post(h.scanSoon)
	})
}

// findFallbacks returns the configured fallbacks that could be started.
func (h *host) findFallbacks(ctx context.Context) (candidates []machine.Candidate) {
	limits, err := h.store.Limits(ctx, now())
	if err != nil {
		slog.Warn("read the providers' limits", "error", err)
	}
	for _, name := range h.Config.Fallback {
		selection, err := h.selectStartable(ctx, catalog.Parse(name))
		if err != nil {
			slog.Debug("skip a fallback", "name", name, "error", err)
			continue
		}
		candidates = append(candidates, machine.Candidate{Selection: selection, LimitedUntil: limits[selection.Provider]})
	}
	return candidates
}

func (h *host) selectStartable(ctx context.Context, wish catalog.Wish) (agentproto.Selection, error) {
	selection, err := h.catalog().Select(ctx, wish)
	if err == nil {
		_, err = h.providers.Driver(selection.Provider, h.origin)
	}
	return selection, err
}
