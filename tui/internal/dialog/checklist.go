package dialog

import (
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// checklist is rows to tick, which count once they are confirmed.
type checklist struct {
	stack  *Stack
	title  string
	ticked []bool
	row    func(i, width int) string
	done   func(ticked []bool)
	list   widget.List
}

func (c *checklist) key(k term.Key) {
	switch {
	case keys.Tick.Has(k):
		c.ticked[c.list.Index] = !c.ticked[c.list.Index]
	case keys.Send.Has(k):
		c.stack.pop()
		c.done(c.ticked)
	default:
		c.list.Key(k, len(c.ticked))
	}
}

func (c *checklist) view(width, height int) widget.Pane {
	var inner widget.Pane
	inner.Add(c.list.View(len(c.ticked), height-widget.BoxHeight, func(i int) string {
		box := widget.Checkbox(c.ticked[i])
		return box + c.row(i, width-widget.BoxWidth-widget.RowWidth-len(box))
	})...)
	return widget.Box{
		Title: theme.Title.Render(c.title), Note: c.list.Position(len(c.ticked)),
		Footer: widget.Hints(keys.Tick.To("tick"), keys.Send.To("confirm"), keys.Interrupt.To("back")),
	}.Around(inner, width)
}
