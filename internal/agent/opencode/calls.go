package opencode

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

// The tools that are shown as something other than a call.
const (
	todoTool     = "todowrite"
	questionTool = "question"
)

// call is a tool call that has not ended.
type call struct {
	follower
	thread *thread
	tool   agentproto.Tool
	// arguments is empty until the model has finished writing them.
	arguments json.RawMessage
	input     toolInput
	// askedToLeave is set once the person has been asked whether it may go outside the project.
	askedToLeave bool
}

// toolInput has the arguments of all the built-in tools.
type toolInput struct {
	Command     string `json:"command"`
	Workdir     string `json:"workdir"`
	Path        string `json:"path"`
	Pattern     string `json:"pattern"`
	Query       string `json:"query"`
	URL         string `json:"url"`
	Description string `json:"description"`
	Background  bool   `json:"background"`
	Todos       []struct {
		Content string `json:"content"`
		Status  string `json:"status"`
	} `json:"todos"`
}

func (t *translator) applyToCall(th *thread, e event) {
	d := &e.Data
	key := callRef{d.StepID, d.ID}.key()
	c := t.calls[key]
	if c == nil && e.Type == toolNamed { // the only event with the name
		t.calls[key] = &call{thread: th, tool: agentproto.Tool{ToolID: key, ParentID: th.toolID, Name: d.Name, State: agentproto.WorkRunning}}
	}
	if c == nil {
		return
	}
	switch e.Type {
	case toolCalled:
		c.arguments = d.Input
		_ = decodeLoosely(d.Input, &c.input) // the call is then shown by its name
		c.tool.Kind, c.tool.Subject = t.describe(c)
		if name, own := strings.CutPrefix(c.tool.Name, agent.ToolServerName+"_"); own {
			c.tool.Name, c.tool.Subject = name, agent.OwnSubject(name, d.Input)
		}
		th.cutCommand = th.cutCommand && c.tool.Kind != agentproto.ToolCommand
		t.show(c)
	case toolProgress:
		t.progress(c, d.Metadata)
	case toolSucceeded:
		t.succeed(c, d)
	case toolFailed:
		t.fail(c, d.Error)
	default:
	}
}

func (t *translator) describe(c *call) (agentproto.ToolKind, string) {
	in := c.input
	switch c.tool.Name {
	case "shell":
		return agentproto.ToolCommand, in.Command
	case "read":
		return agentproto.ToolRead, t.absolute(in.Path)
	case "edit", "write", "patch":
		return agentproto.ToolEdit, t.absolute(in.Path)
	case "glob", "grep", "websearch":
		return agentproto.ToolSearch, cmp.Or(in.Pattern, in.Query)
	case "webfetch":
		return agentproto.ToolFetch, in.URL
	case "subagent":
		return agentproto.ToolSubagent, in.Description
	default:
		return agentproto.ToolOther, c.tool.Name
	}
}

func (t *translator) show(c *call) {
	if len(c.arguments) > 0 && c.tool.Name != todoTool && c.tool.Name != questionTool {
		t.emit(c.tool)
	}
}

// progress ties a call to its shell or its subagent.
func (t *translator) progress(c *call, m metadata) {
	switch {
	case c.tool.Kind == agentproto.ToolSubagent && m.SessionID != "":
		t.beginSubagent(c, m.SessionID)
	case c.tool.Kind == agentproto.ToolCommand && !c.input.Background && t.shells[m.ShellID] != nil:
		id := c.tool.ToolID
		c.unfollow()
		c.stop = t.follow(t.shells[m.ShellID].file, func(text string) { t.emit(agentproto.ToolOutput{ToolID: id, Text: text}) })
	}
}

func (t *translator) succeed(c *call, d *eventData) {
	state := agentproto.WorkCompleted
	c.tool.Output = joinContent(d.Content)
	t.noteChanges(c, t.changes(d.Metadata.Files))
	switch running := d.Metadata.Status == statusRunning; {
	case c.tool.Kind == agentproto.ToolCommand && running:
		t.beginShellTask(c, d.Metadata.ShellID)
		state, c.tool.Output = agentproto.WorkBackground, ""
	case c.tool.Kind == agentproto.ToolCommand:
		if c.tool.ExitCode = d.Metadata.Exit; c.tool.ExitCode != nil && len(d.Content) > 0 {
			c.tool.Output = d.Content[0].Text // the rest says the exit code in words
		}
		state = exitState(d.Metadata.Exit)
	case c.tool.Kind == agentproto.ToolSubagent && running:
		state, c.tool.Output = agentproto.WorkBackground, ""
	case c.tool.Kind == agentproto.ToolSubagent:
		c.tool.Output = unwrap(c.tool.Output)
	case c.tool.Name == todoTool && c.thread.id == t.main:
		t.emit(c.input.checklist())
	}
	t.endCall(c, state)
}

func (t *translator) fail(c *call, e *wireError) {
	switch {
	case e == nil:
		t.endCall(c, agentproto.WorkFailed)
	case e.Type == "aborted":
		t.endCall(c, agentproto.WorkStopped)
	case e.Type == "permission.rejected":
		c.tool.Output = e.Message
		t.endCall(c, agentproto.WorkDeclined)
	default:
		c.tool.Output = e.Message
		t.endCall(c, agentproto.WorkFailed)
	}
}

func (t *translator) endCall(c *call, state agentproto.WorkState) {
	c.unfollow()
	delete(t.calls, c.tool.ToolID)
	if c.tool.Kind == agentproto.ToolCommand && state == agentproto.WorkStopped {
		c.thread.cutCommand = true
	}
	c.tool.State = state
	t.show(c)
}

// noteChanges keeps a call's diff. That of a write comes only with its permission request.
func (t *translator) noteChanges(c *call, changes []agentproto.FileChange) {
	if len(changes) > 0 {
		c.tool.Changes, c.tool.Subject = changes, cmp.Or(c.tool.Subject, changes[0].Path)
	}
}

func (t *translator) changes(files []fileDiff) []agentproto.FileChange {
	var changes []agentproto.FileChange
	for _, file := range files {
		kind := agentproto.ChangeKind(file.Status)
		if kind != agentproto.FileAdded && kind != agentproto.FileDeleted {
			kind = agentproto.FileModified
		}
		changes = append(changes, agent.ChangeFromPatch(t.absolute(file.File), kind, file.Patch))
	}
	return changes
}

func (t *translator) absolute(path string) string {
	if path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~/") {
		return path
	}
	return filepath.Join(t.cwd, path)
}

func (in toolInput) checklist() agentproto.Todos {
	list := agentproto.Todos{Items: []agentproto.Todo{}}
	for _, todo := range in.Todos {
		if todo.Status != "cancelled" {
			list.Items = append(list.Items, agentproto.Todo{Text: todo.Content, State: agent.TodoState(todo.Status)})
		}
	}
	return list
}

func joinContent(content []toolContent) string {
	var texts []string
	for _, part := range content {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// unwrap takes a subagent's answer out of the element that the model gets it in.
func unwrap(text string) string {
	inner, closed := strings.CutSuffix(text, "\n</subagent>")
	if _, answer, opened := strings.Cut(inner, ">\n"); closed && opened {
		return answer
	}
	return text
}
