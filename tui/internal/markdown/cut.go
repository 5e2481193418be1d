package markdown

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
)

// The end of a piece is looked for in a window that doubles until it holds one. Windows have
// fixed sizes and are examined only when full, which makes a cut independent of the chunking.
const (
	// minWindow is a paragraph or so: less is not worth a piece of its own.
	minWindow = 128
	// maxWindow bounds the work of a frame. A block that is longer is cut inside.
	maxWindow = 4096
	// telling is how much of an unfinished line settles which block it belongs to.
	telling = 64
	// maxReopen keeps a table's header from outweighing the rows that it is repeated for.
	maxReopen = maxWindow / 4
)

// context is what a piece must know of the text before it.
type context struct {
	gap     bool   // a blank row comes first
	margin  string // the indentation of the list item that the piece is inside
	reopen  string // the fence or table header that it goes on under
	code    bool   // it goes on with a block of code
	midLine bool   // it starts inside a line, and ends with that line
}

// standalone returns source as a text that parses without what came before.
func (c context) standalone(source string) []byte {
	src := append(make([]byte, 0, len(c.reopen)+len(source)), c.reopen...)
	for line := range strings.Lines(source) {
		src = append(src, strings.TrimPrefix(line, c.margin)...)
	}
	return src
}

// cut returns the length of the piece that starts rest and the context of the next, or 0 if its
// end cannot be told from the first size bytes. Given more than maxWindow bytes it always can.
func (c context) cut(rest string, size int) (int, context) {
	window, full := rest[:min(size, len(rest))], len(rest) > size
	if c.midLine {
		if i := strings.IndexByte(window, '\n'); i >= 0 {
			c.midLine = false
			return i + 1, c
		}
	} else if n, next := c.leaveMargin(window); n > 0 {
		return n, next
	}
	if !full {
		return 0, c
	}
	force := size >= maxWindow
	whole := strings.LastIndexByte(window, '\n') + 1
	if whole == 0 {
		if !force {
			return 0, c
		}
		return midLineCut(rest, size), context{margin: c.margin, reopen: c.reopen, code: c.code, midLine: true}
	}
	if len(window)-whole < telling {
		window = window[:whole]
	}
	src := c.standalone(window)
	at, next := cutter{c, src}.find(parse(src), force)
	if at == 0 && !force {
		return 0, c
	}
	n := 0
	for range max(1, bytes.Count(src[len(c.reopen):max(at, len(c.reopen))], newline)) {
		n += strings.IndexByte(window[n:], '\n') + 1
	}
	if at == 0 && strings.TrimSpace(window[:whole]) == "" {
		n = whole
	}
	return n, next
}

var newline = []byte{'\n'}

// leaveMargin finds the first line that is outside the piece's list item.
func (c context) leaveMargin(window string) (int, context) {
	if c.margin == "" {
		return 0, c
	}
	n, blank := 0, false
	for line := range strings.Lines(window) {
		empty := strings.TrimLeft(line, " \t\r\n") == ""
		if n > 0 && !empty && !strings.HasPrefix(line, c.margin) {
			return n, context{gap: blank, margin: indentation(line)}
		}
		n, blank = n+len(line), empty
	}
	return 0, c
}

// midLineCut returns where to cut a line that is longer than size: after a sentence, else after a
// word, else between characters.
func midLineCut(line string, size int) int {
	for _, sep := range []string{". ", " "} {
		if i := strings.LastIndex(line[size/2:size], sep); i >= 0 {
			return size/2 + i + len(sep)
		}
	}
	n := size
	for n > size-utf8.UTFMax && !utf8.RuneStart(line[n]) {
		n--
	}
	return n
}

