package opencode

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/opencoderules"
	"magi/internal/permission"
)

// Every tool that changes a file asks for actionEdit.
const (
	actionShell = "shell"
	actionEdit  = "edit"
	actionRead  = "read"
)

// scriptTool runs code that calls other tools, which all ask under its id.
const scriptTool = "execute"

// verdict is what OpenCode alone would do with a request, as the gate plugin puts it in the message.
type verdict struct {
	Effect  opencoderules.Effect `json:"effect"`
	Persona string               `json:"agent"`
	Message string               `json:"message"`
}

// askPermission reports a request as OpenCode's own question, or as a call that it would have let run.
func (t *translator) askPermission(th *thread, d *eventData) {
	if t.approvals[d.ID] != nil {
		return
	}
	c := cmp.Or(t.calls[d.Source.key()], &call{})
	t.approvals[d.ID] = &approval{sessionID: th.id}
	alone := agent.Decode[verdict]([]byte(d.Message))
	request := t.describeRequest(c, d)
	request.ApprovalID, request.TaskID = d.ID, t.taskOf(th)
	request.Detail = cmp.Or(alone.Message, request.Detail)
	if c.tool.Name != scriptTool {
		request.ToolID = c.tool.ToolID
	}

	reserved, allowed := t.rulesOf(alone.Persona).Judge(d.Action, d.Resources)
	switch {
	case d.Action == opencoderules.LeaveFolder && t.inAddedFolders(request.Paths):
		t.emit(agent.Check{Call: request})
	case alone.Effect != opencoderules.Allow:
		request.Reserved = cmp.Or(reserved, agentproto.ReservedUnknown)
		c.askedToLeave = d.Action == opencoderules.LeaveFolder && request.ToolID != ""
		t.emit(request)
	case allowed,
		reserved != "", // what outranks such a rule is an "always" that the person saved in OpenCode
		c.askedToLeave && request.Kind == agentproto.AskRead:
		t.emit(agent.Check{Call: request, Guard: permission.OwnRule})
	default:
		t.emit(agent.Check{Call: request})
	}
}

func (t *translator) describeRequest(c *call, d *eventData) agentproto.Approval {
	resources := strings.Join(d.Resources, "\n")
	switch d.Action {
	case actionShell: // the resources are the command's parts, without what joins them
		return agentproto.Approval{Kind: agentproto.AskCommand, Subject: cmp.Or(c.input.Command, resources), Description: c.input.Description, Dir: t.absolute(c.input.Workdir)}
	case actionEdit:
		changes := t.proposedChanges(d)
		t.noteChanges(c, changes)
		return agentproto.Approval{Kind: agentproto.AskEdit, Subject: cmp.Or(c.tool.Subject, resources), Changes: changes}
	case actionRead:
		return t.read(d.Resources...)
	case "glob", "grep":
		return t.read(cmp.Or(d.Metadata.Path, "."))
	case opencoderules.LeaveFolder: // leave to go there is no leave to edit or run there: that is asked next
		if c.tool.Kind == agentproto.ToolRead {
			return t.read(c.tool.Subject)
		}
		folders := make([]string, len(d.Resources))
		for i, pattern := range d.Resources {
			folders[i] = filepath.Dir(pattern)
		}
		return t.read(folders...)
	case "webfetch", "websearch", "opencode_list_mcp_resources", "opencode_read_mcp_resource":
		return agentproto.Approval{Kind: agentproto.AskTool, Subject: d.Action, Detail: resources, Effect: agentproto.EffectReads}
	case "opencode_worktree_create", "opencode_session_move":
		return agentproto.Approval{Kind: agentproto.AskTool, Subject: d.Action, Detail: string(d.Metadata.Input), Effect: agentproto.EffectChanges}
	default:
		return agentproto.Approval{Kind: agentproto.AskTool, Subject: d.Action, Detail: cmp.Or(string(d.Metadata.Input), string(c.arguments), resources)}
	}
}

func (t *translator) read(paths ...string) agentproto.Approval {
	request := agentproto.Approval{Kind: agentproto.AskRead}
	for _, path := range paths {
		request.Paths = append(request.Paths, t.absolute(path))
	}
	request.Subject = strings.Join(request.Paths, "\n")
	return request
}

// inAddedFolders tells whether a question about leaving the project comes only from OpenCode's not knowing those.
func (t *translator) inAddedFolders(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		return !slices.ContainsFunc(t.access.Folders, func(folder string) bool { return permission.Inside(folder, path) })
	})
}

// proposedChanges names every path, also one with no diff, such as the source of a move.
func (t *translator) proposedChanges(d *eventData) []agentproto.FileChange {
	changes := t.changes(d.Metadata.Files)
	for _, resource := range d.Resources {
		path := t.absolute(resource)
		if !slices.ContainsFunc(changes, func(c agentproto.FileChange) bool { return c.Path == path }) {
			changes = append(changes, agentproto.FileChange{Path: path, Kind: agentproto.FileModified})
		}
	}
	return changes
}
