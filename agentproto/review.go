package agentproto

// ReviewStart has another agent review some work, in a session of its own that stays in plan mode.
// It shows as a [Task] with a Reviewer, whose end has the findings and wakes no agent. It comes
// with magi.host.
const ReviewStart Method[ReviewParams, Empty] = "review.start"

// ReviewParams holds all that the reviewer is told. An empty model is the provider's default.
type ReviewParams struct {
	SessionID string `json:"session_id"`
	Provider  string `json:"provider"`
	Model     string `json:"model,omitempty"`
	Prompt    string `json:"prompt"`
}
