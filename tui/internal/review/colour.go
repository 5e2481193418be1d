package review

import (
	"cmp"
	"path"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"

	"magi/internal/plaintext"
	"magi/tui/internal/markdown/highlight"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

const (
	// chunkLines are coloured together. The highlighter starts afresh in each chunk and hunk.
	chunkLines = 64
	// keptChunks is many screens.
	keptChunks = 64
	// shownBytes is where a line is cut. Longer ones are data.
	shownBytes = 2000
	// farthestPartner bounds the search for the line that a changed one replaces.
	farthestPartner = 200
)

// coloured returns a line of code with its syntax and its changed words marked.
func (p *Pane) coloured(at place) text.Rich {
	first := place{at.file, at.line - at.line%chunkLines}
	if p.colours[first] == nil {
		if len(p.colours) >= keptChunks {
			clear(p.colours)
		}
		p.colours[first] = p.files[at.file].colour(first.line)
	}
	return p.colours[first][at.line-first.line]
}

func (f *file) colour(first int) []text.Rich {
	lines := f.lines()[first:min(len(f.lines()), first+chunkLines)]
	out := make([]text.Rich, len(lines))
	language := cmp.Or(strings.TrimPrefix(path.Ext(f.Path), "."), path.Base(f.Path))
	for start := 0; start < len(lines); start++ {
		// The lines that the file has now make sense together. Removed ones are only red.
		var code []string
		var places []int
		for ; start < len(lines) && lines[start].isCode(); start++ {
			if lines[start].kind == removed {
				out[start] = text.Rich{{Text: lines[start].shown()}}
			} else {
				code, places = append(code, lines[start].shown()), append(places, start)
			}
		}
		for i, highlighted := range highlight.Lines(language, code) {
			out[places[i]] = highlighted
		}
	}
	for i, l := range lines {
		if l.kind == added || l.kind == removed {
			out[i] = f.markChange(first+i, out[i])
		}
	}
	return out
}

// shown spells out what would not be seen, but for the carriage return that ends a line.
func (l line) shown() string {
	code := strings.TrimSuffix(l.text, "\r")
	if len(code) > shownBytes {
		code = plaintext.Head(code, shownBytes) + theme.Ellipsis + " " + plaintext.Count(len(code), "byte") + " in all"
	}
	return text.ExpandTabs(plaintext.Reveal(code))
}

func (k kind) style() theme.Style {
	switch k {
	case added:
		return theme.Success
	case removed:
		return theme.Failure
	default:
		return theme.Plain
	}
}

func (f *file) markChange(i int, code text.Rich) text.Rich {
	l := f.lines()[i]
	var marked text.Rich
	for _, span := range code {
		marked = append(marked, text.Span{Text: span.Text, Style: l.kind.style().With(span.Style)})
	}
	other, ok := f.partner(i)
	if !ok {
		return marked
	}
	if strings.HasSuffix(l.text, "\r") && !strings.HasSuffix(other.text, "\r") {
		marked = append(marked, text.Span{Text: plaintext.Reveal("\r"), Style: l.kind.style() | theme.Reverse})
	}
	for _, word := range changedWords(l.shown(), other.shown()) {
		marked = marked.Restyled(word[0], word[1], l.kind.style()|theme.Reverse)
	}
	return marked
}

// partner pairs the nth of some removed lines with the nth of the added ones that follow.
func (f *file) partner(i int) (other line, ok bool) {
	lines := f.lines()
	run := func(from, direction int, k kind) (n int) {
		for at := from; at < len(lines) && lines[at].kind == k && n < farthestPartner; at += direction {
			n++
		}
		return n
	}
	nth := run(i-1, -1, lines[i].kind)
	if lines[i].kind == removed {
		if first := i + run(i, 1, removed); nth < run(first, 1, added) {
			return lines[first+nth], true
		}
	} else if count := run(i-nth-1, -1, removed); nth < count && count < farthestPartner {
		return lines[i-count], true
	}
	return line{}, false
}

// changedWords returns the byte ranges of code that other lacks, unless that is most of it.
func changedWords(code, other string) (ranges [][2]int) {
	own := words(code)
	changed := 0
	for _, d := range lcs.DiffLines(own, words(other)) {
		from := len(strings.Join(own[:d.Start], ""))
		if size := len(strings.Join(own[d.Start:d.End], "")); size > 0 {
			ranges, changed = append(ranges, [2]int{from, from + size}), changed+size
		}
	}
	if 3*changed > 2*len(strings.TrimSpace(code)) {
		return nil
	}
	return ranges
}

// words cuts code into names and single graphemes.
func words(code string) (all []string) {
	for code != "" {
		size := strings.IndexFunc(code+" ", func(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.M, unicode.N) })
		if size == 0 {
			size, _ = text.Grapheme(code)
		}
		all, code = append(all, code[:size]), code[size:]
	}
	return all
}
