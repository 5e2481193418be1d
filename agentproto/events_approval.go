package agentproto

import "strings"

// Approval asks the person for leave to do something, or asks them questions.
type Approval struct {
	ApprovalID string       `json:"approval_id"`
	Kind       ApprovalKind `json:"kind"`
	// Subject is the whole command, or the path, or the name of the tool, or the
	// provider to delegate to.
	Subject string `json:"subject"`
	// Description is what the model says a command is for. Nothing checks it.
	Description string `json:"description,omitempty"`
	// Dir is where a command runs, if that is not the session's folder.
	Dir string `json:"dir,omitempty"`
	// Paths are the files and folders that a read opens.
	Paths []string `json:"paths,omitempty"`
	// Effect is what a tool is known to do.
	Effect ToolEffect `json:"effect,omitempty"`
	// Reserved, if set, is why no mode and no ordinary rule answers this.
	Reserved Reservation `json:"reserved,omitempty"`
	// LeavesSandbox is set if a yes may run it outside the agent's sandbox. Only
	// a rule that says so answers that.
	LeavesSandbox bool `json:"leaves_sandbox,omitempty"`
	// Agent is the provider that asks, if that is a delegated session's.
	Agent string `json:"agent,omitempty"`
	// Detail is the agent's reason, a tool's arguments, or a plan in Markdown.
	Detail    string       `json:"detail,omitempty"`
	Changes   []FileChange `json:"changes,omitempty"`
	Questions []Question   `json:"questions,omitempty"`
	// Outside marks what is not plainly within the session's folders.
	Outside bool   `json:"outside,omitempty"`
	ToolID  string `json:"tool_id,omitempty"`
	// TaskID is set when a task asks, so that the approval outlives the turn.
	TaskID string `json:"task_id,omitempty"`
	// Offer are the rules that would allow this and its like from now on.
	Offer []Rule `json:"offer,omitempty"`
	// Grant says in words what [AllowSession] allows when the answer names no
	// rules. If it is empty, that allows only this once.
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
	AskDelegate ApprovalKind = "delegate"
)

// ToolEffect says whether a tool changes anything. It is empty if nobody knows.
type ToolEffect string

// The known effects.
const (
	EffectReads   ToolEffect = "reads"
	EffectChanges ToolEffect = "changes"
)

// Reservation is why an [Approval] is for the person alone.
type Reservation string

// Agents give the first three, and magi the others.
const (
	ReservedByRule   Reservation = "rule"     // the person's own rule or hook in the agent
	ReservedBySafety Reservation = "safety"   // the agent's own safety check
	ReservedUnknown  Reservation = "unknown"  // perhaps one of those; the agent does not say
	ReservedSettings Reservation = "settings" // the file says what programs run or may do
	ReservedInPlan   Reservation = "plan"     // the tool may change something, in plan mode
	ReservedProvider Reservation = "provider" // the work would go to another provider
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
	// Rules are kept by [AllowSession] and [AllowRepository].
	Rules []Rule `json:"rules,omitempty"`
}

// Decision is how an approval ended.
type Decision string

// A client may give the first four.
const (
	Allow           Decision = "allow"
	AllowSession    Decision = "allow_session"
	AllowRepository Decision = "allow_repository"
	Decline         Decision = "decline"
	Withdrawn       Decision = "withdrawn"   // the agent no longer asks
	Abandoned       Decision = "interrupted" // by a crash
)

// Allows reports whether the action goes ahead.
func (d Decision) Allows() bool { return d == Allow || d == AllowSession || d == AllowRepository }

// ApprovalResolved closes an approval. It also comes alone, when the host
// declined without asking anybody.
type ApprovalResolved struct {
	ApprovalID string       `json:"approval_id"`
	Kind       ApprovalKind `json:"kind,omitempty"`
	Subject    string       `json:"subject,omitempty"`
	// Plan and Questions repeat the request's, which is not logged if nobody was asked.
	Plan      string     `json:"plan,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	Answer
	// Automatic is set if the mode or the run's [Policy] decided.
	Automatic bool `json:"automatic,omitempty"`
	// Needed is set if it was declined only because nobody was there to ask.
	// What plan mode refuses has none.
	Needed *Needed `json:"needed,omitempty"`
}

// Exchange words a plan with what became of it, or questions with their answers. They are
// part of the conversation. For any other approval it is empty.
func (r ApprovalResolved) Exchange() string {
	if r.Plan != "" {
		switch {
		case r.Decision.Allows():
			return "The plan, which the user approved:\n\n" + r.Plan
		case r.Decision == Decline && !r.Automatic:
			return strings.TrimSpace("A plan that the user did not approve:\n\n" + r.Plan + "\n\n" + prefixed("The user said: ", r.Reason))
		}
		return "The plan, which the user has not answered:\n\n" + r.Plan
	}
	var pairs []string
	for i, answer := range r.Answers {
		question := r.Subject // the first release kept only the first question, here
		if i < len(r.Questions) {
			question = r.Questions[i].Text
		} else if i > 0 {
			question = "(the next question)"
		}
		pairs = append(pairs, "Question: "+question+"\n\nThe user's answer: "+strings.Join(answer, "; "))
	}
	return strings.Join(pairs, "\n\n")
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// Needed is what would have let an action go ahead unasked: all of Rules, or
// Mode. With neither, only a person could have.
type Needed struct {
	Rules []Rule `json:"rules,omitempty"`
	Mode  Mode   `json:"mode,omitempty"`
	// Reserved is that of the [Approval].
	Reserved Reservation `json:"reserved,omitempty"`
}