func indentation(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// A cutter chooses the line of a parsed window at which the next piece starts.
type cutter struct {
	context
	src []byte
}

// find returns the start of the last block or list item at the top level. With force it goes on
// into the one block that fills the window. It returns 0 if that leaves nothing before the cut.
func (c cutter) find(doc ast.Node, force bool) (int, context) {
	for n := doc.LastChild(); n != nil && n.Type() == ast.TypeBlock; n = n.LastChild() {
		at := blockStart(n, c.src)
		top := n.Parent() == doc || n.Kind() == ast.KindListItem && n.Parent().Parent() == doc
		switch {
		case n.Kind() == ast.KindList:
			continue // to its last item
		case !top && !force:
			return 0, c.context
		case c.inside(at):
			return at, c.before(n, at, top)
		case isCode(n), n.Kind() == east.KindTable, n.Lines().Len() > 0:
			if !force {
				return 0, c.context
			}
			return c.within(n)
		}
	}
	return 0, context{margin: c.margin, reopen: c.reopen, code: c.code}
}

// inside reports whether a cut at the offset leaves some of the source before it.
func (c cutter) inside(at int) bool { return at > len(c.reopen) }

// before returns the context of a piece that starts with the block n.
func (c cutter) before(n ast.Node, at int, top bool) context {
	next := context{margin: c.margin, gap: gapBefore(n, c.src, c.margin == "")}
	if list, ok := n.Parent().(*ast.List); ok && n.PreviousSibling() == nil {
		next.gap = gapBefore(list, c.src, c.margin == "")
	}
	if !top {
		next.margin += indentation(lineAt(c.src, at))
	}
	return next
}

// within cuts inside a paragraph, a table or code, before one of its lines.
func (c cutter) within(n ast.Node) (int, context) {
	next := context{margin: c.margin, code: isCode(n)}
	start := blockStart(n, c.src)
	at := start
	switch lines := n.Lines(); {
	case n.Kind() == east.KindTable:
		header := lineAt(c.src, start)
		next.reopen = blankMarkers(header) + lineAt(c.src, start+len(header))
		at = lineStart(c.src, n.LastChild().Pos())
	case n.Kind() == ast.KindFencedCodeBlock:
		next.reopen = blankMarkers(lineAt(c.src, start))
		at = c.codeCut(n)
	case lines.Len() > 0:
		at = lineStart(c.src, lines.At(lines.Len()-1).Start)
	}
	if len(next.reopen) > maxReopen || !strings.HasSuffix(next.reopen, "\n") || at == start && c.reopen == "" {
		next.reopen = ""
	}
	if n.Parent().Kind() != ast.KindDocument && c.inside(at) {
		margin := indentation(next.reopen)
		if next.reopen == "" {
			margin = indentation(lineAt(c.src, at))
		}
		next.margin += margin
		next.reopen = string(context{margin: margin}.standalone(next.reopen))
	}
	if !c.inside(at) {
		return 0, next
	}
	return at, next
}

// codeCut prefers the least indented line after a blank one, since the highlighter starts afresh
// in each piece and such a line is seldom inside a string or comment.
func (c cutter) codeCut(n ast.Node) int {
	lines := n.Lines()
	if lines.Len() == 0 {
		return 0
	}
	best, least := lineStart(c.src, lines.At(lines.Len()-1).Start), maxWindow
	for i := lines.Len() - 1; i > 0 && lines.At(i).Start > len(c.src)/2; i-- {
		at := lineStart(c.src, lines.At(i).Start)
		if !afterBlank(c.src, at) {
			continue
		}
		if line := lineAt(c.src, at); len(indentation(line)) < least && strings.TrimSpace(line) != "" {
			best, least = at, len(indentation(line))
		}
	}
	return best
}

// blankMarkers replaces the list markers that a line starts with by spaces.
func blankMarkers(line string) string {
	b := []byte(line)
	for i := range b {
		if b[i] == ' ' || b[i] == '\t' || b[i] == '>' {
			continue
		}
		end := len(line) - len(strings.TrimLeft(line[i:], "0123456789"))
		marks := "-+*"
		if end > i {
			marks = ".)"
		}
		if end+1 >= len(b) || strings.IndexByte(marks, b[end]) < 0 || b[end+1] != ' ' {
			break
		}
		copy(b[i:], strings.Repeat(" ", end+1-i))
	}
	return string(b)
}

// gapBefore reports whether a blank row separates a block from the one before it: always at the
// top level of the text, and elsewhere if the source has one.
func gapBefore(n ast.Node, src []byte, topLevel bool) bool {
	return topLevel && n.Parent().Kind() == ast.KindDocument || afterBlank(src, blockStart(n, src))
}

func afterBlank(src []byte, at int) bool {
	return at > 0 && len(bytes.Trim(src[lineStart(src, at-1):at], "> \t\r\n")) == 0
}

func blockStart(n ast.Node, src []byte) int {
	if n.Kind() == east.KindTable {
		n = n.FirstChild() // a table reports the start of the paragraph that it was found in
	}
	return lineStart(src, n.Pos())
}

func lineStart(src []byte, at int) int {
	return bytes.LastIndexByte(src[:max(0, min(at, len(src)))], '\n') + 1
}

// lineAt returns the line that starts at an offset, with its newline.
func lineAt(src []byte, at int) string {
	for line := range bytes.Lines(src[at:]) {
		return string(line)
	}
	return ""
}
