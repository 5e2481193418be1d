package remote

import (
	"context"
	"errors"
	"sync/atomic"

	"magi/agentproto"
)

// Start says which session to attach to first, and how to set it up.
type Start struct {
	SessionID               string
	Continue                bool
	Provider, Model, Effort string
	Mode                    agentproto.Mode
	Worktree                string
	Trust                   bool
}

// Link is a backend and the session attached there. Its methods work on any
// backend: for a plain one they make up the events that it does not send.
type Link struct {
	Client    *agentproto.Client
	SessionID string

	start   Start
	started bool
	emit    func(...agentproto.Event)

	// These are for a plain backend.
	prompt atomic.Pointer[string] // the one in flight, which its events do not repeat
	runID  string
	chosen *agentproto.Selection
	ended  bool // by us, to stop its turn
}

func (l *Link) attach(ctx context.Context) error {
	if l.started {
		return l.reattach(ctx)
	}
	s := l.start
	if !l.Client.Extended() && (s.Mode != "" || s.Worktree != "") {
		return agentproto.Errorf(agentproto.CodeUnsupportedCapability,
			"this backend has no modes and no worktrees; leave out --mode and --worktree")
	}
	if s.Trust && l.Client.Extended() {
		if _, err := agentproto.FolderTrust.Call(ctx, l.Client, agentproto.Empty{}); err != nil {
			return err
		}
	}
	id, err := l.firstSession(ctx)
	if err != nil {
		return err
	}
	if id == "" {
		err = l.create(ctx)
	} else {
		err = l.Open(ctx, id)
	}
	if err == nil {
		err = l.applyFlags(ctx)
	}
	if err == nil && id == "" && s.Continue {
		l.notice("There is no session to continue in this folder, so this is a new one.")
	}
	l.started = err == nil
	return err
}

func (l *Link) firstSession(ctx context.Context) (string, error) {
	if l.start.SessionID != "" || !l.start.Continue {
		return l.start.SessionID, nil
	}
	for cursor := ""; ; {
		page, err := agentproto.SessionList.Call(ctx, l.Client, agentproto.SessionListParams{Cursor: cursor})
		for _, entry := range page.Entries {
			if entry.Host == nil || entry.Host.ParentID == "" {
				return entry.SessionID, nil
			}
		}
		if err != nil || page.NextCursor == nil || len(page.Entries) == 0 {
			return "", err
		}
		cursor = *page.NextCursor
	}
}

// reattach finds the session again, or else starts one.
func (l *Link) reattach(ctx context.Context) error {
	err := l.open(ctx, l.SessionID, false)
	switch code := agentproto.CodeOf(err); {
	case code == "", l.Client.Extended() && code != agentproto.CodeUnknownSession:
		return err
	case l.Client.Extended(): // nothing had been stored of it yet
		return l.Create(ctx)
	}
	return l.replacePlain(ctx)
}

// Create attaches a new session, set up as the command line asked.
func (l *Link) Create(ctx context.Context) error {
	if err := l.create(ctx); err != nil {
		return err
	}
	return l.applyFlags(ctx)
}

func (l *Link) create(ctx context.Context) error {
	var params agentproto.SessionCreateParams
	if l.start.Worktree != "" {
		params.Host = &agentproto.CreateOptions{Worktree: l.start.Worktree}
	}
	result, err := agentproto.SessionCreate.Call(ctx, l.Client, params)
	if err != nil {
		return err
	}
	return l.attached(ctx, result.SessionID, "")
}

func (l *Link) applyFlags(ctx context.Context) error {
	s := l.start
	if s.Provider != "" || s.Effort != "" {
		if err := l.Select(ctx, s.Provider, s.Model, s.Effort); err != nil {
			return err
		}
	}
	if s.Mode == "" {
		return nil
	}
	return l.SetMode(ctx, s.Mode)
}

// Open attaches a stored session.
func (l *Link) Open(ctx context.Context, id string) error { return l.open(ctx, id, true) }

func (l *Link) open(ctx context.Context, id string, withHistory bool) error {
	result, err := agentproto.SessionOpen.Call(ctx, l.Client, agentproto.SessionOpenParams{SessionID: id})
	if err != nil {
		return err
	}
	if !withHistory {
		result.Revision = ""
	}
	return l.attached(ctx, result.SessionID, result.Revision)
}

// Select changes the session's selection, as [agentproto.Client.Select] does.
// The person's choice also replaces the command line's for new sessions.
func (l *Link) Select(ctx context.Context, provider, model, effort string) error {
	selection, err := l.Client.Select(ctx, l.SessionID, provider, model, effort)
	if err != nil {
		return err
	}
	if l.start.Provider != "" || l.start.Effort != "" {
		l.start.Provider, l.start.Model, l.start.Effort = selection.Provider, selection.Model, selection.RequestedEffort
	}
	if !l.Client.Extended() {
		l.chosen = &selection
		l.tell(agentproto.SelectionChanged{Selection: selection})
	}
	return nil
}

// SetMode changes the session's mode, and that of new sessions if the command
// line named one.
func (l *Link) SetMode(ctx context.Context, mode agentproto.Mode) error {
	if !l.Client.Extended() {
		return ErrPlain
	}
	_, err := agentproto.ModeSet.Call(ctx, l.Client, agentproto.ModeSetParams{SessionID: l.SessionID, Mode: mode})
	if err == nil && l.start.Mode != "" {
		l.start.Mode = mode
	}
	return err
}

// ErrPlain refuses what needs magi.host.
var ErrPlain = errors.New("this backend cannot do that; ? lists what it can")

// Send starts a turn or joins the one that runs. A plain backend has no options.
func (l *Link) Send(ctx context.Context, prompt string, options agentproto.TurnOptions) error {
	params := agentproto.TurnStartParams{SessionID: l.SessionID, Prompt: prompt}
	if l.Client.Extended() {
		params.Host = &options
	} else {
		l.prompt.Store(&prompt)
	}
	result, err := agentproto.TurnStart.Call(ctx, l.Client, params)
	if err == nil {
		l.runID = result.RunID
	}
	return err
}

// Stop ends the turn and every task. It returns once they are gone, except that
// a plain backend that refuses is about to be ended itself.
func (l *Link) Stop(ctx context.Context) error {
	if !l.Client.Extended() {
		return l.stopPlain(ctx)
	}
	_, err := agentproto.TurnCancel.Call(ctx, l.Client, agentproto.RunParams{SessionID: l.SessionID})
	return err
}

// Interrupt ends the turn alone, where the backend can tell the difference.
func (l *Link) Interrupt(ctx context.Context) error {
	if !l.Client.Extended() {
		return l.stopPlain(ctx)
	}
	_, err := agentproto.TurnInterrupt.Call(ctx, l.Client, agentproto.SessionParams{SessionID: l.SessionID})
	return err
}

// Sessions lists at least the latest n sessions, if there are so many: those of
// the backend's folder or, where it can, all.
func Sessions(ctx context.Context, client *agentproto.Client, all bool, n int) (entries []agentproto.SessionEntry, err error) {
	var params agentproto.SessionListParams
	if client.Extended() {
		params.Host, params.Limit = &agentproto.ListOptions{All: all}, min(n, client.Info().Host.Limits.PageEntries)
	}
	for {
		page, err := agentproto.SessionList.Call(ctx, client, params)
		entries = append(entries, page.Entries...)
		if err != nil || page.NextCursor == nil || len(page.Entries) == 0 || len(entries) >= n {
			return entries, err
		}
		params.Cursor = *page.NextCursor
	}
}
