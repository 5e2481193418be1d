package agentproto

import (
	"slices"
	"strings"
	"time"
)

// DefaultEffort leaves the effort to the agent. Every model permits it.
const DefaultEffort = "default"

// UsualEfforts returns the words that vendors use for an effort, from the least to the most.
func UsualEfforts() []string {
	return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
}

// Availability says whether a provider can be used.
type Availability string

// Version 1 knows the first two.
const (
	Available    Availability = "available"
	LoggedOut    Availability = "authentication_unavailable"
	NotInstalled Availability = "not_installed"
	Broken       Availability = "unavailable"
	Checking     Availability = "checking"
)

// EffortSupport says whether a model takes an effort.
type EffortSupport string

// The kinds of [EffortSupport].
const (
	EffortSupported   EffortSupport = "supported"
	EffortUnsupported EffortSupport = "unsupported"
	EffortUnknown     EffortSupport = "unknown"
)

// Selection is the provider, model and effort of a session.
type Selection struct {
	Provider         string        `json:"provider"`
	Model            string        `json:"model"`
	Revision         string        `json:"revision"`
	RequestedEffort  string        `json:"requested_effort"`
	EffectiveEffort  *string       `json:"effective_effort"`
	EffortSupport    EffortSupport `json:"effort_support"`
	PermittedEfforts []string      `json:"permitted_efforts"`
}

// Choice is one model in the catalog of version 1.
type Choice struct {
	SelectionID      string        `json:"selection_id"`
	Provider         string        `json:"provider"`
	ProviderName     *string       `json:"provider_name"`
	Model            string        `json:"model"`
	ModelName        *string       `json:"model_name"`
	Availability     Availability  `json:"availability"`
	EffortSupport    EffortSupport `json:"effort_support"`
	PermittedEfforts []string      `json:"permitted_efforts"`
}

// Provider is an agent or an endpoint, as it describes itself.
type Provider struct {
	ID           string       `json:"id"`
	Name         string       `json:"name"`
	Availability Availability `json:"availability"`
	// Problem says what is wrong, and Fix is the command that mends it. An
	// available provider may have them too, when it is older than tested.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
	Version string `json:"version,omitempty"`

	Models       []Model `json:"models"`
	DefaultModel string  `json:"default_model,omitempty"`
	// AnyModel is set if the provider takes models that it does not list.
	AnyModel bool   `json:"any_model,omitempty"`
	Traits   Traits `json:"traits"`

	// WithheldModes has, for each mode that it cannot be held to, the reason.
	WithheldModes map[Mode]string `json:"withheld_modes,omitempty"`

	Commands []Command `json:"commands,omitempty"`
	// Caveat must be on screen while the provider is selected.
	Caveat string `json:"caveat,omitempty"`
	// Suggestions are prompts to offer in an empty session.
	Suggestions []string `json:"suggestions,omitempty"`
	// LimitedUntil is set while any session knows the provider to be limited.
	LimitedUntil time.Time `json:"limited_until,omitzero"`
	// Windows are its allowances, as any session last heard of them.
	Windows []SeenWindow `json:"windows,omitempty"`
}

// Model is one model of a provider. Efforts leaves out [DefaultEffort].
type Model struct {
	ID          string   `json:"id"`
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	Efforts     []string `json:"efforts,omitempty"`
}

// Traits are the things that some agents can do and others cannot.
type Traits struct {
	Steer      bool `json:"steer"`
	Images     bool `json:"images"`
	Questions  bool `json:"questions"`
	LiveOutput bool `json:"live_output"`
	ExitCodes  bool `json:"exit_codes"`
	// TasksWake is set if a task that ends by itself starts a turn.
	TasksWake bool `json:"tasks_wake"`
	Cost      bool `json:"cost"`
	// Background is set if a command that a turn waits for can become a task.
	Background bool `json:"background"`
	// Forks is set if it keeps its own history through a rewind, and needs no brief.
	Forks bool `json:"forks"`
	// StartsEarly is set if it is started on [TurnPrepare]. Such an agent stores no conversation before its first turn.
	StartsEarly bool `json:"starts_early"`
}

// Command is one of an agent's own slash commands, sent as a prompt.
type Command struct {
	Name        string `json:"name"` // without the slash
	Description string `json:"description,omitempty"`
}

// Mode is how much an agent may do without asking.
type Mode string

// The modes, from the strictest to the loosest.
const (
	ModePlan  Mode = "plan"
	ModeAsk   Mode = "ask"
	ModeEdits Mode = "edits"
	ModeAuto  Mode = "auto"
)

// Modes returns the modes, from the strictest to the loosest.
func Modes() []Mode { return []Mode{ModePlan, ModeAsk, ModeEdits, ModeAuto} }

// ParseMode reads a mode's name, in any letter case.
func ParseMode(name string) (Mode, error) {
	if mode := Mode(strings.ToLower(name)); slices.Contains(Modes(), mode) {
		return mode, nil
	}
	return "", Errorf(CodeInvalidParams, "there is no mode %.40q; use plan, ask, edits or auto", name)
}
