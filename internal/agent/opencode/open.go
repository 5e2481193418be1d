package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/opencoderules"
)

// open starts a server. A new conversation gets its session with its first turn.
func open(ctx context.Context, spec agent.Spec, opts agent.Options) (agent.Agent, error) {
	env, err := installPlugins(spec, opts)
	if err != nil {
		return nil, err
	}
	server, err := startServer(ctx, spec, opts.Group, opts.Cwd, env...)
	if err != nil {
		return nil, err
	}
	s := &session{
		translator: newTranslator(opts.Cwd, opts.Emit, followFile),
		server:     server, tools: opts.Tools,
		work: make(chan func()), done: make(chan struct{}),
	}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	if s.stream, err = subscribe(ctx, s.life, server); err == nil {
		err = s.setUp(ctx, opts.Resume, opts.ForkAt)
	}
	if err != nil {
		s.end(errClosed)
		s.stream.wait()
		server.close(ctx)
		return nil, err
	}
	go s.loop()
	return s, nil
}

func (s *session) setUp(ctx context.Context, resume, forkAt string) error {
	if resume != "" {
		if err := s.resume(ctx, resume, forkAt); err != nil {
			return err
		}
	}
	var err error
	if s.offer, err = readOffer(ctx, s.server); err != nil {
		return err
	}
	if len(s.offer.models) == 0 {
		return &agent.FailureError{Failure: agentproto.Failure{
			Class: agentproto.FailureAuth, Message: noProvider, Advice: agent.LoginAdvice(loginCommand),
		}}
	}
	s.emit(agentproto.CommandsChanged{Commands: s.offer.commands})
	if err := s.checkPlugins(ctx); err != nil {
		return err
	}
	if err := s.readPersonas(ctx); err != nil {
		return err
	}
	return s.addTools(ctx) // now, so that toolsDelay can pass while the person types
}

// Gated implements agent.Gated. No session opens without the plugin.
func (*session) Gated() bool { return true }

// resume takes up a session or, given a mark, a copy that ends there.
func (s *session) resume(ctx context.Context, id, forkAt string) error {
	info, err := get[sessionInfo](ctx, s.server, sessionPath(id))
	if refusedWith(err, http.StatusNotFound) || refusedWith(err, http.StatusBadRequest) {
		return agent.ErrSessionLost
	}
	if err != nil {
		return err
	}
	if forkAt == "" && info.ParentID != "" { // the server may have been started for a prompt that never comes
		s.toCopy = &info
		return nil
	}
	return s.takeUp(ctx, info, forkAt)
}

func (s *session) takeUp(ctx context.Context, info sessionInfo, forkAt string) (err error) {
	s.bind(info.ID)
	// Earlier releases stored a conversation as a child session, which may start
	// no subagents, and with rules that ask. A copy has no parent.
	copied := forkAt != "" || info.ParentID != ""
	if copied {
		err = s.fork(ctx, forkAt)
	} else {
		err = s.clearUnfinished(ctx, info)
	}
	moved := info.Location.Directory != s.cwd
	if err == nil && moved {
		err = s.move(ctx)
	}
	if err != nil && (copied || moved) {
		return fmt.Errorf("%w (%w)", agent.ErrSessionLost, err)
	}
	if err == nil && slices.ContainsFunc(info.Permissions, func(r opencoderules.Rule) bool { return r.Action == agent.ToolServerName+"_*" }) {
		err = s.server.call(ctx, http.MethodPatch, sessionPath(s.main), json.RawMessage(`{"permissions":[]}`), nil)
	}
	if err == nil && copied {
		s.emit(agent.Bound{Resume: s.main})
	}
	return err
}

// move brings the session to the folder that it now works in: a worktree, or its project under a new name.
func (s *session) move(ctx context.Context) error {
	if err := s.server.post(ctx, sessionPath(s.main, "move"), location{s.cwd}); err != nil {
		return err
	}
	s.waitIdle(ctx, s.main)
	info, err := get[sessionInfo](ctx, s.server, sessionPath(s.main))
	if err == nil && info.Location.Directory != s.cwd {
		return fmt.Errorf("it stays in %s", info.Location.Directory)
	}
	return err
}

// clearUnfinished clears away what a session's last server left. The host sends
// again what was not taken, and tells of the tasks that were stopped.
func (s *session) clearUnfinished(ctx context.Context, info sessionInfo) error {
	if _, err := s.emptyInbox(ctx, info.ID); err != nil || info.Revert == nil {
		return err
	}
	return s.release(ctx, info.ID)
}

// fork goes on in a copy of the session that ends with the given message of the model's, or else is whole.
func (s *session) fork(ctx context.Context, mark string) error {
	var request struct {
		Before string `json:"before,omitempty"`
	}
	if mark != "" {
		later, found, err := s.messagesAfter(ctx, s.main, func(m message) bool { return m.ID == mark })
		if err != nil || !found {
			return cmp.Or(err, errors.New("its history no longer has that turn"))
		}
		for _, m := range later {
			if m.Type != idleMarker {
				request.Before = m.ID
			}
		}
	}
	info, err := ask[sessionInfo](ctx, s.server, http.MethodPost, sessionPath(s.main, "fork"), request)
	if err != nil {
		return err
	}
	s.bind(info.ID)
	return nil
}

func (s *session) children(ctx context.Context, id string) ([]sessionInfo, error) {
	return get[[]sessionInfo](ctx, s.server, "/api/session?"+url.Values{"parentID": {id}}.Encode())
}
