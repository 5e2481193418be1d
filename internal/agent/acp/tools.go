package acp

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/realpath"
)

// call is a tool call, as the updates so far leave it.
type call struct {
	agentproto.Tool
	// name is the tool's, if the agent tells it.
	name, title string
	kind        sdk.ToolKind
	paths       []string
	rawInput    json.RawMessage
	input       toolInput
	output      toolOutput

	intro     string // the text that came with the call, before it ran
	text      string // the latest
	streamed  string // what has been emitted of it
	diffKnown bool   // an edit's Changes then stand: some agents later give only the replaced words

	began                       time.Time
	emitted                     agentproto.Tool
	waiting, approved, declined bool
	ended                       chan struct{}
}

// finishedCall takes the place of a call that has ended, so that a late update starts no new one.
var finishedCall = new(call)

// merge returns the call that an update is about, with the update's fields.
func (t *translator) merge(u toolUpdate) *call {
	c := t.calls[u.ID]
	isNew := c == nil || c == finishedCall
	if isNew {
		c = &call{Tool: agentproto.Tool{ToolID: t.newID("call-"), State: agentproto.WorkRunning}, began: time.Now(), ended: make(chan struct{})} // some agents' ids repeat
		if parent := t.calls[u.Meta.ParentCall]; parent != nil {
			c.ParentID = parent.ToolID
		}
		t.calls[u.ID] = c
		t.text = nil
	}
	t.fill(c, u)
	if isNew && !isFinal(u.Status) {
		c.intro, c.text = c.text, ""
		t.turn.justDeclined = false
	}
	return c
}

func (t *translator) fill(c *call, u toolUpdate) {
	c.name, c.title, c.kind = cmp.Or(u.Meta.ToolName, c.name), cmp.Or(u.Title, c.title), cmp.Or(u.ToolKind, c.kind)
	if mcp := u.Meta.Gemini.MCP; mcp.Server != "" {
		c.name = mcp.Server + "_" + mcp.Tool
	}
	if len(u.Locations) > 0 {
		c.paths = nil
		for _, location := range u.Locations {
			c.paths = append(c.paths, t.absolute(location.Path))
		}
	}
	if len(u.RawInput) > len("null") {
		c.rawInput = u.RawInput
		_ = json.Unmarshal(u.RawInput, &c.input) // a request may repeat only some of the arguments
	}
	if path := cmp.Or(c.input.FilePath, c.input.SnakePath, c.input.Path); path != "" && len(c.paths) == 0 {
		c.paths = []string{t.absolute(path)}
	}
	c.output = u.RawOutput
	c.ExitCode = cmp.Or(u.RawOutput.ExitCode, u.RawOutput.CamelExitCode, u.RawOutput.Metadata.Exit, c.ExitCode)
	if u.Content != nil {
		t.mergeContent(c, agent.Decode[[]toolContent](u.Content))
	}
	c.describe()
	for _, tool := range t.opts.Tools.Native {
		c.describeOwn(tool.Name)
	}
}

func (t *translator) mergeContent(c *call, content []toolContent) {
	var texts []string
	var changes []agentproto.FileChange
	for _, item := range content {
		if item.Type != "diff" {
			texts = append(texts, item.Content.Text)
			continue
		}
		path, kind := t.absolute(item.Path), agentproto.FileModified
		if c.kind == sdk.ToolKindDelete {
			kind = agentproto.FileDeleted
		} else if item.OldText == "" {
			kind = agentproto.FileAdded
		}
		changes = append(changes, agent.Change(path, kind, item.OldText, item.NewText))
	}
	c.text = strings.Join(texts, "\n")
	if len(changes) > 0 && !c.diffKnown {
		c.Changes = changes
	}
}

func (c *call) describe() {
	c.Kind, c.Subject = agentproto.ToolOther, c.title
	switch c.kind {
	case sdk.ToolKindExecute:
		c.Kind, c.Subject = agentproto.ToolCommand, cmp.Or(string(c.input.Command), c.title)
	case sdk.ToolKindRead:
		c.Kind = agentproto.ToolRead
	case sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove:
		c.Kind = agentproto.ToolEdit
	case sdk.ToolKindSearch:
		c.Kind = agentproto.ToolSearch
	case sdk.ToolKindFetch:
		c.Kind = agentproto.ToolFetch
	default:
	}
	if len(c.Changes) == 1 {
		c.Subject = c.Changes[0].Path
	} else if len(c.paths) == 1 && (c.Kind == agentproto.ToolRead || c.Kind == agentproto.ToolEdit) {
		c.Subject = c.paths[0]
	}
}

