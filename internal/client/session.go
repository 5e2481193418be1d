// Package client is what every client of a backend does in the same way: attach
// to a session, apply the options, send, take back, cancel, and follow the work
// to its end. It is the one place that knows a plain backend from magi.host.
//
// It starts no goroutine. One goroutine may read a Session's events while
// another calls its other methods.
package client

import (
	"context"
	"errors"
	"time"

	"magi/agentproto"
	"magi/catalog"
)

// Options say which session to work in, and how. The zero value is a new session with the defaults.
type Options struct {
	SessionID string
	// Continue takes the session that [Latest] finds.
	Continue bool
	// Interactive is for the interface; see [agentproto.IdentifyParams]. It also starts a new session if there is none to continue.
	Interactive bool
	// OnlyIdle refuses a session that has a run open, before anything is changed.
	OnlyIdle bool
	Worktree string
	// Trust trusts the session's folder.
	Trust bool
	catalog.Wish
	Mode agentproto.Mode
	// Allow are rules for that one session, and Folders are added to each that is made.
	Allow   []agentproto.Rule
	Folders []string
}

// With adds a model and a mode as a person writes them. Either may be empty.
func (o Options) With(model, mode string) (_ Options, err error) {
	wish := catalog.Parse(model)
	if model != "" && wish.Provider == "" {
		return o, agentproto.Errorf(agentproto.CodeInvalidParams, "the model is %.40q; write PROVIDER or PROVIDER/MODEL", model)
	}
	o.Provider, o.Model = wish.Provider, wish.Model
	if mode != "" {
		o.Mode, err = agentproto.ParseMode(mode)
	}
	return o, err
}

// Session is a connection to a backend, and the session that is attached there.
type Session struct {
	Conn *agentproto.Client
	// ID is empty until a session is attached.
	ID string
	// State has the events that [Session.Next] has returned.
	State agentproto.State

	opts   Options
	fresh  bool   // it was made here, so nobody else has work in it
	plain  *plain // nil with magi.host
	unread []agentproto.Event
}

// New returns a Session that is not attached yet.
func New(conn *agentproto.Client, opts Options) *Session {
	s := &Session{Conn: conn, opts: opts}
	if !conn.Extended() {
		s.plain = &plain{conn: conn, asked: map[string]string{}}
	}
	return s
}

// Attach opens or creates the session that the options name, and applies the rest of them.
// A Snapshot event follows, from any backend.
func (s *Session) Attach(ctx context.Context) (err error) {
	o := s.opts
	if s.plain != nil && (o.Worktree != "" || o.Mode != "" || o.Trust || len(o.Allow)+len(o.Folders) > 0) {
		return agentproto.Errorf(agentproto.CodeUnsupportedCapability, "--worktree, --mode, --allow, --add-dir and --trust need a backend that has %s", agentproto.CapabilityHost)
	}
	s.identify(ctx)
	if o.Continue {
		o.SessionID, err = Latest(ctx, s.Conn, o.Interactive)
	}
	switch {
	case errors.Is(err, ErrNoSession) && o.Interactive:
		err = nil
		defer s.noticeAfterSnapshot(ctx, "There is no session to continue in this folder, so this is a new one. If the folder was moved, `magi move OLD_PATH` brings its sessions along.")
	case err != nil:
		return err
	}
	// Trust goes to the attached session's folder, or else to the backend's, where a new one starts.
	if o.SessionID != "" {
		err = s.Open(ctx, o.SessionID)
	}
	if err == nil && o.OnlyIdle {
		err = s.refuseIfBusy(ctx)
	}
	if err == nil && o.Trust {
		_, err = agentproto.FolderTrust.Call(ctx, s.Conn, agentproto.Empty{})
	}
	switch {
	case err != nil:
		return err
	case o.SessionID == "":
		return s.Create(ctx)
	}
	return s.apply(ctx)
}

func (s *Session) identify(ctx context.Context) {
	if s.opts.Interactive {
		_, _ = Call(ctx, s, agentproto.ClientIdentify, agentproto.IdentifyParams{Interactive: true}) // a backend need not care
	}
}

func (s *Session) refuseIfBusy(ctx context.Context) error {
	status, err := agentproto.GetStatus.Call(ctx, s.Conn, agentproto.Empty{})
	if err == nil && status.RunID != nil {
		return s.busy()
	}
	return err
}

func (s *Session) busy() error {
	return agentproto.Errorf(agentproto.CodeBusy, "session %s has a run open: wait for its result, or stop it", s.ID)
}

// Reattach takes up the session of a connection that was lost, or else starts one.
func (s *Session) Reattach(ctx context.Context, lost *Session) error {
	s.opts = lost.opts
	s.identify(ctx)
	err := s.open(ctx, lost.ID, false)
	switch code := agentproto.CodeOf(err); {
	case code == "", s.plain == nil && code != agentproto.CodeUnknownSession:
		return err
	case s.plain == nil: // nothing had been stored of it yet
		return s.Create(ctx)
	}
	if err := s.Create(ctx); err != nil {
		return err
	}
	s.Notice("The backend was started again and could not reopen the session. The agent does not know what is above.")
	return nil
}

