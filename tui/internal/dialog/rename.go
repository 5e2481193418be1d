package dialog

import (
	"magi/agentproto"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/live"
	"magi/tui/internal/remote"
	"magi/tui/internal/term"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// renaming is a line of text to become a session's title.
type renaming struct {
	stack *Stack
	id    string
	then  func()
	title editor.Editor
}

// Rename sets the attached session's title, or asks for one if none is given.
func (s *Stack) Rename(title string) {
	if state := s.session.State; title == "" {
		s.rename(state.SessionID, state.Title, func() {})
	} else {
		live.Call(s.session, agentproto.SessionRename, func(id string) agentproto.RenameParams {
			return agentproto.RenameParams{SessionID: id, Title: title}
		}, s.session.Done)
	}
}

func (s *Stack) rename(id, title string, then func()) {
	r := &renaming{stack: s, id: id, then: then, title: editor.Editor{OneLine: true}}
	r.title.Paste(title)
	s.push(r)
}

func (r *renaming) paste(s string) { r.title.Paste(s) }

func (r *renaming) key(k term.Key) {
	if !keys.Send.Has(k) {
		r.title.Key(k)
		return
	}
	s := r.stack.session
	r.stack.pop()
	remote.Call(s.Conn, agentproto.SessionRename, agentproto.RenameParams{SessionID: r.id, Title: r.title.Text()}, func(_ agentproto.Empty, err error) {
		s.Report(err)
		r.then()
	})
}

func (r *renaming) view(width, _ int) widget.Pane {
	field := widget.Field(&r.title, theme.Accent.Render(theme.Prompt), "", width-widget.BoxWidth, 1)
	return widget.Box{Title: theme.Title.Render("Rename the session"), Footer: widget.Hints(keys.Send.To("save"), keys.Interrupt.To("cancel"))}.Around(field, width)
}
