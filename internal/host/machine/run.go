package machine

import (
	"cmp"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

// interruptTimeout is how long an agent may take to honour an interrupt before
// it is taken for hung. OpenCode waits 3 s on a command that ignores SIGTERM.
const interruptTimeout = 8 * time.Second

// turn is an agent's work within a run. A run has more than one after a limit,
// or if a steer came too late.
type turn struct {
	id    string
	agent AgentID
	// sent are the messages that it began with, and told is where its preface ended.
	sent []string
	told int64
	// steered are the queued messages that its agent was handed since.
	steered []string
	// heard is set once the agent shows that it has the conversation so far.
	heard       bool
	interrupted bool
	giveUpAt    time.Time
	mark        string // the agent's name for the turn's end
}

func (m *Machine) startRun(run agentproto.RunStarted, messages ...agentproto.Message) {
	selection := m.state.Selection
	run.Provider = cmp.Or(run.Provider, selection.Provider)
	if run.Provider == selection.Provider {
		run.Model, run.Effort = selection.Model, selection.RequestedEffort
	}
	m.emitIn(m.NewID(), run)
	for _, message := range messages {
		m.emit(agentproto.InputPersisted{Message: message})
	}
	m.phase, m.limit = preparing, streak{}
	m.prepare()
}

// Checkpointed reports a TakeCheckpoint. The checkpoint is nil outside a
// repository, and when there is a problem.
func (m *Machine) Checkpointed(asked TakeCheckpoint, checkpoint *agentproto.Checkpoint, problem error) {
	defer m.settle()
	if m.state.Run == nil || m.state.Run.RunID != asked.RunID {
		return
	}
	if problem != nil {
		m.notify("The files were not recorded, so this run may not be rewound: " + problem.Error())
	} else if checkpoint != nil {
		m.emit(*checkpoint)
	}
	m.recorded()
	switch {
	case asked.After:
		m.phase = idle
		m.emit(m.end)
	case m.phase == preparing && !m.state.Stopping:
		m.dispatch()
	}
}

// dispatch gives the selected provider a turn, with every message that waits.
func (m *Machine) dispatch() {
	for _, entry := range m.steers() {
		m.emit(agentproto.InputPersisted{Message: entry.Message, Steered: true})
	}
	selection, settings := m.state.Selection, m.settings()
	m.useAgent(selection.Provider, settings)

	m.phase, m.turn = working, turn{id: m.NewID(), agent: m.current, told: m.state.Pos}
	for _, message := range m.state.Unsent {
		m.turn.sent = append(m.turn.sent, message.MessageID)
	}
	send := Send{
		Agent:   m.current,
		Turn:    agent.Turn{ID: m.turn.id, Messages: m.state.Unsent, Settings: settings},
		Knows:   m.state.Agents[selection.Provider],
		Through: m.state.Pos,
	}
	send.Current = m.state.LastAgent == selection.Provider && send.Knows.Seen > 0
	if last := m.state.LastAgent; last != "" && !send.Current {
		send.Handoff = &agentproto.Handoff{From: last, To: selection.Provider}
	}
	m.do(send)
}

// settings are those of a turn that would begin now.
func (m *Machine) settings() agent.Settings {
	selection := m.state.Selection
	settings := agent.Settings{Model: selection.Model, Effort: selection.RequestedEffort, Access: m.access()}
	if settings.Effort == agentproto.DefaultEffort {
		settings.Effort = ""
	}
	return settings
}

// policy is that of the open run or, for work that outlives it, the last.
func (m *Machine) policy() agentproto.Policy {
	if run := cmp.Or(m.state.Run, m.state.LastRun); run != nil {
		return run.Policy
	}
	return agentproto.Policy{}
}

// taken notes that the current agent has a message in its history.
func (m *Machine) taken(messageID string) {
	if entry, ok := m.queued(messageID); ok {
		m.emit(agentproto.InputPersisted{Message: entry.Message, Steered: true})
		m.unhold(messageID)
	}
	m.turn.heard = true
	m.sync(messageID)
}

// sync records how much of the conversation the agent with the turn now has.
func (m *Machine) sync(taken ...string) {
	from, ok := m.agent(m.turn.agent)
	if !ok || !m.turn.heard {
		return
	}
	told := max(m.turn.told, m.state.Agents[from.provider].Told)
	m.emit(agentproto.AgentSynced{
		Provider: from.provider,
		Binding:  agentproto.Binding{Resume: from.resume, Seen: m.state.Pos, Told: told, Mark: m.turn.mark},
		Taken:    taken,
	})
}

// closeTurn closes what a turn leaves open, and says whether it was interrupted.
func (m *Machine) closeTurn(outcome agentproto.Outcome) (interrupted bool) {
	m.closeMessages(outcome != agentproto.Completed)
	m.closeForeground(m.turn.agent)
	if outcome == agentproto.Completed {
		// Whatever the driver said, an answered prompt must not be sent again.
		m.turn.heard = true
		m.sync(m.turn.sent...)
	} else {
		m.sync()
	}
	interrupted = m.turn.interrupted
	m.turn = turn{}
	m.answerTakeBacks() // before the next turn takes them
	return interrupted
}

func (m *Machine) endTurn(outcome agentproto.Outcome, failure *agentproto.Failure) {
	from, _ := m.agent(m.turn.agent)
	m.endTurnOf(from, outcome, failure)
}

func (m *Machine) endTurnOf(from instance, outcome agentproto.Outcome, failure *agentproto.Failure) {
	provider := cmp.Or(from.provider, m.state.Selection.Provider)
	refused := m.refused(from, failure)
	switch interrupted := m.closeTurn(outcome); {
	case outcome == agentproto.Failed && len(refused) > 0:
		m.handBack(refused, *failure)
	case outcome == agentproto.Completed && !interrupted && len(m.state.Unsent)+len(m.steers()) > 0:
		m.dispatch()
	case outcome == agentproto.Completed && len(m.state.Unsent) == 0: // a wake may have completed without the prompt
		m.finish(agentproto.Completed, nil)
	case interrupted:
		m.finish(agentproto.Cancelled, nil)
	case outcome == agentproto.Cancelled:
		m.Hold()
		m.finish(agentproto.Cancelled, nil)
	default:
		m.failed(provider, *cmp.Or(failure, &agentproto.Failure{Class: agentproto.FailureOther, Message: "the agent gave no reason"}))
	}
}

// fail ends the run. The queue is held, or each message would fail in its turn.
func (m *Machine) fail(failure agentproto.Failure) {
	failure.Advice = cmp.Or(failure.Advice, adviceFor(failure.Class))
	m.Hold()
	m.finish(agentproto.Failed, &failure)
}

func adviceFor(class agentproto.FailureClass) string {
	const kept = "The prompt is kept: /resume tries it again"
	switch class {
	case agentproto.FailureAuth:
		return "Log in or mend the key; `magi doctor` says how. " + kept + "."
	case agentproto.FailureSetup:
		return "The prompt is kept. Fix that with a ! command, or leave it to the agent: /retry sends the prompt without the setup."
	case agentproto.FailureBilling:
		return "Check the account's plan or credit. " + kept + ", and /model picks another provider."
	case agentproto.FailureContext:
		return "The conversation is too large for this model. Compact it, /rewind, or pick another with /model."
	case agentproto.FailureConnection:
		return "Check the network and the provider's address. " + kept + "."
	default:
		return kept + "."
	}
}

func (m *Machine) finish(outcome agentproto.Outcome, failure *agentproto.Failure) {
	if m.state.Limit != nil { // or a crash during the checkpoint would arm it again
		m.emit(agentproto.ResumeCancelled{})
	}
	m.abandonSetup()
	m.phase, m.end = finishing, finished(outcome, failure)
	m.do(TakeCheckpoint{RunID: m.state.Run.RunID, After: true, Cancelled: outcome == agentproto.Cancelled})
}

func finished(outcome agentproto.Outcome, failure *agentproto.Failure) agentproto.RunFinished {
	end := agentproto.RunFinished{Outcome: outcome, Failure: failure}
	if failure != nil {
		end.ErrorCode = &failure.Class
	}
	return end
}

// Interrupt ends the turn or cancels the resume, and holds the queue. Tasks live on.
func (m *Machine) Interrupt() {
	defer m.settle()
	m.Hold()
	// During a run, a command of the person's is a task like any other.
	if _, ok := m.agent(Shell); ok && m.phase == idle {
		m.do(Interrupt{Agent: Shell})
	}
	if m.state.Stopping || m.turn.interrupted {
		return
	}
	switch from, running := m.agent(m.current); m.phase {
	case preparing:
		if running { // it may have woken meanwhile
			m.do(Interrupt{Agent: from.id})
		}
		m.finish(agentproto.Cancelled, nil)
	case waiting:
		m.finish(agentproto.Cancelled, nil)
	case working:
		m.turn.interrupted = true
		if !from.ready { // the prompt need never reach it
			m.dropAgent(from.id, agentproto.WorkStopped)
			m.endTurn(agentproto.Cancelled, nil)
			return
		}
		m.turn.giveUpAt = m.Now().Add(interruptTimeout)
		m.do(Interrupt{Agent: from.id})
	case idle, finishing:
	}
}

// Resume resumes a limited run now, or tries a failed one again.
func (m *Machine) Resume() error {
	defer m.settle()
	switch last := m.state.LastRun; {
	case m.canResume():
		m.resume()
	case m.phase == idle && last != nil && last.Returned && len(m.state.Unsent) == 0:
		return agentproto.Errorf(agentproto.CodeNotFound, "the last prompt was handed back, so there is nothing to try again; send it anew")
	case m.phase == idle && !m.state.Stopping && !m.rewinding && last != nil && last.Outcome == agentproto.Failed:
		m.startRun(agentproto.RunStarted{Cause: agentproto.CauseRetry})
	default:
		return agentproto.Errorf(agentproto.CodeNotFound, "there is no limited or failed run to resume")
	}
	return nil
}
