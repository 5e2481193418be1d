package machine

import (
	"slices"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// Stop ends the turn, the resume, every task and every process, and holds the
// queue. From here on, whatever the agents report is ignored.
func (m *Machine) Stop() {
	m.hold()
	if m.state.Stopping {
		return
	}
	m.emit(agentproto.StopStarted{})
	m.stopped = m.runningWork()
	m.closeMessages(true)
	m.withdraw(agentproto.Withdrawn, func(agentproto.Approval) bool { return true })
	m.sync()
	m.turn, m.agents, m.current, m.postponed = turn{}, nil, "", nil
	m.do(StopAll{})
}

// runningWork names the commands and tasks that are running.
func (m *Machine) runningWork() []string {
	names := []string{}
	for _, tool := range m.tools {
		asking := slices.ContainsFunc(m.state.Approvals, func(a agentproto.Approval) bool { return a.ToolID == tool.ToolID })
		if tool.Kind == agentproto.ToolCommand && !asking && !m.isTask(tool.ToolID) {
			names = append(names, plaintext.Head(tool.Subject, commandBytes))
		}
	}
	for _, task := range m.tasks {
		if !isSurvivor(task.TaskID) {
			names = append(names, task.Command)
		}
	}
	return names
}

// Stopped reports a StopAll.
func (m *Machine) Stopped(left []agentproto.Process) agentproto.StopFinished {
	defer m.settle()
	m.closeWork(agentproto.WorkStopped, func(id string) bool { return !isSurvivor(id) })
	done := agentproto.StopFinished{Stopped: m.stopped, Survivors: append([]agentproto.Process{}, left...)}
	m.emit(done)
	if m.phase != idle && m.phase != finishing {
		m.finish(agentproto.Cancelled, nil)
	}
	return done
}

// survivors owns the tasks that stand for processes which would not die.
const survivors AgentID = "survivor"

func isSurvivor(taskID string) bool { return ownedBy(survivors)(taskID) }

// Survived takes the whole list of the processes that have outlived their agent's end.
func (m *Machine) Survived(live []agentproto.Task) { m.updateDetached(survivors, live) }

// Stopping reports whether a Stop, or the end of a run, is still under way.
func (m *Machine) Stopping() bool { return m.state.Stopping || m.phase == finishing }
