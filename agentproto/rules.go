package agentproto

// Rule is one of magi's own permissions. It holds for every agent.
type Rule struct {
	Kind    RuleKind `json:"kind"`
	Pattern string   `json:"pattern,omitempty"`
}

// RuleKind is what a [Rule] allows.
type RuleKind string

// The kinds of rule, with what Pattern holds.
const (
	RuleCommand     RuleKind = "command"     // a command's words, perhaps ending in *
	RuleUnsandboxed RuleKind = "unsandboxed" // the same, also outside the agent's sandbox
	RuleTool        RuleKind = "tool"        // a tool's name
	RuleDelegate    RuleKind = "delegate"    // a provider
)

// String returns the rule as a person writes it.
func (r Rule) String() string {
	if r.Kind == RuleCommand {
		return r.Pattern
	}
	return string(r.Kind) + ":" + r.Pattern
}
