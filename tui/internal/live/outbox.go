package live

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/attach"
	"magi/internal/client"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/remote"
)

// outgoing is a prompt on its way. It leaves the outbox once the backend has
// both accepted it and shown it, which happen in either order.
type outgoing struct {
	draft           editor.Draft
	options         agentproto.TurnOptions
	accepted, shown bool
	missed          bool // a snapshot has come since, which may hold it in place of an event
	untrusted       bool
	overtaken       atomic.Bool // by a Stop
}

// Check says why a prompt cannot be sent now, if it cannot.
func (s *Session) Check(prompt string) error {
	switch {
	case s.Outage != nil && s.Outage.Attempts > 1:
		return errors.New("not sent, as there is no connection; your draft is kept until there is")
	case s.Plain() && s.InTurn() && !s.stopping:
		return errors.New("this backend takes one prompt at a time; wait for the answer, or stop it with " + keys.Stop.Name())
	}
	return client.CheckSize(s.Info, prompt)
}

// Send sends a prompt. If that fails, the observer gets it back.
func (s *Session) Send(draft editor.Draft, queue bool) {
	o := &outgoing{draft: draft, options: agentproto.TurnOptions{MessageID: uuid.NewString(), Queue: queue, Typed: new(draft.Typed())}}
	s.outbox = append(s.outbox, o)
	s.Transcript.Bottom()
	s.settleMode()
	s.send(o)
}

func (s *Session) send(o *outgoing) {
	next := s.next
	remote.Retry(s.Conn, func(ctx context.Context, c *client.Session) error {
		if err := next.check(); err != nil {
			return err
		}
		if o.overtaken.Load() {
			return errOvertaken
		}
		_, err := c.Send(ctx, o.draft.Text, o.options)
		return err
	}, func(err error) {
		switch {
		case err == nil:
			o.accepted = true
			s.sweep()
		case agentproto.CodeOf(err) == agentproto.CodeUntrusted:
			o.untrusted, s.Untrusted = true, err.Error()
		default:
			s.takeBack(func(other *outgoing) bool { return other == o })
			if agentproto.CodeOf(err) == agentproto.CodeProviderUnavailable {
				s.observer.NeedsModel()
			}
			s.Report(err)
		}
	})
}

// Drop hands the backend the images among the files that were dropped, while they still exist.
func (s *Session) Drop(paths []string) {
	s.do(func(ctx context.Context, c *client.Session) error {
		for _, path := range paths {
			// The prompt says of an image that cannot be read why it is not attached.
			if image, err := attach.Read(path); err == nil && c.Conn.Extended() {
				if _, err := client.Call(ctx, c, agentproto.ImageDrop, agentproto.ImageDropParams{Path: path, Data: image}); err != nil {
					return err
				}
			}
		}
		return nil
	}, s.Report)
}

// noteInput sees a prompt arrive.
func (s *Session) noteInput(m agentproto.Message) {
	for _, o := range s.outbox {
		o.shown = o.shown || o.options.MessageID == m.MessageID
	}
	s.sweep()
}

func (s *Session) sweep() {
	s.outbox = slices.DeleteFunc(s.outbox, func(o *outgoing) bool { return o.accepted && (o.shown || o.missed) })
}

// noteGap is for a snapshot that follows events which were not seen.
func (s *Session) noteGap() {
	for _, o := range s.outbox {
		o.missed = true
	}
	s.sweep()
}

func (s *Session) takeBack(match func(*outgoing) bool) {
	for _, o := range slices.Backward(s.outbox) {
		if match(o) && !o.shown {
			s.observer.Unsent(o.draft)
		}
	}
	s.outbox = slices.DeleteFunc(s.outbox, match)
}

// Sending returns the prompts that the session does not show yet.
func (s *Session) Sending() (prompts []string) {
	for _, o := range s.outbox {
		if !o.shown {
			prompts = append(prompts, o.draft.Text)
		}
	}
	return prompts
}

// Trust trusts the folder, and sends the prompts that waited for that.
func (s *Session) Trust() {
	s.Untrusted = ""
	remote.Call(s.Conn, agentproto.FolderTrust, agentproto.Empty{}, s.Done)
	for _, o := range s.outbox {
		if o.untrusted {
			o.untrusted = false
			s.send(o)
		}
	}
}

// Distrust hands back the prompts that waited for trust.
func (s *Session) Distrust() {
	s.Untrusted = ""
	s.takeBack(func(o *outgoing) bool { return o.untrusted })
	s.Say("Not sent. /model picks an agent that needs no trust here.")
}

// TakeBackQueued takes the last queued message out of the queue, for editing.
func (s *Session) TakeBackQueued() {
	for _, q := range slices.Backward(s.State.Queue) {
		if q.TaskID != "" {
			continue
		}
		remote.Do(s.Conn, func(ctx context.Context, c *client.Session) (agentproto.Message, error) {
			return c.TakeBack(ctx, q.MessageID)
		}, func(message agentproto.Message, err error) {
			s.Report(err)
			s.observer.Unsent(editor.Draft{Text: message.Text})
		})
		return
	}
	s.Say("Nothing is queued.")
}

// Close hands back what was never accepted, and ends the backend. The loop must
// have ended.
func (s *Session) Close() {
	s.takeBack(func(o *outgoing) bool { return !o.accepted })
	s.Conn.Close()
}
