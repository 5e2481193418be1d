package machine

import (
	"time"

	"magi/agentproto"
	"magi/internal/clip"
)

// New returns a machine that takes a session over from its last host, however
// that ended. Recent is the end of the history, with whatever was left open.
func New(config Config, state agentproto.State, recent []agentproto.Event) *Machine {
	m := &Machine{Config: config, state: state}
	defer m.settle()

	m.withdraw(agentproto.Abandoned, func(agentproto.Approval) bool { return true })
	m.closeLeftovers(recent)
	m.recoverTasks()
	m.recoverQueue()

	if state.Stopping { // the keepers finished the job
		m.emit(m.stopReport(nil))
	}
	// No checkpoint ends these runs: it would take in the person's edits since.
	switch {
	case state.Run == nil:
	case state.Stopping:
		m.emit(finished(agentproto.Cancelled, nil))
	case state.Limit != nil && !state.Run.NoWait:
		m.recoverLimit(*state.Limit)
	default:
		m.recoverUnsent()
		m.emit(finished(agentproto.Failed, &agentproto.Failure{
			Class:   agentproto.FailureInterrupted,
			Message: "The session's host ended in the middle of this run.",
			Advice:  adviceFor(agentproto.FailureInterrupted),
		}))
	}
	return m
}

func (m *Machine) closeLeftovers(recent []agentproto.Event) {
	for _, event := range recent {
		switch data := event.Data.(type) {
		case agentproto.MessageDelta:
			m.emitWhole(agentproto.MessageReconcile{MessageID: data.MessageID, Kind: data.Kind, Partial: true, Text: data.Text})
		case agentproto.Tool:
			if data.State == agentproto.WorkRunning {
				tool := &openTool{Tool: data, output: clip.Output()}
				tool.output.Add(data.Output)
				m.tools = append(m.tools, tool)
			}
		case agentproto.ToolOutput:
			if tool := m.tool(data.ToolID); tool != nil {
				tool.output.Add(data.Text)
			}
		}
	}
	m.closeWork(agentproto.WorkInterrupted, func(string) bool { return true })
}

func (m *Machine) recoverQueue() {
	switch {
	case m.state.QueueHeld:
		for _, entry := range m.state.Queue {
			m.held = append(m.held, entry.MessageID)
			m.unsteer(entry.MessageID)
		}
	case m.state.Limit != nil && m.state.Limit.ResumeAt.IsZero() && !m.policy().NoWait:
		// The run waits for a person, and the queue with it.
	default:
		// The notice of a delegated task is still owed to the agent.
		m.holdIf(func(entry agentproto.InputQueued) bool { return entry.TaskID == "" })
	}
}

// recoverTasks ends the tasks that died with the host. A delegated session has
// a host of its own, and is watched again.
func (m *Machine) recoverTasks() {
	for _, running := range m.state.RunningTasks() {
		task := &openTask{Task: running}
		m.tasks = append(m.tasks, task)
		if running.Kind != agentproto.TaskDelegated {
			m.endTask(task, agentproto.WorkInterrupted)
			continue
		}
		m.useHelper(Delegates)
		_, running.TaskID = unqualify(running.TaskID)
		m.do(WatchChild{Task: running})
		if m.state.Stopping {
			_ = m.KillTask(task.TaskID) // it is running
		}
	}
}

// recoverLimit arms a resume again. One that is overdue asks first: the person
// may have done the work some other way since.
func (m *Machine) recoverLimit(limit agentproto.Limit) {
	m.phase, m.limit = waiting, streak{attempts: limit.Attempt, since: m.Now(), lastReset: limit.ResetAt}
	if m.due(limit.ResumeAt) {
		limit.ResumeAt = time.Time{}
		m.emit(limit)
	}
}
