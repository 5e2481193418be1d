package agentproto

// FolderMove brings to the backend's folder the sessions of a project that has moved there.
const FolderMove Method[MoveParams, MoveResult] = "folder.move"

// MoveParams names the path that the backend's folder had before.
type MoveParams struct {
	From string `json:"from"`
}

// MoveResult lists the sessions that were moved.
type MoveResult struct {
	SessionIDs []string `json:"session_ids"`
}

// SessionMoved replaces the two paths of [SessionCreated].
type SessionMoved struct {
	Folder string `json:"folder"`
	Cwd    string `json:"cwd"`
}

// EventName implements [Payload].
func (SessionMoved) EventName() string { return "session.moved" }
