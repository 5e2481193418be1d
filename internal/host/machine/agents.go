package machine

import (
	"errors"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/clip"
	"magi/internal/plaintext"
)

const (
	// agentIDBytes keeps ids short, and apart from those of the session's earlier hosts.
	agentIDBytes = 8
	// maxPostponedOutput keeps a flood from piling up while a checkpoint is taken.
	maxPostponedOutput = 128
)

// instance is an agent that has been started.
type instance struct {
	id       AgentID
	provider string // empty for Shell and Delegates
	resume   string
	ready    bool
	gated    bool // see agent.Gated
	// stale is set when its history is no longer the conversation's.
	stale bool
	// folders are those that its own settings add.
	folders []string
}

type report struct {
	from AgentID
	data agentproto.Payload
}

// Qualify returns the session's id for an agent's tool call, task or approval.
func Qualify(from AgentID, id string) string {
	if id == "" {
		return ""
	}
	return string(from) + "." + id
}

func unqualify(id string) (AgentID, string) {
	from, own, _ := strings.Cut(id, ".")
	return AgentID(from), own
}

func ownedBy(from AgentID) func(id string) bool {
	return func(id string) bool { return strings.HasPrefix(id, string(from)+".") }
}

func (m *Machine) agentIndex(id AgentID) int {
	return slices.IndexFunc(m.agents, func(a instance) bool { return a.id == id })
}

func (m *Machine) agent(id AgentID) (instance, bool) {
	if i := m.agentIndex(id); i >= 0 {
		return m.agents[i], true
	}
	return instance{}, false
}

// useAgent makes the provider's agent the current one, starting it if need be.
// An agent that is left with tasks keeps running for them.
func (m *Machine) useAgent(provider string, settings agent.Settings) {
	before, _ := m.agent(m.current)
	m.current = m.usableAgent(provider)
	if m.current == "" {
		m.current = m.startAgent(provider, settings)
	}
	if m.current == m.early.id {
		m.adoptEarly()
	}
	if before.id != m.current && m.hasTasks(before.id) {
		m.emit(agentproto.Notice{Text: "The tasks that " + before.provider + " started keep running."})
	}
}

// usableAgent returns the provider's agent that can take the next turn, if one runs.
func (m *Machine) usableAgent(provider string) AgentID {
	if i := slices.IndexFunc(m.agents, func(a instance) bool { return a.provider == provider && !a.stale }); i >= 0 {
		return m.agents[i].id
	}
	return ""
}

func (m *Machine) startAgent(provider string, settings agent.Settings) AgentID {
	binding := m.state.Agents[provider]
	start := StartAgent{Agent: AgentID(plaintext.Head(m.NewID(), agentIDBytes)), Provider: provider, Resume: binding.Resume, Settings: settings}
	if binding.Fork {
		start.ForkAt = binding.Mark
	}
	m.agents = append(m.agents, instance{id: start.Agent, provider: provider, resume: binding.Resume})
	m.do(start)
	return start.Agent
}

// useHelper starts Shell or Delegates, if it does not run.
func (m *Machine) useHelper(id AgentID) {
	if _, running := m.agent(id); !running {
		m.agents = append(m.agents, instance{id: id, ready: true})
		m.do(StartAgent{Agent: id})
	}
}

func (m *Machine) hasTasks(id AgentID) bool {
	return slices.ContainsFunc(m.tasks, func(t *openTask) bool { return ownedBy(id)(t.TaskID) })
}

// releaseAgents closes the agents that have no conversation, task or prompt to
// wait for, and the current one too for a long wait.
func (m *Machine) releaseAgents() {
	if len(m.postponed) > 0 {
		return // they may tell of new work
	}
	resting := m.canResume() && m.wakes.owed == 0 && (m.resumeTime().IsZero() || m.resumeTime().Sub(m.Now()) > longWait)
	for _, a := range slices.Backward(m.agents) {
		if a.provider != "" && (a.id != m.current || resting) && !m.hasTasks(a.id) && !m.awaitsPrompt(a) {
			m.dropAgent(a.id, agentproto.WorkStopped)
		}
	}
}

// dropAgent closes an agent, and ends whatever it has open in the given state.
func (m *Machine) dropAgent(id AgentID, state agentproto.WorkState) {
	if id == m.turn.agent {
		m.closeMessages(true)
		m.sync()
	}
	m.withdraw(agentproto.Withdrawn, func(a agentproto.Approval) bool { return ownedBy(id)(a.ApprovalID) })
	m.closeWork(state, ownedBy(id))
	m.agents = slices.DeleteFunc(slices.Clone(m.agents), func(a instance) bool { return a.id == id })
	if m.current == id {
		m.current = ""
	}
	if m.early.id == id {
		m.early = early{}
	}
	m.do(CloseAgent{Agent: id})
}

