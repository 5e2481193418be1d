package transcript

import (
	"time"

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
	width  int
	open   bool
	folder string    // paths inside it are shown relative
	now    time.Time // zero unless the item is animated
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

	rows  []string
	drawn look
	fresh bool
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

// head returns the rows that the item draws, none of them too wide.
func (b *block) head(l look) []string {
	if !b.animated() {
		l.now = time.Time{}
	}
	if !b.fresh || b.drawn != l {
		b.rows, b.drawn, b.fresh = b.draw(l), l, true
		for i, row := range b.rows {
			b.rows[i] = text.Truncate(row, l.width)
		}
	}
	return b.rows
}

// A block is drawn in parts, so that a long document costs only the pieces that are in view.
const (
	gapPart = iota // the blank row above it, if any
	headPart
	firstPiece
)

var blankRow = []string{""}

func (t *Transcript) isOpen(b *block) bool { return t.expanded || b == t.search.opened }

func (t *Transcript) look(b *block) look {
	return look{width: t.inner(), open: t.isOpen(b), folder: t.folder, now: t.now}
}

func (t *Transcript) document(b *block) (doc *markdown.Doc, aside bool) {
	if d, ok := b.item.(documented); ok {
		return d.document(t.isOpen(b))
	}
	return nil, false
}

func (t *Transcript) parts(i int) int {
	b := t.blocks[i]
	if b.hidden() {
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
		return b.head(t.look(b))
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
		if b.hidden() {
			continue
		}
		if b.key.kind == toolKey && t.blocks[i].key.kind == toolKey && len(b.head(t.look(b))) == 1 {
			return nil
		}
		return blankRow
	}
	return nil
}
