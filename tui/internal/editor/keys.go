package editor

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"magi/tui/internal/keys"
	"magi/tui/internal/term"
)

// action is the kind of an edit. A run of one kind is undone as one, and a run
// of cuts is put back as one.
type action int

const (
	other action = iota
	typing
	deleting
	cutting
)

// Key applies a key, and reports whether it had a use for it. Up on the first
// row and Down on the last are left to the caller.
func (e *Editor) Key(k term.Key) bool {
	switch {
	case k.Text != "":
		if k.Text == " " && e.caret > 0 && !e.cells[e.caret-1].space() {
			e.last = other // undo takes back a word at a time
		}
		e.begin(typing)
		e.typeText(k.Text)
	case keys.Newline.Has(k) && !e.OneLine:
		e.begin(other)
		e.typeText("\n")
	case keys.Up.Has(k):
		return e.moveRow(-1)
	case keys.Down.Has(k):
		return e.moveRow(1)
	case keys.Yank.Has(k):
		e.begin(other)
		e.insert(e.cut...)
	case keys.Undo.Has(k):
		if n := len(e.undo) - 1; n >= 0 {
			e.cells, e.caret, e.undo, e.last = e.undo[n].cells, e.undo[n].caret, e.undo[:n], other
		}
	default:
		return e.move(k) || e.erase(k)
	}
	return true
}

func (e *Editor) move(k term.Key) bool {
	switch {
	case keys.Left.Has(k):
		e.caret = max(0, e.caret-1)
	case keys.Right.Has(k):
		e.caret = min(len(e.cells), e.caret+1)
	case keys.WordLeft.Has(k):
		e.caret = e.wordLeft()
	case keys.WordRight.Has(k):
		e.caret = e.wordRight()
	case keys.LineStart.Has(k):
		e.caret = e.back(e.caret, cell.inLine)
	case keys.LineEnd.Has(k):
		e.caret = e.forward(e.caret, cell.inLine)
	default:
		return false
	}
	e.last, e.column = other, 0
	return true
}

func (e *Editor) erase(k term.Key) bool {
	before, after := max(0, e.caret-1), min(len(e.cells), e.caret+1)
	switch {
	case keys.Backspace.Has(k):
		e.eraseTo(before, deleting)
	case keys.Delete.Has(k):
		e.eraseTo(after, deleting)
	case keys.CutField.Has(k):
		e.eraseTo(e.back(e.back(e.caret, cell.space), not(cell.space)), cutting)
	case keys.CutWord.Has(k):
		e.eraseTo(e.wordLeft(), cutting)
	case keys.CutNextWord.Has(k):
		e.eraseTo(e.wordRight(), cutting)
	case keys.CutToStart.Has(k):
		e.eraseTo(min(before, e.back(e.caret, cell.inLine)), cutting)
	case keys.CutToEnd.Has(k):
		e.eraseTo(max(after, e.forward(e.caret, cell.inLine)), cutting)
	default:
		return false
	}
	return true
}

// eraseTo removes the cells between the caret and at.
func (e *Editor) eraseTo(at int, kind action) {
	if at == e.caret {
		return
	}
	from, to := min(at, e.caret), max(at, e.caret)
	if kind == cutting {
		if e.last != cutting {
			e.cut = nil
		}
		if at < e.caret {
			e.cut = slices.Concat(e.cells[from:to], e.cut)
		} else {
			e.cut = slices.Concat(e.cut, e.cells[from:to])
		}
	}
	e.begin(kind)
	e.remove(from, to)
}

// begin comes before every edit.
func (e *Editor) begin(kind action) {
	if kind == other || kind != e.last {
		e.undo = append(e.undo, snapshot{slices.Clone(e.cells), e.caret})
		depth := min(undoDepth, 1+undoCells/max(1, len(e.cells)))
		e.undo = slices.Delete(e.undo, 0, max(0, len(e.undo)-depth))
	}
	e.last, e.column = kind, 0
}

func (e *Editor) wordLeft() int  { return e.back(e.back(e.caret, not(cell.inWord)), cell.inWord) }
func (e *Editor) wordRight() int { return e.forward(e.forward(e.caret, not(cell.inWord)), cell.inWord) }

func (e *Editor) back(at int, over func(cell) bool) int {
	for at > 0 && over(e.cells[at-1]) {
		at--
	}
	return at
}

func (e *Editor) forward(at int, over func(cell) bool) int {
	for at < len(e.cells) && over(e.cells[at]) {
		at++
	}
	return at
}

func not(is func(cell) bool) func(cell) bool { return func(c cell) bool { return !is(c) } }

func (c cell) inLine() bool { return c.text != "\n" }
func (c cell) space() bool  { return c.text == " " || c.text == "\t" || c.text == "\n" }

func (c cell) inWord() bool {
	r, _ := utf8.DecodeRuneInString(c.text)
	return c.folded || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
}
