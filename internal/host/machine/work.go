package machine

import (
	"reflect"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/clip"
	"magi/internal/plaintext"
)

// openTool is a tool call that is running.
type openTool struct {
	agentproto.Tool
	output   clip.Ends
	unlogged []byte // the newest output, for the live tail
	gap      bool
	pace     pace
	declined bool
}

// openTask is a task that is running.
type openTask struct {
	agentproto.Task
	said   []byte // the end of a subagent's output
	recent []byte // the end of its output
	pace   pace
	killed bool // by the person
}

func (m *Machine) tool(id string) *openTool {
	if i := slices.IndexFunc(m.tools, func(t *openTool) bool { return t.ToolID == id }); i >= 0 {
		return m.tools[i]
	}
	return nil
}

func (m *Machine) task(id string) *openTask {
	if i := slices.IndexFunc(m.tasks, func(t *openTask) bool { return t.TaskID == id }); i >= 0 {
		return m.tasks[i]
	}
	return nil
}

// isTask reports whether a tool call goes on as a running task.
func (m *Machine) isTask(toolID string) bool {
	return toolID != "" && slices.ContainsFunc(m.tasks, func(t *openTask) bool { return t.ToolID == toolID })
}

func (m *Machine) updateTool(from AgentID, update agentproto.Tool) {
	update.ToolID, update.ParentID = Qualify(from, update.ToolID), Qualify(from, update.ParentID)
	update.Subject, update.Changes = plaintext.Head(update.Subject, clip.SubjectBytes), clip.Changes(update.Changes)
	// An agent that kills a command for an interrupt may report just its exit code.
	if update.State == agentproto.WorkFailed && m.turn.interrupted && m.turn.agent == from {
		update.State = agentproto.WorkStopped
	}
	output := update.Output
	update.Output = ""
	m.progress(from, update.State != agentproto.WorkRunning)

	tool := m.tool(update.ToolID)
	if tool == nil {
		tool = &openTool{Tool: agentproto.Tool{StartedAt: m.Now()}, output: clip.Output()}
		m.tools = append(m.tools, tool)
	}
	update.StartedAt = tool.StartedAt
	if output != "" {
		tool.output, tool.unlogged, tool.gap = clip.Output(), nil, true
		tool.output.Add(output)
	}
	switch unchanged := reflect.DeepEqual(update, tool.Tool); {
	case update.State != agentproto.WorkRunning:
		tool.Tool = update
		m.endTool(tool, update.State)
	case !unchanged:
		tool.Tool, tool.unlogged, tool.gap = update, nil, false
		update.Output = tool.output.String()
		m.emit(update)
	case output != "": // some agents send all the output again each time it grows
		m.tail(tool, output)
	}
}

func (m *Machine) addToolOutput(id, text string) {
	if tool := m.tool(id); tool != nil && text != "" {
		tool.output.Add(text)
		m.tail(tool, text)
	}
}

func (m *Machine) tail(tool *openTool, text string) {
	tool.gap = tool.gap || len(tool.unlogged)+len(text) > liveTailBytes
	tool.unlogged = appendTail(tool.unlogged, text, liveTailBytes)
	if tool.pace.count < maxLiveTails {
		tool.pace.request(m.Now())
		m.flushOutput()
	}
}

func (m *Machine) endTool(tool *openTool, state agentproto.WorkState) {
	if tool.declined {
		state = agentproto.WorkDeclined
	}
	tool.State, tool.EndedAt, tool.Output = state, m.Now(), tool.output.String()
	m.tools = slices.DeleteFunc(slices.Clone(m.tools), func(t *openTool) bool { return t == tool })
	m.emit(tool.Tool)
	if tool.ToolID == m.setupTool {
		m.setupEnded(tool.Tool)
	}
}

func (m *Machine) updateTask(from AgentID, update agentproto.Task) {
	update.TaskID, update.ToolID = Qualify(from, update.TaskID), Qualify(from, update.ToolID)
	update.Command = plaintext.Head(update.Command, commandBytes)
	task := m.task(update.TaskID)
	if task == nil {
		if slices.ContainsFunc(m.state.Tasks, func(t agentproto.Task) bool { return t.TaskID == update.TaskID }) {
			return // a final state is final
		}
		task = &openTask{Task: agentproto.Task{StartedAt: update.StartedAt}}
		if tool := m.tool(update.ToolID); tool != nil {
			task.StartedAt, task.recent = tool.StartedAt, appendTail(nil, tool.output.String(), lastLineBytes)
		} else if task.StartedAt.IsZero() {
			task.StartedAt = m.Now()
		}
		m.tasks = append(m.tasks, task)
	}
	update.StartedAt, update.LastLine = task.StartedAt, lastLine(task.recent)
	if reflect.DeepEqual(update, task.Task) {
		return
	}
	task.Task = update
	if update.State == agentproto.WorkRunning {
		m.emit(update)
	} else {
		m.endTask(task, update.State)
		if from == m.current && task.MayWake() {
			m.wakes = wakes{owed: m.wakes.owed + 1}
		}
	}
}

