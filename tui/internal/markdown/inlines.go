package markdown

import (
	"bytes"
	"html"
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"magi/internal/plaintext"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

const (
	codeStyle = theme.Accent
	linkStyle = theme.Underline
)

// inlines returns the text inside a block.
func (r renderer) inlines(parent ast.Node, style theme.Style) text.Rich {
	return r.appendInlines(nil, parent, style)
}

func (r renderer) appendInlines(out text.Rich, parent ast.Node, style theme.Style) text.Rich {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		out = r.appendInline(out, n, style)
	}
	return out
}

func (r renderer) appendInline(out text.Rich, n ast.Node, style theme.Style) text.Rich {
	switch n := n.(type) {
	case *ast.Text:
		if n.IsRaw() {
			return add(out, strings.ReplaceAll(string(n.Value(r.src)), "\n", " "), style)
		}
		out = add(out, unescape(n.Value(r.src)), style)
		if n.SoftLineBreak() || n.HardLineBreak() {
			out = add(out, "\n", style)
		}
		return out
	case *ast.CodeSpan:
		if codeStyle.Open() == "" { // without colour, only its marks can tell code from prose
			return add(r.appendInlines(add(out, "`", style), n, style), "`", style)
		}
		return r.appendInlines(out, n, style.With(codeStyle))
	case *ast.Emphasis:
		if n.Level == 1 {
			return r.appendInlines(out, n, style|theme.Italic)
		}
		return r.appendInlines(out, n, style|theme.Bold)
	case *east.Strikethrough:
		return r.appendStrike(out, n, style)
	case *ast.Link:
		return r.appendLink(out, n, n.Destination, style)
	case *ast.Image:
		return r.appendLink(add(out, "image: ", style|theme.Muted), n, n.Destination, style)
	case *ast.AutoLink:
		return add(out, string(n.Label(r.src)), style|linkStyle)
	case *ast.RawHTML:
		tag := string(n.Segments.Value(r.src))
		if strings.EqualFold(strings.Trim(tag, "</ >"), "br") {
			tag = "\n"
		}
		return add(out, tag, style)
	}
	return out
}

// appendStrike takes only ~~two~~ tildes for a strike: single ones are paths and rough figures.
func (r renderer) appendStrike(out text.Rich, n ast.Node, style theme.Style) text.Rich {
	if bytes.HasPrefix(r.src[max(0, n.Pos()):], []byte("~~")) {
		return r.appendInlines(out, n, style|theme.Strike)
	}
	return add(r.appendInlines(add(out, "~", style), n, style), "~", style)
}

// appendLink shows the address beside the text, so that a link cannot pass for another.
func (r renderer) appendLink(out text.Rich, n ast.Node, destination []byte, style theme.Style) text.Rich {
	label, address := r.inlines(n, style|linkStyle), unescape(destination)
	out = append(out, label...)
	switch shown := label.Plain(); {
	case shown == "":
		return add(out, address, style|linkStyle)
	case shown == address, address == "":
		return out
	}
	return add(out, " ("+address+")", style|theme.Muted)
}

func add(out text.Rich, s string, style theme.Style) text.Rich {
	return append(out, text.Span{Text: strings.ReplaceAll(s, "\t", " "), Style: style})
}

// unescape resolves backslashes and entities. An entity can spell a control character.
func unescape(b []byte) string {
	if !bytes.ContainsAny(b, `\&`) {
		return string(b)
	}
	const longestEntity = 33 // &CounterClockwiseContourIntegral;
	var out strings.Builder
	for i := 0; i < len(b); i++ {
		switch b[i] {
		case '\\':
			if i+1 < len(b) && util.IsPunct(b[i+1]) {
				i++
			}
		case '&':
			// Without the last condition, the &copy in a query string would become a sign.
			name, _, ok := bytes.Cut(b[i:min(len(b), i+longestEntity)], []byte(";"))
			if value := html.UnescapeString(string(name) + ";"); ok && (value == ";" || !strings.HasSuffix(value, ";")) {
				out.WriteString(value)
				i += len(name)
				continue
			}
		}
		out.WriteByte(b[i])
	}
	return plaintext.Strip(out.String())
}
