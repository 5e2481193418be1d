package transcript

import (
	"cmp"
	"strings"

	"magi/internal/plaintext"
	"magi/tui/internal/keys"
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
	return theme.Muted.Render(theme.Ellipsis + " " + what + theme.Separator + keys.Expand.Name())
}

func styled(rows []string, style theme.Style) []string {
	for i, row := range rows {
		rows[i] = style.Render(row)
	}
	return rows
}

func hang(rows []string) []string { return text.Hang(rows, indent, indent) }

// relative shortens the paths in a text: those in the session's folder, and those in the home.
func (s *Setting) relative(paths string) string {
	for _, place := range [...]struct{ folder, short string }{{s.Folder, ""}, {s.Home, "~/"}} {
		if len(place.folder) <= 1 || !strings.Contains(paths, place.folder) {
			continue
		}
		words := strings.Split(paths, place.folder)
		paths = words[0]
		for _, rest := range words[1:] {
			starts := paths == "" || strings.ContainsAny(paths[len(paths)-1:], ` "'=(`)
			switch name, inside := strings.CutPrefix(rest, "/"); {
			case starts && inside && name != "" && name[0] != ' ':
				paths += place.short + name
			case starts && (name == "" || name[0] == ' '):
				paths += cmp.Or(place.short, ".") + name
			default:
				paths += place.folder + rest
			}
		}
	}
	return paths
}
