package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

const paragraph = "\n\n"

// message is text that is being streamed.
type message struct {
	id   string
	kind agentproto.MessageKind
}

func (c *conversation) itemStarted(t *thread, it item) {
	if it.Type == userMessage { // it is in the history now, and an interrupt may keep it from completing
		clear(t.messages) // what a steer cut off never completes
		if t == c.main {
			c.received(it.ClientID)
		}
		return
	}
	if t == c.main && c.turn != nil && it.Type != subagentActivity {
		c.turn.unanswered = false
	}
	if it.Type == agentMessage || it.Type == reasoning {
		c.endUnstarted(t)
	}
	if tool, ok := c.toolOf(it); ok {
		c.callStarted(t, it.ID, tool)
	}
}

func (c *conversation) itemCompleted(t *thread, n notification) {
	switch it := n.Item; it.Type {
	case agentMessage:
		c.finish(t, it.ID, agentproto.KindAnswer, it.Text)
	case proposedPlan:
		c.finish(t, it.ID, agentproto.KindAnswer, it.Text)
		if t == c.main && c.turn != nil {
			c.turn.plan = it.Text
		}
	case reasoning:
		c.finish(t, it.ID, agentproto.KindReasoning, it.thought())
	default:
		c.noteSpawn(t, it)
		tool, ok := c.toolOf(it)
		if !ok {
			return
		}
		if t.call(it.ID) == nil && n.TurnID == t.running {
			c.callStarted(t, it.ID, tool)
		}
		if k := t.call(it.ID); k != nil {
			c.callCompleted(t, k, tool, it)
		}
	}
}

func (it item) thought() string {
	return cmp.Or(strings.Join(it.Summary, paragraph), strings.Join(agent.Decode[[]string](it.Content), paragraph))
}

func (c *conversation) stream(t *thread, itemID string, kind agentproto.MessageKind, delta string) {
	if delta == "" || t.running == "" {
		return
	}
	m, ok := t.messages[itemID]
	if !ok {
		m = message{c.newID(), kind}
		t.messages[itemID] = m
	}
	if t == c.main {
		c.emit(agentproto.MessageDelta{MessageID: m.id, Kind: kind, Text: delta})
	} else if kind == agentproto.KindAnswer {
		c.report(t, delta)
	}
}

func (c *conversation) finish(t *thread, itemID string, kind agentproto.MessageKind, whole string) {
	if _, streamed := t.messages[itemID]; !streamed {
		c.stream(t, itemID, kind, whole)
	}
	m, ok := t.messages[itemID]
	delete(t.messages, itemID)
	switch {
	case !ok || whole == "":
	case t == c.main:
		c.emit(agentproto.MessageReconcile{MessageID: m.id, Kind: kind, Text: whole})
	case kind == agentproto.KindAnswer:
		c.report(t, "\n")
	}
}

// eraseUnfinished takes back the text of a broken stream, which a retry repeats.
func (c *conversation) eraseUnfinished(t *thread) {
	for _, itemID := range slices.Sorted(maps.Keys(t.messages)) {
		m := t.messages[itemID]
		c.emit(agentproto.MessageReconcile{MessageID: m.id, Kind: m.kind})
	}
	clear(t.messages)
}

// toolOf describes an item that is a tool call, but for its id and state.
func (c *conversation) toolOf(it item) (tool agentproto.Tool, ok bool) {
	tool = agentproto.Tool{Kind: agentproto.ToolOther, Name: string(it.Type)}
	switch it.Type {
	case commandExecution:
		tool = commandTool(c.script(it.Command), c.otherDir(it.Cwd))
		tool.Output, tool.ExitCode = it.AggregatedOutput, it.ExitCode
	case fileChange:
		tool = editTool(changesOf(it.Changes))
	case mcpToolCall:
		tool.Name, tool.Subject = toolName(it.Server, it.Tool), objectText(it.Arguments)
		if it.Server == agent.ToolServerName {
			tool.Subject = agent.OwnSubject(it.Tool, it.Arguments)
		}
		var texts []string
		for _, part := range it.Result.Content {
			texts = append(texts, part.Text)
		}
		tool.Output = cmp.Or(it.Error.Message, strings.Join(texts, "\n"))
	case webSearch:
		tool.Kind, tool.Subject = agentproto.ToolSearch, it.Query
	case imageView:
		tool.Kind, tool.Subject = agentproto.ToolRead, it.Path
	case imageGeneration:
		tool.Subject = it.SavedPath
	case contextCompaction:
		tool.Name, tool.Subject = compactCommand, "the conversation"
	case sleep:
	case collabToolCall:
		tool.Name, tool.Subject = it.Tool, it.Prompt
		return tool, it.Tool != spawnTool || it.Status == statusFailed // a subagent has a card of its own
	default:
		return tool, false
	}
	return tool, true
}

func commandTool(script, dir string) agentproto.Tool {
	if dir != "" {
		script = "cd " + quote(dir) + " && " + script
	}
	return agentproto.Tool{Kind: agentproto.ToolCommand, Name: "exec_command", Subject: script}
}

func editTool(changes []agentproto.FileChange) agentproto.Tool {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return agentproto.Tool{Kind: agentproto.ToolEdit, Name: patchTool, Subject: strings.Join(paths, ", "), Changes: changes}
}

func toolName(server, tool string) string {
	if server == agent.ToolServerName {
		return tool
	}
	return server + "." + tool
}

// objectText is JSON as text, or empty if it holds nothing.
func objectText(value json.RawMessage) string {
	if text := string(value); text != "null" && text != "{}" {
		return text
	}
	return ""
}

func changesOf(changes []change) []agentproto.FileChange {
	var all []agentproto.FileChange
	for _, c := range changes {
		switch moved := c.Kind.MovePath; {
		case c.Kind.Type == "add":
			all = append(all, agent.Change(c.Path, agentproto.FileAdded, "", c.Diff))
		case c.Kind.Type == "delete":
			all = append(all, agent.Change(c.Path, agentproto.FileDeleted, c.Diff, ""))
		case moved != "": // the host must see both paths
			hunks := strings.TrimSuffix(c.Diff, paragraph+"Moved to: "+moved)
			all = append(all,
				agentproto.FileChange{Path: c.Path, Kind: agentproto.FileDeleted},
				agent.ChangeFromPatch(moved, agentproto.FileAdded, hunks))
		default:
			all = append(all, agent.ChangeFromPatch(c.Path, agentproto.FileModified, c.Diff))
		}
	}
	return all
}

func todosOf(n notification) agentproto.Todos {
	items := make([]agentproto.Todo, len(n.Plan))
	for i, step := range n.Plan {
		items[i] = agentproto.Todo{Text: step.Step, State: agent.TodoState(step.Status)}
	}
	return agentproto.Todos{Items: items}
}
