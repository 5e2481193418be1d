package term

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	// scrollBytes is about what it costs to have the terminal move rows.
	scrollBytes = 32
	// blankRow is how Bubble Tea paints an empty line.
	blankRow = ansi.EraseLineRight
)

// screen is the rows that the terminal shows, each as the bytes that painted it.
//
// Bubble Tea paints every row that differs from the last frame's, so one more line
// of an answer repaints the whole transcript. That is slow over SSH. The terminal
// can move those rows itself.
type screen []string

// shorten returns bytes that have the same effect as a frame of Bubble Tea's.
func (s *screen) shorten(frame string) string {
	shown := *s
	rows := strings.Split(strings.TrimPrefix(frame, ansi.CursorHomePosition), "\n")
	last := len(rows) - 1
	rows[last] = strings.TrimSuffix(rows[last], ansi.CursorPosition(0, len(rows)))
	// A frame that skips no row may be a repaint, after which the terminal must not be relied on.
	partial := slices.Contains(rows, "")
	for i, row := range rows {
		if row == "" && i < len(shown) {
			row = shown[i]
		}
		rows[i] = strings.TrimSuffix(row, "\r")
	}
	*s = rows
	if !partial || len(rows) != len(shown) {
		return frame
	}

	var out strings.Builder
	if move, found := bestScroll(shown, rows); found {
		out.WriteString(move.apply(shown))
	}
	for i, row := range rows {
		switch {
		case row == shown[i]:
		case i > 0 && rows[i-1] != shown[i-1]:
			out.WriteString("\r\n" + row)
		default:
			out.WriteString(ansi.CursorPosition(1, i+1) + row)
		}
	}
	return out.String()
}

// scroll moves the rows from top to just before bottom up by so many, or down if that is negative.
type scroll struct{ top, bottom, up int }

// bestScroll finds the scroll that spares the most painting.
func bestScroll(shown, want []string) (best scroll, found bool) {
	most := scrollBytes
	for up := 1 - len(want); up < len(want); up++ {
		start, spared := max(0, -up), 0
		for i := start; i < min(len(want), len(want)-up); i++ {
			switch {
			case want[i] != shown[i+up]:
				start, spared = i+1, 0
			case want[i] != shown[i]:
				spared += len(want[i])
			}
			if spared > most {
				best, found, most = scroll{top: min(start, start+up), bottom: max(i, i+up) + 1, up: up}, true, spared
			}
		}
	}
	return best, found
}

// apply scrolls rows, and returns the bytes that do the same on the terminal. They
// feed lines at a margin, which unlike "scroll up" every terminal understands.
func (s scroll) apply(rows []string) string {
	region, count := rows[s.top:s.bottom], max(s.up, -s.up)
	blanks := slices.Repeat([]string{blankRow}, count)
	feed := ansi.CursorPosition(1, s.bottom) + strings.Repeat("\n", count)
	if s.up > 0 {
		copy(region, slices.Concat(region[count:], blanks))
	} else {
		copy(region, slices.Concat(blanks, region))
		feed = ansi.CursorPosition(1, s.top+1) + strings.Repeat(ansi.ReverseIndex, count)
	}
	return ansi.SetTopBottomMargins(s.top+1, s.bottom) + feed + ansi.SetTopBottomMargins(0, 0)
}
