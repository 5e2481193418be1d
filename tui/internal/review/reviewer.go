package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
)

// promptPatchBytes leaves any model room to read around the changes.
const promptPatchBytes = 200 << 10

// Prompt asks an agent that knows nothing of the conversation to review some changes.
func Prompt(task string, diff agentproto.Diff) string {
	var shown, unshown strings.Builder
	for _, f := range split(diff) {
		if section := "diff --git " + f.header + "\n" + f.hunks + "\n"; f.header != "" && shown.Len()+len(section) <= promptPatchBytes {
			shown.WriteString(section)
		} else if !f.Ignored {
			fmt.Fprintf(&unshown, "- %s\n", f.name())
		}
	}
	prompt := "Review the changes below, which are already in this folder.\n\n"
	if task != "" {
		prompt += "The work began with this request: " + task + "\n\n"
	}
	prompt += "Look for bugs, risks and missing tests, and read the code around the changes where that helps. " +
		"Change nothing, ask nothing and propose no plan. Answer in Markdown with your findings, the most serious first, " +
		"each with its path and line. If you find nothing, say so.\n\n<changes>\n" + shown.String() + "</changes>\n"
	if unshown.Len() > 0 {
		prompt += "\nThese files changed too. Their changes did not fit here, so read them yourself:\n" + unshown.String()
	}
	return prompt
}

// Reviewers returns the providers that are ready, those of another vendor than the author's first,
// and the author's own last.
func Reviewers(providers []agentproto.Provider, author agentproto.Selection) []agentproto.Provider {
	ready := slices.DeleteFunc(slices.Clone(providers), func(p agentproto.Provider) bool {
		return p.Availability != agentproto.Available || p.Caveat != "" || time.Now().Before(p.LimitedUntil)
	})
	likeness := func(p agentproto.Provider) int {
		switch {
		case p.ID == author.Provider:
			return 2
		case vendor(p.ID, p.DefaultModel) == vendor(author.Provider, author.Model):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(ready, func(a, b agentproto.Provider) int { return cmp.Compare(likeness(a), likeness(b)) })
	return ready
}

// vendor guesses who made a model. Its name comes first, since many agents run anybody's.
func vendor(provider, model string) string {
	for _, name := range []string{strings.ToLower(model), provider} {
		for _, words := range [][]string{{"anthropic", "claude"}, {"openai", "gpt", "codex"}, {"google", "gemini"}, {"qwen"}} {
			if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) }) {
				return words[0]
			}
		}
	}
	return provider
}
