// Package live is the attached session as the interface knows it: its state and
// transcript, kept current from events, and the things a person can do to it.
// All of it runs on the term.Loop.
package live

import (
	"context"
	"errors"
	"time"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/names"
	"magi/tui/internal/editor"
	"magi/tui/internal/remote"
	"magi/tui/internal/term"
	"magi/tui/internal/transcript"
)

// remarkTime is how long a remark stays: enough to read one line twice.
const remarkTime = 4 * time.Second

// Observer is the rest of the screen.
type Observer interface {
	// Switching says that another session has been asked for.
	Switching()
	// Attached follows each snapshot, and a switch that failed.
	Attached()
	// Happened follows each live event.
	Happened(agentproto.Event)
	// Deleted says that the attached session is gone. Switching follows.
	Deleted(sessionID string)
	// Unsent hands back what the person wrote.
	Unsent(editor.Draft)
	// NeedsModel says that the selected provider cannot take a prompt.
	NeedsModel()
	// Failed ends a start that did not get as far as a session.
	Failed(error)
}

// Session is the attached session, and the backend that serves it.
type Session struct {
	Loop *term.Loop
	Conn *remote.Conn

	Info      agentproto.InitializeResult
	Providers names.Catalog
	Outage    *Outage // set while the backend is gone

	State      agentproto.State
	Transcript *transcript.Transcript
	// Checkout has the branch and the worktree that the session works in.
	Checkout agentproto.HostStatus
	Remark   Remark
	// Calling are the other sessions that call for the person, the most urgent first.
	Calling []agentproto.SessionEntry

	// Untrusted says why the prompts in the outbox wait for the person's trust.
	Untrusted string

	observer Observer
	history  history
	arrival  func() // for the session that is being opened
	next     *nextSession
	outbox   []*outgoing
	answered map[string]bool // approvals whose answer is on its way
	shells   map[string]bool // whether each of the person's own commands is running
	stopping bool            // asked for, and not yet answered
	prepared bool            // the backend was told that a prompt is being typed

	modeChange           *modeChange
	watching, watchAgain bool
}

// Outage is a lost backend.
type Outage struct {
	Err      error
	RetryAt  time.Time
	Attempts int
}

// Remark is a line for the person that is no part of the conversation.
type Remark struct {
	Text  string
	Until time.Time // zero for an error, which stays until the person acts
}

// Open connects behind the screen.
func Open(loop *term.Loop, dial remote.Dial, opts client.Options, observer Observer) *Session {
	s := &Session{Loop: loop, Transcript: transcript.New(), observer: observer, shells: map[string]bool{}, answered: map[string]bool{}}
	s.Conn = remote.Open(loop, dial, opts, s)
	return s
}

// Say shows a remark for a moment.
func (s *Session) Say(text string) { s.Remark = Remark{text, time.Now().Add(remarkTime)} }

// Report shows an error, if there is one.
func (s *Session) Report(err error) {
	switch {
	case errors.Is(err, agentproto.ErrDisconnected):
		s.Remark = Remark{Text: "The connection was lost before the backend answered. Look at what came of it before you try again."}
	case err != nil:
		s.Remark = Remark{Text: err.Error()}
	}
}

// Done is the callback for a request with no result.
func (s *Session) Done(_ agentproto.Empty, err error) { s.Report(err) }

// Plain reports whether the backend is known to lack magi.host.
func (s *Session) Plain() bool { return s.Info.Capabilities != nil && s.Info.Host == nil }

// Provider returns the catalog's entry for a provider, or one with just its name.
func (s *Session) Provider(id string) agentproto.Provider { return s.Providers.Find(id) }

// introduce tells the transcript what it names things by.
func (s *Session) introduce() {
	var home string
	if s.Info.Host != nil {
		home = s.Info.Host.Home
	}
	s.Transcript.Introduce(home, s.Providers)
}

