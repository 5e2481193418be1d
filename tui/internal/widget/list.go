package widget

import (
	"strings"

	"github.com/charmbracelet/bubbles/paginator"

	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// List is a choice among rows, of which only some may be in sight.
type List struct {
	Index       int
	top, height int
}

// Key moves among n rows, and reports whether k is a key that does.
func (l *List) Key(k term.Key, n int) bool {
	switch {
	case keys.Up.Has(k):
		l.Index = (l.Index - 1 + n) % max(1, n)
	case keys.Down.Has(k):
		l.Index = (l.Index + 1) % max(1, n)
	case keys.PageUp.Has(k):
		l.Index -= l.height
	case keys.PageDown.Has(k):
		l.Index += l.height
	default:
		return false
	}
	l.Index = max(0, min(l.Index, n-1))
	return true
}

// View draws at most height of n rows, among them the chosen one.
func (l *List) View(n, height int, row func(i int) string) (lines []string) {
	l.height = max(1, height)
	l.Index = max(0, min(l.Index, n-1))
	l.top = max(0, l.Index-l.height+1, min(l.top, l.Index, n-l.height))
	for i := l.top; i < min(n, l.top+l.height); i++ {
		lines = append(lines, Row(row(i), i == l.Index))
	}
	return lines
}

// Position says where in n rows the choice is, if some are out of sight.
func (l *List) Position(n int) string {
	if n <= l.height {
		return ""
	}
	return Position(l.Index, n)
}

// Position says which of n things is in sight, counted from zero, as in 3/12.
func Position(index, n int) string {
	pages := paginator.Model{Type: paginator.Arabic, ArabicFormat: "%d/%d", Page: index, TotalPages: n}
	return theme.Muted.Render(pages.View())
}

// RowWidth is what Row takes from a line.
const RowWidth = 2

// Row draws a line of a list.
func Row(line string, chosen bool) string {
	if chosen {
		return (theme.Accent | theme.Bold).Render(theme.Prompt + " " + text.Unstyled(line))
	}
	return "  " + line
}

// Matches reports whether s has every word of query, in any case.
func Matches(s, query string) bool {
	if query == "" {
		return true
	}
	s = strings.ToLower(s)
	for word := range strings.FieldsSeq(strings.ToLower(query)) {
		if !strings.Contains(s, word) {
			return false
		}
	}
	return true
}

// Checkbox goes before a row that can be ticked.
func Checkbox(ticked bool) string {
	if ticked {
		return "[x] "
	}
	return "[ ] "
}
