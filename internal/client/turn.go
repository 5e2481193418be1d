package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"magi/agentproto"
)

// The ways in which a prompt can stay without a run.
var (
	ErrTakenBack = errors.New("the prompt was taken back")
	ErrHeld      = errors.New("the prompt is held in the queue")
)

// Turn is the receipt for a prompt.
type Turn struct {
	MessageID string
	// RunID is the run that took it. It is empty while the prompt is Queued.
	RunID  string
	Queued bool

	session *Session
}

// CheckSize refuses a prompt that is too long for a backend.
func CheckSize(backend agentproto.InitializeResult, prompt string) error {
	limit := backend.Limits.PromptBytes
	if backend.Host != nil {
		limit = backend.Host.Limits.PromptBytes
	}
	if limit > 0 && len(prompt) > limit {
		return agentproto.Errorf(agentproto.CodeLimitExceeded,
			"the prompt has %d bytes and the limit is %d; shorten it, or put it in a file and name that", len(prompt), limit)
	}
	return nil
}

// Send starts a run, or joins or follows the one that is open. A plain backend has no options.
// If ctx ends first, the Turn can still be cancelled.
func (s *Session) Send(ctx context.Context, prompt string, opts agentproto.TurnOptions) (*Turn, error) {
	opts.MessageID = cmp.Or(opts.MessageID, uuid.NewString())
	turn := &Turn{MessageID: opts.MessageID, session: s}
	if err := CheckSize(s.Conn.Info(), prompt); err != nil {
		return turn, err
	}
	params := agentproto.TurnStartParams{SessionID: s.ID, Prompt: prompt, Host: &opts}
	if s.plain != nil {
		params.Host = nil
		s.plain.sending(agentproto.Message{MessageID: opts.MessageID, Text: prompt})
	}
	started, err := agentproto.TurnStart.Call(ctx, s.Conn, params)
	turn.Queued = started.Host != nil && started.Host.Queued
	if !turn.Queued {
		turn.RunID = started.RunID
	}
	if err == nil {
		s.plain.started(started.RunID)
	}
	return turn, err
}

// Start is Send for a prompt that must have a run at once, or not be kept at all.
func (s *Session) Start(ctx context.Context, prompt string, opts agentproto.TurnOptions) (*Turn, error) {
	opts.Queue = true
	turn, err := s.Send(ctx, prompt, opts)
	if err != nil || !turn.Queued {
		return turn, err
	}
	if took, err := turn.takeBack(ctx); err != nil {
		return turn, agentproto.Errorf(agentproto.CodeFailed, "the prompt is queued in session %s: %v", s.ID, err)
	} else if took {
		return turn, s.busy()
	}
	return turn, nil
}

// TakeBack takes a message out of the queue, and returns it.
func (s *Session) TakeBack(ctx context.Context, messageID string) (agentproto.Message, error) {
	return Call(ctx, s, agentproto.QueueRemove, agentproto.QueueRemoveParams{SessionID: s.ID, MessageID: messageID})
}

// takeBack reports whether the prompt left the queue unsent. If not, the Turn knows its run.
func (t *Turn) takeBack(ctx context.Context) (bool, error) {
	_, err := t.session.TakeBack(ctx, t.MessageID)
	if agentproto.CodeOf(err) != agentproto.CodeNotFound {
		return err == nil, err
	}
	for err = ErrHeld; errors.Is(err, ErrHeld); { // the log says where it went
		_, err = t.Next(ctx)
	}
	if errors.Is(err, ErrTakenBack) {
		return true, nil
	}
	return false, err
}

// Next returns the next event of the prompt's run, or a notice.
func (t *Turn) Next(ctx context.Context) (agentproto.Event, error) {
	for {
		event, err := t.session.Next(ctx)
		if err != nil {
			return event, err
		}
		switch data := event.Data.(type) {
		case agentproto.InputPersisted:
			if data.MessageID == t.MessageID {
				t.RunID, t.Queued = event.RunID, false
			}
		case agentproto.InputRemoved:
			if data.MessageID == t.MessageID {
				return event, ErrTakenBack
			}
		case agentproto.QueueHeld:
			if data.Held && slices.ContainsFunc(t.session.State.Queue, func(q agentproto.InputQueued) bool { return q.MessageID == t.MessageID }) {
				return event, ErrHeld
			}
		}
		_, notice := event.Data.(agentproto.Notice)
		if t.RunID != "" && (event.RunID == t.RunID || notice) {
			return event, nil
		}
	}
}

// Cancel takes the prompt back if it is queued, and otherwise stops its run with all
// of the session's tasks. It never stops a run that another client's prompt began.
func (t *Turn) Cancel(ctx context.Context) error {
	s := t.session
	if t.RunID == "" && !s.fresh && s.plain == nil {
		return t.cancelUnstarted(ctx)
	}
	_, err := s.stop(ctx, t.RunID)
	if agentproto.CodeOf(err) == agentproto.CodeNotFound { // it is over, and a later run has begun
		return nil
	}
	return err
}

func (t *Turn) cancelUnstarted(ctx context.Context) error {
	if took, err := t.takeBack(ctx); took || err != nil {
		return err
	}
	return t.Cancel(ctx)
}

// Stop ends the turn, every task and a scheduled resume, and returns once they are gone.
func (s *Session) Stop(ctx context.Context) (agentproto.StopFinished, error) { return s.stop(ctx, "") }

func (s *Session) stop(ctx context.Context, runID string) (agentproto.StopFinished, error) {
	if s.plain != nil {
		s.plain.stop(ctx, s.ID)
		return agentproto.StopFinished{}, nil
	}
	stopped, err := agentproto.TurnCancel.Call(ctx, s.Conn, agentproto.RunParams{SessionID: s.ID, RunID: runID})
	return *cmp.Or(stopped.Host, &agentproto.StopFinished{}), err
}

// Answer answers an approval. If another client was first, the error has CodeNotFound.
func (s *Session) Answer(ctx context.Context, approvalID string, answer agentproto.Answer) error {
	if s.plain != nil {
		return s.plain.answer(ctx, s.ID, approvalID, answer)
	}
	_, err := agentproto.ApprovalAnswer.Call(ctx, s.Conn, agentproto.ApprovalAnswerParams{SessionID: s.ID, ApprovalID: approvalID, Answer: answer})
	return err
}

// Lost adds to the error of a lost connection what becomes of the work.
func (s *Session) Lost(err error) error {
	if s.plain != nil || !errors.Is(err, agentproto.ErrDisconnected) {
		return err
	}
	return fmt.Errorf("%w\nThe work goes on: `magi result %s --wait` gives the answer", err, s.ID)
}
