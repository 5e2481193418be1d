package dialog

import (
	"strings"

	"github.com/charmbracelet/lipgloss"

	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

const (
	// tableWidth holds the longest entry of the help but a few, which wrap.
	tableWidth = 56
	// nameWidth keeps a few long names, which get a row of their own, from squeezing every meaning.
	nameWidth = 20
	// namedKeys is how many of a binding's keys are named.
	namedKeys = 2
)

// A Table is a heading over names and their meanings. Unlike Bubbles' full help it wraps, and
// leaves out no column for want of room.
type Table struct {
	Title string
	Rows  [][2]string
}

// KeyTable explains a group of keys: for a plain backend, those that it can act on.
func KeyTable(group keys.Group, plain bool) Table {
	t := Table{Title: group.String()}
	for _, b := range keys.Table[group] {
		if !plain || !b.NeedsHost {
			names := b.Keys()[:min(namedKeys, len(b.Keys()))]
			t.Rows = append(t.Rows, [2]string{strings.Join(names, " "), b.Help().Desc})
		}
	}
	return t
}

// Draw returns the table's lines.
func (t Table) Draw(width int) (lines []string) {
	indent := 0
	for _, row := range t.Rows {
		indent = min(max(indent, text.Width(row[0])+2), width/2, nameWidth)
	}
	if t.Title != "" {
		lines = append(lines, theme.Title.Render(t.Title))
	}
	for _, row := range t.Rows {
		name, meaning := theme.Accent.Render(row[0]), widget.Paragraph(row[1], theme.Plain, width-indent)
		if text.Width(name) >= indent {
			lines, name = append(lines, name), ""
		}
		lines = append(lines, text.Hang(meaning, text.Pad(name, indent), text.Spaces(indent))...)
	}
	return lines
}

// Columns draws tables side by side, each at the foot of the shortest column.
func Columns(tables []Table, width int) []string {
	columns := make([]string, max(1, min(width/tableWidth, len(tables))))
	width /= len(columns)
	for _, t := range tables {
		shortest := 0
		for i := range columns {
			if lipgloss.Height(columns[i]) < lipgloss.Height(columns[shortest]) {
				shortest = i
			}
		}
		columns[shortest] += strings.Join(t.Draw(width-1), "\n") + "\n\n"
	}
	for i, column := range columns {
		columns[i] = lipgloss.PlaceHorizontal(width, lipgloss.Left, strings.TrimSpace(column))
	}
	return widget.Lines(lipgloss.JoinHorizontal(lipgloss.Top, columns...))
}
