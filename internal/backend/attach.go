package backend

import (
	"context"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/link"
	"magi/session"
)

// leaveTimeout bounds the Stop of a plain client's run as the backend exits.
// The host sees it through in any case.
const leaveTimeout = 2500 * time.Millisecond

// attachment is the session that the client follows. A new one is a draft,
// with nothing stored and no host, until it is given something to keep.
type attachment struct {
	id    string
	draft *draft
	link  *link.Link
	pos   int64 // of the last event relayed
	// owns is set once a prompt was to end with this connection.
	owns bool
}

type draft struct {
	origin      agentproto.SessionCreated
	mode        agentproto.Mode
	permissions agentproto.PermissionsChanged
}

// shownSession is what other goroutines may know of the attachment.
type shownSession struct {
	id    string
	draft bool
}

func (b *backend) attach(to attachment) {
	b.attached = to
	b.shown.Store(&shownSession{id: to.id, draft: to.draft != nil})
}

var errNotAttached = agentproto.Errorf(agentproto.CodeUnknownSession, "that session is not attached")

// target is a stored session, with the link to it if it is the attached one.
type target struct {
	id   string
	link *link.Link
}

func (b *backend) detach(ctx context.Context) {
	if joined := b.attached.link; joined != nil {
		if b.attached.owns {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
			defer cancel()
			_, _ = link.Call(ctx, joined, link.Leave, agentproto.Empty{}) // closing does the same, unwatched
		}
		joined.Close()
	}
	b.attach(attachment{})
	b.plain.runID = ""
}

func (b *backend) renewRevision() { b.revision = uuid.NewString() }

// state returns the attached session's state, or the defaults if there is none.
func (b *backend) state(ctx context.Context) (agentproto.State, error) {
	if b.attached.link != nil {
		return b.store.State(ctx, b.attached.id)
	}
	state := agentproto.State{SessionID: b.attached.id}
	state.Selection, _ = b.defaultSelection(ctx, !b.extended) // a prompt is told why it cannot be used
	if draft := b.attached.draft; draft != nil {
		state.Origin, state.Mode = draft.origin, draft.mode
		state.Apply(agentproto.Event{Data: draft.permissions})
	}
	return state, nil
}

func snapshotOf(state agentproto.State) agentproto.Event {
	return agentproto.Event{
		SessionID: state.SessionID,
		Data:      agentproto.Snapshot{State: state, Revision: session.Revision(state.SessionID, state.Pos)},
	}
}

func (b *backend) draftSnapshot(ctx context.Context) agentproto.Event {
	state, _ := b.state(ctx) // only the store can fail, and a draft is not in it
	return snapshotOf(state)
}

// attachedAs is the answer to session.create and session.open.
func (b *backend) attachedAs(state agentproto.State) thenEmit {
	answer := thenEmit{result: agentproto.SessionResult{
		SessionID: state.SessionID, Revision: session.Revision(state.SessionID, state.Pos), Durable: state.Pos > 0, Notices: []string{},
	}}
	if b.extended {
		answer.events = []agentproto.Event{snapshotOf(state)}
		return answer
	}
	for _, approval := range state.Approvals {
		answer.events = append(answer.events, agentproto.Event{SessionID: state.SessionID, RunID: b.openRun(state), Data: approval})
	}
	answer.events = b.plain.translate(answer.events)
	return answer
}

