// Package machine makes a host's decisions: what to queue, steer, approve,
// resume, hand off and stop. It does no I/O and starts no goroutine.
//
// Each method is an input. The machine answers with events for the log, which
// it has already folded into its state, and effects for the host to carry out
// once those events are stored. What comes of an effect is another input.
//
//	idle ─▶ preparing ─▶ working ─▶ finishing ─▶ idle
//	                      ▲   │
//	                      └─ waiting (a limit)
package machine

import (
	"slices"
	"time"

	"magi/agentproto"
	"magi/internal/clip"
)

// Config is what a machine is given.
type Config struct {
	// Now must be the wall clock, with no monotonic reading: that one stands
	// still while a laptop sleeps.
	Now   func() time.Time
	NewID func() string

	AutoResume bool
	// Fallback says that there are providers to move to when a limit is longer
	// than FallbackAfter.
	Fallback      bool
	FallbackAfter time.Duration
	// Forks returns, for each provider, the end of the last turn that it can fork at.
	Forks func() map[string]agentproto.Binding
	// InexactStop says that the system lets a process get out of a Stop's sight.
	InexactStop bool
	// LoosestMode returns the loosest mode allowed: a delegated session's parent's.
	LoosestMode func() agentproto.Mode
	// Setup, if it has a Command, must succeed before the first turn.
	Setup RunShell
}

// phase is how far the open run has come.
type phase int

const (
	idle      phase = iota
	preparing       // the setup runs, or the turn waits for the checkpoint before it
	working         // an agent has a turn
	waiting         // for a limit to pass
	finishing       // the checkpoint after it is being taken
)

// Machine decides for one session.
type Machine struct {
	Config
	state   agentproto.State
	events  []agentproto.Event
	effects []Effect

	phase phase
	turn  turn                   // while working
	end   agentproto.RunFinished // while finishing
	limit streak
	wakes wakes
	// setupTool is the call that runs Setup, while preparing.
	setupTool string
	recording recording

	// agents are those that run, oldest first, and current has the conversation.
	agents  []instance
	current AgentID
	early   early
	// held names the queued messages that wait for the person's word.
	held      []string
	takeBacks []takeBack
	// stopped names what the Stop under way is ending.
	stopped   []string
	rewinding bool
	// postponed are reports that came between two runs, and belong to the second.
	postponed []report

	messages []*openMessage
	tools    []*openTool
	tasks    []*openTask
	// asked are the requests behind the open approvals.
	asked []Request
	// gated are the latest calls that the gate let through.
	gated []gatedCall
}

// State returns the session's state, including the events not yet drained.
func (m *Machine) State() agentproto.State { return m.state }

// Drain hands over the events and effects that have come about.
func (m *Machine) Drain() ([]agentproto.Event, []Effect) {
	events, effects := m.events, m.effects
	m.events, m.effects = nil, nil
	return events, effects
}

// Pending reports whether Drain has anything, and whether that is more than
// pieces of a stream, which can wait to be stored together.
func (m *Machine) Pending() (some, urgent bool) {
	urgent = len(m.effects) > 0 || slices.ContainsFunc(m.events, func(e agentproto.Event) bool {
		delta, ok := e.Data.(agentproto.MessageDelta)
		return !ok || delta.Part == 0
	})
	return urgent || len(m.events) > 0, urgent
}

// Busy reports whether work goes on that needs a host. A limited run that
// waits for a person needs none.
func (m *Machine) Busy() bool {
	resuming := m.phase == waiting && (m.limit.choosing || !m.state.Limit.ResumeAt.IsZero())
	return m.phase != idle && m.phase != waiting || resuming || m.state.Stopping || m.rewinding || m.wakes.owed > 0 ||
		len(m.tasks) > 0 || len(m.tools) > 0 || len(m.state.Approvals) > 0
}

// NextTick returns when Tick next has something to do; zero for never.
func (m *Machine) NextTick() time.Time {
	var next time.Time
	consider := func(t time.Time) {
		if !t.IsZero() && (next.IsZero() || t.Before(next)) {
			next = t
		}
	}
	consider(m.resumeTime())
	consider(m.turn.giveUpAt)
	consider(m.wakes.by)
	for _, wish := range m.takeBacks {
		consider(wish.giveUpAt)
	}
	for _, tool := range m.tools {
		consider(tool.pace.due)
	}
	for _, task := range m.tasks {
		consider(task.pace.due)
	}
	return next
}

