package builtin

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const byteOrderMark = "\uFEFF"

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// forModel is a file's text as the model is shown it.
func forModel(text string) string { return withLF(strings.TrimPrefix(text, byteOrderMark)) }

// withLineEndsOf gives changed, whose lines end in LF, the line ends of the text
// that it was made from. A line that stays keeps its own, and a new one gets that
// of the line in whose place it comes.
func withLineEndsOf(original, changed string) string {
	switch crlf := strings.Count(original, "\r\n"); crlf {
	case 0:
		return changed
	case strings.Count(original, "\n"):
		return strings.ReplaceAll(changed, "\n", "\r\n")
	}
	plain, lines := withLF(original), slices.Collect(strings.Lines(original))
	var out strings.Builder
	line, offset := 0, 0 // the first line not yet dealt with, and where it starts in plain
	linesUpTo := func(end int) []string {
		from := line
		for offset < end {
			offset += len(withLF(lines[line]))
			line++
		}
		return lines[from:line]
	}
	for _, edit := range udiff.Lines(plain, changed) {
		out.WriteString(strings.Join(linesUpTo(edit.Start), ""))
		first := min(line, len(lines)-1)
		last := first + max(len(linesUpTo(edit.End))-1, 0)
		for i, added := range slices.Collect(strings.Lines(edit.New)) {
			if strings.HasSuffix(lines[min(first+i, last)], "\r\n") {
				added = strings.Replace(added, "\n", "\r\n", 1)
			}
			out.WriteString(added)
		}
	}
	out.WriteString(strings.Join(lines[line:], ""))
	return out.String()
}
