package machine

import (
	"slices"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// Stop ends the turn, the resume and every task, holds the queue, and names what
// was running. From here on, whatever the agents report is ignored.
//
// The host does not wait to be told: it is ending every process already, and
// calls Stopped when they are gone.
func (m *Machine) Stop() agentproto.StopFinished {
	defer m.settle()
	m.Hold()
	if m.state.Stopping {
		return m.stopReport(nil)
	}
	m.effects = slices.DeleteFunc(m.effects, func(effect Effect) bool { return !outlivesStop(effect) })
	m.emit(agentproto.StopStarted{})
	m.stopped = m.runningWork()
	m.closeMessages(true)
	m.withdraw(agentproto.Withdrawn, func(agentproto.Approval) bool { return true })
	m.sync()
	m.turn, m.agents, m.current, m.postponed = turn{}, nil, "", nil
	m.early, m.recording = early{}, recording{}
	return m.stopReport(nil)
}

func (m *Machine) stopReport(left []agentproto.Process) agentproto.StopFinished {
	return agentproto.StopFinished{
		Stopped: append([]string{}, m.stopped...), Survivors: append([]agentproto.Process{}, left...),
		Kept: m.ownTasks(), Inexact: m.InexactStop,
	}
}

// outlivesStop reports whether an effect that was decided before a Stop is still wanted.
func outlivesStop(effect Effect) bool {
	switch effect := effect.(type) {
	case TookBack:
		return true
	case TakeCheckpoint:
		return effect.After
	}
	return false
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
		if !outlastsStop(task.TaskID) {
			names = append(names, task.Command)
		}
	}
	return names
}

// Stopped ends a Stop. Left are the processes that would not die.
func (m *Machine) Stopped(left []agentproto.Process) {
	defer m.settle()
	m.closeWork(agentproto.WorkStopped, func(id string) bool { return !outlastsStop(id) })
	m.emit(m.stopReport(left))
	if m.phase != idle && m.phase != finishing {
		m.finish(agentproto.Cancelled, nil)
	}
}

// survivors owns the tasks that stand for processes which would not die.
const survivors AgentID = "survivor"

func isSurvivor(taskID string) bool { return ownedBy(survivors)(taskID) }

// Survived takes the whole list of the processes that have outlived their agent's end.
func (m *Machine) Survived(live []agentproto.Task) { m.updateDetached(survivors, live) }

// Stopping reports whether a Stop, or the end of a run, is still under way.
func (m *Machine) Stopping() bool { return m.state.Stopping || m.phase == finishing }
