// Package opencoderules reads OpenCode's permission rules, which its two
// versions share and whose requests never say which rule caused them.
package opencoderules

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"magi/agentproto"
)

// Rule is one permission. Action and Resource are patterns.
type Rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   Effect `json:"effect"`
	// BuiltIn is set for a rule that the person did not write.
	BuiltIn bool `json:"-"`
}

// Effect is what a rule does.
type Effect string

// The effects.
const (
	Allow Effect = "allow"
	Ask   Effect = "ask"
	Deny  Effect = "deny"
)

// LeaveFolder is the action that precedes any other on a path outside the project.
const LeaveFolder = "external_directory"

// Rules are in OpenCode's order: of those that match, the last counts.
type Rules []Rule

// Defaults are the rules that every agent of OpenCode's begins with.
func Defaults() Rules {
	return Rules{{"*", "*", Allow, true}, {"read", "*.env", Ask, true}, {"read", "*.env.*", Ask, true}, {"read", "*.env.example", Allow, true}}
}

// Judge says what the rules make of an action on all of some resources. It is
// reserved if a rule would ask or refuse, and allowed if the person's own allow it.
func (rules Rules) Judge(action string, resources []string) (reserved agentproto.Reservation, allowed bool) {
	allowed = len(resources) > 0
	for _, resource := range resources {
		switch rule := rules.find(action, resource); {
		case rule.Effect == Allow:
			allowed = allowed && !rule.BuiltIn
		case rule.BuiltIn:
			return agentproto.ReservedBySafety, false
		default:
			return agentproto.ReservedByRule, false
		}
	}
	return "", allowed
}

func (rules Rules) find(action, resource string) Rule {
	for _, rule := range slices.Backward(rules) {
		if Match(rule.Action, action) && Match(rule.Resource, resource) {
			return rule
		}
	}
	return Rule{Effect: Ask}
}

// Folders returns the folders outside the project that the person's rules open by name.
func (rules Rules) Folders() []string {
	var folders []string
	for _, rule := range rules {
		folder := strings.TrimRight(rule.Resource, "*")
		if rule.Action != LeaveFolder || !filepath.IsAbs(folder) || !strings.HasSuffix(folder, "/") || strings.ContainsAny(folder, "*?") {
			continue
		}
		if _, allowed := rules.Judge(LeaveFolder, []string{folder + "*"}); allowed && !slices.Contains(folders, filepath.Clean(folder)) {
			folders = append(folders, filepath.Clean(folder))
		}
	}
	return folders
}

// Match reports whether a pattern covers all of a text. A * is any text and a ? any
// character, and "git *" covers the bare "git" too.
func Match(pattern, text string) bool {
	pattern, takesArguments := strings.CutSuffix(strings.ReplaceAll(pattern, `\`, "/"), " *")
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	if takesArguments {
		expression += "( .*)?"
	}
	matched, _ := regexp.MatchString("(?s)^"+expression+"$", strings.ReplaceAll(text, `\`, "/")) // all that could be wrong was quoted
	return matched
}
