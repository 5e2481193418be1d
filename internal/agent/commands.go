package agent

import "magi/agentproto"

// CommandLister is a Driver whose agent takes slash commands from a project's files.
type CommandLister interface {
	// ProjectCommands lists them for cwd, before the agent has started. It runs
	// nothing, so the folder need not be trusted.
	ProjectCommands(cwd string) []agentproto.Command
}