// describeOwn names a call of the given one of magi's tools. Gemini gives its arguments only in the title.
func (c *call) describeOwn(name string) {
	if c.Kind != agentproto.ToolOther {
		return
	}
	if arguments, ok := strings.CutPrefix(c.title, name+"("); ok {
		c.Name, c.Subject = name, strings.TrimPrefix(strings.TrimSuffix(arguments, ")"), "prompt: ")
	} else if c.isOwn(name) || c.title == name+" ("+agent.ToolServerName+" MCP Server)" {
		c.Name, c.Subject = name, agent.OwnSubject(name, c.rawInput)
	}
}

// isOwn knows the ways in which agents put a server's name before its tool's.
func (c *call) isOwn(name string) bool {
	const server = agent.ToolServerName
	return slices.Contains([]string{server + "_" + name, server + "-" + name, "mcp__" + server + "__" + name}, cmp.Or(c.name, c.title))
}

// intended returns the changes of an edit that is still to be made, with every path that it names.
func (c *call) intended() []agentproto.FileChange {
	changes := slices.Clone(c.Changes)
	for _, path := range c.paths {
		if slices.ContainsFunc(changes, func(change agentproto.FileChange) bool { return change.Path == path }) {
			continue
		}
		kind, patch := agentproto.FileModified, ""
		if _, err := os.Lstat(path); c.kind == sdk.ToolKindDelete {
			kind = agentproto.FileDeleted
		} else if err != nil {
			kind = agentproto.FileAdded
		}
		if len(c.paths) == 1 {
			patch = c.input.Diff
		}
		changes = append(changes, agent.ChangeFromPatch(path, kind, patch))
	}
	return changes
}

func isFinal(status sdk.ToolCallStatus) bool {
	return status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed
}

func (t *translator) onTool(u toolUpdate) {
	t.progress()
	c := t.merge(u)
	if isFinal(u.Status) {
		// After a call that ended by itself, the model is at work again.
		t.turn.inTool = t.turn.inTool && t.turn.isInterrupted()
		t.calls[u.ID] = finishedCall
		t.finish(c, u.Status)
		return
	}
	t.turn.inTool = true
	t.show(c)
	// Each update has all of the output so far, or its end.
	if c.text != c.streamed && c.text != c.intro && c.text != "" {
		more, follows := strings.CutPrefix(c.text, c.streamed)
		t.emit(agentproto.ToolOutput{ToolID: c.ToolID, Text: more, Gap: !follows})
		c.streamed = c.text
	}
}

// show emits a running call if it looks new. Its changes are not made yet.
func (t *translator) show(c *call) {
	if c.emitted.ToolID == "" || c.Subject != c.emitted.Subject || c.Kind != c.emitted.Kind {
		c.emitted = c.Tool
		c.emitted.Changes = nil
		t.emit(c.emitted)
	}
}

func (t *translator) callIsRunning() bool {
	for _, c := range t.calls {
		if c != finishedCall {
			return true
		}
	}
	return false
}

func (t *translator) finish(c *call, status sdk.ToolCallStatus) {
	defer close(c.ended)
	c.Output = cmp.Or(c.text, c.output.Message)
	switch {
	case c.declined:
		c.State, c.Output = agentproto.WorkDeclined, ""
	case t.turn.isInterrupted() && (c.Kind == agentproto.ToolCommand || status == sdk.ToolCallStatusFailed):
		c.State = agentproto.WorkStopped // agents call a killed command completed
	case status == sdk.ToolCallStatusFailed:
		c.State = agentproto.WorkFailed
	default:
		c.State = agentproto.WorkCompleted
	}
	if task := t.dialect.finished(t, c); task != nil {
		t.beginTask(c, task)
	}
	if c.State == agentproto.WorkCompleted && c.ExitCode != nil && *c.ExitCode != 0 {
		c.State = agentproto.WorkFailed
	}
	if c.State != agentproto.WorkCompleted {
		c.Changes = nil
	}
	t.emit(c.Tool)
}

func (t *translator) absolute(path string) string { return realpath.Absolute(t.opts.Cwd, path) }
