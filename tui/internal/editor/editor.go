// Package editor edits a prompt. Unlike bubbles' textarea it keeps every byte
// that it is given, moves by grapheme, and folds a large paste into one cell.
package editor

import (
	"fmt"
	"slices"
	"strings"

	"magi/internal/drafts"
	"magi/internal/plaintext"
	"magi/tui/internal/text"
)

const (
	// A paste with more lines or bytes than this would crowd out what is typed.
	foldLines, foldBytes = 10, 1000

	// Text that the person wrote stays editable up to this size. Every key costs
	// time in proportion to it.
	editableBytes = 64 << 10

	// Undo keeps whole copies of the draft: this many, or of a long one fewer,
	// which together take some 10 MB.
	undoDepth, undoCells = 50, 200_000
)

// Draft is an editor's content, in a form that can be stored.
type Draft drafts.Draft

// Pasted returns a draft of text that the person did not type, so that nothing it names is attached.
func Pasted(text string) Draft { return Draft{Text: text, Folds: [][2]int{{0, len(text)}}} }

// Typed returns the text with a line end in place of each paste.
func (d Draft) Typed() string {
	var typed strings.Builder
	for _, c := range d.cells() {
		if c.folded || c.pasted {
			c.text = "\n"
		}
		typed.WriteString(c.text)
	}
	return typed.String()
}

// cell is what the caret steps over: a grapheme, a line end or a folded paste.
type cell struct {
	text   string
	shown  string
	width  int
	folded bool
	pasted bool
}

// Editor is a text and a caret. The zero value is empty and ready to use.
type Editor struct {
	// OneLine turns line ends into spaces, for a search or a name.
	OneLine bool

	cells  []cell
	caret  int
	width  int // of the last view
	top    int // the first row of the last view
	column int // to keep through vertical moves, plus one; else zero
	cut    []cell
	undo   []snapshot
	last   action
}

type snapshot struct {
	cells []cell
	caret int
}

// Empty reports whether there is no text.
func (e *Editor) Empty() bool { return len(e.cells) == 0 }

// Text returns the text, with pastes unfolded.
func (e *Editor) Text() string { return e.Draft().Text }

// Draft returns the content.
func (e *Editor) Draft() Draft {
	var d Draft
	var b strings.Builder
	for _, c := range e.cells {
		if c.folded {
			d.Folds = append(d.Folds, [2]int{b.Len(), b.Len() + len(c.text)})
		} else if n := len(d.Pasted); c.pasted && n > 0 && d.Pasted[n-1][1] == b.Len() {
			d.Pasted[n-1][1] += len(c.text)
		} else if c.pasted {
			d.Pasted = append(d.Pasted, [2]int{b.Len(), b.Len() + len(c.text)})
		}
		b.WriteString(c.text)
	}
	d.Text = b.String()
	return d
}

// Set replaces the content and puts the caret at the end.
func (e *Editor) Set(d Draft) {
	e.begin(other)
	e.cells = d.cells()
	e.caret = len(e.cells)
}

// Prepend puts d on a line of its own before what is there, if anything is.
func (e *Editor) Prepend(d Draft) {
	if !e.Empty() {
		d.Text += "\n"
	}
	e.begin(other)
	cells := d.cells()
	e.cells = append(cells, e.cells...)
	e.caret += len(cells)
}

func (d Draft) cells() (cells []cell) {
	at := 0
	for _, f := range d.Folds {
		if at <= f[0] && f[0] < f[1] && f[1] <= len(d.Text) { // it may come from a damaged file
			cells = append(append(cells, split(d.Text[at:f[0]])...), fold(d.Text[f[0]:f[1]]))
			at = f[1]
		}
	}
	cells = append(cells, split(d.Text[at:])...)
	at, pasted := 0, d.Pasted
	for i := range cells {
		for len(pasted) > 0 && pasted[0][1] <= at {
			pasted = pasted[1:]
		}
		cells[i].pasted = len(pasted) > 0 && pasted[0][0] <= at
		at += len(cells[i].text)
	}
	return cells
}

