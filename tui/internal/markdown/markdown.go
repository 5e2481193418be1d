// Package markdown draws Markdown for the terminal, also while it is still arriving.
//
// A [Doc] is cut into pieces of at most a few kilobytes, each parsed and drawn by itself, and only
// when it is asked for. So a frame costs the same however long the text is, and whatever its shape.
// Two invariants hold: a cut depends only on the text and never on how it arrived, and only the
// last piece changes.
//
// This is chat and not a document, so it departs from CommonMark wherever that would drop or change
// a character that was meant. Goldmark finds the blocks; what is inside them is read here.
package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// A Doc is a Markdown text that can grow. The zero value is empty, and must not be copied once used.
type Doc struct {
	source strings.Builder
	pieces []piece
	window int // how much of the last piece to look at for its end
}

// A piece is a stretch of the source that is drawn by itself.
type piece struct {
	start int
	context

	lines       []string
	size, width int // of the source and the window that lines were drawn for
}

// Append adds text, which may hold anything: control sequences are removed when it is drawn.
func (d *Doc) Append(text string) { d.source.WriteString(text) }

// Source returns the text exactly as it was appended.
func (d *Doc) Source() string { return d.source.String() }

// Pieces returns the number of pieces, which is at least one and never falls.
func (d *Doc) Pieces() int {
	if d.pieces == nil {
		d.pieces, d.window = []piece{{}}, minWindow
	}
	for {
		last := &d.pieces[len(d.pieces)-1]
		rest := d.Source()[last.start:]
		if n, next := last.cut(rest, d.window); n > 0 {
			d.pieces, d.window = append(d.pieces, piece{start: last.start + n, context: next}), minWindow
		} else if len(rest) > d.window {
			d.window *= 2
		} else {
			return len(d.pieces)
		}
	}
}

// Piece returns the source of piece i.
func (d *Doc) Piece(i int) string {
	if i+1 < len(d.pieces) || i+1 < d.Pieces() {
		return d.Source()[d.pieces[i].start:d.pieces[i+1].start]
	}
	return d.Source()[d.pieces[i].start:]
}

// Lines draws piece i, which may have no lines. The result is cached, and must not be changed.
func (d *Doc) Lines(i, width int) []string {
	source := d.Piece(i)
	p := &d.pieces[i]
	if p.size != len(source) || p.width != width {
		p.lines, p.size, p.width = p.draw(source, width, i == 0), len(source), width
	}
	return p.lines
}

// Render draws a whole text in lines of at most width.
func Render(source string, width int) []string {
	var d Doc
	d.Append(source)
	var lines []string
	for i := range d.Pieces() {
		lines = append(lines, d.Lines(i, width)...)
	}
	return lines
}

// A CodeBlock is a fenced or indented block of code.
type CodeBlock struct {
	Language string // the fence's label, if any
	Source   string // exactly as written, less the indentation of a list or quote around it
}

// CodeBlocks returns the code blocks of a text in order.
func CodeBlocks(source string) []CodeBlock {
	src := []byte(source)
	var blocks []CodeBlock
	var visit func(ast.Node)
	visit = func(n ast.Node) {
		if isCode(n) {
			blocks = append(blocks, CodeBlock{language(n, src), string(n.Lines().Value(src))})
		}
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			visit(child)
		}
	}
	visit(parse(src))
	return blocks
}

func isCode(n ast.Node) bool {
	return n.Kind() == ast.KindFencedCodeBlock || n.Kind() == ast.KindCodeBlock
}

func language(n ast.Node, src []byte) string {
	if fence, ok := n.(*ast.FencedCodeBlock); ok {
		return string(fence.Language(src))
	}
	return ""
}
