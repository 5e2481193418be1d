package machine

import (
	"magi/agentproto"
	"magi/internal/agent"
)

// Own has the tasks for what the person's own commands detached. Those outlive a Stop, so it is no
// agent that starts and closes, and its reports are always taken.
const Own AgentID = "own"

func isOwn(taskID string) bool { return ownedBy(Own)(taskID) }

// outlastsStop reports whether a task goes on after a Stop.
func outlastsStop(taskID string) bool { return isSurvivor(taskID) || isOwn(taskID) }

// ownTasks names the running tasks that Own has.
func (m *Machine) ownTasks() (names []string) {
	for _, task := range m.tasks {
		if isOwn(task.TaskID) {
			names = append(names, task.Command)
		}
	}
	return names
}

func (m *Machine) applyOwn(data agentproto.Payload) {
	switch data := data.(type) {
	case Detached:
		m.updateDetached(Own, data.Tasks)
	case agent.TaskOutput:
		m.addTaskOutput(Qualify(Own, data.TaskID), data.Text)
	case agentproto.Notice:
		m.emit(data)
	}
}