func (b *backend) create(ctx context.Context, p agentproto.SessionCreateParams) (any, error) {
	if err := b.refuseIfBusy(ctx); err != nil {
		return nil, err
	}
	origin, notices, err := b.newOrigin(ctx, p.Host)
	if err != nil {
		return nil, err
	}
	var permissions agentproto.PermissionsChanged
	if p.Host != nil && p.Host.Beside && b.attached.id != "" {
		state, err := b.state(ctx)
		if err != nil {
			return nil, err
		}
		origin, permissions.Folders = state.Origin, state.Folders
		origin.ParentID, origin.Depth = "", 0
	}
	b.providers.AdoptTrust(ctx, origin)
	b.detach(ctx)
	b.renewRevision()
	b.attach(attachment{id: uuid.NewString(), draft: &draft{origin: origin, mode: b.Config.Mode, permissions: permissions}})
	state, err := b.state(ctx)
	answer := b.attachedAs(state)
	for _, text := range notices {
		answer.events = append(answer.events, agentproto.Event{SessionID: state.SessionID, Data: agentproto.Notice{Text: text, Warning: true}})
	}
	return answer, err
}

func (b *backend) open(ctx context.Context, p agentproto.SessionOpenParams) (any, error) {
	if err := b.refuseIfBusy(ctx); err != nil {
		return nil, err
	}
	id, err := b.resolve(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	// The host comes first: it closes what a crash left open.
	joined, err := link.Open(ctx, b.Home, b.store, id)
	if err != nil {
		return nil, err
	}
	state, err := b.store.State(ctx, id)
	if err != nil {
		joined.Close()
		return nil, err
	}
	b.providers.AdoptTrust(ctx, state.Origin)
	b.detach(ctx)
	b.attach(attachment{id: id, link: joined, pos: state.Pos})
	if p.Host != nil && p.Host.After != nil {
		b.attached.pos = min(max(*p.Host.After, 0), state.Pos)
	}
	return b.attachedAs(state), nil
}

// resolve returns the whole id of a stored session. Only magi.host may shorten one, or name a worktree.
func (b *backend) resolve(ctx context.Context, id string) (string, error) {
	if id == "" {
		return "", agentproto.Errorf(agentproto.CodeInvalidParams, "session_id is missing")
	}
	if !b.extended && uuid.Validate(id) != nil {
		return "", agentproto.Errorf(agentproto.CodeUnknownSession, "%q is not a session's id", id)
	}
	switch named, err := b.sessionsInWorktree(ctx, id); {
	case err != nil:
		return "", err
	case len(named) > 0: // a whole name comes before the start of an id
		return named[0], nil
	}
	return b.store.Resolve(ctx, id)
}

func (b *backend) isDraft(id string) bool { return b.attached.draft != nil && id == b.attached.id }

// target finds the session that a request would change, storing it if it is a
// draft. A plain client may change only the attached one.
func (b *backend) target(ctx context.Context, id string) (target, error) {
	if b.isDraft(id) {
		selection, _ := b.defaultSelection(b.wanted, true) // only a prompt needs it to be ready
		if b.wanted.Err() != nil {
			return target{}, errOvertaken
		}
		if err := b.storeDraft(ctx, selection); err != nil {
			return target{}, err
		}
	}
	id, err := b.resolve(ctx, id)
	switch {
	case err != nil:
		return target{}, err
	case id == b.attached.id:
		return target{id: id, link: b.attached.link}, nil
	case !b.extended:
		return target{}, errNotAttached
	}
	return target{id: id}, nil
}

func (b *backend) storeDraft(ctx context.Context, selection agentproto.Selection) error {
	id, draft := b.attached.id, b.attached.draft
	// It is there already if the last try failed to start the host.
	_, err := b.store.Resolve(ctx, id)
	if err != nil {
		settings := []agentproto.Payload{agentproto.SelectionChanged{Selection: selection}, agentproto.ModeChanged{Mode: draft.mode}}
		if len(draft.permissions.Rules)+len(draft.permissions.Folders) > 0 {
			settings = append(settings, draft.permissions)
		}
		_, err = b.store.Create(ctx, id, draft.origin, settings...)
	}
	if err != nil {
		return err
	}
	joined, err := link.Open(ctx, b.Home, b.store, id)
	if err != nil {
		return agentproto.Errorf(agentproto.CodeStorageFailed, "%v", err)
	}
	b.attach(attachment{id: id, link: joined})
	b.chosen = selection
	return nil
}
