package agentproto

import (
	"maps"
	"slices"
	"time"
)

const (
	// keptFinishedTasks bounds State.Tasks in a session that runs all day.
	keptFinishedTasks = 20
	// keptUnsent bounds what failed runs pass on. An agent learns of older
	// messages from its brief.
	keptUnsent = 16
)

// Activity is what a session is doing.
type Activity string

// The activities of a session.
const (
	Idle    Activity = "idle"
	Running Activity = "running"
	Waiting Activity = "waiting" // for a person
	Limited Activity = "limited"
)

// State is where a session stands: everything but its transcript.
// [State.Apply] never writes through a slice, map or pointer, so a copy of a
// State is a snapshot.
type State struct {
	SessionID string `json:"session_id"`
	// Pos is the position of the last event applied; 0 until the session is durable.
	Pos    int64          `json:"log_seq"`
	Origin SessionCreated `json:"origin"`
	Title  string         `json:"title"`

	Selection Selection `json:"selection"`
	Mode      Mode      `json:"mode"`

	Run      *Run   `json:"run,omitempty"`      // open
	LastRun  *Run   `json:"last_run,omitempty"` // finished
	Limit    *Limit `json:"limit,omitempty"`
	Retry    *Retry `json:"retry,omitempty"`
	Stopping bool   `json:"stopping,omitempty"`

	Queue     []InputQueued `json:"queue,omitempty"`
	QueueHeld bool          `json:"queue_held,omitempty"`
	// Unsent messages are in the transcript, but no agent has them yet.
	Unsent []Message `json:"unsent,omitempty"`

	Approvals []Approval `json:"approvals,omitempty"`
	// Rules are the session's own, and Grants the same in words.
	Rules  []Rule   `json:"rules,omitempty"`
	Grants []string `json:"grants,omitempty"`
	// Folders are those that were added to the session's own, as real paths.
	Folders []string `json:"folders,omitempty"`
	// Tasks are the running ones and the latest to finish, oldest first.
	Tasks    []Task    `json:"tasks,omitempty"`
	Todos    []Todo    `json:"todos,omitempty"`
	Usage    Usage     `json:"usage"`
	Commands []Command `json:"commands,omitempty"`

	// Agents are the providers' own sessions, and LastAgent spoke last.
	Agents    map[string]Binding `json:"agents,omitempty"`
	LastAgent string             `json:"last_agent,omitempty"`

	// Fork is set in a copy of another session, and Race once it has held one.
	Fork *Fork `json:"fork,omitempty"`
	Race *Race `json:"race,omitempty"`
}