// Splice pastes over the bytes of the text from start to end, and puts the caret at the end of all.
func (e *Editor) Splice(start, end int, replacement string) {
	whole := e.Text()
	// A cell that is cut, such as a folded paste, is replaced whole, with the part outside the range.
	from, to, kept := 0, len(e.cells), [2]int{0, len(whole)}
	for ; from < to && kept[0]+len(e.cells[from].text) <= start; from++ {
		kept[0] += len(e.cells[from].text)
	}
	for ; from < to && kept[1]-len(e.cells[to-1].text) >= end; to-- {
		kept[1] -= len(e.cells[to-1].text)
	}
	pasted := whole[kept[0]:start] + replacement + whole[end:kept[1]]
	e.begin(other)
	e.cells = slices.Replace(e.cells, from, to, Draft{Text: pasted, Pasted: [][2]int{{0, len(pasted)}}}.cells()...)
	e.caret = len(e.cells)
}

// ContinueLine turns a backslash before the caret into a line end, and reports whether there was one.
func (e *Editor) ContinueLine() bool {
	if e.caret == 0 || e.cells[e.caret-1].text != `\` {
		return false
	}
	e.begin(other)
	e.cells[e.caret-1] = grapheme("\n")
	return true
}

// Paste inserts s as it is, except that every line end becomes a newline.
func (e *Editor) Paste(s string) {
	s = strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
	if e.OneLine {
		s = strings.ReplaceAll(strings.Trim(s, "\n"), "\n", " ")
	}
	e.begin(other)
	if len(s) > foldBytes || strings.Count(s, "\n") >= foldLines {
		e.insert(fold(s))
	} else {
		e.insert(Draft{Text: s, Pasted: [][2]int{{0, len(s)}}}.cells()...)
	}
}

// Insert inserts s as though it had been typed.
func (e *Editor) Insert(s string) {
	e.begin(other)
	e.insert(split(strings.ReplaceAll(s, "\r", "\n"))...)
}

// Word returns what has been typed between the last space and the caret, and
// whether it is the first thing in the text.
func (e *Editor) Word() (word string, first bool) {
	start := e.wordStart()
	for _, c := range e.cells[start:e.caret] {
		word += c.text
	}
	return word, start == 0
}

// ReplaceWord puts s in the place of Word.
func (e *Editor) ReplaceWord(s string) {
	e.begin(other)
	e.remove(e.wordStart(), e.caret)
	e.insert(split(s)...)
}

// HasPrefix reports whether the text starts with the typed grapheme g.
func (e *Editor) HasPrefix(g string) bool { return !e.Empty() && e.cells[0].text == g }

// longestWord bounds the search for a word's start: no path is longer.
const longestWord = 256

func (e *Editor) wordStart() int {
	start := e.back(e.caret, func(c cell) bool { return !c.space() && !c.folded })
	return max(start, e.caret-longestWord)
}

// typeText inserts s, joining it to the grapheme before if it continues that.
func (e *Editor) typeText(s string) {
	if e.caret > 0 && s[0] >= 0x80 && !e.cells[e.caret-1].folded {
		s = e.cells[e.caret-1].text + s
		e.remove(e.caret-1, e.caret)
	}
	e.insert(split(s)...)
}

func (e *Editor) insert(cells ...cell) {
	e.cells = slices.Insert(e.cells, e.caret, cells...)
	e.caret += len(cells)
}

func (e *Editor) remove(from, to int) {
	e.cells, e.caret = slices.Delete(e.cells, from, to), from
}

func split(s string) (cells []cell) {
	if len(s) > editableBytes {
		return []cell{fold(s)}
	}
	for s != "" {
		size := 1
		if s[0] >= ' ' { // else CR LF would be one grapheme
			size, _ = text.Grapheme(s)
		}
		cells = append(cells, grapheme(s[:size]))
		s = s[size:]
	}
	return cells
}

// joiners are invisible, but are part of how emoji and some scripts are written.
var joiners = strings.NewReplacer("\u200c", "", "\u200d", "", "\ufe0e", "", "\ufe0f", "")

func grapheme(g string) cell {
	shown := g
	switch {
	case g == "\n":
		shown = ""
	case g == "\t":
		shown = "    "
	case len(g) > 1 || g[0] < ' ' || g[0] > '~':
		if bare := joiners.Replace(g); bare == "" || plaintext.Reveal(bare) != bare {
			shown = plaintext.Reveal(g)
		}
	}
	return cell{text: g, shown: shown, width: text.Width(shown)}
}

func fold(s string) cell {
	size := plaintext.Count(strings.Count(strings.TrimSuffix(s, "\n"), "\n")+1, "line")
	if len(s) >= foldBytes {
		size += fmt.Sprintf(", %d kB", (len(s)+500)/1000)
	}
	shown := "[pasted " + size + "]"
	return cell{text: s, shown: shown, width: len(shown), folded: true}
}
