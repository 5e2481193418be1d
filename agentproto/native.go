package agentproto

import "time"

// The methods for conversations in the agents' own stores.
const (
	// NativeList lists those of the backend's folder that magi does not have.
	NativeList Method[NativeListParams, NativeListResult] = "native.list"
	// NativeImport makes a session of one, without attaching it. If magi has it already, that session is the answer.
	NativeImport Method[NativeRef, ForkResult] = "native.import"
	// NativeCommand says how to continue a session in its agent's own terminal, and has an idle agent let go of it.
	NativeCommand Method[SessionParams, NativeCommandResult] = "native.command"
)

// NativeListParams choose whom to ask.
type NativeListParams struct {
	// Provider is empty for all.
	Provider string `json:"provider,omitempty"`
	// Cached spares an agent from being started if its store looks unchanged.
	Cached bool `json:"cached,omitempty"`
}

// NativeListResult has the latest first. Problems name the providers that could not be asked, and why.
type NativeListResult struct {
	Entries  []Native `json:"entries"`
	Problems []string `json:"problems,omitempty"`
}

// NativeRef names a conversation. NativeID may be shortened, or empty for the latest.
type NativeRef struct {
	Provider string `json:"provider"`
	NativeID string `json:"native_id"`
}

// Native is a conversation in an agent's own store. Its keys are those of `magi import --json`.
type Native struct {
	NativeRef
	Title     string    `json:"title"`
	UpdatedAt time.Time `json:"updated_at"`
}

// NativeCommandResult is a line for a shell, and what to know before running it.
type NativeCommandResult struct {
	Command string   `json:"command"`
	Notes   []string `json:"notes,omitempty"`
}
