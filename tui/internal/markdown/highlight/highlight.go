// Package highlight colours source code in the terminal's palette.
//
// Chroma's lexers are slow enough to matter while an answer streams, so code is lexed a few lines
// at a time and each result is remembered: a growing block pays only for its new lines.
package highlight

import (
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

const (
	// maxLine is the longest line worth colouring. Longer ones are data, on which lexers crawl.
	maxLine = 400
	// maxGroup bounds the lines of one comment or string that are lexed again while it grows.
	maxGroup = 60
	// memoSize is a few screens of lines for each of the two generations that are remembered.
	memoSize = 512
)

// mu guards the lexers and what they remember.
var mu sync.Mutex

// Lines colours lines of code, which have no tabs, in the language that a fence's label or a
// file's extension names. Code in any other language comes back plain. The result is shared, and
// must not be changed.
func Lines(label string, lines []string) []text.Rich {
	mu.Lock()
	defer mu.Unlock()
	lex := lexerFor(label)
	out := make([]text.Rich, 0, len(lines))
	stack := rootState
	for len(lines) > 0 {
		if lex == nil || len(lines[0]) > maxLine {
			out, lines = append(out, text.Rich{{Text: lines[0]}}), lines[1:]
			continue
		}
		n := lex.group(lines)
		result := lex.recall(input{stack, strings.Join(lines[:n], "\n")})
		out, lines, stack = append(out, result.lines...), lines[n:], result.stack
	}
	return out
}

// input is some lines of code, and the lexer's stack of states before them, joined by newlines.
type input struct{ stack, code string }

type output struct {
	lines []text.Rich
	stack string
}

var memo struct{ recent, older map[memoKey]output }

type memoKey struct {
	*lexer
	input
}

func (l *lexer) recall(in input) output {
	key := memoKey{l, in}
	out, ok := memo.recent[key]
	if ok {
		return out
	}
	key.code = strings.Clone(key.code) // or it would keep the whole answer alive
	if out, ok = memo.older[key]; !ok {
		out = l.lex(key.input)
	}
	if memo.recent == nil || len(memo.recent) >= memoSize {
		memo.recent, memo.older = map[memoKey]output{}, memo.recent
	}
	memo.recent[key] = out
	return out
}

// group returns how many lines must be lexed together, because the first opens a comment or a
// string that the lexer matches with a single pattern.
func (l *lexer) group(lines []string) int {
	closer := ""
	for i, line := range lines {
		if i == maxGroup || len(line) > maxLine {
			return i
		}
		if closer = l.stillOpen(line, closer); closer == "" {
			return i + 1
		}
	}
	return len(lines)
}

// stillOpen returns the closer that is awaited after a line, given the one awaited before it.
func (l *lexer) stillOpen(line, closer string) string {
	for {
		if closer != "" {
			var closed bool
			if _, line, closed = strings.Cut(line, closer); !closed {
				return closer
			}
		}
		closer = ""
		first, rest := len(line), ""
		for _, pair := range l.pairs {
			if i := strings.Index(line, pair.open); i >= 0 && i < first {
				first, rest, closer = i, line[i+len(pair.open):], pair.close
			}
		}
		if line = rest; closer == "" {
			return ""
		}
	}
}

func (l *lexer) lex(in input) (out output) {
	lines := strings.Split(in.code, "\n")
	out.stack = rootState
	defer func() {
		// Chroma reports a failure by panicking, and some lexers drop or add text. Either way
		// the code matters more than its colours.
		_ = recover()
		if !slices.EqualFunc(out.lines, lines, func(r text.Rich, s string) bool { return r.Plain() == s }) {
			out.lines = make([]text.Rich, len(lines))
			for i, line := range lines {
				out.lines[i] = text.Rich{{Text: line}}
			}
		}
	}()
	l.resumeAt = strings.Split(in.stack, "\n")
	next, err := l.chroma.Tokenise(&chroma.TokeniseOptions{State: resumeState}, "\n"+in.code+"\n")
	if err != nil {
		return out
	}
	var line text.Rich
	var all []text.Rich
	for token := next(); token != chroma.EOF; token = next() {
		for part := range strings.Lines(token.Value) {
			part, ended := strings.CutSuffix(part, "\n")
			if style, last := styleOf(token.Type), len(line)-1; last >= 0 && line[last].Style == style {
				line[last].Text += part
			} else {
				line = append(line, text.Span{Text: part, Style: style})
			}
			if ended {
				all, line = append(all, line), nil
			}
		}
	}
	out.lines = all[1:] // the first is the newline that resumed the lexer
	if len(l.state.Stack) > 0 {
		out.stack = strings.Join(l.state.Stack, "\n")
	}
	return out
}

func styleOf(t chroma.TokenType) theme.Style {
	switch {
	case t == chroma.GenericInserted, t == chroma.CommentPreprocFile, t.InSubCategory(chroma.LiteralString):
		return theme.Green
	case t == chroma.GenericDeleted:
		return theme.Red
	case t == chroma.GenericHeading:
		return theme.Bold
	case t == chroma.KeywordType, t == chroma.NameTag, t == chroma.NameClass, t == chroma.GenericSubheading,
		t == chroma.KeywordConstant, t.InSubCategory(chroma.NameBuiltin), t.InSubCategory(chroma.LiteralNumber):
		return theme.Cyan
	case t == chroma.NameDecorator, t == chroma.NameAttribute: // few, since yellow is faint on white
		return theme.Yellow
	case t == chroma.CommentPreproc, t == chroma.OperatorWord, t.InCategory(chroma.Keyword):
		return theme.Magenta
	case t.InCategory(chroma.Comment):
		return theme.Dim
	}
	return theme.Plain
}
