// Package dialog has everything that opens over the composer and takes the keys
// until it is closed. Each dialog is one file, with its state, keys and view.
package dialog

import (
	"slices"
	"time"

	"magi/tui/internal/composer"
	"magi/tui/internal/keys"
	"magi/tui/internal/live"
	"magi/tui/internal/term"
	"magi/tui/internal/widget"
)

type dialog interface {
	key(term.Key)
	view(width, height int) widget.Pane
}

// What a dialog may do besides.
type (
	paster   interface{ paste(string) }
	scroller interface{ scroll(lines int) }
	closer   interface{ closed() }
	escaper  interface{ escape() (taken bool) } // sees Esc before that closes it
	yielder  interface{ yields() bool }         // stands back for now, as though it were closed
)

// Stack is the open dialogs, of which the last one shows. Its methods open them.
type Stack struct {
	session *live.Session
	draft   *composer.Composer
	open    []dialog

	lastDiff *diff
}

// NewStack returns a Stack with nothing open.
func NewStack(session *live.Session, draft *composer.Composer) *Stack {
	return &Stack{session: session, draft: draft}
}

func (s *Stack) push(d dialog) { s.open = append(s.open, d) }

func (s *Stack) top() dialog {
	if len(s.open) == 0 {
		return nil
	}
	return s.open[len(s.open)-1]
}

func (s *Stack) isOpen(d dialog) bool { return slices.Contains(s.open, d) }

func (s *Stack) pop() {
	if c, ok := s.top().(closer); ok {
		c.closed()
	}
	s.open = s.open[:len(s.open)-1]
}

// Open reports whether a dialog is in sight.
func (s *Stack) Open() bool {
	y, ok := s.top().(yielder)
	return len(s.open) > 0 && (!ok || !y.yields())
}

// Close closes them all.
func (s *Stack) Close() {
	for len(s.open) > 0 {
		s.pop()
	}
}

// Key gives a key to the dialog in sight. Esc closes it.
func (s *Stack) Key(k term.Key) {
	if !keys.Interrupt.Has(k) {
		s.top().key(k)
	} else if e, ok := s.top().(escaper); !ok || !e.escape() {
		s.pop()
	}
}

// Paste gives text to the dialog in sight or, if that takes none, to the draft.
func (s *Stack) Paste(text string) {
	if p, ok := s.top().(paster); ok {
		p.paste(text)
	} else {
		s.draft.Paste(text)
	}
}

// Scroll gives a turn of the wheel to the dialog in sight, if it has a use for it.
func (s *Stack) Scroll(lines int) bool {
	d, ok := s.top().(scroller)
	if ok {
		d.scroll(lines)
	}
	return ok
}

// View draws the dialog in sight, in at most height rows.
func (s *Stack) View(width, height int) widget.Pane { return s.top().view(width, height) }

// again calls f after a delay, if d is still open by then.
func (s *Stack) again(d dialog, delay time.Duration, f func()) {
	s.session.Loop.After(delay, func() {
		if s.isOpen(d) {
			f()
		}
	})
}
