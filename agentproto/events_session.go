package agentproto

// SessionCreated is the first event of every log.
type SessionCreated struct {
	// Folder is where the session was started and is listed. Cwd is where its
	// agents work, which differs for a Worktree.
	Folder   string `json:"folder"`
	Cwd      string `json:"cwd"`
	Worktree string `json:"worktree,omitempty"`
	// ParentID delegated this session, which has Depth ancestors.
	ParentID string `json:"parent_id,omitempty"`
	Depth    int    `json:"depth,omitempty"`
}

// SessionRenamed sets the title.
type SessionRenamed struct {
	Title string `json:"title"`
}

// SelectionChanged sets the selection for the next turn.
type SelectionChanged struct {
	Selection Selection `json:"selection"`
}

// ModeChanged sets the mode.
type ModeChanged struct {
	Mode Mode `json:"mode"`
}

// CommandsChanged lists the running agent's own slash commands.
type CommandsChanged struct {
	Commands []Command `json:"commands"`
}

// AgentSynced is the host's record of how much of the conversation an agent
// has in a session of its own. Taken lists messages that have just reached it.
type AgentSynced struct {
	Provider string `json:"provider"`
	Binding
	Taken []string `json:"taken,omitempty"`
}

// Binding is an agent's own session.
type Binding struct {
	// Resume is the token by which its driver finds it again.
	Resume string `json:"resume,omitempty"`
	// Seen is the log position up to which it knows the conversation, and Told
	// that up to which it knows what the person ran and stopped meanwhile.
	Seen int64 `json:"seen,omitempty"`
	Told int64 `json:"told,omitempty"`
	// Mark, if set, is the driver's name for the place in that session which
	// answers to Seen. With Fork, what follows that place was rewound.
	Mark string `json:"mark,omitempty"`
	Fork bool   `json:"fork,omitempty"`
}

// Rewound records a rewind or its undoing. If Conversation is set, clients
// read the history again.
type Rewound struct {
	ToRunID      string       `json:"to_run_id"`
	Conversation bool         `json:"conversation,omitempty"`
	Files        []FileChange `json:"files,omitempty"`
	Undone       bool         `json:"undone,omitempty"`
	// Kept is the attempt of a race that was merged in the same step, which may be all of it.
	Kept string `json:"kept,omitempty"`
	// Saved names the record of what it changed, from which it can be undone.
	Saved string `json:"saved,omitempty"`
	// Cuts are all the parts of the log that history leaves out from now on.
	Cuts []Span `json:"cuts,omitempty"`
	// Agents and LastAgent replace those of the [State], if Conversation is set.
	Agents    map[string]Binding `json:"agents,omitempty"`
	LastAgent string             `json:"last_agent,omitempty"`
}

// Span is the log positions from From up to but not including To.
type Span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Snapshot is the state of the session just attached. It is not logged. It
// comes before the session's other events, and again if the default selection
// of a session that is not yet durable changes. History up to Revision and the
// events that follow make up the whole, with no gap and no repeat.
type Snapshot struct {
	State    State  `json:"state"`
	Revision string `json:"revision"`
}

// SessionDeleted says that the attached session is gone. It is not logged.
type SessionDeleted struct{}

// CatalogChanged says that [ProviderList] has news. It is not logged.
type CatalogChanged struct{}
