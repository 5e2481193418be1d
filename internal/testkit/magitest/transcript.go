package magitest

import (
	"slices"

	"magi/agentproto"
)

// Seen returns the events of type T among those read so far.
func Seen[T agentproto.Payload](c *Client) []T {
	var seen []T
	for _, event := range c.Events {
		if data, ok := event.Data.(T); ok {
			seen = append(seen, data)
		}
	}
	return seen
}

// Texts returns the agent's messages of one kind, as the events read so far leave them.
func (c *Client) Texts(kind agentproto.MessageKind) []string {
	var texts ordered[string]
	for _, event := range c.Events {
		switch data := event.Data.(type) {
		case agentproto.MessageDelta:
			if data.Kind == kind {
				*texts.at(data.MessageID) += data.Text
			}
		case agentproto.MessageReconcile:
			if data.Kind == kind {
				*texts.at(data.MessageID) = data.Text
			}
		}
	}
	return slices.DeleteFunc(texts.items, func(text string) bool { return text == "" })
}

// Tools returns the tool calls, each with its whole output, as the events read so far leave them.
func (c *Client) Tools() []agentproto.Tool {
	var tools ordered[agentproto.Tool]
	for _, event := range c.Events {
		switch data := event.Data.(type) {
		case agentproto.Tool:
			tool := tools.at(data.ToolID)
			if data.Output == "" {
				data.Output = tool.Output
			}
			*tool = data
		case agentproto.ToolOutput:
			tools.at(data.ToolID).Output += data.Text
		}
	}
	return tools.items
}

// ordered keeps items by id, in the order of their first mention.
type ordered[T any] struct {
	ids   []string
	items []T
}

func (o *ordered[T]) at(id string) *T {
	i := slices.Index(o.ids, id)
	if i < 0 {
		i = len(o.ids)
		o.ids, o.items = append(o.ids, id), append(o.items, *new(T))
	}
	return &o.items[i]
}
