package machine

import (
	"fmt"

	"magi/agentproto"
)

// SetupSucceeded records that the worktree needs no setup any more.
type SetupSucceeded struct{}

func (SetupSucceeded) effect() {}

// prepare does what comes before a run's first turn: a new worktree's setup, and then the checkpoint.
func (m *Machine) prepare() {
	if !m.needsSetup() {
		m.record()
		return
	}
	setup := m.Setup
	setup.ToolID, setup.Name = m.NewID(), agentproto.SetupTool
	m.setupTool = Qualify(Shell, setup.ToolID)
	m.useHelper(Shell)
	m.do(setup)
}

func (m *Machine) needsSetup() bool {
	return m.Setup.Command != "" && !m.setupFailed() && !m.agentWorkedHere()
}

// agentWorkedHere leaves out what an agent did before the session was copied to this folder.
func (m *Machine) agentWorkedHere() bool {
	for _, binding := range m.state.Agents {
		if m.state.Fork == nil || binding.Seen > m.state.Fork.Pos {
			return true
		}
	}
	return false
}

// setupFailed reports whether the person goes on although they were told of that.
func (m *Machine) setupFailed() bool {
	last := m.state.LastRun
	return last != nil && last.Failure != nil && last.Failure.Class == agentproto.FailureSetup
}

func (m *Machine) setupEnded(tool agentproto.Tool) {
	m.setupTool = ""
	if m.phase != preparing || m.state.Stopping {
		return
	}
	switch tool.State {
	case agentproto.WorkCompleted:
		m.Setup = RunShell{}
		m.do(SetupSucceeded{})
		m.prepare()
	default:
		how := "was stopped"
		if tool.ExitCode != nil {
			how = fmt.Sprintf("failed with exit code %d", *tool.ExitCode)
		} else if tool.State == agentproto.WorkFailed {
			how = "failed"
		}
		message := fmt.Sprintf("the worktree's setup, `%s`, %s, so the prompt was not sent", tool.Subject, how)
		if last := lastLine([]byte(tool.Output)); last != "" {
			message += ": " + last
		}
		m.fail(agentproto.Failure{Class: agentproto.FailureSetup, Message: message})
	}
}

// abandonSetup ends the setup of a run that is cancelled. The next run starts it again.
func (m *Machine) abandonSetup() {
	if m.setupTool != "" {
		_, id := unqualify(m.setupTool)
		m.do(KillTask{Agent: Shell, TaskID: id})
		m.setupTool = ""
	}
}
