package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
)

const (
	// lastUsedFile cannot clash with a provider's, whose id has no dot in front.
	lastUsedFile = ".last-used.json"
	// justChecked spares a provider from being asked twice for one choice.
	justChecked = time.Second
)

// Wish is a choice as a person makes it. An empty Model means the provider's
// default, and an empty Effort the model's.
type Wish struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"effort"`
}

// Parse reads PROVIDER[/MODEL], split at the first slash.
func Parse(text string) Wish {
	provider, model, _ := strings.Cut(text, "/")
	return Wish{Provider: provider, Model: model}
}

// Select checks a wish and returns its selection, under a new revision. Before
// refusing on the cache's word, it asks the provider again. Its errors are
// [*agentproto.Error].
func (c *Catalog) Select(ctx context.Context, wish Wish) (agentproto.Selection, error) {
	provider, ok := c.Provider(ctx, wish.Provider)
	if !ok {
		var ids []string
		for _, source := range c.sources {
			ids = append(ids, source.ID)
		}
		return agentproto.Selection{}, agentproto.Errorf(agentproto.CodeUnknownModel,
			"there is no provider %q; there are %s", wish.Provider, strings.Join(ids, ", "))
	}
	if check(provider, wish) != nil && time.Since(c.entry(provider.ID).CheckedAt) > justChecked {
		source, _ := c.source(provider.ID)
		await(ctx, c.probe(source))
		provider = c.entry(provider.ID).Provider
	}
	return selection(provider, wish), check(provider, wish)
}

// Default returns the selection for a new session: the configured one if its
// Provider is set, else the one last remembered if that is ready, else the
// first provider that is. It waits for providers until ctx ends, and then
// takes one that is still being checked for ready.
func (c *Catalog) Default(ctx context.Context, configured Wish) agentproto.Selection {
	if provider, ok := c.Provider(ctx, configured.Provider); ok {
		return selection(provider, configured)
	}
	var wishes []Wish
	if last := (Wish{}); c.load(lastUsedFile, &last) {
		wishes = append(wishes, last)
	}
	for _, source := range c.sources {
		wishes = append(wishes, Wish{Provider: source.ID})
	}
	for _, wish := range wishes {
		provider, ok := c.Provider(ctx, wish.Provider)
		if !ok || provider.Availability != agentproto.Checking && check(provider, wish) != nil {
			continue
		}
		if effort := (Wish{Model: wish.Model, Effort: configured.Effort}); effort.Effort != "" && check(provider, effort) == nil {
			wish.Effort = effort.Effort
		}
		return selection(provider, wish)
	}
	return selection(agentproto.Provider{}, Wish{})
}

// Remember makes a selection the default of later sessions.
func (c *Catalog) Remember(used agentproto.Selection) {
	var last Wish
	wish := Wish{Provider: used.Provider, Model: used.Model, Effort: used.RequestedEffort}
	if source, _ := c.source(wish.Provider); !source.LastResort && (!c.load(lastUsedFile, &last) || last != wish) {
		c.save(lastUsedFile, wish)
	}
}

func check(provider agentproto.Provider, wish Wish) error {
	if provider.Availability == agentproto.Checking {
		return agentproto.Errorf(agentproto.CodeProviderUnavailable, "%s is still being checked; try again in a moment", provider.ID)
	}
	if provider.Availability != agentproto.Available {
		reason := cmp.Or(provider.Problem, string(provider.Availability))
		if provider.Fix != "" {
			reason += ". To mend it: " + provider.Fix
		}
		return agentproto.Errorf(agentproto.CodeProviderUnavailable, "%s is not ready: %s", provider.ID, reason)
	}
	chosen := selection(provider, wish)
	if _, listed := findModel(provider, chosen.Model); !listed && !provider.AnyModel && wish.Model != "" {
		return agentproto.Errorf(agentproto.CodeUnknownModel, "%s has no model %q; `magi models` lists them", provider.ID, wish.Model)
	}
	if len(provider.Models) > 0 && !slices.Contains(chosen.PermittedEfforts, chosen.RequestedEffort) {
		return agentproto.Errorf(agentproto.CodeUnknownEffort, "%s/%s has no effort %q; it has %s",
			provider.ID, chosen.Model, wish.Effort, strings.Join(chosen.PermittedEfforts, ", "))
	}
	return nil
}

func selection(provider agentproto.Provider, wish Wish) agentproto.Selection {
	chosen := agentproto.Selection{
		Provider:        provider.ID,
		Model:           cmp.Or(wish.Model, provider.DefaultModel),
		Revision:        uuid.NewString(),
		RequestedEffort: cmp.Or(wish.Effort, agentproto.DefaultEffort),
	}
	if chosen.Model == "" && len(provider.Models) > 0 {
		chosen.Model = provider.Models[0].ID
	}
	if model, listed := findModel(provider, chosen.Model); listed {
		chosen.EffortSupport, chosen.PermittedEfforts = efforts(model)
		chosen.EffectiveEffort = &chosen.RequestedEffort
		return chosen
	}
	// Nothing is known of this model, so it may try what its siblings take.
	chosen.EffortSupport, chosen.PermittedEfforts = agentproto.EffortUnknown, []string{agentproto.DefaultEffort}
	for _, model := range provider.Models {
		for _, effort := range model.Efforts {
			if !slices.Contains(chosen.PermittedEfforts, effort) {
				chosen.PermittedEfforts = append(chosen.PermittedEfforts, effort)
			}
		}
	}
	return chosen
}

func findModel(provider agentproto.Provider, id string) (agentproto.Model, bool) {
	i := slices.IndexFunc(provider.Models, func(m agentproto.Model) bool { return m.ID == id })
	if i < 0 {
		return agentproto.Model{}, false
	}
	return provider.Models[i], true
}

func efforts(model agentproto.Model) (agentproto.EffortSupport, []string) {
	permitted := append([]string{agentproto.DefaultEffort}, model.Efforts...)
	if len(model.Efforts) == 0 {
		return agentproto.EffortUnsupported, permitted
	}
	return agentproto.EffortSupported, permitted
}
