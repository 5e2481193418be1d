package codex

import (
	"strings"
	"unicode"

	"magi/agentproto"
)

// Codex's slash commands belong to its own screen, so magi supplies these.
const (
	compactCommand = "compact"
	initCommand    = "init"

	initPrompt = "Study this repository, and write an AGENTS.md at its root that tells a coding agent what it needs to work here: " +
		"the layout, the commands to build, test and lint, the conventions of the code and its commits, and anything surprising. " +
		"Keep it short, and state only what you have checked. If there is an AGENTS.md already, keep what it says and improve it."
)

func commands() []agentproto.Command {
	return []agentproto.Command{
		{Name: compactCommand, Description: "Summarise the conversation to free its context"},
		{Name: initCommand, Description: "Write an AGENTS.md for this project"},
	}
}

// expandCommand replaces /init with its prompt. What follows it is kept.
func expandCommand(text string) string {
	rest, found := strings.CutPrefix(text, "/"+initCommand)
	if !found || rest != "" && !unicode.IsSpace(rune(rest[0])) {
		return text
	}
	return strings.TrimSpace(initPrompt + paragraph + strings.TrimSpace(rest))
}
