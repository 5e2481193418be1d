package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
)

// Choices returns the catalog of version 1: a choice for each model, sorted by
// provider, then model, within that version's limits. Its revision depends on
// the choices alone, so a refresh that finds nothing new outdates no client.
func Choices(providers []agentproto.Provider) (choices []agentproto.Choice, revision string) {
	limits := agentproto.PlainLimits()
	name := func(text string) *string {
		if text == "" || len(text) > limits.CatalogStringBytes {
			return nil
		}
		return &text
	}
	choices = []agentproto.Choice{}
	for _, provider := range providers[:min(len(providers), limits.CatalogProviders)] {
		if provider.Availability != agentproto.Available && provider.Availability != agentproto.LoggedOut {
			continue
		}
		for _, model := range provider.Models {
			if name(model.ID) == nil || len(choices) == limits.CatalogModels {
				continue
			}
			id := sha256.Sum256([]byte(provider.ID + "\x00" + model.ID))
			choice := agentproto.Choice{
				SelectionID: hex.EncodeToString(id[:]),
				Provider:    provider.ID, ProviderName: name(provider.Name),
				Model: model.ID, ModelName: name(model.Name),
				Availability: provider.Availability,
			}
			choice.EffortSupport, choice.PermittedEfforts = efforts(model)
			choices = append(choices, choice)
		}
	}
	slices.SortFunc(choices, func(a, b agentproto.Choice) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model))
	})
	content, _ := json.Marshal(choices) // strings always encode
	return choices, uuid.NewHash(sha256.New(), uuid.Nil, content, 4).String()
}

// WithLimits marks the providers that are limited, and returns them.
func WithLimits(providers []agentproto.Provider, until map[string]time.Time) []agentproto.Provider {
	for i, provider := range providers {
		providers[i].LimitedUntil = until[provider.ID]
	}
	return providers
}
