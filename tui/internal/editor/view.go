package editor

import (
	"slices"
	"strings"

	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// View is the visible part of an editor.
type View struct {
	Lines        []string
	Caret        term.Point
	Above, Below int // rows out of sight
}

// View wraps the text to width and returns at most height rows, among them the
// caret's. The last column is kept free for the caret.
func (e *Editor) View(width, height int) View {
	e.width, height = max(1, width-1), max(1, height)
	starts := e.rows()
	row := rowOf(starts, e.caret)
	e.top = max(0, row-height+1, min(e.top, row, len(starts)-height))
	end := min(len(starts), e.top+height)
	v := View{
		Caret: term.Point{X: min(e.width, e.span(starts[row], e.caret)), Y: row - e.top},
		Above: e.top,
		Below: len(starts) - end,
	}
	for i := e.top; i < end; i++ {
		var b strings.Builder
		for _, c := range e.cells[starts[i]:e.rowEnd(starts, i)] {
			if c.folded {
				b.WriteString(theme.Accent.Render(c.shown))
			} else {
				b.WriteString(c.shown)
			}
		}
		v.Lines = append(v.Lines, text.Clip(b.String(), width))
	}
	return v
}

// rows returns the index of each row's first cell. Rows break between words
// where they can, and a space may hang into the caret's column.
func (e *Editor) rows() []int {
	starts := []int{0}
	start, gap, used := 0, 0, 0
	for i, c := range e.cells {
		for hangs := c.text == " " && used <= e.width; used+c.width > e.width && c.inLine() && !hangs && i > start; {
			if gap <= start {
				gap = i
			}
			start, used = gap, e.span(gap, i)
			starts = append(starts, start)
		}
		used += c.width
		if !c.inLine() || used > e.width && c.text == " " {
			start, used = i+1, 0
			starts = append(starts, start)
		} else if c.space() || c.width > 1 {
			gap = i + 1
		}
	}
	return starts
}

func rowOf(starts []int, at int) int {
	next, _ := slices.BinarySearch(starts, at+1)
	return next - 1
}

func (e *Editor) rowEnd(starts []int, row int) int {
	if row+1 < len(starts) {
		return starts[row+1]
	}
	return len(e.cells)
}

func (e *Editor) span(from, to int) (width int) {
	for _, c := range e.cells[from:to] {
		width += c.width
	}
	return width
}

// moveRow moves the caret up or down, and reports whether there was a row there.
func (e *Editor) moveRow(by int) bool {
	if e.OneLine || e.width == 0 {
		return false
	}
	starts := e.rows()
	row := rowOf(starts, e.caret)
	if row+by < 0 || row+by >= len(starts) {
		return false
	}
	if e.column == 0 {
		e.column = e.span(starts[row], e.caret) + 1
	}
	row += by
	last := e.rowEnd(starts, row)
	if row+1 < len(starts) {
		last-- // that place belongs to the next row
	}
	e.caret, e.last = starts[row], other
	for x := 0; e.caret < last && x+e.cells[e.caret].width < e.column; e.caret++ {
		x += e.cells[e.caret].width
	}
	return true
}
