package live

import (
	"context"
	"errors"
	"maps"
	"slices"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/client"
	"magi/tui/internal/remote"
)

func (s *Session) do(work func(context.Context, *client.Session) error, then func(error)) {
	remote.Do(s.Conn, func(ctx context.Context, c *client.Session) (struct{}, error) { return struct{}{}, work(ctx, c) },
		func(_ struct{}, err error) { then(err) })
}

// Call calls a method of magi.host on whichever session is attached by then.
func Call[P, R any](s *Session, method agentproto.Method[P, R], params func(sessionID string) P, then func(R, error)) {
	remote.Do(s.Conn, func(ctx context.Context, c *client.Session) (R, error) {
		return client.Call(ctx, c, method, params(c.ID))
	}, then)
}

func justSession(id string) agentproto.SessionParams { return agentproto.SessionParams{SessionID: id} }

// Flush calls done once every request so far has been answered.
func (s *Session) Flush(done func()) {
	s.settleMode()
	s.do(func(context.Context, *client.Session) error { return nil }, func(error) { done() })
}

// Begun reports whether the session has had a prompt, or came from one that had.
func (s *Session) Begun() bool {
	return s.State.Run != nil || s.State.LastRun != nil || s.State.Race != nil || s.State.Fork != nil
}

// InTurn reports whether a run is open or about to be, or a ! command runs.
func (s *Session) InTurn() bool {
	return s.State.Run != nil || len(s.outbox) > 0 || slices.Contains(slices.Collect(maps.Values(s.shells)), true)
}

// Pending reports whether there is anything for Stop to end.
func (s *Session) Pending() bool {
	return s.InTurn() || client.Stoppable(s.State)
}

// Interrupt ends the turn or cancels a resume. Tasks live on.
func (s *Session) Interrupt() {
	if s.Plain() {
		s.Stop()
		return
	}
	Call(s, agentproto.TurnInterrupt, justSession, s.Done)
}

// CanRetry reports whether the last run failed, and Resume would try it again.
func (s *Session) CanRetry() bool {
	last := s.State.LastRun
	return !s.Plain() && !s.InTurn() && last != nil && last.Outcome == agentproto.Failed
}

// Resume resumes a limited run now, or tries a failed one again.
func (s *Session) Resume() { Call(s, agentproto.TurnResume, justSession, s.Done) }

// CanBackground reports whether the agent waits for a command that could become a task.
func (s *Session) CanBackground() bool {
	return s.State.Run != nil && s.Provider(s.State.LastAgent).Traits.Background && s.Transcript.RunsCommand()
}

// Background lets the turn go on without waiting for its commands.
func (s *Session) Background() { Call(s, agentproto.TurnBackground, justSession, s.Done) }

// ReleaseQueue lets a held queue go on.
func (s *Session) ReleaseQueue() { Call(s, agentproto.QueueRelease, justSession, s.Done) }

// Shell runs a command of the person's own. If it cannot, refused is called.
func (s *Session) Shell(command string, refused func()) {
	s.Transcript.Bottom()
	next := s.next
	s.do(func(ctx context.Context, c *client.Session) error {
		if err := next.check(); err != nil {
			return err
		}
		_, err := client.Call(ctx, c, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: c.ID, Command: command})
		return err
	}, func(err error) {
		if s.Report(err); err != nil {
			refused()
		}
	})
}

// Select changes the provider, model and effort, as [client.Session.Select] does.
func (s *Session) Select(provider, model, effort string) {
	running := s.State.Run != nil && s.State.Limit == nil
	remote.Do(s.Conn, func(ctx context.Context, c *client.Session) (agentproto.Selection, error) {
		return c.Select(ctx, catalog.Wish{Provider: provider, Model: model, Effort: effort})
	}, func(_ agentproto.Selection, err error) {
		if s.Report(err); err == nil && running {
			s.Say("That applies from the next turn.")
		}
	})
}

// Files calls found with the folder's paths that best match a query.
func (s *Session) Files(query string, found func([]string)) {
	remote.Aside(s.Conn, func(ctx context.Context, c *agentproto.Client) (files agentproto.FilesResult, err error) {
		if c.Extended() {
			files, err = agentproto.FolderFiles.Call(ctx, c, agentproto.SearchParams{Query: query})
		}
		return files, err
	}, func(files agentproto.FilesResult, _ error) { found(files.Paths) }) // typing goes on without
}

// Approvals returns those that wait for the person.
func (s *Session) Approvals() []agentproto.Approval {
	return slices.DeleteFunc(slices.Clone(s.State.Approvals), func(a agentproto.Approval) bool { return s.answered[a.ApprovalID] })
}

// Answer answers an approval. Losing to another client's answer is no error.
func (s *Session) Answer(a agentproto.Approval, answer agentproto.Answer) {
	s.answered[a.ApprovalID] = true
	s.do(func(ctx context.Context, c *client.Session) error { return c.Answer(ctx, a.ApprovalID, answer) }, func(err error) {
		if agentproto.CodeOf(err) == agentproto.CodeNotFound {
			s.Say("That had already been answered or withdrawn.")
		} else if err != nil {
			delete(s.answered, a.ApprovalID)
			s.Report(err)
		}
	})
}

// New attaches a new session. The one that was attached goes on.
func (s *Session) New() {
	s.leave()
	s.create()
}

func (s *Session) create() {
	s.attachAnother("", func(ctx context.Context, c *client.Session) error { return c.Create(ctx) })
}

// Switch attaches a stored session. Then it calls arrived, unless that is nil.
func (s *Session) Switch(id string, arrived func()) {
	s.leave()
	s.arrival = arrived
	s.attachAnother("", func(ctx context.Context, c *client.Session) error { return c.Open(ctx, id) })
}

func (s *Session) leave() {
	s.settleMode()
	if s.Untrusted != "" {
		s.Distrust()
	}
	s.observer.Switching()
}

// nextSession is one that has been asked for, and is not attached yet.
type nextSession struct {
	worktree string // that is being made for it
	failure  error  // only the requests, which go one at a time, touch this
}

// check refuses what was typed for a session that never came: the one left behind must not get it.
func (n *nextSession) check() error {
	if n == nil {
		return nil
	}
	return n.failure
}

func (s *Session) attachAnother(worktree string, attach func(context.Context, *client.Session) error) {
	next := &nextSession{worktree: worktree}
	s.next = next
	s.do(func(ctx context.Context, c *client.Session) error {
		left := c.ID
		err := attach(ctx, c)
		if err != nil && c.ID == left {
			next.failure = errors.New(err.Error()) // without its kind, which would have a prompt sent again
		}
		return err
	}, func(err error) {
		if s.next == next {
			s.next = nil
		}
		s.switched(err)
	})
}

func (s *Session) switched(err error) {
	s.Report(err)
	if err != nil {
		s.arrival = nil
		s.observer.Attached()
	}
}
