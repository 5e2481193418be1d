package acp

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"magi/agentproto"
	"magi/internal/agent"
)

// relaunching is an agent that takes folders only when it starts. It starts again for a turn that has others.
type relaunching struct {
	driver  driver
	current atomic.Pointer[session]
}

func (r *relaunching) Send(ctx context.Context, turn agent.Turn) error {
	if old := r.current.Load(); !slices.Equal(old.opts.Settings.Folders, turn.Settings.Folders) {
		if err := r.relaunch(ctx, old, turn.Settings); err != nil {
			return err
		}
	}
	return r.current.Load().Send(ctx, turn)
}

func (r *relaunching) relaunch(ctx context.Context, old *session, settings agent.Settings) error {
	opts, next := old.opts, r.driver
	opts.Settings = settings
	old.mu.Lock()
	busy := old.t.turn != nil || len(old.t.tasks) > 0 || len(opts.Group.Detached()) > 0
	if old.t.prompted {
		opts.Resume = string(old.t.sessionID)
	}
	next.lastID = old.t.lastID
	old.mu.Unlock()
	if busy {
		opts.Emit(agentproto.Notice{Warning: true, Text: old.about.name + " must restart to take the new folders, which waits until its tasks have ended."})
		return nil
	}
	old.Close(ctx)
	s, err := next.start(ctx, opts)
	if err != nil {
		err = fmt.Errorf("restart %s with the new folders: %w", old.about.name, err)
		opts.Emit(agent.Exited{Err: err})
		return err
	}
	r.current.Store(s)
	if ctx.Err() != nil { // Close came meanwhile, and found the old one
		s.Close(ctx)
	}
	return ctx.Err()
}

func (r *relaunching) SetAccess(ctx context.Context, access agent.Access) error {
	return r.current.Load().SetAccess(ctx, access)
}

func (r *relaunching) Steer(ctx context.Context, turnID string, message agentproto.Message) error {
	return r.current.Load().Steer(ctx, turnID, message)
}

func (r *relaunching) Withdraw(ctx context.Context, messageID string) bool {
	return r.current.Load().Withdraw(ctx, messageID)
}

func (r *relaunching) Interrupt(ctx context.Context) error { return r.current.Load().Interrupt(ctx) }

func (r *relaunching) Answer(ctx context.Context, approvalID string, answer agentproto.Answer) error {
	return r.current.Load().Answer(ctx, approvalID, answer)
}

func (r *relaunching) KillTask(ctx context.Context, taskID string) error {
	return r.current.Load().KillTask(ctx, taskID)
}

func (r *relaunching) Close(ctx context.Context) { r.current.Load().Close(ctx) }
