package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
)

// open starts a server. A new conversation gets its session with its first turn.
func open(ctx context.Context, spec agent.Spec, opts agent.Options) (agent.Agent, error) {
	server, canShelter, err := startWithRoom(ctx, spec, opts)
	if err != nil {
		return nil, err
	}
	s := &session{
		translator: newTranslator(opts.Cwd, opts.Emit, followFile),
		server:     server, tools: opts.Tools, canShelter: canShelter,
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
		if err := s.resume(ctx, resume); err != nil {
			return err
		}
	}
	if forkAt != "" {
		if err := s.fork(ctx, forkAt); err != nil {
			return fmt.Errorf("%w (%w)", agent.ErrSessionLost, err)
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
	if s.personas, err = get[[]persona](ctx, s.server, s.server.here("/api/agent")); err != nil {
		return err
	}
	return s.warnOfSavedRules(ctx)
}

// resume takes up a session, and clears away what its last server left unfinished.
func (s *session) resume(ctx context.Context, id string) error {
	info, err := get[sessionInfo](ctx, s.server, sessionPath(id))
	if refusedWith(err, http.StatusNotFound) || refusedWith(err, http.StatusBadRequest) {
		return agent.ErrSessionLost
	}
	if err != nil {
		return err
	}
	s.bind(id)
	s.shelter = info.ParentID
	children, err := s.children(ctx, id)
	if err != nil {
		return err
	}
	for _, child := range children {
		// Only this makes the person's own service forget a subagent that it would resume.
		if child.Time.Busy > child.Time.Idle {
			err = errors.Join(err, s.server.remove(ctx, sessionPath(child.ID)))
		}
	}
	// The host sends again what was not taken, and tells of the tasks that were stopped.
	_, inboxErr := s.emptyInbox(ctx, id)
	if err = errors.Join(err, inboxErr); err == nil && info.Revert != nil {
		err = s.release(ctx, id)
	}
	return err
}

// fork goes on in a copy of the session that ends with the given message of the model's.
func (s *session) fork(ctx context.Context, mark string) error {
	later, found, err := s.messagesAfter(ctx, s.main, func(m message) bool { return m.ID == mark })
	if err != nil || !found {
		return cmp.Or(err, errors.New("its history no longer has that turn"))
	}
	var request struct {
		Before string `json:"before,omitempty"`
	}
	for _, m := range later {
		if m.Type != idleMarker {
			request.Before = m.ID
		}
	}
	info, err := ask[sessionInfo](ctx, s.server, http.MethodPost, sessionPath(s.main, "fork"), request)
	if err == nil && s.shelter != "" {
		err = s.moveToShelter(ctx, info.ID)
	}
	if err != nil {
		return err
	}
	s.bind(info.ID)
	s.emit(agent.Bound{Resume: info.ID})
	return nil
}

func (s *session) children(ctx context.Context, id string) ([]sessionInfo, error) {
	return get[[]sessionInfo](ctx, s.server, "/api/session?"+url.Values{"parentID": {id}}.Encode())
}

// warnOfSavedRules tells of an "always" given in OpenCode itself, which outranks a session's "ask".
func (s *session) warnOfSavedRules(ctx context.Context) error {
	saved, err := get[[]rule](ctx, s.server, s.server.here("/api/permission/saved"))
	if slices.ContainsFunc(saved, func(r rule) bool {
		edits, _ := path.Match(r.Action, actionEdit)
		return edits
	}) {
		s.emit(agentproto.Notice{Warning: true, Text: "OpenCode was told to always allow edits in this project, so it will not ask. " +
			"Remove that saved permission in OpenCode to be asked again."})
	}
	return err
}