// exited handles an agent that died or never started.
func (m *Machine) exited(from instance, err error) {
	hadTurn := m.phase == working && m.turn.agent == from.id
	lost := hadTurn && errors.Is(err, agent.ErrSessionLost) && from.resume != "" && !m.turn.interrupted
	if !hadTurn && m.hasTasks(from.id) {
		m.notify(err.Error())
	}
	m.dropAgent(from.id, agentproto.WorkFailed)
	switch {
	case lost:
		m.notify(from.provider + " no longer has this conversation, so it carries on from magi's log.")
		m.emit(agentproto.AgentSynced{Provider: from.provider})
		m.dispatch()
	case hadTurn:
		m.endTurnOf(from, agentproto.Failed, agent.FailureOf(err))
	}
}

// Report takes what an agent emitted.
func (m *Machine) Report(from AgentID, data agentproto.Payload) {
	defer m.settle()
	output, open := m.isOutput(from, data)
	switch {
	case from == Own:
		m.applyOwn(data)
	case m.early.id != "" && from == m.early.id:
		m.keepEarly(data)
	case !m.betweenRuns() || open:
		m.apply(report{from, data})
	case !output || len(m.postponed) < maxPostponedOutput:
		m.postponed = append(m.postponed, report{from, data})
	}
}

// isOutput reports whether data is a command's output, and that of one already open.
func (m *Machine) isOutput(from AgentID, data agentproto.Payload) (output, open bool) {
	switch data := data.(type) {
	case agentproto.ToolOutput:
		return true, m.tool(Qualify(from, data.ToolID)) != nil
	case agent.TaskOutput:
		return true, m.task(Qualify(from, data.TaskID)) != nil
	}
	return false, false
}

func (m *Machine) apply(r report) {
	i := m.agentIndex(r.from)
	if i < 0 {
		return
	}
	from := m.agents[i]
	switch data := r.data.(type) {
	case Ready:
		m.agents[i].ready, m.agents[i].gated = true, data.Gated
	case agent.Bound:
		m.agents[i].resume = data.Resume
	case agent.Exited:
		m.exited(from, data.Err)
	case agent.Woke:
		m.woke(from, data)
	case Request:
		m.request(from, data)
	case agent.Folders:
		m.agents[i].folders = data.Paths
	case agentproto.ApprovalResolved:
		m.withdraw(data.Decision, func(a agentproto.Approval) bool { return a.ApprovalID == Qualify(from.id, data.ApprovalID) })
	case agentproto.Tool:
		m.updateTool(from.id, data)
	case agentproto.ToolOutput:
		m.addToolOutput(Qualify(from.id, data.ToolID), data.Text)
	case agentproto.Task:
		m.updateTask(from.id, data)
	case agent.TaskOutput:
		m.addTaskOutput(Qualify(from.id, data.TaskID), data.Text)
	case Detached:
		m.updateDetached(from.id, data.Tasks)
	case agent.ChildEnded:
		m.childEnded(data)
	case agentproto.Notice:
		data.Text = plaintext.Head(data.Text, clip.FailureBytes)
		m.emit(data)
	default:
		if from.id == m.current {
			m.applyConversation(from, data)
		}
	}
}

// applyConversation takes what only the current agent has a say in.
func (m *Machine) applyConversation(from instance, data agentproto.Payload) {
	switch data := data.(type) {
	case agentproto.MessageDelta:
		m.addText(from.id, data)
	case agentproto.MessageReconcile:
		m.reconcile(from.id, data)
	case agent.Taken:
		m.taken(data.MessageID)
	case NotSteered:
		m.notSteered(data)
	case NotWithdrawn:
		m.notWithdrawn(data)
	case agent.TurnEnded:
		if m.phase == working && data.TurnID == m.turn.id {
			m.turn.mark = data.Mark
			m.endTurn(data.Outcome, data.Failure)
		}
	case agentproto.Retry:
		if m.phase == working {
			data.Reason, data.RetryAt = plaintext.Head(data.Reason, clip.FailureBytes), m.plausible(data.RetryAt)
			m.emit(data)
		}
	case agentproto.CommandsChanged:
		if !slices.Equal(data.Commands, m.state.Commands) {
			m.emit(data)
		}
	case agentproto.Usage:
		data.Windows = slices.Clone(data.Windows)
		for i, window := range data.Windows {
			data.Windows[i].ResetAt = m.plausible(window.ResetAt)
		}
		m.emit(data)
	case agentproto.Todos, agentproto.Handoff:
		m.emit(data)
	}
}

// progress notes that the model is answering.
func (m *Machine) progress(from AgentID, finished bool) {
	if m.phase != working || m.turn.agent != from {
		return
	}
	m.turn.heard = true
	// Only finished work ends a streak: a stream that is cut each time must not
	// be tried for ever.
	if finished {
		m.limit.attempts = 0
	}
}

// RunShell runs a command of the person's.
func (m *Machine) RunShell(command string) error {
	if m.state.Stopping {
		return agentproto.Errorf(agentproto.CodeBusy, "the session is stopping; try again in a moment")
	}
	m.useHelper(Shell)
	m.do(RunShell{Command: command})
	return nil
}
