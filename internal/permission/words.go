package permission

import (
	"cmp"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// Title words an approval as a question.
func Title(a agentproto.Approval) string {
	switch a.Kind {
	case agentproto.AskCommand:
		if a.LeavesSandbox {
			return "Run this command outside the sandbox?"
		}
		return "Run this command?"
	case agentproto.AskEdit:
		return "Make this edit?"
	case agentproto.AskRead:
		return "Read this?"
	case agentproto.AskPlan:
		return "Go ahead with this plan?"
	case agentproto.AskDelegate:
		return "Delegate this task?"
	default:
		return "Use this tool?"
	}
}

// Warnings says, a sentence each, why an approval needs the person's attention.
func Warnings(a agentproto.Approval) (sentences []string) {
	if why := whyReserved(a.Reserved); why != "" {
		sentences = append(sentences, why)
	}
	if a.LeavesSandbox {
		sentences = append(sentences, "A yes lets it out of the agent's sandbox, to your other files and the network.")
	}
	if a.Outside {
		sentences = append(sentences, "This may be outside the session's folders.")
	}
	return sentences
}

// Details returns what to show under an approval's subject.
func Details(a agentproto.Approval) (paragraphs []string) {
	if a.Dir != "" {
		paragraphs = append(paragraphs, "In "+a.Dir)
	}
	if len(a.Paths) > 1 || len(a.Paths) == 1 && a.Paths[0] != a.Subject {
		paragraphs = append(paragraphs, strings.Join(a.Paths, "\n"))
	}
	if a.Description != "" {
		paragraphs = append(paragraphs, "The model says: "+a.Description)
	}
	if a.Detail != "" {
		paragraphs = append(paragraphs, a.Detail)
	}
	return paragraphs
}

func whyReserved(reserved agentproto.Reservation) string {
	return map[agentproto.Reservation]string{
		agentproto.ReservedByRule:   "A rule or hook in the agent's own settings says to ask.",
		agentproto.ReservedBySafety: "The agent's own safety check says to ask.",
		agentproto.ReservedUnknown:  "The agent asks by itself, perhaps for a rule in its own settings or a safety check.",
		agentproto.ReservedSettings: "This file says what programs run, or what agents may do.",
		agentproto.ReservedInPlan:   "This is plan mode, and the tool may change something.",
		agentproto.ReservedProvider: "The task, and the code that it needs, would go to another provider.",
	}[reserved]
}

// Advice says how to let through what was declined because nobody was there.
func Advice(needed agentproto.Needed) string {
	var ways, flags []string
	for _, rule := range needed.Rules {
		flags = append(flags, "--allow "+plaintext.ShellQuote(rule.String()))
	}
	if len(flags) > 0 {
		ways = append(ways, strings.Join(flags, " "))
	}
	if needed.Mode != "" {
		ways = append(ways, "--mode "+string(needed.Mode))
	}
	if len(ways) == 0 {
		return cmp.Or(whyReserved(needed.Reserved), "No rule or mode answers this.") + " It needs a person."
	}
	return strings.Join(ways, " or ") + " would allow it."
}

// ForSession words what allowing an approval for the session would allow: its
// offer or, without one, that very call. It is empty if that is not on offer.
func ForSession(a agentproto.Approval) string {
	switch {
	case slices.Equal(a.Offer, []agentproto.Rule{{Kind: agentproto.RuleEdit, Pattern: "."}}):
		return "edits" // "edit:." would puzzle someone who has not read about rules
	case len(a.Offer) > 0 || a.Grant == "":
		return RuleList(a.Offer)
	case a.Kind == agentproto.AskCommand:
		return "this very command"
	}
	return a.Grant
}

// RuleList words rules for a label.
func RuleList(rules []agentproto.Rule) string {
	words := make([]string, len(rules))
	for i, rule := range rules {
		words[i] = rule.String()
	}
	return strings.Join(words, ", ")
}
