// Package widget has the pieces that the parts of the screen are drawn from.
package widget

import (
	"cmp"
	"strings"
	"sync"

	"github.com/charmbracelet/bubbles/help"
	"github.com/charmbracelet/lipgloss"

	"magi/internal/plaintext"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// Pane is some rows of the screen, and perhaps the caret's place in them.
type Pane struct {
	Lines []string
	Caret *term.Point
}

// Add appends lines.
func (p *Pane) Add(lines ...string) { p.Lines = append(p.Lines, lines...) }

// Stack appends another pane.
func (p *Pane) Stack(below Pane) {
	if below.Caret != nil {
		p.Caret = &term.Point{X: below.Caret.X, Y: below.Caret.Y + len(p.Lines)}
	}
	p.Add(below.Lines...)
}

// Fill adds empty lines until the pane has height.
func (p *Pane) Fill(height int) { p.Add(make([]string, max(0, height-len(p.Lines)))...) }

// What a Box takes from the space inside it.
const (
	BoxWidth  = 4
	BoxHeight = 2
)

// Box is a border. Title, Note and Footer may be styled.
type Box struct {
	Title, Note string // on the top edge, left and right
	Footer      string
	Border      theme.Style
}

// Around draws the box around inner.
func (b Box) Around(inner Pane, width int) Pane {
	glyphs, style := lipgloss.RoundedBorder(), cmp.Or(b.Border, theme.Muted)
	// Lip Gloss cannot write on a border, so it draws only the sides.
	edge := func(start, left, right, end string) string {
		if right != "" {
			right = " " + text.Truncate(right, width/2) + " "
		}
		if left != "" {
			left = " " + text.Truncate(left, width-BoxWidth-2-text.Width(right)) + " "
		}
		rule := strings.Repeat(glyphs.Top, max(0, width-BoxWidth-text.Width(left)-text.Width(right)))
		return style.Render(start+glyphs.Top) + left + style.Render(rule) + right + style.Render(glyphs.Top+end)
	}
	var p Pane
	p.Add(edge(glyphs.TopLeft, b.Title, b.Note, glyphs.TopRight))
	p.Add(bordered(inner.Lines, max(1, width-BoxWidth), lipgloss.NewStyle().Border(glyphs, false, true).Padding(0, 1), style)...)
	p.Add(edge(glyphs.BottomLeft, b.Footer, "", glyphs.BottomRight))
	if inner.Caret != nil {
		p.Caret = &term.Point{X: inner.Caret.X + BoxWidth/2, Y: inner.Caret.Y + BoxHeight/2}
	}
	return p
}

// bordered puts lines of one width into a frame. Lip Gloss can colour a border but not dim it, so
// each whole row takes the border's style, and the line inside steps out of that.
func bordered(lines []string, width int, frame lipgloss.Style, border theme.Style) []string {
	if len(lines) == 0 {
		return nil
	}
	inner := make([]string, len(lines))
	for i, line := range lines {
		inner[i] = theme.Reset + text.TextStart + text.Pad(line, width) + text.TextEnd + border.Open()
	}
	rows := Lines(frame.Render(strings.Join(inner, "\n")))
	for i, row := range rows {
		rows[i] = border.Render(row)
	}
	return rows
}

// BarWidth is what Beside takes from the space between its two sides.
const BarWidth = 2

// Beside puts two columns of the same height side by side, with a bar between them.
func Beside(left []string, leftWidth int, right []string) []string {
	frame := lipgloss.NewStyle().Border(lipgloss.NormalBorder(), false, true, false, false).MarginRight(1)
	first := strings.Join(bordered(left, leftWidth, frame, theme.Muted), "\n")
	second := text.TextStart + strings.Join(right, "\n"+text.TextStart)
	return Lines(lipgloss.JoinHorizontal(lipgloss.Top, first, second))
}

// Lines splits a block that Lip Gloss or Bubbles drew.
func Lines(block string) []string { return strings.Split(block, "\n") }

// Field draws an editor behind a mark, or the placeholder while it is empty.
func Field(e *editor.Editor, mark, placeholder string, width, height int) Pane {
	indent := text.Width(mark) + 1
	v := e.View(width-indent, height)
	if e.Empty() {
		v.Lines[0] = theme.Muted.Render(placeholder)
	}
	p := Pane{Caret: &term.Point{X: v.Caret.X + indent, Y: v.Caret.Y}}
	for i, line := range v.Lines {
		switch {
		case i == 0 && v.Above == 0:
			p.Add(mark + " " + line)
		case i == 0, i == len(v.Lines)-1 && v.Below > 0:
			p.Add(theme.Muted.Render(text.Pad(theme.Ellipsis, indent)) + line)
		default:
			p.Add(text.Spaces(indent) + line)
		}
	}
	return p
}

// Hints draws keys and what they do.
func Hints(hints ...keys.Hint) string {
	var words []string
	for _, hint := range hints {
		words = append(words, hint.Help().Key, hint.Help().Desc)
	}
	name := strings.Join(words, "\n")
	drawn, ok := drawnHints.Load(name)
	if !ok {
		drawn = hinter().ShortHelpView(hints)
		drawnHints.Store(name, drawn)
	}
	line, _ := drawn.(string)
	return line
}

// drawnHints keeps Lip Gloss out of each key's frame. There are only some dozens.
var drawnHints sync.Map

// HintsWithin leaves out the last hints if they do not all fit.
func HintsWithin(width int, hints ...keys.Hint) string {
	for len(hints) > 1 && text.Width(Hints(hints...)) > width {
		hints = hints[:len(hints)-1]
	}
	return Hints(hints...)
}

var hinter = sync.OnceValue(func() *help.Model {
	muted := theme.Muted.Lipgloss()
	return &help.Model{ShortSeparator: theme.Separator, Styles: help.Styles{ShortDesc: muted, ShortSeparator: muted}}
})

// Paragraph wraps anybody's text, in a style.
func Paragraph(s string, style theme.Style, width int) []string {
	lines := text.Wrap(plaintext.Strip(s), max(1, width))
	for i, line := range lines {
		lines[i] = style.Render(line)
	}
	return lines
}

// Warning is a Paragraph behind a yellow mark. The words keep the terminal's own
// colour, because yellow is hard to read on a light one.
func Warning(s string, style theme.Style, width int) []string {
	return text.Hang(Paragraph(s, style, width-2), (theme.Warning|theme.Bold).Render(theme.Attention)+" ", "  ")
}
