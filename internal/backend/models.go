package backend

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/link"
	"magi/session"
)

// probeWaitInTurn bounds the wait for a provider's answer during a turn, when an
// approval may be behind the request.
const probeWaitInTurn = time.Second

func (b *backend) listProviders(_ context.Context, p agentproto.ProviderListParams) (any, error) {
	return later(func(ctx context.Context) (any, error) {
		var providers []agentproto.Provider
		if p.Refresh {
			providers = b.catalog.Refresh(ctx)
		} else {
			providers = b.catalog.Cached()
		}
		_, revision := catalog.Choices(providers)
		providers = b.providers.WithProjectCommands(providers, b.Folder)
		allowances, err := b.store.Allowances(ctx)
		if err != nil {
			return nil, err
		}
		for i, provider := range providers {
			providers[i].Windows = allowances[provider.ID]
		}
		limits, err := b.store.Limits(ctx, time.Now())
		return agentproto.ProviderListResult{Providers: catalog.WithLimits(providers, limits), Revision: revision}, err
	}), nil
}

// servedCatalog is the catalog of version 1 as the client last began to read
// it. A refresh behind its back must not upset its paging or its choice.
type servedCatalog struct {
	choices  []agentproto.Choice
	revision string
	notices  []string
}

func (b *backend) serveCatalog(ctx context.Context) {
	providers := b.catalog.Complete(ctx)
	b.served = servedCatalog{notices: []string{}}
	b.served.choices, b.served.revision = catalog.Choices(providers)
	if slices.ContainsFunc(providers, func(p agentproto.Provider) bool {
		return p.Availability == agentproto.Broken || p.Availability == agentproto.LoggedOut
	}) {
		b.served.notices = []string{"provider_catalog_unavailable"}
	}
}

func (b *backend) modelCatalog(ctx context.Context, p agentproto.ModelCatalogParams) (result agentproto.ModelCatalogResult, err error) {
	if err := b.refuseIfBusy(ctx); err != nil {
		return result, err
	}
	start := 0
	if p.Cursor == "" {
		b.serveCatalog(ctx)
	} else {
		revision, offset, _ := strings.Cut(p.Cursor, ":")
		if start, err = strconv.Atoi(offset); err != nil || start < 0 {
			return result, badCursor(p.Cursor)
		}
		if revision != b.served.revision || start > len(b.served.choices) {
			return result, agentproto.Errorf(agentproto.CodeStaleRevision, "the catalog has changed; read it from the start")
		}
	}
	limits := agentproto.PlainLimits()
	page := fit(b.served.choices[start:], limits.CatalogPageEntries, limits.CatalogPageBytes)
	result = agentproto.ModelCatalogResult{Choices: page, Revision: b.served.revision, Source: "cache_only", Notices: b.served.notices}
	if end := start + len(page); end < len(b.served.choices) {
		result.NextCursor = orNull(b.served.revision + ":" + strconv.Itoa(end))
	}
	result.Complete = result.NextCursor == nil
	return result, nil
}

func badCursor(cursor string) error {
	return agentproto.Errorf(agentproto.CodeInvalidParams, "%q is not a cursor", cursor)
}

func (b *backend) setSelection(ctx context.Context, p agentproto.SelectionSetParams) (result agentproto.SelectionSetResult, err error) {
	if err := b.refuseIfBusy(ctx); err != nil {
		return result, err
	}
	var to target
	current := agentproto.Selection{Revision: b.revision}
	patience := time.Minute
	switch {
	case !b.isDraft(p.SessionID):
		if to, err = b.target(ctx, p.SessionID); err != nil {
			return result, err
		}
		state, err := b.store.State(ctx, to.id)
		if err != nil {
			return result, err
		}
		if current = state.Selection; state.Activity() == agentproto.Running {
			patience = probeWaitInTurn
		}
	case p.Provider != "":
		current.RequestedEffort = b.catalog.Preferred(b.configured()).Effort
	default:
		if current, err = b.defaultSelection(b.wanted, true); current.Provider == "" {
			return result, err
		}
	}
	if err := b.checkRevisions(ctx, p, current); err != nil {
		return result, err
	}
	choosing, cancel := context.WithTimeout(b.wanted, patience)
	defer cancel()
	var selection agentproto.Selection
	var refusal error
	err = b.relayDuring(ctx, func() { selection, refusal = b.choose(choosing, p, current) })
	if err := cmp.Or(err, refusal); err != nil {
		return result, err
	}

	if b.isDraft(p.SessionID) {
		to.id, err = b.attached.id, b.storeDraft(ctx, selection)
	} else {
		_, err = callHost(ctx, b, to, link.Select, agentproto.SelectionChanged{Selection: selection})
	}
	if err != nil {
		return result, err
	}
	b.chosen = selection
	state, err := b.store.State(ctx, to.id)
	return agentproto.SelectionSetResult{
		SessionID: to.id, Selection: selection, CatalogRevision: p.CatalogRevision, HistoryRevision: session.Revision(to.id, state.Pos),
		Scope: "session", Durable: true, Notices: []string{},
	}, err
}

// checkRevisions holds a plain client to the catalog and status that it read.
// With magi.host, only a revision that is given is checked.
func (b *backend) checkRevisions(ctx context.Context, p agentproto.SelectionSetParams, current agentproto.Selection) error {
	if !b.extended && slices.Contains([]string{p.SelectionRevision, p.CatalogRevision, p.Provider, p.Model}, "") {
		return agentproto.Errorf(agentproto.CodeInvalidParams, "both revisions, a provider and a model are needed")
	}
	if p.CatalogRevision != "" && p.CatalogRevision != b.served.revision {
		b.serveCatalog(ctx)
	}
	if cmp.Or(p.CatalogRevision, b.served.revision) != b.served.revision || cmp.Or(p.SelectionRevision, current.Revision) != current.Revision {
		return agentproto.Errorf(agentproto.CodeStaleRevision, "the catalog or the selection has changed; read it again")
	}
	listed := func(c agentproto.Choice) bool { return c.Provider == p.Provider && c.Model == p.Model }
	if !b.extended && !slices.ContainsFunc(b.served.choices, listed) {
		return agentproto.Errorf(agentproto.CodeUnknownModel, "the catalog has no such model")
	}
	return nil
}

func (b *backend) choose(ctx context.Context, p agentproto.SelectionSetParams, current agentproto.Selection) (agentproto.Selection, error) {
	wish := catalog.Wish{Provider: p.Provider, Model: p.Model}
	if wish.Provider == "" {
		wish.Provider, wish.Model = current.Provider, cmp.Or(wish.Model, current.Model)
	}
	switch effort := *cmp.Or(p.Effort, &agentproto.EffortChoice{Mode: agentproto.EffortKeep}); {
	case effort.Mode == agentproto.EffortSet && effort.Level != "":
		wish.Effort = effort.Level
	case effort == agentproto.EffortChoice{Mode: agentproto.EffortReset}:
	case effort == agentproto.EffortChoice{Mode: agentproto.EffortKeep}:
		wish.Effort = current.RequestedEffort
		return b.catalog.SelectKeeping(ctx, wish)
	default:
		return current, agentproto.Errorf(agentproto.CodeInvalidParams, `effort is {"mode":"keep"}, {"mode":"default"} or {"mode":"set","level":…}`)
	}
	return b.catalog.Select(ctx, wish)
}
