// Package widget has the pieces that the parts of the screen are drawn from.
package widget

import (
	"strings"

	"github.com/charmbracelet/lipgloss"

	"magi/internal/plaintext"
	"magi/tui/internal/editor"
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
	glyphs, style := lipgloss.RoundedBorder(), b.Border
	if style == theme.Plain {
		style = theme.Muted
	}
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
	side := style.Render(glyphs.Left)
	for _, line := range inner.Lines {
		p.Add(side + " " + text.Pad(line, max(1, width-BoxWidth)) + " " + side)
	}
	p.Add(edge(glyphs.BottomLeft, b.Footer, "", glyphs.BottomRight))
	if inner.Caret != nil {
		p.Caret = &term.Point{X: inner.Caret.X + BoxWidth/2, Y: inner.Caret.Y + BoxHeight/2}
	}
	return p
}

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

// Hints draws keys and what they do, given in turn.
func Hints(pairs ...string) string {
	var hints []string
	for i := 0; i+1 < len(pairs); i += 2 {
		hints = append(hints, pairs[i]+" "+theme.Muted.Render(pairs[i+1]))
	}
	return text.Join(hints...)
}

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
