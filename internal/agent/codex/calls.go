package codex

import (
	"encoding/json"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
)

// call is a tool call that has not completed. A command can outlive its turn,
// and is then a task with the id of its call.
type call struct {
	itemID string
	tool   agentproto.Tool

	asking    bool // it waits for an approval, or at the gate
	unstarted bool // only the gate knows of it
	killed    bool
	harmless  bool   // nothing can be typed into it that would change a file
	streamed  bool   // some of its output has come
	printed   []byte // the end of that output, for the task that it may become
	onEnd     func()
}

// keptOutput is how much of a command's output so far is given to its task.
const keptOutput = 32 << 10

func (k *call) isCommand() bool        { return k.tool.Kind == agentproto.ToolCommand }
func (k *call) isRunningCommand() bool { return k.isCommand() && !k.unstarted }
func (k *call) isTask() bool           { return k.tool.State == agentproto.WorkBackground }

func (k *call) task(state agentproto.WorkState) agentproto.Task {
	return agentproto.Task{
		TaskID: k.tool.ToolID, ToolID: k.tool.ToolID, Kind: agentproto.TaskShell,
		Command: k.tool.Subject, State: state, ExitCode: k.tool.ExitCode,
	}
}

func (t *thread) call(itemID string) *call {
	for _, k := range slices.Backward(t.calls) {
		if k.itemID == itemID {
			return k
		}
	}
	return nil
}

func (t *thread) commands() []*call {
	return slices.DeleteFunc(slices.Clone(t.calls), func(k *call) bool { return !k.isRunningCommand() })
}

func (c *conversation) hasCommands() bool {
	return slices.ContainsFunc(c.threads, func(t *thread) bool { return slices.ContainsFunc(t.calls, (*call).isRunningCommand) })
}

func (c *conversation) callStarted(t *thread, itemID string, tool agentproto.Tool) {
	switch k := t.call(itemID); {
	case k == nil || k.isTask():
		c.showCall(t, itemID, tool)
	case k.unstarted:
		k.unstarted = false
		k.describe(tool)
	}
	if t.running == "" { // a script of the model's can go on after its turn
		c.toBackground(t)
	}
	c.holdSubagentsToPlan() // it may have passed the gate just before the mode changed
}

func (c *conversation) showCall(t *thread, itemID string, tool agentproto.Tool) *call {
	tool.ToolID, tool.ParentID, tool.State = c.newID(), t.card.ToolID, agentproto.WorkRunning
	k := &call{itemID: itemID, tool: tool, harmless: t.reach == nowhere}
	t.calls = append(t.calls, k)
	c.emit(tool)
	if t != c.main {
		c.report(t, tool.Name+" "+tool.Subject+"\n")
	}
	return k
}

// describe takes Codex's later account of the call.
func (k *call) describe(tool agentproto.Tool) {
	tool.ToolID, tool.ParentID, tool.State = k.tool.ToolID, k.tool.ParentID, k.tool.State
	k.tool = tool
}

func (c *conversation) output(t *thread, itemID, text string) {
	k := t.call(itemID)
	if k == nil || text == "" {
		return
	}
	k.streamed = true
	if k.isTask() {
		c.emit(agent.TaskOutput{TaskID: k.tool.ToolID, Text: text})
		return
	}
	k.printed = append(k.printed, text...)
	k.printed = k.printed[max(0, len(k.printed)-keptOutput):]
	c.emit(agentproto.ToolOutput{ToolID: k.tool.ToolID, Text: text})
}

// typed shows what the model sent to a running command, which has no item.
func (c *conversation) typed(t *thread, stdin string) {
	if stdin != "" {
		c.emit(agentproto.Tool{
			ToolID: c.newID(), ParentID: t.card.ToolID, Kind: agentproto.ToolOther,
			Name: "write_stdin", Subject: stdin, State: agentproto.WorkCompleted,
		})
	}
}

