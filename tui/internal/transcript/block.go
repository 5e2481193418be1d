package transcript

import (
	"time"

	"magi/internal/names"
	"magi/tui/internal/markdown"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// An item is one thing in the conversation.
type item interface {
	// draw returns its rows, or for a [documented] item those above the document.
	draw(look) []string
	// hidden reports whether it has nothing to show, for now or for good.
	hidden() bool
	// texts returns what it holds that folding may hide, to be searched and weighed.
	texts() []string
}

// A documented item ends in Markdown, which is drawn piece by piece.
type documented interface {
	// document returns nil while there is none to show. An aside is dim and indented.
	document(open bool) (doc *markdown.Doc, aside bool)
}

// look is all that an item's rows depend on, besides the item.
type look struct {
	*Setting
	width int
	open  bool
	now   time.Time // zero unless the item is animated
}

// A Setting is what paths and agents are named by.
type Setting struct {
	Folder, Home string // paths inside them are shortened
	Catalog      names.Catalog
}

// indent is the width of a mark and its space, under which an item's further rows hang.
const indent = "  "

func (l look) indented() look {
	l.width -= len(indent)
	return l
}

// A key names an item that later events can change. The zero key names none.
type key struct {
	kind keyKind
	id   string
}

type keyKind uint8

const (
	promptKey keyKind = iota + 1
	messageKey
	toolKey
	approvalKey
	taskKey
	todosKey
	checkpointKey
)

// A block is an item with its place in the log and its cached rows.
type block struct {
	item
	key    key
	pos    int64
	parent *block // the subagent whose call this is

	repeated bool    // another block says the same
	pinned   bool    // it is shown below the transcript for now
	series   *series // that it is part of

	cache
}

// A cache holds rows for as long as nothing that they depend on changes.
type cache struct {
	rows  []string
	drawn look
	fresh bool
}

// keep returns the rows that draw gives, none of them too wide.
func (c *cache) keep(l look, animated bool, draw func(look) []string) []string {
	if !animated {
		l.now = time.Time{}
	}
	if !c.fresh || c.drawn != l {
		c.rows, c.drawn, c.fresh = draw(l), l, true
		for i, row := range c.rows {
			c.rows[i] = text.Truncate(row, l.width)
		}
	}
	return c.rows
}

// touch marks the block as changed.
func (b *block) touch() {
	for ; b != nil; b = b.parent {
		b.fresh = false
	}
}

func (b *block) root() *block {
	for b != nil && b.parent != nil {
		b = b.parent
	}
	return b
}

// walk visits the block and the calls nested in it.
func (b *block) walk(visit func(*block)) {
	visit(b)
	if call, ok := b.item.(*tool); ok {
		for _, child := range call.children {
			child.walk(visit)
		}
	}
}

func (b *block) size() (bytes int) {
	b.walk(func(b *block) {
		for _, s := range b.texts() {
			bytes += len(s)
		}
	})
	return bytes
}

func (b *block) animated() bool {
	call, ok := b.item.(*tool)
	return ok && call.animated()
}

func (b *block) head(l look) []string { return b.keep(l, b.animated(), b.draw) }

// A block is drawn in parts, so that a long document costs only the pieces that are in view.
const (
	gapPart = iota // the blank row above it, if any
	headPart
	firstPiece
)

var blankRow = []string{""}

func (t *Transcript) isOpen(b *block) bool { return t.expanded || b == t.search.opened }

// folded returns the series that a block is part of, unless that is open.
func (t *Transcript) folded(b *block) *series {
	if opened := t.search.opened; b.series == nil || t.expanded || opened != nil && opened.series == b.series {
		return nil
	}
	return b.series
}

func (t *Transcript) shows(b *block) bool {
	t.tidy()
	s := t.folded(b)
	return !b.hidden() && !b.repeated && (!b.pinned || t.expanded) && (s == nil || s.blocks[0] == b)
}

// head returns the rows above a block's document.
func (t *Transcript) head(b *block) []string {
	if t.folded(b) != nil {
		return b.series.head(t.look(b))
	}
	return b.head(t.look(b))
}

func (t *Transcript) look(b *block) look {
	return look{Setting: t.setting, width: t.inner(), open: t.isOpen(b), now: t.now}
}

func (t *Transcript) document(b *block) (doc *markdown.Doc, aside bool) {
	if d, ok := b.item.(documented); ok {
		return d.document(t.isOpen(b))
	}
	return nil, false
}

func (t *Transcript) parts(i int) int {
	b := t.blocks[i]
	if !t.shows(b) {
		return 0
	}
	if doc, _ := t.document(b); doc != nil {
		return firstPiece + doc.Pieces()
	}
	return firstPiece
}

// rows returns the rows of one part of block i, and none if there is no such part.
func (t *Transcript) rows(i, part int) []string {
	b := t.blocks[i]
	switch {
	case part >= t.parts(i):
		return nil
	case part == gapPart:
		return t.gap(i)
	case part == headPart:
		return t.head(b)
	}
	doc, aside := t.document(b)
	if !aside {
		return doc.Lines(part-firstPiece, t.inner())
	}
	var rows []string
	for _, row := range doc.Lines(part-firstPiece, t.inner()-len(indent)) {
		rows = append(rows, text.Clip(indent+theme.Muted.Render(text.Unstyled(row)), t.inner()))
	}
	return rows
}

// gap sets blocks apart, except for a series of calls that take one row each.
func (t *Transcript) gap(i int) []string {
	for above := i - 1; above >= 0; above-- {
		b := t.blocks[above]
		if !t.shows(b) {
			continue
		}
		if b.key.kind == toolKey && t.blocks[i].key.kind == toolKey && (t.folded(b) != nil || len(t.head(b)) == 1) {
			return nil
		}
		return blankRow
	}
	return nil
}
