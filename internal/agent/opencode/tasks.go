package opencode

import (
	"cmp"

	"magi/agentproto"
	"magi/internal/agent"
)

// follower is the reading of an output file. No event carries a running command's output.
type follower struct{ stop func() }

func (f *follower) unfollow() {
	if f.stop != nil {
		f.stop()
		f.stop = nil
	}
}

// shell is a command's process, in the foreground unless it has a task.
type shell struct {
	follower
	file  string
	owner string // the session that started it, and that its end may wake
	task  *agentproto.Task
	// ended is set if it ended before its call said that it is in the background.
	ended agentproto.WorkState
	exit  *int
}

func (t *translator) shell(id string) *shell {
	if t.shells[id] == nil {
		t.shells[id] = &shell{}
	}
	return t.shells[id]
}

func (t *translator) noteShell(info shellInfo) {
	sh := t.shell(info.ID)
	sh.file, sh.owner = info.File, info.Metadata.SessionID
	if th := t.threads[sh.owner]; th != nil && th.cutCommand {
		t.findStrays(th)
	}
}

// findStrays follows an interrupt. One that lands while a command is starting
// ends the call but not the process, which may even be announced afterwards.
func (t *translator) findStrays(th *thread) {
	for _, id := range sortedKeys(t.shells) {
		if sh := t.shells[id]; sh.owner == th.id && sh.task == nil && sh.ended == "" {
			t.strays = append(t.strays, id)
			delete(t.shells, id)
		}
	}
}

func (t *translator) beginShellTask(c *call, id string) {
	sh := t.shell(id)
	if sh.task != nil {
		return
	}
	sh.owner, t.awaited[id] = c.thread.id, true
	sh.task = &agentproto.Task{
		TaskID: id, Kind: agentproto.TaskShell, Command: c.input.Command, State: agentproto.WorkRunning, ToolID: c.tool.ToolID,
	}
	t.emit(*sh.task)
	sh.stop = t.follow(sh.file, func(text string) { t.emit(agent.TaskOutput{TaskID: id, Text: text}) })
	if sh.ended != "" {
		t.endShell(id, sh.ended, sh.exit)
	}
}

func (t *translator) endShell(id string, state agentproto.WorkState, exit *int) {
	sh := t.shells[id]
	switch {
	case sh == nil:
	case sh.task != nil:
		sh.unfollow()
		delete(t.shells, id)
		sh.task.State, sh.task.ExitCode = state, exit
		t.emit(*sh.task)
	case !t.startingShellTask():
		delete(t.shells, id)
	case sh.ended == "":
		sh.ended, sh.exit = state, exit
	}
}

// startingShellTask reports whether some call may yet turn a shell into a task.
func (t *translator) startingShellTask() bool {
	for _, c := range t.calls {
		if c.input.Background && c.tool.Kind == agentproto.ToolCommand {
			return true
		}
	}
	return false
}

func shellState(status string, exit *int) agentproto.WorkState {
	if status == "killed" || status == "cancelled" {
		return agentproto.WorkStopped
	}
	return exitState(exit)
}

// exitState takes a missing code for a timeout or a signal.
func exitState(exit *int) agentproto.WorkState {
	if exit != nil && *exit == 0 {
		return agentproto.WorkCompleted
	}
	return agentproto.WorkFailed
}

// noteNotice follows the message that tells a session of a task's end.
func (t *translator) noteNotice(th *thread, notice synthetic) {
	m := notice.Metadata
	id := cmp.Or(m.ShellID, m.ChildID)
	if id == "" {
		return
	}
	delete(t.awaited, id)
	if th.id == t.main {
		t.wakeReason = notice.Description + " ended"
	}
	if m.State == "completed" { // it can overtake the shell's own event
		t.endShell(m.ShellID, exitState(m.Exit), m.Exit)
	}
}

func (t *translator) beginSubagent(c *call, sessionID string) {
	child := t.adopt(c.thread, sessionID)
	if child.parent != c.thread.id || child.task != nil {
		return
	}
	child.toolID = c.tool.ToolID
	if c.input.Background {
		t.awaited[child.id] = true
		t.beginSubagentTask(child, c.input.Description)
	}
}

// noteUncalled makes a task of a subagent that works with no call waiting for it:
// one that a slash command started, or that its own background shell woke.
func (t *translator) noteUncalled(th *thread) {
	if th.id != t.main && th.task == nil && t.calls[th.toolID] == nil {
		if th.toolID == "" { // a command's, whose parent is told of its end
			t.awaited[th.id] = true
		}
		th.toolID = t.newID("subagent")
		t.beginSubagentTask(th, cmp.Or(th.title, "subagent"))
	}
}

func (t *translator) beginSubagentTask(th *thread, description string) {
	th.task = &agentproto.Task{
		TaskID: t.newID("task"), Kind: agentproto.TaskSubagent, Command: description, State: agentproto.WorkRunning, ToolID: th.toolID,
	}
	t.emit(*th.task)
}

func (t *translator) endSubagent(th *thread, state agentproto.WorkState) {
	if th.task != nil {
		th.task.State = state
		t.emit(*th.task)
		th.task = nil
	}
}

// report shows what a subagent says as the output of its task or its call.
func (t *translator) report(th *thread, text string) {
	if th.task != nil {
		t.emit(agent.TaskOutput{TaskID: th.task.TaskID, Text: text})
	} else if t.calls[th.toolID] != nil {
		t.emit(agentproto.ToolOutput{ToolID: th.toolID, Text: text})
	}
}

// taskOf returns the task that a thread's work belongs to, or "" if it is the turn's.
func (t *translator) taskOf(th *thread) string {
	for ; th != nil; th = t.threads[th.parent] {
		if th.task != nil {
			return th.task.TaskID
		}
		if th.id == t.main {
			break
		}
	}
	return ""
}
