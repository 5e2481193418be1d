package backend

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/agent"
	"magi/internal/fork"
	"magi/internal/link"
	"magi/internal/providers"
	"magi/session"
)

func (b *backend) listNatives(_ context.Context, p agentproto.NativeListParams) (any, error) {
	archives := slices.DeleteFunc(b.providers.Archives(), func(a providers.Archive) bool { return p.Provider != "" && a.ID != p.Provider })
	return later(func(ctx context.Context) (any, error) {
		lists, errs := make([][]agentproto.Native, len(archives)), make([]error, len(archives))
		var asking sync.WaitGroup
		for i, archive := range archives {
			asking.Go(func() { lists[i], errs[i] = b.newNatives(ctx, archive, p.Cached) })
		}
		asking.Wait()

		result := agentproto.NativeListResult{Entries: []agentproto.Native{}}
		for _, err := range errs {
			if err != nil {
				result.Problems = append(result.Problems, err.Error())
			}
		}
		seen := map[string]bool{} // two providers can share a store
		for _, native := range slices.Concat(lists...) {
			if !seen[native.NativeID] {
				result.Entries = append(result.Entries, native)
			}
			seen[native.NativeID] = true
		}
		slices.SortStableFunc(result.Entries, providers.Newer)
		return result, nil
	}), nil
}

// newNatives lists the conversations that magi lacks. Only those are remembered: a deleted session must leave no title behind.
func (b *backend) newNatives(ctx context.Context, archive providers.Archive, cached bool) (lacking []agentproto.Native, err error) {
	natives, current := archive.Recall(b.Folder)
	stale := !current || !cached
	if stale {
		if natives, err = archive.List(ctx, b.Folder); err != nil {
			return nil, err
		}
	}
	holders, err := b.store.Holders(ctx, natives)
	if err != nil {
		return nil, err
	}
	for i, holder := range holders {
		if holder == (session.Holder{}) {
			lacking = append(lacking, natives[i])
		}
	}
	if stale {
		archive.Remember(b.Folder, lacking)
	}
	return lacking, nil
}

func (b *backend) importNative(_ context.Context, p agentproto.NativeRef) (any, error) {
	archive, err := b.providers.Archive(p.Provider)
	return laterInOrder(func(ctx context.Context) (any, error) {
		// An agent that is logged out or gone is no reason to refuse: another can go on.
		wish := b.catalog.Preferred(b.configured())
		if wish.Provider != archive.ID {
			wish = catalog.Wish{Provider: archive.ID}
		}
		selection, _ := b.catalog.SelectKeeping(ctx, wish)
		provider, _ := b.catalog.Provider(ctx, archive.ID)

		native, id, err := b.findNative(ctx, archive, p.NativeID)
		switch {
		case err != nil:
		case id != "": // -c must go on with it, as after the first import
			err = b.store.Touch(ctx, id)
		default:
			id, err = fork.Import(ctx, b.store, fork.Source{
				Native: native, Agent: cmp.Or(provider.Name, archive.ID),
				Replay: func(ctx context.Context, tell agent.Tell) error {
					return archive.Replay(ctx, b.Folder, native.NativeID, tell)
				},
				Folder: b.Folder, Selection: selection, Mode: b.Config.Mode, AutoResume: b.Config.AutoResume,
			})
		}
		return agentproto.ForkResult{SessionID: id}, err
	}), err
}

// findNative returns the conversation whose id begins with prefix, and the session that has it, if
// one does. With no prefix it is the latest that was last used in the agent's own terminal.
func (b *backend) findNative(ctx context.Context, archive providers.Archive, prefix string) (none agentproto.Native, holder string, _ error) {
	natives, err := archive.List(ctx, b.Folder)
	natives = slices.DeleteFunc(natives, func(n agentproto.Native) bool { return !strings.HasPrefix(n.NativeID, prefix) })
	if prefix != "" && len(natives) > 1 {
		err = agentproto.Errorf(agentproto.CodeInvalidParams, "more than one conversation begins with %q; give more of the id", prefix)
	}
	if err != nil {
		return none, "", err
	}
	holders, err := b.store.Holders(ctx, natives)
	if err != nil {
		return none, "", err
	}
	for i, holder := range holders {
		if holder.Behind { // not listed, since an agent may touch a conversation by merely loading it
			return natives[i], "", nil
		}
		if prefix != "" || !holder.Made {
			return natives[i], holder.SessionID, nil
		}
	}
	if prefix != "" {
		return none, "", agentproto.Errorf(agentproto.CodeNotFound, "%s has no conversation %.80q in this folder; `magi import` lists them", archive.ID, prefix)
	}
	return none, "", agentproto.Errorf(agentproto.CodeNotFound, "%s has no conversation of its own in this folder", archive.ID)
}

func (b *backend) nativeCommand(ctx context.Context, p agentproto.SessionParams) (any, error) {
	state, err := b.stored(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	binding := state.Agents[state.LastAgent]
	if binding.Resume == "" {
		return nil, agentproto.Errorf(agentproto.CodeNotFound, "no agent has this conversation yet; send a prompt first")
	}
	archive, err := b.providers.Archive(state.LastAgent)
	if err != nil {
		return nil, err
	}
	result, err := archive.Command(state.Origin.Cwd, binding)
	if err != nil || !link.Live(ctx, b.Home, state.SessionID) {
		return result, err
	}
	if state.Run != nil || len(state.RunningTasks()) > 0 {
		result.Notes = append(result.Notes, "The session still has work going. Stop that first: two programs cannot share a conversation.")
		return result, nil
	}
	// An idle agent would keep its lock on the conversation, and miss what is said elsewhere.
	return laterInOrder(func(ctx context.Context) (any, error) {
		_, _, err := link.Stop(ctx, b.Home, agentproto.RunParams{SessionID: state.SessionID})
		return result, err
	}), nil
}
