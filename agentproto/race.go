package agentproto

import (
	"slices"
	"time"
)

// A race sends one prompt to several agents. Each attempt is a fork in a worktree of its own,
// and a delegated task of the session that holds the race. [SessionMerge] of an attempt keeps it.
const (
	// RaceStart starts a race, and answers at once.
	RaceStart Method[RaceParams, Empty] = "race.start"
	// RaceRead compares the attempts of a session's latest race.
	RaceRead Method[SessionParams, RaceResult] = "race.read"
)

// MaxAttempts is the most that one race may have.
const MaxAttempts = 8

// RaceParams describe a race.
type RaceParams struct {
	SessionID string `json:"session_id"`
	// Prompt is empty with Again, which sends the last prompt, from the state before it.
	Prompt string `json:"prompt,omitempty"`
	Again  bool   `json:"again,omitempty"`
	// Typed is that of [TurnOptions].
	Typed *string `json:"typed,omitempty"`
	// Models has a PROVIDER[/MODEL] for each attempt.
	Models []string `json:"models"`
	// Check is a command that is run in each attempt's worktree once it has completed.
	Check string `json:"check,omitempty"`
	Policy
}

// RaceStarted begins a race. The tasks of its attempts follow.
type RaceStarted struct {
	Message
	// Again is the run that it tries again, if any.
	Again string `json:"again,omitempty"`
	Check string `json:"check,omitempty"`
	Policy
}

// EventName implements [Payload].
func (RaceStarted) EventName() string { return "race.started" }

// Race is where a session's latest race stands.
type Race struct {
	RaceStarted
	// Attempts are its tasks. The Command of each is the model that was asked for, and
	// its ExitCode is that of the check.
	Attempts []Task `json:"attempts"`
	// Kept is the attempt that was merged.
	Kept string `json:"kept,omitempty"`
}

// Running reports whether an attempt is still at work.
func (r *Race) Running() bool {
	return r != nil && slices.ContainsFunc(r.Attempts, func(t Task) bool { return t.State == WorkRunning })
}

func (s *State) applyRace(e Event) {
	switch data := e.Data.(type) {
	case RaceStarted:
		s.Race = &Race{RaceStarted: data}
	case Forked:
		s.Fork, s.Race = &Fork{Forked: data, Pos: e.Pos}, nil
	case Task:
		if data.Attempt && s.Race != nil {
			race := *s.Race
			race.Attempts = upsert(race.Attempts, data, func(t Task) bool { return t.TaskID == data.TaskID })
			s.Race = &race
		}
	case Rewound:
		if s.Race != nil && (data.Kept != "" || data.Undone) {
			race := *s.Race
			race.Kept = data.Kept
			s.Race = &race
		}
	}
}

// RaceResult has the attempts in the order in which they were asked for.
type RaceResult struct {
	Attempts []Attempt `json:"attempts"`
}

// Attempt is how one attempt stands.
type Attempt struct {
	// SessionID is empty if it has not started, could not, or was deleted.
	SessionID string `json:"session_id"`
	Provider  string `json:"provider"`
	Model     string `json:"model"`
	// State is what it is doing, and Outcome is set once that is nothing.
	State    Activity `json:"state"`
	Checking bool     `json:"checking,omitempty"`
	Outcome  Outcome  `json:"outcome,omitempty"`
	// Problem says why it failed.
	Problem string `json:"problem,omitempty"`
	// Class is that of its run's failure.
	Class   FailureClass `json:"class,omitempty"`
	ResetAt time.Time    `json:"reset_at,omitzero"`
	Answer  string       `json:"answer,omitempty"`
	// Needed is that of [RunResult].
	Needed     []Needed `json:"needed,omitempty"`
	Work       Worktree `json:"work"`
	DurationMS int64    `json:"duration_ms"`
	CostUSD    float64  `json:"cost_usd,omitempty"`
	// CheckExitCode is nil until the check has ended.
	CheckExitCode *int `json:"check_exit_code,omitempty"`
}
