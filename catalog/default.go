package catalog

import (
	"cmp"
	"context"
	"strings"

	"magi/agentproto"
)

// lastUsedFile cannot clash with a provider's, whose id has no dot in front.
const lastUsedFile = ".last-used.json"

// Preferred completes the config's wish for new sessions with the remembered one.
// Its Provider is empty if neither has one.
func (c *Catalog) Preferred(configured Wish) Wish {
	var last Wish
	if configured.Provider != "" || !c.load(lastUsedFile, &last) {
		return configured
	}
	if _, exists := c.source(last.Provider); !exists {
		return configured
	}
	provider := c.entry(last.Provider).Provider
	if agentproto.CodeOf(check(provider, Wish{Model: last.Model})) == agentproto.CodeUnknownModel { // it was retired
		last.Model = ""
	}
	last.Effort = cmp.Or(configured.Effort, last.Effort)
	return last
}

// Default returns the selection for a new session, and why it cannot be used if it cannot.
// It is the [Catalog.Preferred] one, ready or not: work never goes to another vendor unasked.
// Without one it is the first provider that is ready, which only with lastResort may be the demo.
//
// It waits for providers until ctx ends, and then takes one that is still being checked.
func (c *Catalog) Default(ctx context.Context, configured Wish, lastResort bool) (agentproto.Selection, error) {
	wish := c.Preferred(configured)
	if wish.Provider != "" {
		return c.SelectKeeping(ctx, wish)
	}
	var installed []agentproto.Provider
	for _, source := range c.sources {
		provider, _ := c.Provider(ctx, source.ID)
		switch {
		case source.LastResort && !lastResort, provider.Availability == agentproto.NotInstalled:
		case provider.Availability == agentproto.Available, provider.Availability == agentproto.Checking:
			return c.SelectKeeping(ctx, Wish{Provider: source.ID, Effort: wish.Effort})
		default:
			installed = append(installed, provider)
		}
	}
	lines := []string{"no agent is ready"}
	for _, provider := range installed {
		// The cache may be from before a login.
		if chosen, err := c.SelectKeeping(ctx, Wish{Provider: provider.ID, Effort: wish.Effort}); agentproto.CodeOf(err) != agentproto.CodeProviderUnavailable {
			return chosen, err
		}
		lines = append(lines, notReady(provider))
	}
	lines = append(lines, "`magi doctor` says how to connect one, and `-m demo` runs a turn without any.")
	return selection(agentproto.Provider{}, Wish{}), agentproto.Errorf(agentproto.CodeProviderUnavailable, "%s", strings.Join(lines, "\n"))
}

// Remember makes a selection the default of later sessions.
func (c *Catalog) Remember(used agentproto.Selection) {
	var last Wish
	wish := Wish{Provider: used.Provider, Model: used.Model, Effort: used.RequestedEffort}
	if source, _ := c.source(wish.Provider); !source.LastResort && (!c.load(lastUsedFile, &last) || last != wish) {
		c.save(lastUsedFile, wish)
	}
}
