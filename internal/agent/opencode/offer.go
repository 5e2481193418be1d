package opencode

import (
	"context"
	"slices"

	"magi/agentproto"
)

// compactCommand is a route of the server's, and a command only in its own interface.
const compactCommand = "compact"

// offer is what a server has for a folder.
type offer struct {
	models       []modelInfo
	defaultModel string
	commands     []agentproto.Command
}

func readOffer(ctx context.Context, s *server) (offer, error) {
	var o offer
	var err error
	// Unlike the list of commands, this waits for the plugins to load.
	if o.models, err = get[[]modelInfo](ctx, s, s.here("/api/model")); err != nil {
		return o, err
	}
	fallback, err := get[*modelInfo](ctx, s, s.here("/api/model/default"))
	if err != nil {
		return o, err
	}
	if fallback != nil {
		o.defaultModel = fallback.fullID()
	}
	o.commands, err = readCommands(ctx, s)
	return o, err
}

func readCommands(ctx context.Context, s *server) ([]agentproto.Command, error) {
	commands, err := get[[]agentproto.Command](ctx, s, s.here("/api/command"))
	if !hasCommand(commands, compactCommand) {
		commands = append(commands, agentproto.Command{Name: compactCommand, Description: "summarize the conversation to free the context"})
	}
	return commands, err
}

func hasCommand(commands []agentproto.Command, name string) bool {
	return slices.ContainsFunc(commands, func(c agentproto.Command) bool { return c.Name == name })
}

// contextWindow is 0 for a model that is not listed.
func (o offer) contextWindow(model modelRef) int64 {
	for _, m := range o.models {
		if m.fullID() == model.fullID() {
			return m.Limit.Context
		}
	}
	return 0
}
