// Package composer is the box that a person writes in: the editor, the prompts
// of the past, completion, and a draft that is never lost.
//
// Each write to disk has a goroutine, which waits for the one before it. Close
// waits for them all.
package composer

import (
	"slices"
	"strings"

	"magi/internal/drafts"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// Composer holds the draft.
type Composer struct {
	loop   *term.Loop
	report func(error)
	editor editor.Editor
	popup  popup
	store  store

	history []editor.Draft // oldest first
	back    int            // how far Up has gone into it
	present editor.Draft   // what was in the editor before that
}

// New returns an empty composer, and reads the history behind the screen.
func New(loop *term.Loop, dir string, sources Sources, report func(error)) *Composer {
	c := &Composer{loop: loop, report: report, popup: popup{sources: sources}, store: store{Store: drafts.Store(dir)}}
	c.onDisk(func(s drafts.Store) error {
		prompts, err := s.History()
		var history []editor.Draft
		for _, prompt := range prompts {
			history = append(history, editor.Draft(prompt))
		}
		loop.Post(func() { c.history = append(history, c.history...) })
		return err
	})
	return c
}

// Empty reports whether there is no draft.
func (c *Composer) Empty() bool { return c.editor.Empty() }

// Text returns the draft's text.
func (c *Composer) Text() string { return c.editor.Text() }

// StartsWith reports whether the draft begins with a typed character, as opposed
// to a folded paste.
func (c *Composer) StartsWith(character string) bool { return c.editor.HasPrefix(character) }

// History returns the prompts of the past, oldest first.
func (c *Composer) History() []editor.Draft { return c.history }

// Set replaces the draft.
func (c *Composer) Set(d editor.Draft) {
	c.editor.Set(d)
	c.popup.close()
	c.changed()
}

// Splice replaces some bytes of the draft's text.
func (c *Composer) Splice(start, end int, replacement string) {
	c.editor.Splice(start, end, replacement)
	c.popup.close()
	c.changed()
}

// Replace is Set, after moving the draft into the history.
func (c *Composer) Replace(d editor.Draft) {
	c.setAside()
	c.Take()
	c.Set(d)
}

// Restore puts back text that was not sent, before whatever was typed since.
func (c *Composer) Restore(d editor.Draft) {
	if d.Text != "" {
		c.editor.Prepend(d)
		c.changed()
	}
}

// Take empties the composer into the history, and returns the draft.
func (c *Composer) Take() editor.Draft {
	d := c.editor.Draft()
	c.Set(editor.Draft{})
	c.remember(d)
	return d
}

func (c *Composer) remember(d editor.Draft) {
	if c.back > 0 && c.present.Text != "" { // Up had set a draft aside
		c.editor.Set(c.present)
	}
	c.back, c.present = 0, editor.Draft{}
	c.Remember(d)
}

// Remember puts a text among the earlier prompts.
func (c *Composer) Remember(d editor.Draft) {
	if c.addToHistory(d) {
		session := c.store.session
		c.onDisk(func(s drafts.Store) error { return s.Remember(session, drafts.Draft(d)) })
	}
}

// addToHistory keeps as much in memory as is kept on disk.
func (c *Composer) addToHistory(d editor.Draft) (added bool) {
	if n := len(c.history); strings.TrimSpace(d.Text) == "" || n > 0 && c.history[n-1].Text == d.Text {
		return false
	}
	first := len(c.history)
	for size := len(d.Text); first > 0 && size < drafts.HistoryBytes; first-- {
		size += len(c.history[first-1].Text)
	}
	c.history = append(slices.Delete(c.history, 0, first), d)
	return true
}

// Paste inserts text, and never sends it.
func (c *Composer) Paste(text string) {
	c.editor.Paste(text)
	c.popup.close()
	c.changed()
}

// Insert inserts text as though it had been typed.
func (c *Composer) Insert(text string) {
	c.editor.Insert(text)
	c.popup.close()
	c.changed()
}

// Edit applies a key to the text, and reports whether it had a use for it.
func (c *Composer) Edit(k term.Key) bool {
	if keys.Editor.Has(k) {
		c.editOutside()
		return true
	}
	if continued := keys.Send.Has(k) && c.editor.ContinueLine(); !continued && !c.editor.Key(k) {
		return false
	}
	c.popup.update(&c.editor)
	c.changed()
	return true
}

// Recall moves through the history for Up and Down, and reports whether it did.
func (c *Composer) Recall(k term.Key) bool {
	switch {
	case keys.Up.Has(k) && c.back < len(c.history):
		if c.back == 0 {
			c.present = c.editor.Draft()
		}
		c.back++
	case keys.Down.Has(k) && c.back > 0:
		c.back--
	default:
		return false
	}
	if c.back == 0 {
		c.Set(c.present)
	} else {
		c.Set(c.history[len(c.history)-c.back])
	}
	return true
}

// Complete offers a key to the popup, and reports whether that took it. Enter
// on a command completes it and is not taken, so that it also runs it.
func (c *Composer) Complete(k term.Key) bool {
	taken := c.popup.key(k, &c.editor)
	if taken {
		c.changed()
	}
	return taken
}

func (c *Composer) editOutside() {
	c.loop.Edit(c.Text(), func(text string, err error) {
		if err != nil {
			c.report(err)
		} else if text != c.Text() {
			c.Set(editor.Draft{Text: strings.TrimSuffix(text, "\n")})
		}
	})
}

// Look is how the box should appear.
type Look struct {
	Placeholder string
	Footer      string
	Border      theme.Style
}

// View draws the popup, if there is one, and the box, each in at most height rows.
func (c *Composer) View(look Look, width, height int) widget.Pane {
	var p widget.Pane
	p.Add(c.popup.view(width, height-widget.BoxHeight)...)
	rows := max(1, height-widget.BoxHeight)
	field := widget.Field(&c.editor, theme.Accent.Render(theme.Prompt), look.Placeholder, width-widget.BoxWidth, rows)
	p.Stack(widget.Box{Title: c.store.warning(), Note: c.popup.position(), Footer: look.Footer, Border: look.Border}.Around(field, width))
	return p
}
