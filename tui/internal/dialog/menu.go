package dialog

import (
	"cmp"
	"slices"

	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// menuRows is as many as can be taken in at once.
const menuRows = 10

// query is a line of text that narrows a list.
type query struct {
	editor editor.Editor
	list   widget.List
}

func newQuery() query { return query{editor: editor.Editor{OneLine: true}} }

func (q *query) text() string { return q.editor.Text() }

// key moves among n rows or edits the text, and reports whether that changed.
func (q *query) key(k term.Key, n int) bool {
	before := q.text()
	if q.list.Key(k, n) || !q.editor.Key(k) || q.text() == before {
		return false
	}
	q.list.Index = 0
	return true
}

func (q *query) paste(s string) {
	q.editor.Paste(s)
	q.list.Index = 0
}

func (q *query) view(placeholder string, width int) widget.Pane {
	return widget.Field(&q.editor, theme.Muted.Render("/"), placeholder, width, 1)
}

type item struct {
	label, detail string // safe for the terminal
	search        string // what a query is matched with, if not the label
	choose        func()
}

var cancel = item{label: "Cancel", choose: func() {}}

// menu is a choice that closes when it is made.
type menu struct {
	stack *Stack
	title string
	body  widget.Scroll
	items func() []item
	query
	searches bool
	more     func() // is called near the end of the items
}

func (s *Stack) menu(title string, items ...item) *menu {
	m := &menu{stack: s, title: title, items: func() []item { return items }, query: newQuery()}
	s.push(m)
	return m
}

func (m *menu) matches() []item {
	words := m.text()
	return slices.DeleteFunc(slices.Clone(m.items()), func(i item) bool { return !widget.Matches(cmp.Or(i.search, i.label), words) })
}

func (m *menu) paste(s string) {
	if m.searches {
		m.query.paste(s)
	}
}

func (m *menu) key(k term.Key) {
	switch items := m.matches(); {
	case keys.Send.Has(k) && m.list.Index < len(items):
		m.stack.pop()
		items[m.list.Index].choose()
	case m.body.Position() != "" && m.body.Key(k):
	case m.searches && keys.History.Has(k):
		m.list.Index++
	case m.searches:
		m.query.key(k, len(items))
	default:
		m.list.Key(k, len(items))
	}
}

func (m *menu) view(width, height int) widget.Pane {
	room, items := width-widget.BoxWidth, m.matches()
	height -= widget.BoxHeight
	if m.more != nil && m.list.Index+menuRows > len(items) {
		m.more()
	}
	var inner widget.Pane
	if body := m.body.View(room, height-len(items)-1); len(body) > 0 {
		inner.Add(body...)
		inner.Add(theme.Muted.Render(m.body.Position()))
	}
	rows := min(menuRows, height-len(inner.Lines))
	if m.searches {
		inner.Stack(m.query.view("Type to search", room))
		rows = min(menuRows, height-1)
	}
	inner.Add(m.list.View(len(items), rows, func(i int) string {
		return text.Spread(items[i].label, theme.Muted.Render(items[i].detail), room-widget.RowWidth)
	})...)
	if len(items) == 0 && m.searches {
		inner.Add(theme.Muted.Render("  Nothing here."))
	}
	return widget.Box{
		Title: theme.Title.Render(m.title), Note: m.list.Position(len(items)),
		Footer: widget.Hints(keys.Either(keys.Up, keys.Down, "choose"), keys.Send.To("confirm"), keys.Interrupt.To("close")),
	}.Around(inner, width)
}

// confirm asks before something that cannot be undone. Enter alone refuses.
func (s *Stack) confirm(title, explanation, yes string, do func()) {
	m := s.menu(title, cancel, item{label: yes, choose: do})
	m.body.Set(func(width int) []string { return widget.Paragraph(explanation, theme.Plain, width) })
}