// Create attaches a new session, set up as the options say.
func (s *Session) Create(ctx context.Context) error {
	if s.opts.Worktree != "" {
		return s.CreateInWorktree(ctx, s.opts.Worktree)
	}
	return s.create(ctx, agentproto.SessionCreateParams{})
}

// worktreePatience is how long a client that is leaving waits for a half-made worktree to be removed.
const worktreePatience = time.Second

// CreateInWorktree is Create in the worktree of that name, which is made if need be.
func (s *Session) CreateInWorktree(ctx context.Context, name string) error {
	err := s.create(ctx, agentproto.SessionCreateParams{Host: &agentproto.CreateOptions{Worktree: name}})
	if ctx.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), worktreePatience)
		defer cancel()
		_, _ = agentproto.WorktreeCancel.Call(ctx, s.Conn, agentproto.Empty{}) // the backend's end does the same, later
	}
	return err
}

// CreateBeside is Create for a session that works where the attached one does.
func (s *Session) CreateBeside(ctx context.Context) error {
	return s.create(ctx, agentproto.SessionCreateParams{Host: &agentproto.CreateOptions{Beside: true}})
}

func (s *Session) create(ctx context.Context, params agentproto.SessionCreateParams) error {
	created, err := agentproto.SessionCreate.Call(ctx, s.Conn, params)
	if err != nil {
		return err
	}
	first := s.ID == ""
	s.ID, s.fresh = created.SessionID, true
	if !first {
		s.opts.Allow = nil
	}
	if first && s.opts.Trust && s.opts.Worktree != "" { // it holds what is committed, which the folder may not
		if _, err := agentproto.FolderTrust.Call(ctx, s.Conn, agentproto.Empty{}); err != nil {
			return err
		}
	}
	if err := s.plain.snapshot(ctx, s.ID, ""); err != nil {
		return err
	}
	return s.apply(ctx)
}

// Open attaches a stored session, as it is.
func (s *Session) Open(ctx context.Context, id string) error { return s.open(ctx, id, true) }

func (s *Session) open(ctx context.Context, id string, withHistory bool) error {
	opened, err := agentproto.SessionOpen.Call(ctx, s.Conn, agentproto.SessionOpenParams{SessionID: id})
	if err != nil {
		return err
	}
	s.ID, s.fresh = opened.SessionID, false
	if !withHistory {
		opened.Revision = ""
	}
	return s.plain.snapshot(ctx, s.ID, opened.Revision)
}

// apply chooses the model first, so that a mistyped one leaves the mode as it was.
func (s *Session) apply(ctx context.Context) error {
	if s.opts.Wish != (catalog.Wish{}) {
		if _, err := s.Select(ctx, s.opts.Wish); err != nil {
			return err
		}
	}
	if len(s.opts.Allow)+len(s.opts.Folders) > 0 {
		added := agentproto.PermissionParams{SessionID: s.ID, Rules: s.opts.Allow, Folders: s.opts.Folders}
		if _, err := Call(ctx, s, agentproto.PermissionAdd, added); err != nil {
			return err
		}
	}
	if s.opts.Mode == "" {
		return nil
	}
	return s.SetMode(ctx, s.opts.Mode)
}

// SetMode changes the session's mode, and that of new sessions if the options named one.
func (s *Session) SetMode(ctx context.Context, mode agentproto.Mode) error {
	_, err := Call(ctx, s, agentproto.ModeSet, agentproto.ModeSetParams{SessionID: s.ID, Mode: mode})
	if err == nil && s.opts.Mode != "" {
		s.opts.Mode = mode
	}
	return err
}

// Notice adds a remark of the client's own to the session's events.
func (s *Session) Notice(text string) { insert(s.Conn, s.ID, agentproto.Notice{Text: text}) }

// noticeAfterSnapshot is for a session that was just attached. Its snapshot follows the answer, and
// a client drops what comes before that; once another request is answered, it has come.
func (s *Session) noticeAfterSnapshot(ctx context.Context, text string) {
	_, _ = agentproto.GetStatus.Call(ctx, s.Conn, agentproto.Empty{})
	s.Notice(text)
}

// ErrPlain refuses what needs magi.host.
var ErrPlain = errors.New("this backend cannot do that; ? lists what it can")

// Call calls a method of magi.host.
func Call[P, R any](ctx context.Context, s *Session, method agentproto.Method[P, R], params P) (none R, _ error) {
	if s.plain != nil {
		return none, ErrPlain
	}
	return method.Call(ctx, s.Conn, params)
}
