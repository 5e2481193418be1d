package dialog

import (
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// pager shows lines that may be more than fit.
type pager struct {
	stack *Stack
	title string
	hints []keys.Hint
	body  widget.Scroll
	fills bool // the window, so that it holds still while its content changes
}

// Page shows some text until it is closed.
func (s *Stack) Page(title string, draw func(width int) []string) {
	p := &pager{stack: s, title: title}
	p.body.Set(draw)
	s.push(p)
}

func (p *pager) scroll(lines int) { p.body.Move(lines) }

func (p *pager) key(k term.Key) {
	switch {
	case keys.Up.Has(k), keys.LineUp.Has(k):
		p.body.Move(-1)
	case keys.Down.Has(k), keys.LineDown.Has(k):
		p.body.Move(1)
	case keys.NextPage.Has(k):
		p.body.Key(term.Key{Name: keys.PageDown.Name()})
	case keys.First.Has(k):
		p.body.Key(term.Key{Name: keys.Top.Name()})
	case keys.Last.Has(k):
		p.body.Key(term.Key{Name: keys.Bottom.Name()})
	case keys.Send.Has(k), keys.Help.Has(k), keys.Quit.Has(k):
		p.stack.pop()
	default:
		p.body.Key(k)
	}
}

func (p *pager) view(width, height int) widget.Pane {
	var inner widget.Pane
	inner.Add(p.body.View(width-widget.BoxWidth, height-widget.BoxHeight)...)
	if p.fills {
		inner.Fill(height - widget.BoxHeight)
	}
	box := widget.Box{Title: theme.Title.Render(p.title), Footer: text.Join(widget.Hints(p.hints...), widget.Hints(keys.Interrupt.To("close")))}
	if position := p.body.Position(); position != "" {
		box.Note, box.Footer = theme.Muted.Render(position), text.Join(widget.Hints(keys.Either(keys.Up, keys.Down, "scroll")), box.Footer)
	}
	return box.Around(inner, width)
}

// remark is content that is one plain sentence.
func remark(s string) func(int) []string {
	return func(width int) []string { return widget.Paragraph(s, theme.Muted, width) }
}
