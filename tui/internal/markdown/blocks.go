package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"

	"magi/internal/plaintext"
	"magi/tui/internal/markdown/highlight"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

const (
	// minWidth is the room that text keeps however deeply it is nested.
	minWidth = 8
	// ruleWidth keeps a thematic break from crossing a wide window.
	ruleWidth = 40

	codeIndent = "  "
	codeWrap   = "↳ "
)

// draw returns the rows of a piece.
func (c context) draw(source string, width int, first bool) []string {
	margin := text.ExpandTabs(c.margin)
	if width-len(margin) < minWidth {
		margin = ""
	}
	r, inner := renderer{context: c}, width-len(margin)
	var rows []string
	switch {
	case c.midLine && c.code:
		rows = codeRows("", strings.TrimRight(plaintext.Strip(source), "\n"), inner)
	case c.midLine:
		if line := strings.TrimSpace(plaintext.Strip(source)); line != "" {
			rows = inlines(line, theme.Plain).Rows(inner, text.Break)
		}
	default:
		r.src = []byte(plaintext.Strip(string(c.standalone(source))))
		doc := parse(r.src)
		rows = r.children(doc, inner)
		if len(rows) > 0 && !first && (c.gap || afterBlank(r.src, blockStart(doc.FirstChild(), r.src))) {
			rows = append([]string{""}, rows...)
		}
	}
	for i, row := range rows {
		if row != "" {
			rows[i] = text.Truncate(margin+row, width)
		}
	}
	return rows
}

type renderer struct {
	context
	src []byte
}

func (r renderer) children(parent ast.Node, width int) []string {
	var rows []string
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n.PreviousSibling() != nil && gapBefore(n, r.src, r.margin == "") {
			rows = append(rows, "")
		}
		rows = append(rows, r.block(n, width)...)
	}
	return rows
}

func (r renderer) block(n ast.Node, width int) []string {
	switch n := n.(type) {
	case *ast.Heading:
		title := strings.TrimLeft(strings.TrimSpace(lineAt(r.src, n.Pos())), "#") // with any closing #, as in "Ticket #"
		return inlines(strings.TrimSpace(title), headingStyle(n.Level)).Rows(width, text.Break)
	case *ast.ThematicBreak:
		return []string{rule(min(width, ruleWidth))}
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		return r.codeBlock(n, width)
	case *ast.Blockquote:
		mark := theme.Muted.Render(quoteMark(lineAt(r.src, n.Pos()))) + " "
		return r.nested(n, width, mark, mark)
	case *ast.List:
		return r.list(n, width)
	case *east.Table:
		return r.table(n, width)
	}
	return inlines(r.prose(n)[len(r.checkBox(n)):], theme.Plain).Rows(width, text.Break)
}

// prose returns a paragraph's lines. Outside lists and quotes they keep their indentation, which
// may draw a tree or line up a sum.
func (r renderer) prose(n ast.Node) string {
	lines := n.Lines()
	if n.Parent().Kind() != ast.KindDocument || lines.Len() == 0 {
		return string(lines.Value(r.src))
	}
	return string(r.src[lineStart(r.src, lines.At(0).Start):lines.At(lines.Len()-1).Stop])
}

// codeBlock draws code, under whatever its fence says besides the language.
func (r renderer) codeBlock(n ast.Node, width int) (rows []string) {
	label := language(n, r.src)
	if i := strings.IndexAny(label, ",:{"); i >= 0 {
		label = label[:i] // as in rust,ignore and go:main.go
	}
	if fence, ok := n.(*ast.FencedCodeBlock); ok && fence.Info != nil && n.Pos() >= len(r.reopen) {
		if info := string(fence.Info.Value(r.src)); info != label || strings.ContainsAny(info, "./") || n.Lines().Len() == 0 {
			rows = text.Rich{{Text: text.ExpandTabs(info), Style: theme.Muted}}.Rows(width, text.Break)
		}
	}
	if n.Lines().Len() == 0 {
		return rows
	}
	return append(rows, codeRows(label, strings.TrimSuffix(string(n.Lines().Value(r.src)), "\n"), width)...)
}

// quoteMark is a bar before what reads as a quotation. Before anything else the sign stays, since
// it may compare, redirect or be a shell's prompt.
func quoteMark(line string) string {
	if startsSentence(strings.TrimLeft(line, " \t>*[!\"“«")) {
		return theme.Bar
	}
	return ">"
}

func headingStyle(level int) theme.Style {
	switch level {
	case 1:
		return theme.Title | theme.Underline
	case 2, 3:
		return theme.Title
	}
	return theme.Title | theme.Italic
}

func rule(width int) string {
	return theme.Muted.Render(strings.Repeat(theme.Rule, max(0, width)))
}

// nested draws the children of n behind a mark, or without it when there is no room left.
func (r renderer) nested(n ast.Node, width int, first, rest string) []string {
	inner := width - text.Width(first)
	if inner < minWidth {
		return r.children(n, width)
	}
	rows := r.children(n, inner)
	if len(rows) == 0 {
		return []string{strings.TrimRight(first, " ")}
	}
	return text.Hang(rows, first, rest)
}

// list keeps each item's mark as it was written, since a number, a minus or a star may say something.
func (r renderer) list(list *ast.List, width int) []string {
	var rows []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		if item.PreviousSibling() != nil && gapBefore(item, r.src, false) {
			rows = append(rows, "")
		}
		var mark string
		if list.IsOrdered() {
			number, _, _ := strings.Cut(lineAt(r.src, item.Pos()), string(list.Marker))
			mark = strings.TrimSpace(number) + string(list.Marker) + " "
		}
		switch box := r.checkBox(item.FirstChild()); {
		case box == "[ ] ":
			mark += theme.Pending + " "
		case box != "":
			mark += theme.Success.Render(theme.Done) + " "
		case mark == "":
			mark = string(list.Marker) + " "
		}
		rows = append(rows, r.nested(item, width, mark, text.Spaces(text.Width(mark)))...)
	}
	return rows
}

// checkBox returns the box that a list item's first paragraph starts with, if it does.
func (r renderer) checkBox(n ast.Node) string {
	if n == nil || isCode(n) || n.Parent().Kind() != ast.KindListItem || n.PreviousSibling() != nil || n.Lines().Len() == 0 {
		return ""
	}
	first := n.Lines().At(0)
	for _, box := range []string{"[ ] ", "[x] ", "[X] "} {
		if strings.HasPrefix(string(first.Value(r.src)), box) && n.Kind() != ast.KindHeading {
			return box
		}
	}
	return ""
}

// codeRows draws code with no bar or frame, so that the terminal's own selection copies only code.
func codeRows(label, code string, width int) []string {
	lines := strings.Split(code, "\n")
	starts := make([]string, len(lines))
	for i, line := range lines {
		starts[i], lines[i] = text.CodeStart(line), text.ExpandTabs(line)
	}
	first, rest := codeIndent, theme.Muted.Render(codeWrap)
	if width-len(codeIndent) < minWidth {
		first, rest = "", ""
	}
	rows := make([]string, 0, len(lines))
	for i, line := range highlight.Lines(label, lines) {
		if lines[i] == "" {
			rows = append(rows, "")
			continue
		}
		rows = append(rows, text.Hang(line.Rows(width-len(first), text.HardBreak), first+starts[i], rest)...)
	}
	return rows
}
