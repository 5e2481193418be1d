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

// justChecked spares a provider from being asked twice for one choice.
const justChecked = time.Second

// Wish is a choice as a person makes it, in any letter case. An empty Model means
// the provider's default, and an empty Effort the model's.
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

// Spelled returns name as one of names spells it, or else as it is.
func Spelled(name string, names []string) string {
	if i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) }); i >= 0 && !slices.Contains(names, name) {
		return names[i]
	}
	return name
}

// Select checks a wish and returns its selection, under a new revision. Before
// refusing on the cache's word, it asks the provider again, unless ctx has ended.
// Its errors are [*agentproto.Error].
func (c *Catalog) Select(ctx context.Context, wish Wish) (agentproto.Selection, error) {
	var ids []string
	for _, source := range c.sources {
		ids = append(ids, source.ID)
	}
	provider, ok := c.Provider(ctx, Spelled(wish.Provider, ids))
	if !ok {
		return agentproto.Selection{}, agentproto.Errorf(agentproto.CodeUnknownModel,
			"there is no provider %q; there are %s", wish.Provider, strings.Join(ids, ", "))
	}
	unusable := check(provider, wish) != nil || wish.Model == "" && listFailed(provider)
	if unusable && ctx.Err() == nil && time.Since(c.entry(provider.ID).CheckedAt) > justChecked {
		source, _ := c.source(provider.ID)
		await(ctx, c.probe(source))
		provider = c.entry(provider.ID).Provider
	}
	return selection(provider, wish), check(provider, wish)
}

// SelectKeeping is Select for an effort that was chosen with no model in mind, as in the
// config. A model that lacks it goes without, but a word that no model knows is refused.
func (c *Catalog) SelectKeeping(ctx context.Context, wish Wish) (agentproto.Selection, error) {
	chosen, err := c.Select(ctx, Wish{Provider: wish.Provider, Model: wish.Model})
	if wish.Effort == "" {
		return chosen, err
	}
	if effort := Spelled(wish.Effort, chosen.PermittedEfforts); slices.Contains(chosen.PermittedEfforts, effort) {
		chosen.RequestedEffort = effort
		if chosen.EffectiveEffort != nil {
			chosen.EffectiveEffort = &effort
		}
		return chosen, err
	}
	known := agentproto.UsualEfforts()
	for _, provider := range c.known() {
		known = append(known, allEfforts(provider)...)
	}
	if err == nil && !slices.Contains(known, Spelled(wish.Effort, known)) {
		err = agentproto.Errorf(agentproto.CodeUnknownEffort, "no model has the effort %q; check effort in config.toml. %s/%s has %s",
			wish.Effort, chosen.Provider, chosen.Model, strings.Join(chosen.PermittedEfforts, ", "))
	}
	return chosen, err
}

func check(provider agentproto.Provider, wish Wish) error {
	if provider.Availability == agentproto.Checking {
		return agentproto.Errorf(agentproto.CodeProviderUnavailable, "%s is still being checked; try again in a moment", provider.ID)
	}
	if provider.Availability != agentproto.Available {
		return agentproto.Errorf(agentproto.CodeProviderUnavailable, "%s", notReady(provider))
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

func notReady(provider agentproto.Provider) string {
	text := provider.ID + " is not ready: " + cmp.Or(provider.Problem, string(provider.Availability))
	if provider.Fix != "" {
		text += ". To fix it: " + provider.Fix
	}
	return text
}

func selection(provider agentproto.Provider, wish Wish) agentproto.Selection {
	var models []string
	for _, model := range provider.Models {
		models = append(models, model.ID)
	}
	chosen := agentproto.Selection{Provider: provider.ID, Model: cmp.Or(Spelled(wish.Model, models), provider.DefaultModel), Revision: uuid.NewString()}
	if chosen.Model == "" && len(models) > 0 {
		chosen.Model = models[0]
	}
	if model, listed := findModel(provider, chosen.Model); listed {
		chosen.EffortSupport, chosen.PermittedEfforts = efforts(model)
		chosen.EffectiveEffort = &chosen.RequestedEffort
	} else { // nothing is known of this model, so it may try what its siblings take
		chosen.EffortSupport, chosen.PermittedEfforts = agentproto.EffortUnknown, allEfforts(provider)
	}
	chosen.RequestedEffort = Spelled(cmp.Or(wish.Effort, agentproto.DefaultEffort), chosen.PermittedEfforts)
	return chosen
}

func allEfforts(provider agentproto.Provider) []string {
	all := []string{agentproto.DefaultEffort}
	for _, model := range provider.Models {
		for _, effort := range model.Efforts {
			if !slices.Contains(all, effort) {
				all = append(all, effort)
			}
		}
	}
	return all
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
