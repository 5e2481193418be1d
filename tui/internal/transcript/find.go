package transcript

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"magi/internal/plaintext"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// FindState is how a search stands.
type FindState uint8

// The states of a search.
const (
	NoQuery   FindState = iota
	Found               // a match is in view
	Searching           // the search goes on in history, which Older asks for
	NotFound
)

const (
	matchStyle   = theme.Reverse
	currentStyle = theme.Reverse | theme.Bold | theme.Underline | theme.Magenta

	// maxQuery is more characters than anyone types; a pasted page is searched for by its start.
	maxQuery = 200

	backward, forward = -1, 1
)

// search looks in the rows as they are drawn, so that what is found is what can be seen.
type search struct {
	state   FindState
	pattern *regexp.Regexp
	// word is the query's longest, in lower case. Source without it need not be drawn.
	word string

	block   *block // of the current match
	current match
	opened  *block // unfolded to show the current match
}

// A match is the nth in a part of a block.
type match struct{ part, nth int }

// Find marks the matches of a query, whatever their case, and goes to the nearest at or above the
// view. It looks in folded text and in history too. An empty query ends the search.
func (t *Transcript) Find(query string) {
	runes := []rune(plaintext.Line(query))
	query = string(runes[:min(len(runes), maxQuery)])
	if query == "" {
		// What was opened stays so while it is being read.
		if t.search = (search{opened: t.search.opened}); !t.scrolled {
			t.search.opened = nil
		}
		return
	}
	from := t.down(t.first(), max(0, t.height-1)).block
	t.search = search{pattern: regexp.MustCompile("(?i)" + strings.ReplaceAll(regexp.QuoteMeta(query), " ", `\s+`))}
	for word := range strings.FieldsFuncSeq(query, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) > len(t.search.word) {
			t.search.word = strings.ToLower(word)
		}
	}
	from = min(from, len(t.blocks)-1)
	t.seek(from, from+1, backward)
}

// FindOlder goes to the match above the current one, and from the first round to the last.
func (t *Transcript) FindOlder() { t.step(backward) }

// FindNewer goes to the match below the current one, and from the last round to the first.
func (t *Transcript) FindNewer() { t.step(forward) }

// FindState returns how the search stands.
func (t *Transcript) FindState() FindState { return t.search.state }

func (t *Transcript) step(direction int) {
	if t.search.state == NoQuery {
		return
	}
	i := slices.Index(t.blocks, t.search.block)
	if i < 0 {
		t.seek(len(t.blocks)-1, len(t.blocks), backward)
		return
	}
	all := t.matches(i)
	if next := slices.Index(all, t.search.current) + direction; next >= 0 && next < len(all) {
		t.show(i, all[next])
	} else if direction == backward {
		t.seek(i-1, i, backward)
	} else {
		t.seek(i+1, len(t.blocks)-i-1, forward)
	}
}

// seek looks through count blocks from one on. If they hold no match it turns to history, and
// when there is no more of that, to all the blocks from the other end.
func (t *Transcript) seek(from, count, direction int) {
	if t.scan(from, count, direction) {
		return
	}
	if direction == backward && t.incomplete {
		t.search.state = Searching
		return
	}
	from = 0
	if direction == backward {
		from = len(t.blocks) - 1
	}
	if !t.scan(from, len(t.blocks), direction) {
		t.search.state, t.search.block = NotFound, nil
	}
}

func (t *Transcript) scan(from, count, direction int) bool {
	opened := t.search.opened
	for i := from; count > 0; i, count = i+direction, count-1 {
		if all := t.matches(i); len(all) > 0 {
			if direction == backward {
				slices.Reverse(all)
			}
			t.show(i, all[0])
			return true
		}
	}
	t.search.opened = opened
	return false
}

// matches returns the matches in block i, which it opens if its folded text may have some.
func (t *Transcript) matches(i int) []match {
	b := t.blocks[i]
	t.search.opened = nil
	b.walk(func(inner *block) {
		if slices.ContainsFunc(inner.texts(), t.search.mayMatch) {
			t.search.opened = b
		}
	})
	var all []match
	doc, _ := t.document(b)
	for part := headPart; part < t.parts(i); part++ {
		if part >= firstPiece && (t.search.opened == nil || !t.search.mayMatch(doc.Piece(part-firstPiece))) {
			continue
		}
		_, found := t.search.in(t.rows(i, part))
		for nth := range found {
			all = append(all, match{part, nth})
		}
	}
	return all
}

func (s *search) mayMatch(source string) bool {
	return strings.Contains(strings.ToLower(source), s.word)
}

// in returns rows as one unstyled text, so that a match can cross a wrap, and the matches in it.
func (s *search) in(rows []string) (string, [][]int) {
	joined := text.Unstyled(strings.Join(rows, "\n"))
	if !s.mayMatch(joined) {
		return joined, nil
	}
	return joined, s.pattern.FindAllStringIndex(joined, -1)
}

// show makes a match the current one, and moves the view unless the match is in it already.
func (t *Transcript) show(i int, m match) {
	t.search.state, t.search.block, t.search.current = Found, t.blocks[i], m
	joined, found := t.search.in(t.rows(i, m.part))
	at := place{i, m.part, strings.Count(joined[:found[m.nth][0]], "\n")}
	top := t.first()
	if at.before(top) || !at.before(t.down(top, t.height-pageOverlap)) {
		top, _ = t.up(at, t.height/3)
	}
	t.moveTo(top)
}

func (p place) before(q place) bool {
	return slices.Compare([]int{p.block, p.part, p.row}, []int{q.block, q.part, q.row}) < 0
}

// marked returns the rows of a part with the matches in them marked.
func (t *Transcript) marked(at place, rows []string) []string {
	if t.search.state == NoQuery {
		return rows
	}
	joined, found := t.search.in(rows)
	if len(found) == 0 {
		return rows
	}
	rows = slices.Clone(rows)
	start, nth := 0, 0
	for i, plain := range strings.Split(joined, "\n") {
		end := start + len(plain)
		for ; nth < len(found) && found[nth][0] < end; nth++ {
			style := matchStyle
			if t.blocks[at.block] == t.search.block && t.search.current == (match{at.part, nth}) {
				style = currentStyle
			}
			if i >= at.row && i < at.row+t.height {
				rows[i] = text.Clip(text.Restyle(rows[i], max(0, found[nth][0]-start), found[nth][1]-start, style), t.inner())
			}
			if found[nth][1] > end {
				break // it goes on in the next row
			}
		}
		start = end + 1
	}
	return rows
}
