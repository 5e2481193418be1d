package builtin

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"magi/internal/agent"
	"magi/internal/clip"
)

const (
	// maxGuideBytes keeps one AGENTS.md from crowding out the conversation.
	maxGuideBytes = 32 << 10

	baseInstructions = `You are a coding agent in magi, a terminal program. You work in the folder %s, on %s.

Use the tools to find things out rather than guess. Read a file before you change it, keep to the project's conventions, change only
what the task needs, and check your work by running it. Carry on until the task is done, then say briefly, in Markdown, what you did.
The person may be asked to approve an edit or a command. If they decline, do not try another way to the same end.
Messages that begin with [magi] come from the program, not from the person.
`
	planInstructions = "\nThis is plan mode: change nothing. Read files, use plain read-only commands such as ls, grep and git log, and answer with a plan.\n"
)

// instructions is the system prompt. It changes only when the mode or an
// AGENTS.md does, which lets servers cache it.
func (l *loop) instructions(settings agent.Settings) string {
	var b strings.Builder
	fmt.Fprintf(&b, baseInstructions, l.opts.Cwd, runtime.GOOS)
	// The nearest comes last, and so has the last word.
	for _, path := range slices.Backward(l.spec.ProjectFiles(l.opts.Cwd, "AGENTS.md")) {
		if text, err := readText(path); err == nil {
			fmt.Fprintf(&b, "\nThe project's instructions, from %s:\n\n%s\n", path, clip.Middle(withLF(strings.TrimPrefix(text, byteOrderMark)), maxGuideBytes))
		}
	}
	if settings.Plan {
		b.WriteString(planInstructions)
	}
	return b.String()
}
