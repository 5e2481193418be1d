package transcript

import (
	"time"
	"unicode"

	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

const (
	// margin is the blank column on each side.
	margin = " "
	// nearScreens is how many screens ahead history is asked for, so that it is there in time.
	nearScreens = 2
	// pageOverlap is the rows that stay in view over a page: one to read on from, and the hint.
	pageOverlap = 2
)

// A place is a row of the transcript. The row may be one past the last of its part.
type place struct{ block, part, row int }

// SetSize sets the size of the view, which keeps the same text at its top.
func (t *Transcript) SetSize(width, height int) {
	width = max(0, width)
	if width != t.width {
		t.holdPlace(func() { t.width = width })
	}
	t.height = max(0, height)
}

func (t *Transcript) inner() int { return max(0, t.width-2*len(margin)) }

// ToggleExpanded opens or folds all output, diffs, reasoning and long prompts.
func (t *Transcript) ToggleExpanded() {
	t.holdPlace(func() { t.expanded = !t.expanded })
}

// holdPlace runs a change that draws the rows anew, and finds the top row again by the number of
// letters and digits before it in its part, which wrapping does not change. The count is kept
// until the view is moved, so that many resizes do not add up to a drift.
func (t *Transcript) holdPlace(change func()) {
	if !t.scrolled {
		change()
		return
	}
	if t.topInk < 0 {
		rows := t.rows(t.top.block, t.top.part)
		t.topInk = 0
		for _, row := range rows[:min(t.top.row, len(rows))] {
			t.topInk += ink(row)
		}
	}
	change()
	if t.top.part >= t.parts(t.top.block) {
		t.top.part, t.topInk = headPart, 0
	}
	t.top.row = 0
	left := t.topInk
	for i, row := range t.rows(t.top.block, t.top.part) {
		t.top.row = i
		if left -= ink(row); left < 0 {
			break
		}
	}
}

func ink(row string) (n int) {
	for _, r := range text.Unstyled(row) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			n++
		}
	}
	return n
}

// Lines returns the view: exactly as many lines as it is high, none wider than it, margins
// included. A view that has left the end says so in its last line.
func (t *Transcript) Lines(now time.Time) []string {
	t.now, t.animated = now.Truncate(theme.SpinnerInterval), false
	lines := make([]string, 0, t.height)
	for at := t.first(); len(lines) < t.height && at.block < len(t.blocks); at = t.nextPart(at) {
		rows := t.marked(at, t.rows(at.block, at.part))
		for _, row := range rows[min(at.row, len(rows)):] {
			if len(lines) == t.height {
				break
			}
			if row != "" {
				row = margin + row
			}
			lines = append(lines, row)
			t.animated = t.animated || at.part == headPart && (t.blocks[at.block].animated() || t.blocks[at.block].series.animated())
		}
	}
	lines = lines[:t.height]
	if t.scrolled && t.height > pageOverlap {
		hint := theme.Below + " more below"
		lines[t.height-1] = text.Clip(text.Spaces((t.width-text.Width(hint))/2)+theme.Accent.Render(hint), t.width)
	}
	return lines
}

// Animated reports whether the last Lines showed something that changes with time. If so, they
// are due again after [theme.SpinnerInterval].
func (t *Transcript) Animated() bool { return t.animated }

// Scroll moves the view down by rows, or up if they are negative. At the end it follows again.
func (t *Transcript) Scroll(rows int) {
	at := t.first()
	if rows < 0 {
		at, _ = t.up(at, -rows)
	} else {
		at = t.down(at, rows)
	}
	t.moveTo(at)
}

// Page moves the view down by pages, or up if they are negative.
func (t *Transcript) Page(pages int) { t.Scroll(pages * max(1, t.height-pageOverlap)) }

// Top goes to the start of the conversation, asking for history until it is there.
func (t *Transcript) Top() {
	if t.moveTo(place{}); t.incomplete {
		t.jump = 1
	}
}

// Bottom goes to the end, and follows it.
func (t *Transcript) Bottom() { t.scrolled, t.jump = false, 0 }

// JumpTo brings the item at a log position to the top, asking for history until it is there.
// It may be called before the first page has come.
func (t *Transcript) JumpTo(pos int64) {
	best, bestPos := 0, int64(0)
	for i, b := range t.blocks {
		b.walk(func(b *block) {
			if b.pos <= pos && b.pos > bestPos {
				best, bestPos = i, b.pos
			}
		})
	}
	t.moveTo(place{block: best, part: headPart})
	if !t.paged || t.incomplete && pos < t.oldest {
		t.jump = pos
	}
}

func (t *Transcript) moveTo(at place) {
	t.top, t.topInk, t.scrolled, t.jump = at, -1, true, 0
	t.first()
}

// first returns the place of the view's first row. A view that shows the end goes back to
// following it.
func (t *Transcript) first() place {
	if t.scrolled && t.down(t.top, t.height).block < len(t.blocks) {
		return t.top
	}
	t.scrolled = false
	at, _ := t.up(t.end(), t.height)
	return at
}

func (t *Transcript) nearTop() bool {
	_, reached := t.up(t.first(), nearScreens*t.height+1)
	return reached
}

func (t *Transcript) end() place { return place{block: len(t.blocks)} }

func (t *Transcript) nextPart(at place) place {
	if at.part+1 < t.parts(at.block) {
		return place{block: at.block, part: at.part + 1}
	}
	return place{block: at.block + 1}
}

// down returns the place n rows below another, or the end.
func (t *Transcript) down(at place, n int) place {
	for ; at.block < len(t.blocks); at = t.nextPart(at) {
		left := max(0, len(t.rows(at.block, at.part))-at.row)
		if n < left {
			at.row += n
			break
		}
		n -= left
	}
	return at
}

// up returns the place n rows above another, or the first row and true if there are fewer.
func (t *Transcript) up(at place, n int) (place, bool) {
	for n > at.row {
		n -= at.row
		for at.part--; at.part < 0; at.part = t.parts(at.block) - 1 {
			if at.block--; at.block < 0 {
				return t.down(place{}, 0), true
			}
		}
		at.row = len(t.rows(at.block, at.part))
	}
	at.row -= n
	return t.down(at, 0), false
}
