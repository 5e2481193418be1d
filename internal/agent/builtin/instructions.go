package builtin

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	for _, path := range slices.Backward(l.guides()) { // the nearest has the last word
		if !l.staysInProject(path, settings.Folders) {
			warnOnce(l.opts, path+" is a link that leads out of the project, so it was not read. /add-dir can add the folder that it leads to.")
			continue
		}
		text, err := readGuide(path)
		if err != nil {
			warnOnce(l.opts, "The project's instructions were not read: "+err.Error()+".")
			continue
		}
		if !utf8.ValidString(text) {
			warnOnce(l.opts, path+" is not UTF-8, so the model misses some of its characters.")
		}
		fmt.Fprintf(&b, "\nThe project's instructions, from %s:\n\n%s\n", path, clip.Middle(text, maxGuideBytes))
	}
	if settings.Mode == agentproto.ModePlan {
		b.WriteString(planInstructions)
	}
	return b.String()
}

// guides are the files of instructions, nearest first: each folder's AGENTS.md, or else its CLAUDE.md.
func (l *loop) guides() []string {
	paths := l.spec.ProjectFiles(l.opts.Cwd, "AGENTS.md", "CLAUDE.md")
	return slices.CompactFunc(paths, func(a, b string) bool { return filepath.Dir(a) == filepath.Dir(b) })
}

func readGuide(path string) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxEditBytes))
	if err == nil && bytes.ContainsRune(data, 0) {
		err = fmt.Errorf("%s has a NUL byte, so it is not text", path)
	}
	return withLF(string(data)), err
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
