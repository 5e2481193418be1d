package machine

import (
	"errors"
	"fmt"

	"magi/agentproto"
	"magi/internal/agent"
)

// Delegation is capped, so that agents cannot multiply without end.
const (
	maxDelegationDepth = 2
	maxDelegatedTasks  = 4
)

// Delegate adds a delegated task, if one more is allowed. It calls create to
// store the child's session, and returns the task's id.
func (m *Machine) Delegate(from AgentID, prompt string, create func() (childID string, err error)) (string, error) {
	switch _, running := m.agent(from); {
	case !running:
		return "", errors.New("the session was stopped")
	case m.state.Origin.Depth >= maxDelegationDepth:
		return "", fmt.Errorf("tasks may be delegated only %d deep; do this one yourself", maxDelegationDepth)
	}
	return m.startChild(agentproto.Task{Command: prompt}, prompt, create)
}

// Review is Delegate for a review that the person asked for.
func (m *Machine) Review(reviewer, prompt string, create func() (childID string, err error)) error {
	defer m.settle()
	if m.state.Stopping {
		return errors.New("the session is being stopped; try again in a moment")
	}
	_, err := m.startChild(agentproto.Task{Command: "Review of the changes", Reviewer: reviewer}, prompt, create)
	return err
}

func (m *Machine) startChild(task agentproto.Task, prompt string, create func() (childID string, err error)) (string, error) {
	delegated := 0
	for _, other := range m.tasks {
		if other.Kind == agentproto.TaskDelegated && !other.Attempt {
			delegated++
		}
	}
	if delegated >= maxDelegatedTasks {
		return "", fmt.Errorf("%d delegated tasks are running already; wait for one, or cancel one", delegated)
	}
	childID, err := create()
	if err != nil {
		return "", err
	}
	task.TaskID, task.ChildID, task.Kind, task.State = childID, childID, agentproto.TaskDelegated, agentproto.WorkRunning
	m.useHelper(Delegates)
	m.updateTask(Delegates, task)
	m.do(WatchChild{Task: task, Prompt: prompt})
	return childID, nil
}

// childEnded ends a delegated task and, in the same commit, queues the notice
// of it, so that a crash can neither lose the notice nor double it. The notice
// comes first, so that a reader never sees the session with nothing to do.
func (m *Machine) childEnded(ended agent.ChildEnded) {
	task := m.task(Qualify(Delegates, ended.Task.TaskID))
	if task == nil {
		return
	}
	if ended.Notice != "" && !task.killed {
		notice := agentproto.Message{MessageID: m.NewID(), Text: ended.Notice, TaskID: task.TaskID}
		m.enqueue(agentproto.InputQueued{Message: notice, Steer: true, Policy: m.policy()})
	}
	m.updateTask(Delegates, ended.Task)
}
