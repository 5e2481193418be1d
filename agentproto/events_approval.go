package agentproto

// Approval asks the person for leave to do something, or asks them questions.
type Approval struct {
	ApprovalID string       `json:"approval_id"`
	Kind       ApprovalKind `json:"kind"`
	// Subject is the whole command, or the path, or the name of the tool.
	Subject string `json:"subject"`
	// Detail is the agent's reason, a tool's arguments, or a plan in Markdown.
	Detail    string       `json:"detail,omitempty"`
	Changes   []FileChange `json:"changes,omitempty"`
	Questions []Question   `json:"questions,omitempty"`
	// Outside marks an edit that is not plainly within the session's folder.
	Outside bool   `json:"outside,omitempty"`
	ToolID  string `json:"tool_id,omitempty"`
	// TaskID is set when a task asks, so that the approval outlives the turn.
	TaskID string `json:"task_id,omitempty"`
	// Grant says in words what [AllowSession] would allow from now on. It is
	// empty when that answer is not on offer.
	Grant string `json:"grant,omitempty"`
}

// ApprovalKind is what an [Approval] is about.
type ApprovalKind string

// The kinds of approval.
const (
	AskCommand  ApprovalKind = "command"
	AskEdit     ApprovalKind = "edit"
	AskRead     ApprovalKind = "read"
	AskTool     ApprovalKind = "tool"
	AskPlan     ApprovalKind = "plan" // allowing it leaves plan mode
	AskQuestion ApprovalKind = "question"
)

// Question offers options. Free text is always an answer too.
type Question struct {
	Header   string   `json:"header,omitempty"`
	Text     string   `json:"text"`
	Options  []Option `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`
}

// Option is one of the answers that a [Question] offers.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Answer is the reply to an [Approval]. Reason goes to the agent with a
// refusal. Answers has, for each question in order, the labels or free text.
type Answer struct {
	Decision Decision   `json:"decision"`
	Reason   string     `json:"reason,omitempty"`
	Answers  [][]string `json:"answers,omitempty"`
}

// Decision is how an approval ended.
type Decision string

// A client may give the first three.
const (
	Allow        Decision = "allow"
	AllowSession Decision = "allow_session"
	Decline      Decision = "decline"
	Withdrawn    Decision = "withdrawn"   // the agent no longer asks
	Abandoned    Decision = "interrupted" // by a crash
)

// ApprovalResolved closes an approval. It also comes alone, when the host
// declined without asking anybody.
type ApprovalResolved struct {
	ApprovalID string       `json:"approval_id"`
	Kind       ApprovalKind `json:"kind,omitempty"`
	Subject    string       `json:"subject,omitempty"`
	Answer
	// Automatic is set if the mode or the run's [Policy] decided.
	Automatic bool `json:"automatic,omitempty"`
}
