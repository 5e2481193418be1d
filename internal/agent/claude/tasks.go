package claude

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"magi/agentproto"
	"magi/internal/agent"
)

// task is what the CLI calls one. That includes a command in the foreground
// once it has run for three seconds, which to the host is still just a call.
type task struct {
	agentproto.Task
	background bool
	unfollow   func() // nil unless its output file is being followed
}

var exitCodeInSummary = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`exit code (\d+)\)?$`) })

func (t *translator) onTaskStarted(f taskFrame) {
	if old := t.tasks[f.TaskID]; old != nil {
		old.stopFollowing()
	}
	task := &task{Task: agentproto.Task{
		TaskID: f.TaskID, ToolID: f.ToolUseID, Kind: agentproto.TaskSubagent, Command: f.Description, State: agentproto.WorkRunning,
	}}
	if f.TaskType == "local_bash" || strings.HasPrefix(f.TaskType, "monitor") {
		task.Kind = agentproto.TaskShell
	}
	if c := t.calls[f.ToolUseID]; c != nil {
		task.Command = cmp.Or(c.input.Command, task.Command)
	}
	t.tasks[f.TaskID] = task
	task.background = f.Backgrounded == nil || *f.Backgrounded
	if task.background {
		t.emit(task.Task)
	}
	if !task.background { // or else the call's result is about to name the file
		t.follow(task, "")
		t.moveToBackground(task)
	}
}

// stopAwaiting sends the turn's running commands and subagents to the background.
func (t *translator) stopAwaiting() {
	for _, c := range t.calls {
		c.unawaited = c.ParentID == "" && (c.Kind == agentproto.ToolCommand || c.Kind == agentproto.ToolSubagent)
	}
	for _, id := range slices.Sorted(maps.Keys(t.tasks)) {
		t.moveToBackground(t.tasks[id])
	}
}

// moveToBackground is for a task, since the CLI cannot move a command in its first seconds.
func (t *translator) moveToBackground(task *task) {
	if c := t.calls[task.ToolID]; c != nil && c.unawaited && !task.background {
		t.request(request{Subtype: "background_tasks", ToolUseID: c.ToolID}, func(reply) {})
	}
}

// onTaskUpdated handles a command that moved to the background, as it also does at its timeout.
func (t *translator) onTaskUpdated(f taskFrame) {
	if task := t.tasks[f.TaskID]; task != nil && f.Patch.Backgrounded && !task.background {
		task.stopFollowing()
		task.background = true
		t.emit(task.Task)
		t.follow(task, "")
	}
}

func (t *translator) onTaskProgress(f taskFrame) {
	if task := t.tasks[f.TaskID]; task != nil && task.background && f.Description != "" {
		t.emit(taskLine(f.TaskID, f.Description))
	}
}

func (t *translator) onTaskEnded(f taskFrame) {
	task := t.tasks[f.TaskID]
	if task == nil {
		return
	}
	delete(t.tasks, f.TaskID)
	t.follow(task, f.OutputFile) // in case it ended before its call did
	task.stopFollowing()
	if !task.background {
		return
	}
	switch f.Status {
	case "completed":
		task.State = agentproto.WorkCompleted
	case "failed":
		task.State = agentproto.WorkFailed
	default:
		task.State = agentproto.WorkStopped
	}
	if match := exitCodeInSummary().FindStringSubmatch(f.Summary); match != nil && task.Kind == agentproto.TaskShell && task.State != agentproto.WorkStopped {
		if code, err := strconv.Atoi(match[1]); err == nil {
			task.ExitCode = &code
		}
	}
	if task.State != agentproto.WorkStopped {
		t.wakeReason = task.Command + " " + f.Status
	}
	t.emit(task.Task)
}

// markKilled notes a subagent that is about to be stopped. A stopped command wakes nothing anyway.
func (t *translator) markKilled(id string) {
	if task := t.tasks[id]; task != nil && task.Kind == agentproto.TaskSubagent {
		t.killed[id] = true
	}
}

func (t *translator) backgroundTaskOf(toolID string) *task {
	for _, task := range t.tasks {
		if task.background && task.ToolID == toolID && toolID != "" {
			return task
		}
	}
	return nil
}

// owner returns the background subagent that made a call, itself or through others.
func (t *translator) owner(c *call) *task {
	for ; c != nil; c = c.parent {
		if task := t.backgroundTaskOf(c.ParentID); task != nil {
			return task
		}
	}
	return nil
}

func taskLine(id, text string) agent.TaskOutput {
	return agent.TaskOutput{TaskID: id, Text: strings.TrimSuffix(text, "\n") + "\n"}
}
