package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// selection gives back what capturing the mouse takes away: dragging over text
// copies it. The screen holds still meanwhile, so that the text stays in place.
type selection struct {
	lines    []string // of the last frame
	from, to term.Point
	pressed  bool
}

func (s *selection) clear() { s.pressed = false }

// point follows the mouse, and returns the selected text when a drag ends.
func (s *selection) point(mouse term.Mouse) string {
	if mouse.Action == term.Press {
		s.from, s.pressed = mouse.Point, true
	}
	if s.to = mouse.Point; mouse.Action != term.Release || !s.pressed {
		return ""
	}
	var rows []string
	s.each(func(y, left, right int) {
		row := ansi.Cut(text.Unstyled(s.lines[y]), left, right)
		if left == 0 {
			row = strings.TrimPrefix(row, " ") // the margin
		}
		rows = append(rows, strings.TrimRight(row, " "))
	})
	s.clear()
	return strings.Join(rows, "\n")
}

// each visits the selected columns of each row.
func (s *selection) each(visit func(y, left, right int)) {
	from, to := s.from, s.to
	if to.Y < from.Y || to.Y == from.Y && to.X < from.X {
		from, to = to, from
	}
	for y := from.Y; from != to && y <= min(to.Y, len(s.lines)-1); y++ {
		left, right := 0, text.Width(s.lines[y])
		if y == from.Y {
			left = from.X
		}
		if y == to.Y {
			right = to.X + 1
		}
		visit(y, left, right)
	}
}

// over returns the lines to show in place of a frame's.
func (s *selection) over(lines []string) []string {
	if !s.pressed || len(lines) != len(s.lines) {
		s.lines = lines
		return lines
	}
	lines = slices.Clone(s.lines)
	s.each(func(y, left, right int) {
		chosen := theme.Selected.Render(ansi.Cut(text.Unstyled(lines[y]), left, right))
		lines[y] = ansi.Truncate(lines[y], left, "") + theme.Reset + chosen + ansi.TruncateLeft(lines[y], right, "")
	})
	return lines
}
