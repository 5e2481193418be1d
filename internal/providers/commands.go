package providers

import (
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
)

// WithProjectCommands adds to each provider the slash commands that the project in cwd gives it.
// The catalog has none of those, since agents are probed in an empty folder.
func (s *Set) WithProjectCommands(list []agentproto.Provider, cwd string) []agentproto.Provider {
	for _, p := range s.list {
		lister, lists := p.driver.(agent.CommandLister)
		i := slices.IndexFunc(list, func(listed agentproto.Provider) bool { return listed.ID == p.id })
		if lists && i >= 0 && list[i].Availability != agentproto.NotInstalled {
			list[i].Commands = slices.Concat(lister.ProjectCommands(cwd), list[i].Commands)
		}
	}
	return list
}
