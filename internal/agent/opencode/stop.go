package opencode

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"magi/agentproto"
)

const (
	// eventTimeout bounds the wait for an event that a request has just caused.
	eventTimeout = 5 * time.Second
	// idleTimeout bounds the wait for an execution that has nothing left to do.
	// Past it, the session has most likely found new work.
	idleTimeout = 3 * time.Second
	// holdAttempts is how often Close races a session that keeps waking.
	holdAttempts = 3
)

func (s *session) Interrupt(ctx context.Context) error {
	return s.do(ctx, func() error {
		if s.turn == nil {
			return nil
		}
		s.turn.outcome, s.turn.failure = agentproto.Cancelled, nil
		return s.abort(ctx)
	})
}

// abort cuts the turn short, and takes its messages out of the inbox, where an
// interrupt leaves them. The events then end the turn.
func (s *session) abort(ctx context.Context) error {
	s.turn.abort = false
	if err := s.interrupt(ctx, s.main); err != nil {
		return err
	}
	items, err := get[[]inboxItem](ctx, s.server, sessionPath(s.main, "inbox"))
	for _, item := range items {
		if item.Type != itemSynthetic { // the notice of a task's end goes with the next prompt
			err = errors.Join(err, s.server.remove(ctx, sessionPath(s.main, "inbox", item.ID)))
		}
	}
	return err
}

// interrupt ends a session's execution, its foreground command and its foreground subagents.
func (s *session) interrupt(ctx context.Context, sessionID string) error {
	if err := s.server.post(ctx, sessionPath(sessionID, "interrupt"), nil); err != nil {
		return err
	}
	s.waitIdle(ctx, sessionID)
	return nil
}

func (s *session) waitIdle(ctx context.Context, sessionID string) {
	ctx, cancel := context.WithTimeout(ctx, idleTimeout)
	defer cancel()
	if err := s.server.post(ctx, "/api/experimental/session/"+url.PathEscape(sessionID)+"/wait", nil); err != nil {
		slog.Debug("opencode did not come to rest", "session", sessionID, "error", err)
	}
}

// hold keeps an idle session from waking when a task ends. It reports false for a busy one.
//
// The server has no request for that, but it wakes no session that has a revert
// staged. This one would undo only the marker that ends the last execution.
func (s *session) hold(ctx context.Context, sessionID string) (bool, error) {
	newest, err := get[[]struct {
		ID string `json:"id"`
	}](ctx, s.server, sessionPath(sessionID, "message?order=desc&limit=1"))
	if err != nil || len(newest) == 0 {
		return false, err
	}
	err = s.server.post(ctx, sessionPath(sessionID, "revert", "stage"), struct {
		MessageID string `json:"messageID"`
		Files     bool   `json:"files"` // left out, it would rewrite them
	}{MessageID: newest[0].ID})
	if refusedWith(err, http.StatusConflict) {
		return false, nil
	}
	return err == nil, err
}

// release ends a hold. It starts an execution, which does nothing if the inbox is empty.
func (s *session) release(ctx context.Context, sessionID string) error {
	if err := s.server.remove(ctx, sessionPath(sessionID, "revert")); err != nil {
		return err
	}
	s.waitIdle(ctx, sessionID)
	return nil
}

// emptyInbox returns what it took out.
func (s *session) emptyInbox(ctx context.Context, sessionID string) ([]inboxItem, error) {
	items, err := get[[]inboxItem](ctx, s.server, sessionPath(sessionID, "inbox"))
	for _, item := range items {
		err = errors.Join(err, s.server.remove(ctx, sessionPath(sessionID, "inbox", item.ID)))
	}
	return items, err
}

func (s *session) KillTask(ctx context.Context, taskID string) error {
	return s.do(ctx, func() error {
		if sh := s.shells[taskID]; sh != nil && sh.task != nil {
			return s.quietly(ctx, sh.owner, taskID, func() error { return s.killShell(ctx, taskID) })
		}
		for _, th := range s.threads {
			if th.task != nil && th.task.TaskID == taskID {
				return s.quietly(ctx, th.parent, th.id, func() error { return s.interrupt(ctx, th.id) })
			}
		}
		return nil // it has just ended
	})
}

func (s *session) killShell(ctx context.Context, id string) error {
	s.shells[id].unfollow() // its output goes with it
	if err := s.server.remove(ctx, s.shellPath(id)); err != nil {
		return err
	}
	s.endShell(id, agentproto.WorkStopped, nil)
	return nil
}

func (s *session) killStrays(ctx context.Context) (err error) {
	for _, id := range s.strays {
		err = errors.Join(err, s.server.remove(ctx, s.shellPath(id)))
	}
	s.strays = nil
	return err
}

func (s *session) shellPath(id string) string {
	return s.server.here("/api/shell/" + url.PathEscape(id))
}

// quietly ends the shell or subagent id without waking its owner. A busy owner
// hears of it at its next step, and an idle one with its next prompt.
func (s *session) quietly(ctx context.Context, owner, id string, kill func() error) error {
	held, err := s.hold(ctx, owner)
	if err != nil {
		return err
	}
	if err = kill(); !held {
		return err
	}
	if err == nil {
		s.awaitNotice(ctx, id)
	}
	notices, inboxErr := s.emptyInbox(ctx, owner)
	err = errors.Join(err, inboxErr, s.release(ctx, owner))
	for _, item := range notices {
		if item.Type != itemSynthetic {
			continue
		}
		if m := item.Payload.Metadata; cmp.Or(m.ShellID, m.ChildID) == id { // the server's own words are of an error
			item.Payload.Text = "The user stopped this background task: " + item.Payload.Description
		}
		err = errors.Join(err, s.park(ctx, owner, item.Payload))
	}
	return err
}

func (s *session) awaitNotice(ctx context.Context, id string) {
	s.await(ctx, eventTimeout, func() bool { return !s.awaited[id] })
}

func (s *session) Close(ctx context.Context) {
	if err := s.do(ctx, func() error { return s.windDown(ctx) }); err != nil {
		slog.Debug("opencode was not wound down", "error", err)
	}
	s.end(errClosed)
	s.server.close(ctx)
	<-s.done
	s.stream.wait()
}

// windDown ends each execution, so that the history shows no call as running.
// Shells need nothing: they end with the server, and wake nobody.
func (s *session) windDown(ctx context.Context) error {
	if s.main == "" {
		return nil
	}
	return s.stopThread(ctx, s.threads[s.main])
}

// stopThread interrupts a session and then, with that held, its background
// subagents. The hold stays until the conversation is resumed.
func (s *session) stopThread(ctx context.Context, th *thread) error {
	var children []*thread
	for _, id := range sortedKeys(s.threads) {
		if child := s.threads[id]; child.parent == th.id && (child.busy || child.task != nil) {
			children = append(children, child)
		}
	}
	for range holdAttempts {
		if err := s.interrupt(ctx, th.id); err != nil || len(children) == 0 {
			return err
		}
		if held, err := s.hold(ctx, th.id); err != nil {
			return err
		} else if held {
			break
		}
	}
	var err error
	for _, child := range children {
		err = errors.Join(err, s.stopThread(ctx, child))
		s.awaitNotice(ctx, child.id)
	}
	return err
}
