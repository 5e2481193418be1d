package machine

import (
	"magi/agentproto"
	"magi/internal/plaintext"
)

// Race starts a task for each of the models. Whoever watches one first makes its session.
func (m *Machine) Race(race agentproto.RaceStarted, models []string) error {
	defer m.settle()
	switch {
	case m.phase != idle || m.state.Stopping || m.rewinding:
		return agentproto.Errorf(agentproto.CodeBusy, "a run is open; wait for it or stop it, then race")
	case m.state.Race.Running():
		return agentproto.Errorf(agentproto.CodeBusy, "the last race is still on; wait for it or stop it")
	}
	if m.state.Title == "" {
		m.Rename(race.Text)
	}
	m.emit(race)
	m.useHelper(Delegates)
	for _, model := range models {
		id := m.NewID()
		task := agentproto.Task{
			TaskID: id, ChildID: id, Kind: agentproto.TaskDelegated, State: agentproto.WorkRunning,
			Attempt: true, Command: plaintext.Head(model, commandBytes),
		}
		m.updateTask(Delegates, task)
		m.do(WatchChild{Task: task, Prompt: race.Text})
	}
	return nil
}

// byAttempt reports whether a request comes from an attempt, which goes by the race's policy.
func (m *Machine) byAttempt(r Request) bool {
	task := m.task(r.TaskID)
	return task != nil && task.Attempt
}

// worksHere reports whether a task is an agent at work in the session's own folder.
func worksHere(task agentproto.Task) bool { return task.IsAgent() && !task.Attempt }
