package backend

import (
	"context"
	"slices"

	"magi/agentproto"
)

// prepare gets the attached session ready for a prompt that is being typed. It goes by the
// catalog's cache, and stores a new session only if there is something to get ready.
func (b *backend) prepare(ctx context.Context, p agentproto.SessionParams) (none agentproto.Empty, _ error) {
	if p.SessionID == "" || p.SessionID != b.attached.id {
		return none, errNotAttached
	}
	state, err := b.state(ctx)
	if err != nil {
		return none, err
	}
	startsEarly := func(provider agentproto.Provider) bool {
		return provider.ID == state.Selection.Provider && provider.Availability == agentproto.Available && provider.Traits.StartsEarly
	}
	if !slices.ContainsFunc(b.catalog.Cached(), startsEarly) {
		return none, nil
	}
	if _, err := b.providers.Driver(state.Selection.Provider, state.Origin); err != nil {
		return none, err
	}
	if b.isDraft(p.SessionID) {
		if _, err := b.defaultSelection(ctx, false); err != nil {
			return none, err
		}
		if err := b.storeDraft(ctx, state.Selection); err != nil {
			return none, err
		}
	}
	return callHost(ctx, b, target{id: p.SessionID, link: b.attached.link}, agentproto.TurnPrepare, p)
}
