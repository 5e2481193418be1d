package backend

import (
	"context"

	"magi/agentproto"
	"magi/catalog"
)

func (b *backend) identify(_ context.Context, p agentproto.IdentifyParams) (agentproto.Empty, error) {
	b.interactive = p.Interactive
	return agentproto.Empty{}, nil
}

func (b *backend) configured() catalog.Wish {
	wish := catalog.Parse(b.Config.Model)
	wish.Effort = b.Config.Effort
	return wish
}

// defaultSelection returns what a new session would use, and why it cannot if it cannot.
// Unless it may wait for providers, it goes by the cache.
func (b *backend) defaultSelection(ctx context.Context, wait bool) (agentproto.Selection, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !wait {
		cancel()
	}
	selection, err := b.catalog.Default(ctx, b.configured(), b.interactive)
	selection.Revision = b.revision
	return selection, err
}

// rememberIfItWorked makes a choice the default once a run has completed on it, if a person
// made it in the interface. A script's choice, or a fallback's, holds for its session alone.
func (b *backend) rememberIfItWorked(ctx context.Context, event agentproto.Event) {
	if end, ok := event.Data.(agentproto.RunFinished); !ok || end.Outcome != agentproto.Completed || !b.interactive {
		return
	}
	chosen := b.chosen
	b.slow.Go(func() {
		state, err := b.store.State(context.WithoutCancel(ctx), event.SessionID)
		if err == nil && state.Selection.Revision == chosen.Revision && state.LastAgent == chosen.Provider && state.LastRun.Model == chosen.Model {
			b.catalog.Remember(chosen)
		}
	})
}
