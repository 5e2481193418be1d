package widget

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/bubbles/viewport"

	"magi/tui/internal/keys"
	"magi/tui/internal/term"
)

// Scroll is a viewport onto lines, which are drawn again only for a new width.
type Scroll struct {
	// Follow keeps the end in sight for as long as the person stays there.
	Follow bool

	draw  func(width int) []string
	lines []string
	port  viewport.Model
}

// Set replaces the content and keeps the place.
func (s *Scroll) Set(draw func(width int) []string) { s.draw, s.port.Width = draw, 0 }

// Move scrolls down by some lines, or up.
func (s *Scroll) Move(by int) { s.port.SetYOffset(s.port.YOffset + by) }

// Key scrolls, and reports whether k is a key that does.
func (s *Scroll) Key(k term.Key) bool {
	page := max(1, s.port.Height-1)
	switch {
	case keys.ScrollUp.Has(k):
		s.Move(-1)
	case keys.ScrollDown.Has(k):
		s.Move(1)
	case keys.PageUp.Has(k):
		s.Move(-page)
	case keys.PageDown.Has(k):
		s.Move(page)
	case keys.Top.Has(k):
		s.port.GotoTop()
	case keys.Bottom.Has(k):
		s.port.GotoBottom()
	default:
		return false
	}
	return true
}

// Height returns how many lines there are at a width.
func (s *Scroll) Height(width int) int {
	if width = max(1, width); width != s.port.Width && s.draw != nil {
		s.lines, s.port.Width = s.draw(width), width
		s.port.SetContent(strings.Join(s.lines, "\n"))
	}
	return len(s.lines)
}

// View returns the lines in sight. They are not the viewport's own view, which
// would wrap and pad them again for every frame.
func (s *Scroll) View(width, height int) []string {
	atEnd := s.port.AtBottom()
	s.port.Height = max(1, height)
	s.Height(width)
	if s.Follow && atEnd || s.port.PastBottom() {
		s.port.GotoBottom()
	}
	return s.lines[s.port.YOffset : len(s.lines)-s.Below()]
}

// Below counts the lines under those in sight.
func (s *Scroll) Below() int { return max(0, len(s.lines)-s.port.YOffset-s.port.Height) }

// Position says which lines are in sight, unless all are.
func (s *Scroll) Position() string {
	if len(s.lines) <= s.port.Height {
		return ""
	}
	return fmt.Sprintf("lines %d–%d of %d", s.port.YOffset+1, len(s.lines)-s.Below(), len(s.lines))
}