func (m *Machine) addTaskOutput(id, text string) {
	if task := m.task(id); task != nil {
		task.recent = appendTail(task.recent, text, lastLineBytes)
		if task.Kind == agentproto.TaskSubagent {
			task.said = appendTail(task.said, text, reportBytes)
		}
		task.pace.request(m.Now())
		m.flushOutput()
	}
}

// reportBytes is how much of a subagent's last words a hand-off can pass on.
const reportBytes = 6 << 10

func (m *Machine) endTask(task *openTask, state agentproto.WorkState) {
	if task.killed {
		state = agentproto.WorkStopped
	}
	task.State, task.EndedAt = state, m.Now()
	if task.said != nil {
		task.Report = strings.TrimSpace(strings.ToValidUTF8(string(task.said), ""))
	}
	if line := lastLine(task.recent); line != "" {
		task.LastLine = line
	}
	m.tasks = slices.DeleteFunc(slices.Clone(m.tasks), func(t *openTask) bool { return t == task })
	m.withdraw(agentproto.Withdrawn, func(a agentproto.Approval) bool { return a.TaskID == task.TaskID })
	for _, tool := range m.tools {
		if task.ToolID != "" && tool.ParentID == task.ToolID {
			m.endTool(tool, agentproto.WorkStopped)
		}
	}
	m.emit(task.Task)
}

// updateDetached takes the whole list of an agent's detached processes.
func (m *Machine) updateDetached(from AgentID, live []agentproto.Task) {
	for _, task := range m.tasks {
		listed := slices.ContainsFunc(live, func(t agentproto.Task) bool { return Qualify(from, t.TaskID) == task.TaskID })
		if task.Kind == agentproto.TaskDetached && ownedBy(from)(task.TaskID) && !listed {
			m.endTask(task, agentproto.WorkCompleted)
		}
	}
	for _, task := range live {
		if m.task(Qualify(from, task.TaskID)) == nil {
			m.updateTask(from, task)
		}
	}
}

// KillTask ends one task.
func (m *Machine) KillTask(id string) error {
	task := m.task(id)
	if task == nil {
		return agentproto.Errorf(agentproto.CodeNotFound, "that task is not running")
	}
	if isSurvivor(id) {
		return agentproto.Errorf(agentproto.CodeFailed, "magi could not kill that process; it may belong to another user, so end it by hand")
	}
	task.killed = true
	from, own := unqualify(id)
	m.do(KillTask{Agent: from, TaskID: own, Detached: task.Kind == agentproto.TaskDetached})
	return nil
}

// Background has the working agent go on without waiting for its commands.
func (m *Machine) Background() error {
	from, running := m.agent(m.current)
	if !running || !from.ready || m.phase != working {
		return agentproto.Errorf(agentproto.CodeNotFound, "no command is running")
	}
	m.do(Background{Agent: from.id})
	return nil
}

// flushOutput logs the live tails and last lines that are due.
func (m *Machine) flushOutput() {
	for _, tool := range m.tools {
		if !tool.pace.take(m.Now()) {
			continue
		}
		// A character that is cut in two waits for its other half.
		whole := plaintext.WholeRunes(tool.unlogged)
		if whole > 0 {
			m.emit(agentproto.ToolOutput{ToolID: tool.ToolID, Text: string(tool.unlogged[:whole]), Gap: tool.gap})
			tool.unlogged, tool.gap = tool.unlogged[whole:], false
		}
	}
	for _, task := range m.tasks {
		if !task.pace.take(m.Now()) {
			continue
		}
		if line := lastLine(task.recent); line != task.LastLine {
			task.LastLine = line
			m.emit(task.Task)
		}
	}
}

func lastLine(output []byte) string {
	text := strings.TrimSpace(plaintext.Strip(string(output[:plaintext.WholeRunes(output)])))
	return plaintext.Head(plaintext.Line(text[strings.LastIndexByte(text, '\n')+1:]), shownLineBytes)
}

// closeForeground closes what only a turn could have finished.
func (m *Machine) closeForeground(from AgentID) {
	m.withdraw(agentproto.Withdrawn, func(a agentproto.Approval) bool { return ownedBy(from)(a.ApprovalID) && a.TaskID == "" })
	for _, tool := range m.tools {
		switch {
		case !ownedBy(from)(tool.ToolID) || m.isTask(tool.ParentID):
		case m.isTask(tool.ToolID):
			m.endTool(tool, agentproto.WorkBackground)
		default:
			m.endTool(tool, agentproto.WorkStopped)
		}
	}
}

// closeWork ends the tool calls and tasks whose ids match.
func (m *Machine) closeWork(state agentproto.WorkState, match func(id string) bool) {
	for _, tool := range m.tools {
		if match(tool.ToolID) {
			m.endTool(tool, state)
		}
	}
	for _, task := range m.tasks {
		if match(task.TaskID) {
			m.endTask(task, state)
		}
	}
}