// Tick does what has come due.
func (m *Machine) Tick() {
	defer m.settle()
	if m.due(m.resumeTime()) {
		m.resume()
	}
	if m.due(m.turn.giveUpAt) {
		m.notify("The agent ignored the interrupt, so it was ended, with its tasks.")
		m.dropAgent(m.turn.agent, agentproto.WorkStopped)
		m.endTurn(agentproto.Cancelled, nil)
	}
	m.flushOutput()
}

func (m *Machine) due(t time.Time) bool { return !t.IsZero() && !m.Now().Before(t) }

// emit logs an event of the open run.
func (m *Machine) emit(data agentproto.Payload) {
	runID := ""
	if m.state.Run != nil {
		runID = m.state.Run.RunID
	}
	m.emitIn(runID, data)
}

func (m *Machine) emitIn(runID string, data agentproto.Payload) {
	event := agentproto.Event{SessionID: m.state.SessionID, RunID: runID, Pos: m.state.Pos + 1, At: m.Now(), Data: data}
	m.events = append(m.events, event)
	m.state.Apply(event)
}

func (m *Machine) notify(warning string) { m.emit(agentproto.Notice{Text: warning, Warning: true}) }

func (m *Machine) do(effect Effect) { m.effects = append(m.effects, effect) }

// settle follows every input: it starts what may start, and lets go of agents
// that nothing needs.
func (m *Machine) settle() {
	m.applyPostponed()
	m.answerTakeBacks()
	if m.phase == idle && !m.state.Stopping && !m.rewinding {
		m.startQueued()
	}
	if m.mayBeginUnrecorded() {
		m.dispatch()
		m.applyPostponed()
	}
	m.explainRecording()
	m.steer()
	m.awaitWakes()
	m.releaseAgents()
}

func (m *Machine) applyPostponed() {
	for len(m.postponed) > 0 && !m.betweenRuns() {
		next := m.postponed[0]
		m.postponed = m.postponed[1:]
		m.apply(next)
	}
}

func (m *Machine) betweenRuns() bool { return m.phase == finishing || m.rewinding }

// Rename sets the title.
func (m *Machine) Rename(title string) {
	m.emit(agentproto.SessionRenamed{Title: clip.Title(title)})
}

// Move gives the session another folder.
func (m *Machine) Move(to agentproto.SessionMoved) error {
	if m.Busy() {
		return agentproto.Errorf(agentproto.CodeBusy, "it has work under way; wait for that or stop it, then move again")
	}
	m.emit(to)
	return nil
}

// Select sets the selection. Choosing another model is a way out of a limit.
func (m *Machine) Select(selection agentproto.Selection) {
	defer m.settle()
	before := m.state.Selection
	m.emit(agentproto.SelectionChanged{Selection: selection})
	if m.canResume() && (before.Provider != selection.Provider || before.Model != selection.Model) {
		m.limit = streak{}
		m.resume()
	}
}

// BeginRewind keeps any run from starting until EndRewind.
func (m *Machine) BeginRewind() error {
	if m.phase != idle || m.state.Stopping || m.rewinding {
		return agentproto.Errorf(agentproto.CodeBusy, "a run is open; wait for it or stop it, then try again")
	}
	if slices.ContainsFunc(m.state.RunningTasks(), worksHere) {
		return agentproto.Errorf(agentproto.CodeBusy, "another agent is at work on these files; wait for its task or kill it, then try again")
	}
	m.rewinding = true
	return nil
}

// EndRewind records a rewind; nil if there was none after all.
func (m *Machine) EndRewind(rewound *agentproto.Rewound) {
	defer m.settle()
	m.rewinding = false
	if rewound == nil {
		return
	}
	m.emit(*rewound)
	if rewound.Conversation {
		// The next turn needs another session of the agent's: a fork, or one from a brief.
		m.current = ""
		for i := range m.agents {
			m.agents[i].stale = true
		}
	}
}