// Connected implements [remote.Listener].
func (s *Session) Connected(info agentproto.InitializeResult) {
	s.Info = info
	s.ReadCatalog(false, nil)
}

// Lost implements [remote.Listener].
func (s *Session) Lost(err error, retryAt time.Time) {
	if s.Outage == nil {
		s.Outage = &Outage{}
	}
	*s.Outage = Outage{err, retryAt, s.Outage.Attempts + 1}
}

// Failed implements [remote.Listener].
func (s *Session) Failed(err error) { s.observer.Failed(err) }

// Events implements [remote.Listener].
func (s *Session) Events(events []agentproto.Event) {
	for _, e := range events {
		switch data := e.Data.(type) {
		case agentproto.Snapshot:
			s.attach(data)
		case agentproto.SessionsChanged:
			s.watch()
		case agentproto.CatalogChanged:
			s.ReadCatalog(false, nil)
		default:
			if e.SessionID == s.State.SessionID || e.SessionID == "" {
				s.apply(e)
			}
		}
	}
}

func (s *Session) attach(snapshot agentproto.Snapshot) {
	stored := snapshot.State.Pos > 0 || s.Plain() && snapshot.Revision != ""
	// A session that had to be replaced after an outage keeps its screen.
	another := snapshot.State.SessionID != s.State.SessionID && (s.Outage == nil || stored)
	if s.State.SessionID != "" && (another || s.Outage != nil || stored) {
		s.noteGap()
	}
	s.State, s.Outage = snapshot.State, nil
	s.modeChange, s.prepared = nil, false
	clear(s.answered)
	s.watch()
	if another || stored {
		s.restart(snapshot, stored)
		s.readCheckout()
	}
	if s.arrival != nil {
		s.arrival()
		s.arrival = nil
	}
	s.observer.Attached()
}

func (s *Session) apply(e agentproto.Event) {
	s.State.Apply(e)
	s.Transcript.Apply(e)
	s.notePrepared(e)
	switch data := e.Data.(type) {
	case agentproto.InputQueued:
		s.noteInput(data.Message)
	case agentproto.InputPersisted:
		s.noteInput(data.Message)
	case agentproto.RunFinished, agentproto.Merged:
		s.readCheckout()
	case agentproto.ApprovalResolved:
		delete(s.answered, data.ApprovalID)
	case agentproto.ModeChanged:
		s.noteMode()
	case agentproto.Tool:
		if data.ByPerson {
			s.noteShell(data)
			s.readCheckout()
		}
	case agentproto.Rewound:
		s.readCheckout()
		if data.Conversation {
			s.restart(agentproto.Snapshot{State: s.State}, true)
		}
	case agentproto.InputReturned:
		s.observer.Unsent(editor.Draft{Text: data.Text})
	case agentproto.SessionDeleted:
		s.observer.Deleted(s.State.SessionID)
		s.create()
		s.Say("The session that was open has been deleted. This is a new one.")
	}
	s.observer.Happened(e)
}

// ReadCatalog reads the providers: as cached or, with refresh, after asking
// each again. Then it calls done, which may be nil.
func (s *Session) ReadCatalog(refresh bool, done func()) {
	remote.Aside(s.Conn, func(ctx context.Context, c *agentproto.Client) (agentproto.ProviderListResult, error) {
		return client.Providers(ctx, c, refresh)
	}, func(list agentproto.ProviderListResult, err error) {
		if err == nil {
			s.Providers = list.Providers
			s.introduce()
		} else if done != nil && s.Providers == nil || refresh {
			s.Report(err)
		}
		if done != nil {
			done()
		}
	})
}

func (s *Session) readCheckout() {
	if s.Plain() {
		return
	}
	remote.Read(s.Conn, agentproto.GetStatus, agentproto.Empty{}, func(status agentproto.Status, _ error) {
		if status.Host != nil {
			s.Checkout = *status.Host
		}
	})
}
