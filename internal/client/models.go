package client

import (
	"cmp"
	"context"
	"slices"

	"magi/agentproto"
	"magi/catalog"
)

// Providers returns the catalog. Refresh asks each provider again first, where the backend can.
func Providers(ctx context.Context, conn *agentproto.Client, refresh bool) (list agentproto.ProviderListResult, _ error) {
	if conn.Extended() {
		return agentproto.ProviderList.Call(ctx, conn, agentproto.ProviderListParams{Refresh: refresh})
	}
	for cursor := ""; ; {
		page, err := agentproto.ModelCatalog.Call(ctx, conn, agentproto.ModelCatalogParams{Cursor: cursor})
		if err != nil {
			return list, err
		}
		list.Revision = page.Revision
		for _, choice := range page.Choices {
			list.Providers = withChoice(list.Providers, choice)
		}
		if page.NextCursor == nil || len(page.Choices) == 0 {
			return list, nil
		}
		cursor = *page.NextCursor
	}
}

func withChoice(providers []agentproto.Provider, choice agentproto.Choice) []agentproto.Provider {
	i := slices.IndexFunc(providers, func(p agentproto.Provider) bool { return p.ID == choice.Provider })
	if i < 0 {
		i = len(providers)
		providers = append(providers, agentproto.Provider{
			ID:           choice.Provider,
			Name:         *cmp.Or(choice.ProviderName, &choice.Provider),
			Availability: choice.Availability,
			DefaultModel: choice.Model,
		})
	}
	providers[i].Models = append(providers[i].Models, agentproto.Model{
		ID:      choice.Model,
		Name:    *cmp.Or(choice.ModelName, &choice.Model),
		Efforts: slices.DeleteFunc(choice.PermittedEfforts, func(effort string) bool { return effort == agentproto.DefaultEffort }),
	})
	return providers
}

// Select sets the session's selection. An empty provider keeps the present provider and
// model, an empty model is the provider's default, and an empty effort keeps the present
// one where it fits. The choice also replaces that of the options, for new sessions.
func (s *Session) Select(ctx context.Context, wish catalog.Wish) (agentproto.Selection, error) {
	params := agentproto.SelectionSetParams{SessionID: s.ID, Provider: wish.Provider, Model: wish.Model}
	switch wish.Effort {
	case "":
	case agentproto.DefaultEffort:
		params.Effort = &agentproto.EffortChoice{Mode: agentproto.EffortReset}
	default:
		params.Effort = &agentproto.EffortChoice{Mode: agentproto.EffortSet, Level: wish.Effort}
	}
	if s.plain != nil {
		if err := spellOut(ctx, s.Conn, &params); err != nil {
			return agentproto.Selection{}, err
		}
	}
	result, err := agentproto.SelectionSet.Call(ctx, s.Conn, params)
	if err != nil {
		return agentproto.Selection{}, err
	}
	chosen := result.Selection
	if s.opts.Wish != (catalog.Wish{}) || s.plain != nil { // a plain backend that is started again has forgotten it
		s.opts.Wish = catalog.Wish{Provider: chosen.Provider, Model: chosen.Model, Effort: chosen.RequestedEffort}
	}
	if s.plain != nil {
		insert(s.Conn, s.ID, agentproto.SelectionChanged{Selection: chosen})
	}
	return chosen, nil
}

// spellOut fills in what a plain backend does not let a client leave out.
func spellOut(ctx context.Context, conn *agentproto.Client, params *agentproto.SelectionSetParams) error {
	list, err := Providers(ctx, conn, false)
	if err != nil {
		return err
	}
	status, err := agentproto.GetStatus.Call(ctx, conn, agentproto.Empty{})
	if err != nil {
		return err
	}
	params.CatalogRevision, params.SelectionRevision = list.Revision, status.Selection.Revision
	if params.Provider == "" {
		params.Provider, params.Model = status.Provider, cmp.Or(params.Model, status.Model)
	}
	for _, provider := range list.Providers {
		if provider.ID == params.Provider {
			params.Model = cmp.Or(params.Model, provider.DefaultModel)
		}
	}
	if params.Effort == nil && status.Selection.RequestedEffort == agentproto.DefaultEffort {
		params.Effort = &agentproto.EffortChoice{Mode: agentproto.EffortReset} // the one form known to work upstream
	}
	return nil
}
