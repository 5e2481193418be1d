package agentproto

import (
	"cmp"
	"context"
	"slices"
)

// Providers returns the catalog of any backend. Refresh asks each provider
// again first, where the backend can.
func (c *Client) Providers(ctx context.Context, refresh bool) (ProviderListResult, error) {
	if c.Extended() {
		return ProviderList.Call(ctx, c, ProviderListParams{Refresh: refresh})
	}
	var list ProviderListResult
	for cursor := ""; ; {
		page, err := ModelCatalog.Call(ctx, c, ModelCatalogParams{Cursor: cursor})
		if err != nil {
			return list, err
		}
		list.Revision = page.Revision
		for _, choice := range page.Choices {
			list.add(choice)
		}
		if page.NextCursor == nil || len(page.Choices) == 0 {
			return list, nil
		}
		cursor = *page.NextCursor
	}
}

func (l *ProviderListResult) add(choice Choice) {
	i := slices.IndexFunc(l.Providers, func(p Provider) bool { return p.ID == choice.Provider })
	if i < 0 {
		i = len(l.Providers)
		l.Providers = append(l.Providers, Provider{
			ID:           choice.Provider,
			Name:         *cmp.Or(choice.ProviderName, &choice.Provider),
			Availability: choice.Availability,
			DefaultModel: choice.Model,
		})
	}
	l.Providers[i].Models = append(l.Providers[i].Models, Model{
		ID:      choice.Model,
		Name:    *cmp.Or(choice.ModelName, &choice.Model),
		Efforts: without(choice.PermittedEfforts, func(effort string) bool { return effort == DefaultEffort }),
	})
}

// Select sets the attached session's selection on any backend. An empty
// provider keeps the present provider and model, an empty model picks the
// provider's default, and an empty effort keeps the present one where it fits.
func (c *Client) Select(ctx context.Context, sessionID, provider, model, effort string) (Selection, error) {
	params := SelectionSetParams{SessionID: sessionID, Provider: provider, Model: model}
	switch effort {
	case "":
	case DefaultEffort:
		params.Effort = &EffortChoice{Mode: EffortReset}
	default:
		params.Effort = &EffortChoice{Mode: EffortSet, Level: effort}
	}
	if !c.Extended() {
		if err := c.spellOut(ctx, &params); err != nil {
			return Selection{}, err
		}
	}
	result, err := SelectionSet.Call(ctx, c, params)
	return result.Selection, err
}

// spellOut fills in what a plain backend does not let a client leave out.
func (c *Client) spellOut(ctx context.Context, params *SelectionSetParams) error {
	list, err := c.Providers(ctx, false)
	if err != nil {
		return err
	}
	status, err := GetStatus.Call(ctx, c, Empty{})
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
	if params.Effort == nil && status.Selection.RequestedEffort == DefaultEffort {
		params.Effort = &EffortChoice{Mode: EffortReset} // the one form known to work upstream
	}
	return nil
}
