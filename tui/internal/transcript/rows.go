package transcript

import (
	"strings"

	"magi/internal/plaintext"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// bytesPerCell is enough bytes to fill a cell with nearly any character, which bounds how much of
// a huge text is looked at to draw a few rows of it.
const bytesPerCell = 8

// prose wraps untrusted text. Unless the look is open it stops after limit rows, and says so.
func prose(s string, l look, limit int, style theme.Style) []string {
	s = strings.TrimRight(s, " \t\r\n")
	shown := s
	if !l.open {
		shown = s[:min(len(s), (limit+2)*max(1, l.width)*bytesPerCell)]
	}
	rows := text.Wrap(plaintext.Strip(shown), l.width)
	// One more row is no longer than the hint that would hide it.
	if l.open || len(rows) <= limit+1 && len(shown) == len(s) {
		return styled(rows, style)
	}
	more := "more"
	if lines := strings.Count(s, "\n") + 1; lines > limit {
		more = plaintext.Count(lines, "line") + " in all"
	}
	return append(styled(rows[:min(limit, len(rows))], style), folded(more))
}

// folded is the row that stands for what is not shown.
func folded(what string) string {
	return theme.Muted.Render(theme.Ellipsis + " " + what + theme.Separator + "ctrl+o")
}

func styled(rows []string, style theme.Style) []string {
	for i, row := range rows {
		rows[i] = style.Render(row)
	}
	return rows
}

func hang(rows []string) []string { return text.Hang(rows, indent, indent) }

// relative shortens a path inside the session's folder.
func (l look) relative(path string) string {
	if l.folder == "" {
		return path
	}
	return strings.TrimPrefix(path, l.folder+"/")
}
