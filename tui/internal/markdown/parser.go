package markdown

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	gmtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// parse finds the blocks of a text, and leaves what is inside them alone.
func parse(src []byte) ast.Node { return blockParser().Parse(gmtext.NewReader(src)) }

// blockParser knows no underlined headings, since a lone = is more often part of a formula.
var blockParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(inOrder(
			wary{parser.NewThematicBreakParser(), regexp.MustCompile(`^\s*\* `)}, // as in a crontab
			wary{parser.NewListParser(), nil},
			parser.NewListItemParser(), parser.NewCodeBlockParser(),
			wary{parser.NewATXHeadingParser(), regexp.MustCompile(notHeading)},
			wary{parser.NewFencedCodeBlockParser(), regexp.MustCompile(`^\s*~+[ ~]*\^`)},             // a compiler points at an error
			wary{parser.NewBlockquoteParser(), regexp.MustCompile(`^\s*>(\S| \d+([^.)\d]|\.\d|$))`)}, // >= 1, >>> x, > 5 ms
			parser.NewParagraphParser())...),
		parser.WithParagraphTransformers(inOrder(extension.NewTableParagraphTransformer())...))
})

// notHeading matches marks with no title, and a single # that counts or comments, as in "# of items",
// "# = 5" and "# install it first".
const notHeading = `^\s*(#[#\s]*$|#\s+([\p{Ll}\p{Sm}$/.(%-]|\d+([^.)\d]|$)|(TODO|FIXME)\b))`

func inOrder(values ...any) []util.PrioritizedValue {
	list := make([]util.PrioritizedValue, len(values))
	for i, v := range values {
		list[i] = util.Prioritized(v, i)
	}
	return list
}

// wary keeps a block from taking for its mark a sign that was meant: one in a formula, or at the
// start of a line that matches literal.
type wary struct {
	parser.BlockParser
	literal *regexp.Regexp
}

func (w wary) isLiteral(reader gmtext.Reader) bool {
	line, _ := reader.PeekLine()
	return w.literal != nil && w.literal.Match(line)
}

func (w wary) Open(parent ast.Node, reader gmtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	if w.isLiteral(reader) || inFormula(pc.LastOpenedBlock().Node, reader.Source()) {
		return nil, parser.NoChildren
	}
	return w.BlockParser.Open(parent, reader, pc)
}

func (w wary) Continue(node ast.Node, reader gmtext.Reader, pc parser.Context) parser.State {
	if w.isLiteral(reader) && !isCode(pc.LastOpenedBlock().Node) {
		return parser.Close
	}
	return w.BlockParser.Continue(node, reader, pc)
}

// inFormula reports whether n is a paragraph in which a line of $$ or \[ has opened a formula.
func inFormula(n ast.Node, src []byte) (open bool) {
	if n == nil || n.Kind() != ast.KindParagraph {
		return false
	}
	for _, segment := range n.Lines().Sliced(0, n.Lines().Len()) {
		line := bytes.TrimSpace(segment.Value(src))
		if open {
			open = !bytes.HasSuffix(line, []byte("$$")) && !bytes.HasSuffix(line, []byte(`\]`))
		} else {
			open = bytes.HasPrefix(line, []byte("$$")) && bytes.Count(line, []byte("$$")) == 1 ||
				bytes.HasPrefix(line, []byte(`\[`)) && !bytes.Contains(line, []byte(`\]`))
		}
	}
	return open
}
