package backend

import (
	"context"
	"slices"

	"magi/agentproto"
	"magi/internal/link"
)

// prepare gets the attached session ready for a prompt that is being typed. It goes by the
// catalog's cache, and stores a new session only if there is something to get ready:
// the built-in agent starts at once.
func (b *backend) prepare(ctx context.Context, p agentproto.SessionParams) (none agentproto.Empty, _ error) {
	if p.SessionID == "" || p.SessionID != b.attached.id {
		return none, errNotAttached
	}
	state, err := b.state(ctx)
	if err != nil {
		return none, err
	}
	providers := b.catalog.Cached()
	i := slices.IndexFunc(providers, func(provider agentproto.Provider) bool { return provider.ID == state.Selection.Provider })
	if i < 0 || providers[i].Availability != agentproto.Available || b.providers.InProcess(providers[i].ID) {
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
	return link.Call(ctx, b.attached.link, link.Prepare, link.PrepareParams{StartAgent: providers[i].Traits.StartsEarly})
}
