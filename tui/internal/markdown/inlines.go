package markdown

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

const (
	codeStyle = theme.Accent
	linkStyle = theme.Underline
)

type token = text.Span

// inlines returns the text inside a block. Each line is read by itself, so a stray mark cannot
// pair with one further down. Backslashes, entities and HTML stay as they were written.
func inlines(source string, style theme.Style) (out text.Rich) {
	for line := range strings.Lines(strings.ReplaceAll(source, "\t", " ")) {
		if out != nil {
			out = append(out, token{Text: "\n"})
		}
		out = append(out, scan(strings.TrimRight(line, " \n"), style)...)
	}
	return out
}

// scan reads one line.
func scan(line string, style theme.Style) []token {
	var tokens []token
	var runs []run
	plain := 0 // where the text begins that has no token yet
	for i := 0; i < len(line); {
		var found []token
		size := 1
		switch line[i] {
		case '\\':
			if i+1 < len(line) && strings.IndexByte("\\*~[`", line[i+1]) >= 0 {
				size = 2 // what follows is no mark
			}
		case '`':
			found, size = codeSpan(line[:i], line[i:], style)
		case '!', '[':
			found, size = link(line, i, style)
		case 'h':
			if address := urlAt(line[i:]); address != "" {
				found, size = []token{{Text: address, Style: style | linkStyle, Link: address}}, len(address)
			}
		case '*', '~':
			size = runLength(line[i:])
			found = []token{{Text: line[i : i+size], Style: style}}
			runs = append(runs, run{token: len(tokens) + 1, start: i, end: i + size})
		}
		if found != nil {
			tokens = append(append(tokens, token{Text: line[plain:i], Style: style}), found...)
			plain = i + size
		}
		i += size
	}
	tokens = append(tokens, token{Text: line[plain:], Style: style})
	emphasize(line, tokens, runs)
	return tokens
}

func runLength(s string) int { return len(s) - len(strings.TrimLeft(s, s[:1])) }

// codeSpan reads the code that s starts with. If that is never closed it reads only the backticks.
func codeSpan(before, s string, style theme.Style) (found []token, size int) {
	ticks, size := runLength(s), codeSpanSize(s)
	switch {
	case size == ticks:
		return nil, size
	case codeStyle.Open() == "": // without colour, only its marks can tell code from prose
		return []token{{Text: s[:size], Style: style}}, size
	}
	code := s[ticks : size-ticks]
	if strings.HasSuffix(before, "=") || ticks == 1 && strings.Contains(code, "' ") && strings.HasSuffix(code, " ") {
		return nil, size // a shell's dir=`pwd`, or a compiler's `a' and `b'
	}
	if ticks > 1 && len(code) > 2 && code[0] == ' ' && code[len(code)-1] == ' ' {
		code = code[1 : len(code)-1]
	}
	return []token{{Text: code, Style: style.With(codeStyle)}}, size
}

func codeSpanSize(s string) int {
	ticks := runLength(s)
	for at := ticks; ; {
		i := strings.IndexByte(s[at:], '`')
		if i < 0 {
			return ticks
		}
		closing := runLength(s[at+i:])
		at += i + closing
		if closing == ticks {
			return at
		}
	}
}

// linkPattern takes only an address or a path for a destination, which leaves f[i](x) and
// [a-z](b|c) alone.
var linkPattern = sync.OnceValue(func() *regexp.Regexp {
	const address = `(?:[a-z]+://|mailto:)(?:[^\s()]|\([^\s()]*\))+`
	const inPath = `[\pL\pN_./~#%:@-]*`
	return regexp.MustCompile(`^(!?)\[([^\[\]]*)\]\((` + address + `|` + inPath + `(?:/|\pL\.|#)\pL` + inPath + `)\)`)
})

// link reads a link or an image. It shows the address beside the text, so that a link cannot pass
// for another.
func link(line string, at int, style theme.Style) (found []token, size int) {
	if !strings.Contains(line[at:], "](") {
		return nil, 1
	}
	match := linkPattern().FindStringSubmatch(line[at:])
	before, _ := utf8.DecodeLastRuneInString(line[:at])
	isIndex := inName(before) || before == ']' || before == ')'
	if match == nil || urlAt(match[3]) == "" && (isIndex || isClass(match[2])) {
		return nil, 1
	}
	image, label, address := match[1] != "", text.Rich(scan(match[2], style|linkStyle)), match[3]
	if image {
		found = append(found, token{Text: "image: ", Style: style | theme.Muted})
	}
	target := ""
	if urlAt(address) != "" {
		target = address
	}
	if shown := label.Plain(); shown == "" || shown == address {
		return append(found, token{Text: address, Style: style | linkStyle, Link: target}), len(match[0])
	}
	muted := style | theme.Muted
	return append(append(found, label...),
		token{Text: " (", Style: muted}, token{Text: address, Style: muted, Link: target}, token{Text: ")", Style: muted}), len(match[0])
}

// isClass reports whether what stands in brackets looks like a regular expression's set of characters.
func isClass(label string) bool {
	return strings.HasPrefix(label, "^") || strings.Contains(strings.ToLower(label), "a-z") || strings.Contains(label, "0-9")
}

// urlAt returns the web address that s starts with, without the punctuation that follows it.
func urlAt(s string) string {
	if !strings.HasPrefix(s, "https://") && !strings.HasPrefix(s, "http://") {
		return ""
	}
	if end := strings.IndexFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("<>\"`", r) || r > unicode.MaxASCII && unicode.IsPunct(r)
	}); end >= 0 {
		s = s[:end]
	}
	for unopened := strings.Count(s, ")") - strings.Count(s, "("); ; unopened-- {
		s = strings.TrimRight(s, ".,;:!?'*~]")
		if unopened <= 0 || !strings.HasSuffix(s, ")") {
			return s
		}
		s = s[:len(s)-1]
	}
}
