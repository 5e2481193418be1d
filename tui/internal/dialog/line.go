package dialog

import (
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// line asks for one line of text.
type line struct {
	stack       *Stack
	title, verb string
	text        editor.Editor
	done        func(string)
}

// askLine opens a line that starts with some text. Verb says what Enter does.
func (s *Stack) askLine(title, verb, text string, done func(string)) {
	l := &line{stack: s, title: title, verb: verb, done: done, text: editor.Editor{OneLine: true}}
	l.text.Paste(text)
	s.push(l)
}

func (l *line) paste(s string) { l.text.Paste(s) }

func (l *line) key(k term.Key) {
	if !keys.Send.Has(k) {
		l.text.Key(k)
		return
	}
	l.stack.pop()
	l.done(l.text.Text())
}

func (l *line) view(width, _ int) widget.Pane {
	field := widget.Field(&l.text, theme.Accent.Render(theme.Prompt), "", width-widget.BoxWidth, 1)
	return widget.Box{Title: theme.Title.Render(l.title), Footer: widget.Hints(keys.Send.To(l.verb), keys.Interrupt.To("cancel"))}.Around(field, width)
}
