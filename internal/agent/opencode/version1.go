package opencode

import (
	"context"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

const (
	testedVersion1 = "1.19.5"
	// noModel is what version 1 offers when it has no provider.
	noModel = "unknown/unknown"
)

func (d driver) probeVersion1(ctx context.Context, group *proc.Group, dir, version string) agentproto.Provider {
	provider := d.version1(d.spec).Probe(ctx, group, dir)
	provider.Name, provider.Version = displayName, version
	provider.Models = slices.DeleteFunc(provider.Models, func(m agentproto.Model) bool { return m.ID == noModel })
	switch {
	case provider.Availability == agentproto.Broken && ctx.Err() != nil:
		provider.Fix = askAgainCommand
	case provider.Availability == agentproto.Broken:
		provider.Fix = installCommand
	case provider.Availability == agentproto.LoggedOut || len(provider.Models) == 0:
		provider.Availability, provider.Problem, provider.Fix = agentproto.LoggedOut, noProvider, loginCommand
	}
	agent.CheckVersion(&provider, testedVersion1, upgradeCommand)
	return provider
}
