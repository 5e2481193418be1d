package text

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Rows carry marks that tell their text from what is drawn around it, such as borders and
// indentation, and say where a line was wrapped. So a selection can be copied as it was written.
// A mark has the form of a style, which makes it take no room. [Unmarked] removes it.
const (
	markPrefix = "\x1b[900;"

	// TextStart and TextEnd stand around a row's text. Of nested pairs the innermost counts.
	TextStart = markPrefix + "0m"
	TextEnd   = markPrefix + "1m"

	wrappedMark = markPrefix + "2;" // a TextStart that continues a line, after so many spaces
	tabbedMark  = markPrefix + "3;" // a TextStart of a line that was indented by so many tabs
)

// CodeStart is the TextStart for a line of code, whose tabs are about to be expanded.
func CodeStart(line string) string {
	if tabs := len(line) - len(strings.TrimLeft(line, "\t")); tabs > 0 {
		return fmt.Sprintf("%s%dm", tabbedMark, tabs)
	}
	return TextStart
}

// eachRow breaks a line into rows, and gives each the marks that go around it.
func eachRow(line string, width int, breakAt Breaker, visit func(row string, dropped int, before, after string)) {
	for before := ""; ; {
		end, next := breakAt(line, width)
		after := TextEnd
		if before == "" && next == len(line) {
			after = ""
		}
		visit(line[:end], next-end, before, after)
		line = line[next:]
		if line == "" {
			return
		}
		before = wrappedMark + strconv.Itoa(next-end) + "m"
	}
}

// Unmarked returns a row as it goes to the terminal.
func Unmarked(row string) string {
	var out strings.Builder
	for {
		i := strings.Index(row, markPrefix)
		if i < 0 && out.Len() == 0 {
			return row
		} else if i < 0 {
			return out.String() + row
		}
		out.Grow(len(row))
		out.WriteString(row[:i])
		row = row[i+sequenceLen(row[i:]):]
	}
}

// A Stretch is the columns of a row that hold text.
type Stretch struct {
	From, To int
	start    string // its mark
}

// StretchAt returns the text of a row. Of panes side by side it takes the one at column x.
func StretchAt(row string, x int) Stretch {
	var found, open Stretch
	column, isOpen, anyFound := 0, true, false
	closeAt := func(column int) {
		if isOpen && (!anyFound || open.From <= x) {
			found, anyFound = Stretch{open.From, column, open.start}, true
		}
		isOpen = false
	}
	for {
		i := strings.Index(row, markPrefix)
		if i < 0 {
			closeAt(column + Width(row))
			return found
		}
		mark := row[i : i+sequenceLen(row[i:])]
		column, row = column+Width(row[:i]), row[i+len(mark):]
		if mark == TextEnd {
			closeAt(column)
		} else {
			open, isOpen = Stretch{From: column, start: mark}, true
		}
	}
}

// A Copy gathers selected rows into the text that they were drawn from.
type Copy struct {
	lines []string
}

// Add takes the columns from left up to right of a stretch of a row.
func (c *Copy) Add(row string, s Stretch, left, right int) {
	part := ansi.Cut(Unstyled(row), max(left, s.From), min(right, s.To))
	if spaces, wrapped := count(s.start, wrappedMark); wrapped && len(c.lines) > 0 {
		c.lines[len(c.lines)-1] += Spaces(spaces) + part
		return
	}
	if tabs, _ := count(s.start, tabbedMark); left <= s.From {
		part = strings.Replace(part, Spaces(tabStop), "\t", tabs)
	}
	c.lines = append(c.lines, part)
}

func count(mark, kind string) (n int, ok bool) {
	digits, ok := strings.CutPrefix(mark, kind)
	if ok {
		n, _ = strconv.Atoi(strings.TrimSuffix(digits, "m"))
	}
	return n, ok
}

func (c *Copy) String() string {
	for i, line := range c.lines {
		c.lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(c.lines, "\n")
}
