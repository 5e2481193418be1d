package widget

import (
	"fmt"
	"strings"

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
	return theme.Muted.Render(fmt.Sprintf("%d/%d", l.Index+1, n))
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

// Scroll is a window onto lines, which are drawn again only for a new width.
type Scroll struct {
	// Follow keeps the end in sight for as long as the person stays there.
	Follow bool

	draw               func(width int) []string
	lines              []string
	width, top, height int
}

// Set replaces the content and keeps the place.
func (s *Scroll) Set(draw func(width int) []string) { s.draw, s.width = draw, 0 }

// Move scrolls down by some lines, or up.
func (s *Scroll) Move(by int) { s.top = max(0, min(s.top+by, len(s.lines)-s.height)) }

// Key scrolls, and reports whether k is a key that does.
func (s *Scroll) Key(k term.Key) bool {
	switch {
	case keys.ScrollUp.Has(k):
		s.Move(-1)
	case keys.ScrollDown.Has(k):
		s.Move(1)
	case keys.PageUp.Has(k):
		s.Move(-max(1, s.height-1))
	case keys.PageDown.Has(k):
		s.Move(max(1, s.height-1))
	case keys.Top.Has(k):
		s.Move(-len(s.lines))
	case keys.Bottom.Has(k):
		s.Move(len(s.lines))
	default:
		return false
	}
	return true
}

// View returns the lines in sight.
func (s *Scroll) View(width, height int) []string {
	atEnd := s.Below() == 0
	if width = max(1, width); width != s.width && s.draw != nil {
		s.lines, s.width = s.draw(width), width
	}
	s.height = max(1, height)
	if s.Move(0); s.Follow && atEnd {
		s.Move(len(s.lines))
	}
	return s.lines[s.top:min(len(s.lines), s.top+s.height)]
}

// Below counts the lines under those in sight.
func (s *Scroll) Below() int { return max(0, len(s.lines)-s.top-s.height) }

// Position says which lines are in sight, unless all are.
func (s *Scroll) Position() string {
	if len(s.lines) <= s.height {
		return ""
	}
	return fmt.Sprintf("lines %d–%d of %d", s.top+1, len(s.lines)-s.Below(), len(s.lines))
}
