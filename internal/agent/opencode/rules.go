package opencode

import (
	"path"
	"slices"

	"magi/internal/agent"
)

// rule is a permission rule. Action and Resource are patterns, and of the rules
// that match, the last one counts.
type rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   effect `json:"effect"`
}

type effect string

const (
	allow   effect = "allow"
	askUser effect = "ask"
	deny    effect = "deny"
)

// The actions that must be asked about. Every tool that changes a file is an edit.
const (
	actionShell = "shell"
	actionEdit  = "edit"
)

// persona is what OpenCode calls an agent: a prompt with permissions. These
// include the person's own rules.
type persona struct {
	ID          string `json:"id"`
	Mode        string `json:"mode"`
	Hidden      bool   `json:"hidden"`
	Permissions []rule `json:"permissions"`
}

const planPersona = "plan"

// choosePersona returns the one that plans, or else the person's default, which is listed first.
func choosePersona(personas []persona, plan bool) (persona, bool) {
	if i := slices.IndexFunc(personas, func(p persona) bool { return p.ID == planPersona }); plan && i >= 0 {
		return personas[i], true
	}
	i := slices.IndexFunc(personas, func(p persona) bool { return p.ID != planPersona && p.Mode != "subagent" && !p.Hidden })
	if i < 0 {
		return persona{}, false
	}
	return personas[i], true
}

// sessionRules make a persona ask as agent.Settings requires. A session's rules
// outrank all others, so they restate the persona's: a bare "ask" would undo
// what the person has forbidden.
func sessionRules(own []rule, plan bool) []rule {
	return slices.Concat(
		restate(own, actionShell, !plan),
		restate(own, actionEdit, false),
		[]rule{{agent.ToolServerName + "_*", "*", allow}},
	)
}

// restate returns the rules for one action, asking where they would allow. With
// keepNamed, what they allow by name stays allowed.
func restate(own []rule, action string, keepNamed bool) []rule {
	rules := []rule{{action, "*", askUser}}
	for _, r := range own {
		if applies, _ := path.Match(r.Action, action); !applies {
			continue
		}
		r.Action = action
		if r.Resource == "*" {
			rules = nil // it outranks all before it
		}
		if r.Effect == allow && (r.Resource == "*" || !keepNamed) {
			r.Effect = askUser
		}
		rules = append(rules, r)
	}
	return rules
}
