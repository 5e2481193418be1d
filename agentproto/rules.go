package agentproto

import "slices"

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
	RuleRead        RuleKind = "read"        // a file or folder; if relative, in the session's folder
	RuleEdit        RuleKind = "edit"        // the same, also to change
	RuleExact       RuleKind = "exact"       // the whole text of a command that [AllowSession] allowed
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

// Grant says in words what the rule allows.
func (r Rule) Grant() string {
	switch {
	case r.Kind == RuleCommand, r.Kind == RuleExact:
		return "run " + r.Pattern
	case r.Kind == RuleTool:
		return "use " + r.Pattern
	case r == Rule{Kind: RuleEdit, Pattern: "."}:
		return "edit files in this folder"
	}
	return r.String()
}

// SessionRule returns what [AllowSession] allows when the answer names no rules:
// that very command, that tool, or edits in the session's folder.
func (a Approval) SessionRule() (rule Rule, ok bool) {
	switch a.Kind {
	case AskCommand:
		return Rule{Kind: RuleExact, Pattern: a.Subject}, a.Subject != ""
	case AskTool:
		return Rule{Kind: RuleTool, Pattern: a.Subject}, a.Subject != ""
	case AskEdit:
		return Rule{Kind: RuleEdit, Pattern: "."}, true
	default:
		return Rule{}, false
	}
}

// PermissionsChanged replaces the session's own rules, and the folders added to it.
type PermissionsChanged struct {
	Rules   []Rule   `json:"rules,omitempty"`
	Folders []string `json:"folders,omitempty"`
}

// EventName implements [Payload].
func (PermissionsChanged) EventName() string { return "permissions.changed" }

// The methods for rules and folders. A change holds from the next tool call, in every session that it concerns.
const (
	// PermissionList returns the rules and folders that hold in a session or,
	// without one, in the backend's folder.
	PermissionList Method[SessionParams, PermissionListResult] = "permission.list"
	// PermissionAdd gives a session more rules and folders.
	PermissionAdd Method[PermissionParams, Empty] = "permission.add"
	// PermissionRemove takes rules and folders from a session, and rules from its
	// repository or, without a session, from that of the backend's folder.
	PermissionRemove Method[PermissionParams, Empty] = "permission.remove"
)

// PermissionParams names rules and folders. A relative folder is in the session's.
type PermissionParams struct {
	SessionID string   `json:"session_id,omitempty"`
	Rules     []Rule   `json:"rules,omitempty"`
	Folders   []string `json:"folders,omitempty"`
}

// PermissionListResult has the narrowest scope's rules first.
type PermissionListResult struct {
	Rules   []ScopedRule `json:"rules"`
	Folders []string     `json:"folders"`
}

// ScopedRule is a rule with where it is kept.
type ScopedRule struct {
	Rule
	Scope Scope `json:"scope"`
}

// Scope is where a rule holds.
type Scope string

// The scopes.
const (
	ScopeSession    Scope = "session"
	ScopeRepository Scope = "repository" // and its worktrees; outside one, the folder
	ScopeEverywhere Scope = "everywhere" // by config.toml
)

// Permissions returns the session's own rules and added folders.
func (s *State) Permissions() PermissionsChanged {
	return PermissionsChanged{Rules: s.Rules, Folders: s.Folders}
}

// With returns them with those of params added.
func (p PermissionsChanged) With(params PermissionParams) PermissionsChanged {
	return PermissionsChanged{Rules: union(p.Rules, params.Rules), Folders: union(p.Folders, params.Folders)}
}

// Without returns them with those of params taken away.
func (p PermissionsChanged) Without(params PermissionParams) PermissionsChanged {
	return PermissionsChanged{
		Rules:   without(p.Rules, func(rule Rule) bool { return slices.Contains(params.Rules, rule) }),
		Folders: without(p.Folders, func(folder string) bool { return slices.Contains(params.Folders, folder) }),
	}
}

func union[T comparable](list, more []T) []T {
	list = slices.Clip(list)
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