// Run is a run, open or finished.
type Run struct {
	RunID string `json:"run_id"`
	RunStarted
	StartedAt time.Time `json:"started_at"`
	// Before is the checkpoint taken at its start, if any.
	Before  string   `json:"before,omitempty"`
	Outcome Outcome  `json:"outcome,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Returned is set if its prompt was handed back, so that there is nothing to try again.
	Returned bool `json:"returned,omitempty"`
}

// Activity returns what the session is doing.
func (s *State) Activity() Activity {
	switch {
	case len(s.Approvals) > 0:
		return Waiting
	case s.Limit != nil:
		return Limited
	case s.Run != nil:
		return Running
	default:
		return Idle
	}
}

// RunningTasks returns the tasks that have not ended.
func (s *State) RunningTasks() []Task {
	return without(s.Tasks, func(t Task) bool { return t.State != WorkRunning })
}

// Apply folds an event into the state. It ignores one that the state already
// reflects, so replaying is safe.
func (s *State) Apply(e Event) {
	if snapshot, ok := e.Data.(Snapshot); ok {
		*s = snapshot.State
		return
	}
	if e.Pos != 0 && e.Pos <= s.Pos {
		return
	}
	s.Pos = max(s.Pos, e.Pos)
	s.applySession(e)
	s.applyRun(e)
	s.applyInput(e)
	s.applyWork(e)
	s.applyRace(e)
}

func (s *State) applySession(e Event) {
	switch data := e.Data.(type) {
	case SessionCreated:
		s.SessionID, s.Origin = e.SessionID, data
	case SessionMoved:
		s.Origin.Folder, s.Origin.Cwd = data.Folder, data.Cwd
	case SessionRenamed:
		s.Title = data.Title
	case SelectionChanged:
		if data.Selection.Provider != s.Selection.Provider {
			s.Commands, s.Usage.Windows = nil, nil
			s.Usage.ContextTokens, s.Usage.ContextWindow = 0, 0
		}
		s.Selection = data.Selection
	case ModeChanged:
		s.Mode = data.Mode
	case PermissionsChanged:
		s.setRules(data.Rules)
		s.Folders = data.Folders
	case CommandsChanged:
		s.Commands = data.Commands
	case AgentSynced:
		agents := map[string]Binding{}
		maps.Copy(agents, s.Agents)
		agents[data.Provider] = data.Binding
		s.Agents, s.LastAgent = agents, data.Provider
		s.Unsent = without(s.Unsent, func(m Message) bool { return slices.Contains(data.Taken, m.MessageID) })
	case Rewound:
		if data.Conversation {
			s.Agents, s.LastAgent, s.Unsent, s.Todos = data.Agents, data.LastAgent, nil, nil
		}
	}
}

func (s *State) applyRun(e Event) {
	switch data := e.Data.(type) {
	case RunStarted:
		s.Run = &Run{RunID: e.RunID, RunStarted: data, StartedAt: e.At}
	case Checkpoint:
		if s.Run != nil {
			run := *s.Run
			run.Before = data.Before
			s.Run = &run
		}
	case Limit:
		s.Limit, s.Retry = &data, nil
	case RunResumed, ResumeCancelled:
		s.Limit = nil
	case Retry:
		s.Retry = &data
	case MessageDelta, MessageReconcile, Tool:
		s.Retry = nil
	case StopStarted:
		s.Stopping = true
	case StopFinished:
		s.Stopping = false
	case RunFinished:
		run := Run{RunID: e.RunID}
		if s.Run != nil {
			run = *s.Run
		}
		run.Outcome, run.Failure = data.Outcome, data.Failure
		s.Run, s.LastRun, s.Limit, s.Retry = nil, &run, nil, nil
		if data.Outcome != Failed {
			s.Unsent = nil
		}
	}
}

func (s *State) applyInput(e Event) {
	dequeue := func(id string) {
		s.Queue = without(s.Queue, func(q InputQueued) bool { return q.MessageID == id })
		s.QueueHeld = s.QueueHeld && len(s.Queue) > 0
	}
	switch data := e.Data.(type) {
	case InputQueued:
		s.Queue = upsert(s.Queue, data, func(q InputQueued) bool { return q.MessageID == data.MessageID })
	case InputRemoved:
		dequeue(data.MessageID)
	case InputReturned:
		s.Unsent = without(s.Unsent, func(m Message) bool { return m.MessageID == data.MessageID })
		if s.Run != nil {
			run := *s.Run
			run.Returned = true
			s.Run = &run
		}
	case QueueHeld:
		s.QueueHeld = data.Held
	case InputPersisted:
		dequeue(data.MessageID)
		if !data.Steered { // it begins a run; the same text again is another try, not another request
			s.Unsent = without(s.Unsent, func(m Message) bool { return m.Text == data.Text })
			s.Unsent = s.Unsent[max(0, len(s.Unsent)-keptUnsent):]
		}
		s.Unsent = append(slices.Clip(s.Unsent), data.Message)
		if s.Run == nil { // a plain backend sends no run.started
			s.Run = &Run{RunID: e.RunID, StartedAt: e.At}
		}
	}
}

func (s *State) applyWork(e Event) {
	switch data := e.Data.(type) {
	case Approval:
		s.Approvals = upsert(s.Approvals, data, func(a Approval) bool { return a.ApprovalID == data.ApprovalID })
	case ApprovalResolved:
		resolved := func(a Approval) bool { return a.ApprovalID == data.ApprovalID }
		if i := slices.IndexFunc(s.Approvals, resolved); i >= 0 && data.Decision == AllowSession {
			rules := data.Rules
			if rule, ok := s.Approvals[i].SessionRule(); ok && len(rules) == 0 && s.Approvals[i].Grant != "" {
				rules = []Rule{rule}
			}
			s.setRules(union(s.Rules, rules))
		}
		s.Approvals = without(s.Approvals, resolved)
	case Task:
		data.Report = ""
		data.Findings = "" // they belong to the transcript
		s.Tasks = upsert(s.Tasks, data, func(t Task) bool { return t.TaskID == data.TaskID })
		if len(s.Tasks)-len(s.RunningTasks()) > keptFinishedTasks {
			oldest := slices.IndexFunc(s.Tasks, func(t Task) bool { return t.State != WorkRunning && t.TaskID != data.TaskID })
			s.Tasks = slices.Delete(s.Tasks, oldest, oldest+1)
		}
	case Todos:
		s.Todos = data.Items
	case Usage:
		s.Usage.add(data)
	}
}

func (s *State) setRules(rules []Rule) {
	s.Rules, s.Grants = rules, nil
	for _, rule := range rules {
		s.Grants = append(s.Grants, rule.Grant())
	}
}

func (u *Usage) add(report Usage) {
	u.InputTokens += report.InputTokens
	u.CachedTokens += report.CachedTokens
	u.OutputTokens += report.OutputTokens
	u.CostUSD += report.CostUSD
	if report.ContextTokens > 0 {
		u.ContextTokens = report.ContextTokens
	}
	if report.ContextWindow > 0 {
		u.ContextWindow = report.ContextWindow
	}
	for _, window := range report.Windows {
		u.Windows = upsert(u.Windows, window, func(w UsageWindow) bool { return w.Name == window.Name })
	}
}

// upsert returns a copy of list with item in place of its match, or at the end.
func upsert[T any](list []T, item T, match func(T) bool) []T {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, match); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

// without returns a copy of list that lacks the matches; nil if none is left.
func without[T any](list []T, match func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if !match(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
