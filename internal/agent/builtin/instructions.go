package builtin

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/clip"
	"magi/internal/permission"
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

// instructions is the system prompt. It changes only when the mode, the
// folders or an AGENTS.md do, which lets servers cache it.
func (l *loop) instructions(settings agent.Settings) string {
	var b strings.Builder
	fmt.Fprintf(&b, baseInstructions, l.opts.Cwd, runtime.GOOS)
	if len(settings.Folders) > 0 {
		fmt.Fprintf(&b, "You may also work in: %s.\n", strings.Join(settings.Folders, ", "))
	}
	// The nearest comes last, and so has the last word.
	for _, path := range slices.Backward(l.spec.ProjectFiles(l.opts.Cwd, "AGENTS.md")) {
		if !l.staysInProject(path, settings.Folders) {
			l.warnOfLink(path)
		} else if text, err := readText(path); err == nil {
			fmt.Fprintf(&b, "\nThe project's instructions, from %s:\n\n%s\n", path, clip.Middle(withLF(strings.TrimPrefix(text, byteOrderMark)), maxGuideBytes))
		}
	}
	if settings.Mode == agentproto.ModePlan {
		b.WriteString(planInstructions)
	}
	return b.String()
}

// staysInProject reports whether a file that is sent unasked, once links are
// followed, lies in its own folder, its repository or one of the added folders.
func (l *loop) staysInProject(path string, added []string) bool {
	folders := append([]string{filepath.Dir(path)}, added...)
	for _, git := range l.spec.ProjectFiles(l.opts.Cwd, ".git") {
		folders = append(folders, filepath.Dir(git))
	}
	target, err := filepath.EvalSymlinks(path)
	return err == nil && slices.ContainsFunc(folders, func(folder string) bool {
		folder, err := filepath.EvalSymlinks(folder)
		return err == nil && permission.Inside(folder, target)
	})
}

func (l *loop) warnOfLink(path string) {
	if _, warned := l.warned.LoadOrStore(path, true); !warned {
		l.emit(agentproto.Notice{Warning: true, Text: path + " is a link that leads out of the project, so it was not read. /add-dir can add the folder that it leads to."})
	}
}