func (c *conversation) callCompleted(t *thread, k *call, final agentproto.Tool, it item) {
	k.describe(final)
	switch {
	case it.Status == statusDeclined:
		c.endCall(t, k, agentproto.WorkDeclined)
	case it.Status == statusInterrupted, it.Status == statusFailed && k.killed:
		k.tool.ExitCode = nil
		c.endCall(t, k, agentproto.WorkStopped)
	case it.Status == statusFailed:
		c.endCall(t, k, agentproto.WorkFailed)
	default:
		c.endCall(t, k, agentproto.WorkCompleted)
	}
}

func (c *conversation) endCall(t *thread, k *call, state agentproto.WorkState) {
	i := slices.Index(t.calls, k)
	if i < 0 {
		return
	}
	t.calls = slices.Delete(t.calls, i, i+1)
	if k.isTask() {
		// Codex does not stream what a command prints in its first moments, so
		// only the call gets the whole output.
		if k.tool.Output != "" {
			c.emit(k.tool)
		}
		if !k.streamed && k.tool.Output != "" {
			c.emit(agent.TaskOutput{TaskID: k.tool.ToolID, Text: k.tool.Output})
		}
		c.emit(k.task(state))
	} else {
		k.tool.State = state
		c.emit(k.tool)
	}
	if k.onEnd != nil {
		k.onEnd()
	}
}

// toBackground makes tasks of the commands that Codex no longer waits for.
func (c *conversation) toBackground(t *thread) {
	for _, k := range t.commands() {
		if k.isTask() || k.asking || k.killed {
			continue
		}
		k.tool.State = agentproto.WorkBackground
		c.emit(k.task(agentproto.WorkRunning))
		c.emit(k.tool)
		if len(k.printed) > 0 {
			c.emit(agent.TaskOutput{TaskID: k.tool.ToolID, Text: string(k.printed)})
		}
		k.printed = nil
	}
}

// closeItems settles what a turn left open, and then goes on. Only commands
// ever complete after their turn, and an interrupt kills none of them.
func (c *conversation) closeItems(t *thread, interrupted bool, then func()) {
	clear(t.messages)
	c.withdrawChecks(t)
	if !interrupted {
		c.endUnstarted(t)
	}
	for _, k := range slices.Clone(t.calls) {
		if !k.isCommand() || k.asking {
			c.endCall(t, k, agentproto.WorkStopped)
		}
	}
	if !interrupted {
		c.toBackground(t)
	}
	foreground := slices.DeleteFunc(slices.Clone(t.calls), (*call).isTask) // with those that may be starting
	left := len(foreground)
	if left == 0 {
		then()
		return
	}
	for _, k := range foreground {
		k.onEnd = func() {
			left--
			if left == 0 {
				then()
			}
		}
	}
	c.kill(t, foreground)
}

// kill ends commands, each of which then completes. Their process ids must be
// asked for, because an item that needed an approval starts without one.
func (c *conversation) kill(t *thread, commands []*call) {
	if len(commands) == 0 {
		return
	}
	c.placeholdersLeft = true
	for _, k := range commands {
		k.killed = true
	}
	c.rpc.call("thread/backgroundTerminals/list", threadRef{t.id}, func(result json.RawMessage, _ error) {
		processes := map[string]string{}
		for _, terminal := range agent.Decode[terminalPage](result).Data {
			processes[terminal.ItemID] = terminal.ProcessID
		}
		for _, k := range commands {
			process, running := processes[k.itemID]
			if !running {
				c.endCall(t, k, agentproto.WorkStopped)
				continue
			}
			c.rpc.call("thread/backgroundTerminals/terminate", terminateParams{t.id, process}, func(result json.RawMessage, _ error) {
				if !agent.Decode[struct{ Terminated bool }](result).Terminated { // it has just ended
					c.endCall(t, k, agentproto.WorkStopped)
				}
			})
		}
	})
}

func (c *conversation) killTask(taskID string) {
	for _, t := range c.threads {
		if t.task.TaskID == taskID {
			c.interruptThread(t)
		}
		c.kill(t, slices.DeleteFunc(t.commands(), func(k *call) bool { return k.tool.ToolID != taskID }))
	}
}
