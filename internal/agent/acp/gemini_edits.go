package acp

import (
	"regexp"
	"slices"

	"magi/agentproto"
)

// An edit that the person's rule allows passes the gate when Gemini has magi write the file. Where
// it would not, magi's policy repeats the person's rules for edits with "ask" in place of "allow",
// and magi tells from those rules which of the requests they would have spared.

// geminiAskingMode is the one of Gemini's that serves for both ask and edits.
const geminiAskingMode = "default"

// editRulesAmong narrows rules to the edit tools and to Gemini's asking mode. It stops at the last that allows.
func editRulesAmong(ranked []geminiRule) (rules []geminiRule) {
	needed := 0
	for _, r := range ranked {
		named := stringsOf(r.Tools)
		tools := slices.DeleteFunc(slices.Clone(geminiTools[agentproto.ToolEdit]), func(tool string) bool {
			return !slices.Contains(named, tool) && !slices.Contains(named, "*")
		})
		forOtherCalls := len(tools) == 0 || r.Server != "" || r.Prefixes != nil || r.Regex != "" || r.Annotations != nil
		forOtherModes := len(r.Modes) > 0 && !slices.Contains(r.Modes, geminiAskingMode) || r.Interactive != nil && !*r.Interactive
		if forOtherCalls || forOtherModes {
			continue
		}
		r.Tools, r.Modes = tools, []string{geminiAskingMode}
		rules = append(rules, r)
		if r.Decision == geminiAllows {
			needed = len(rules)
		}
	}
	return rules[:needed]
}

// askingAboutEdits returns the rules for magi's policy. Those that deny keep their place among them.
func (p geminiPolicies) askingAboutEdits() []geminiRule {
	rules := slices.Clone(p.editRules)
	for i := range rules {
		rules[i].Priority = max(0, geminiTopPriority-i)
		if rules[i].Decision == geminiAllows {
			rules[i].Decision = geminiAsks
		}
	}
	return rules
}

// allowsEdit reports whether Gemini asks only because of askingAboutEdits. In doubt, it does not.
func (p geminiPolicies) allowsEdit(cwd string, q *question) bool {
	if q.Call.Kind != agentproto.AskEdit || editsBuildFile(q.Call) {
		return false
	}
	asks := func(r geminiRule) bool {
		return r.Decision == geminiAsks && r.coversTool(q) && r.coversArguments(cwd, q.Call)
	}
	if slices.ContainsFunc(p.hooked, asks) {
		return false
	}
	for _, r := range p.editRules {
		if asks(r) {
			return false
		}
		pattern, err := regexp.Compile(r.ArgsPattern)
		if r.Decision == geminiAllows && r.Subagent == "" && slices.Contains(stringsOf(r.Tools), geminiToolOf(q)) &&
			err == nil && slices.ContainsFunc(pathArguments(cwd, q.Call), pattern.MatchString) {
			return true
		}
	}
	return false
}
