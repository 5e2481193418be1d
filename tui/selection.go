package tui

import (
	"slices"
	"strings"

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
	s.to = mouse.Point
	if mouse.Action != term.Release || !s.pressed {
		return ""
	}
	var source text.Copy
	s.each(func(y int, stretch text.Stretch, left, right int) { source.Add(s.lines[y], stretch, left, right) })
	s.clear()
	return source.String()
}

// each visits the selected columns of each row, within the pane where the drag began.
func (s *selection) each(visit func(y int, stretch text.Stretch, left, right int)) {
	from, to := s.from, s.to
	if to.Y < from.Y || to.Y == from.Y && to.X < from.X {
		from, to = to, from
	}
	for y := from.Y; from != to && y <= min(to.Y, len(s.lines)-1); y++ {
		stretch := text.StretchAt(s.lines[y], s.from.X)
		if stretch.From == 0 && strings.HasPrefix(text.Unstyled(s.lines[y]), " ") {
			stretch.From++ // the margin
		}
		left, right := stretch.From, stretch.To
		if y == from.Y {
			left = max(left, from.X)
		}
		if y == to.Y {
			right = min(right, to.X+1)
		}
		visit(y, stretch, left, max(left, right))
	}
}

// over returns the lines to show in place of a frame's.
func (s *selection) over(lines []string) []string {
	if !s.pressed || len(lines) != len(s.lines) {
		s.lines = lines
	}
	lines = slices.Clone(s.lines)
	for i, line := range lines {
		lines[i] = text.Unmarked(line)
	}
	if s.pressed {
		s.each(func(y int, _ text.Stretch, left, right int) {
			plain := text.Unstyled(lines[y])
			if from, to := len(text.Clip(plain, left)), len(text.Clip(plain, right)); from < to {
				lines[y] = text.Restyle(lines[y], from, to, theme.Selected)
			}
		})
	}
	return lines
}
