package dialog

import (
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

// find searches the transcript, which stays in sight and does the work.
type find struct {
	stack *Stack
	words editor.Editor
}

// Find opens the search of this conversation.
func (s *Stack) Find(words string) {
	f := &find{stack: s, words: editor.Editor{OneLine: true}}
	s.push(f)
	f.paste(words)
}

func (f *find) transcript() *transcript.Transcript { return f.stack.session.Transcript }

func (f *find) closed() { f.transcript().Find("") }

func (f *find) paste(s string) {
	f.words.Paste(s)
	f.transcript().Find(f.words.Text())
}

func (f *find) key(k term.Key) {
	switch before := f.words.Text(); {
	case keys.Send.Has(k), keys.Up.Has(k), keys.Find.Has(k):
		f.transcript().FindOlder()
	case keys.Down.Has(k), keys.Newline.Has(k):
		f.transcript().FindNewer()
	case ScrollTranscript(f.transcript(), k):
	case f.words.Key(k) && f.words.Text() != before:
		f.transcript().Find(f.words.Text())
	}
}

func (f *find) view(width, _ int) widget.Pane {
	box := widget.Box{Title: theme.Title.Render("Find"), Footer: widget.Hints(keys.Either(keys.Send, keys.Up, "older"), keys.Down.To("newer"), keys.Interrupt.To("close"))}
	switch f.transcript().FindState() {
	case transcript.Searching:
		box.Note = theme.Muted.Render("searching…")
	case transcript.NotFound:
		box.Note = theme.Warning.Render("no match")
	default:
	}
	return box.Around(widget.Field(&f.words, theme.Muted.Render("/"), "", width-widget.BoxWidth, 1), width)
}

// ScrollTranscript applies a key for reading, and reports whether k is one.
func ScrollTranscript(t *transcript.Transcript, k term.Key) bool {
	switch {
	case keys.PageUp.Has(k):
		t.Page(-1)
	case keys.PageDown.Has(k):
		t.Page(1)
	case keys.ScrollUp.Has(k):
		t.Scroll(-1)
	case keys.ScrollDown.Has(k):
		t.Scroll(1)
	case keys.Top.Has(k):
		t.Top()
	case keys.Bottom.Has(k):
		t.Bottom()
	case keys.Expand.Has(k):
		t.ToggleExpanded()
	default:
		return false
	}
	return true
}
