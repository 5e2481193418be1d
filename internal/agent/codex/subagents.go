package codex

import (
	"cmp"
	"path"

	"magi/agentproto"
	"magi/internal/agent"
)

const spawnTool = "spawnAgent"

// subagent is how a thread other than the main one is shown: as one call, under
// which its own calls go, and as a task for each of its turns.
type subagent struct {
	card agentproto.Tool
	task agentproto.Task // zero between turns
}

// noteSpawn names the subagents that an item started. Older models have a tool
// call for it, and newer ones an activity. The subagent may be at work already.
func (c *conversation) noteSpawn(parent *thread, it item) {
	switch {
	case it.Type == collabToolCall && it.Tool == spawnTool:
		for _, id := range it.ReceiverThreadIDs {
			c.introduce(c.thread(id), parent, it.Prompt)
		}
	case it.Type == subagentActivity && it.Kind == "started":
		c.introduce(c.thread(it.AgentThreadID), parent, path.Base(it.AgentPath))
	}
}

func (c *conversation) introduce(t, parent *thread, subject string) {
	if t == c.main {
		return
	}
	t.card = agentproto.Tool{
		ToolID: cmp.Or(t.card.ToolID, c.newID()), ParentID: parent.card.ToolID,
		Kind: agentproto.ToolSubagent, Name: spawnTool, Subject: subject, State: agentproto.WorkBackground,
	}
	c.emit(t.card)
	if t.task.TaskID != "" {
		t.task.Command = subject
		c.emit(t.task)
	}
}

func (c *conversation) subagentStarted(t *thread) {
	if t.task.TaskID != "" {
		return
	}
	if t.card.ToolID == "" {
		c.introduce(t, c.main, "subagent")
	}
	t.task = agentproto.Task{
		TaskID: c.newID(), ToolID: t.card.ToolID, Kind: agentproto.TaskSubagent,
		Command: t.card.Subject, State: agentproto.WorkRunning,
	}
	c.emit(t.task)
}

func (c *conversation) subagentFinished(t *thread, info turnInfo) {
	if t.task.TaskID == "" || t.running != "" { // it was given more to do meanwhile
		return
	}
	switch info.Status {
	case statusFailed:
		t.task.State = agentproto.WorkFailed
		c.report(t, info.Error.Message+"\n")
	case statusInterrupted:
		t.task.State = agentproto.WorkStopped
	default:
		t.task.State = agentproto.WorkCompleted
	}
	c.emit(t.task)
	t.task = agentproto.Task{}
}

// report adds to a subagent's output.
func (c *conversation) report(t *thread, text string) {
	if t.task.TaskID != "" {
		c.emit(agent.TaskOutput{TaskID: t.task.TaskID, Text: text})
	}
}
