// Package ask puts approvals and questions to the person, without ever taking
// a key that was meant for the draft.
//
// The composer stays in sight and receives all text. A prompt takes Enter only
// when it is armed: the draft is empty, and the person has paused. Text begun
// while it was armed is a reply to it, and so may be an option's number, the
// answer to a question, or a reason to decline. Over any other draft, only Up reaches the prompt.
package ask

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"magi/tui/internal/composer"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/live"
	"magi/tui/internal/term"
	"magi/tui/internal/widget"
)

const (
	// pause is longer than the gap between two keys of one thought.
	pause = 700 * time.Millisecond
	// glance is longer than the gap in a double press, and too short to read in.
	glance = 250 * time.Millisecond
)

// prompt is one thing to decide.
type prompt struct {
	ID          string // a prompt with the same id is the same prompt
	Title, Note string
	Expected    bool // it follows from the answer before, so any text now is a reply
	Body        func(width int) []string
	Options     []option
	// Refusal is the index of the option that says no; 0 for a question, which has none.
	Refusal int
	// Multiple, if set, lets several options be ticked, and receives their labels.
	Multiple func(labels []string)
	// FreeText, if set, receives a reply that names no option.
	FreeText func(string)
	// Dismiss is what Esc does, and DismissHint says so.
	Dismiss     func()
	DismissHint string
}

// option is one answer. It has either Choose or Edit.
type option struct {
	Label, Detail string
	Words         []string // that name it, besides its number
	Choose        func()
	Edit          *edit
}

// edit lends the composer to a text of the prompt's, and then comes back to the prompt.
type edit struct {
	Text string
	Save func(string) error
}

// Asker shows one prompt at a time.
type Asker struct {
	prompts prompts
	draft   *composer.Composer

	prompt   *prompt
	armedAt  time.Time
	list     widget.List
	body     widget.Scroll
	ticked   []bool
	replying bool // the draft was begun as a reply
	reached  bool // by Up, over a draft that is none
	// editing has the composer, and setAside is the draft that it had before.
	editing  *edit
	setAside editor.Draft
}

// New returns an Asker for what a session waits for, which guards the given draft.
func New(session *live.Session, draft *composer.Composer, chooser Chooser) *Asker {
	return &Asker{prompts: prompts{session: session, chooser: chooser, keep: draft.Remember}, draft: draft}
}

// Refresh catches up with the session. It comes before each key and each view.
func (a *Asker) Refresh() {
	p := a.prompts.next()
	if p == nil && a.prompt == nil || p != nil && a.prompt != nil && p.ID == a.prompt.ID {
		a.prompt = p // its note, and what Esc does, may have changed
		return
	}
	a.endEdit()
	*a = Asker{prompts: a.prompts, draft: a.draft, armedAt: a.armedAt, prompt: p}
	if p != nil {
		a.body.Set(p.Body)
		a.replying = p.Expected && a.draft.Empty()
		a.ticked = make([]bool, len(p.Options))
		if soonest := time.Now().Add(glance); a.armedAt.Before(soonest) {
			a.armedAt = soonest
		}
	}
}

// Open reports whether there is a prompt.
func (a *Asker) Open() bool { return a.prompt != nil }

// Typing tells of a key or paste that goes elsewhere. Call it before applying it.
func (a *Asker) Typing(intoDraft bool) {
	if a.draft.Empty() {
		a.replying = intoDraft && (a.replying || a.armed())
	}
	a.reached, a.armedAt = false, time.Now().Add(pause)
}

func (a *Asker) armed() bool {
	return a.prompt != nil && a.editing == nil && (a.reached || a.draft.Empty() && !time.Now().Before(a.armedAt))
}

// named returns the option that the draft names, or -1.
func (a *Asker) named() int {
	if !a.replying || a.editing != nil || a.draft.Empty() {
		return -1
	}
	word := strings.ToLower(strings.TrimSpace(a.draft.Text()))
	for i, o := range a.prompt.Options {
		if word == strconv.Itoa(i+1) || slices.Contains(o.Words, word) {
			return i
		}
	}
	return -1
}

// objecting reports whether the draft is a reason to decline.
func (a *Asker) objecting() bool {
	return a.prompt.Refusal > 0 && a.prompt.FreeText != nil && a.replying && a.editing == nil && !a.reached && a.named() < 0 &&
		!a.draft.Empty() && !a.draft.StartsWith("/") && !a.draft.StartsWith("!")
}

// Key reports whether the prompt took k.
func (a *Asker) Key(k term.Key) bool {
	switch {
	case a.prompt == nil:
		return false
	case a.body.Position() != "" && a.body.Key(k):
	case keys.Interrupt.Has(k) && (a.editing != nil || a.reached):
		a.endEdit()
		a.reached = false
	case keys.Interrupt.Has(k):
		a.prompt.Dismiss()
	case keys.Send.Has(k):
		return a.enter()
	case a.editing != nil:
		a.draft.Edit(k) // no other key may act on the rule as if it were a draft
	case !a.armed():
		return a.draft.Empty() && (keys.Up.Has(k) || keys.Down.Has(k)) && a.Reach()
	case k.Text == " " && a.prompt.Multiple != nil:
		a.ticked[a.list.Index] = !a.ticked[a.list.Index]
	case keys.Up.Has(k), keys.Down.Has(k):
		a.list.Key(k, len(a.prompt.Options))
	default:
		return false
	}
	return true
}

// Scroll gives a turn of the wheel to a prompt that is too long to be all in sight.
func (a *Asker) Scroll(lines int) bool {
	a.body.Move(lines)
	return a.prompt != nil && a.body.Position() != ""
}

// Reach moves from the draft up into the prompt, onto its refusal or else its
// last option. It reports whether there is a prompt.
func (a *Asker) Reach() bool {
	if a.prompt != nil && a.editing == nil {
		a.reached, a.list.Index = true, cmp.Or(a.prompt.Refusal, max(0, len(a.prompt.Options)-1))
	}
	return a.prompt != nil
}

func (a *Asker) enter() bool {
	p, named := a.prompt, a.named()
	switch {
	case a.editing != nil:
		a.saveEdit()
	case a.armed() && len(p.Options) > 0:
		a.choose(a.list.Index)
	case named >= 0:
		a.draft.Set(editor.Draft{})
		a.list.Index = named
		if p.Multiple != nil {
			a.ticked[named] = true
		}
		a.choose(named)
	case a.draft.Empty(): // too early, and nothing else may act on it
	case a.objecting() && len(strings.TrimSpace(a.draft.Text())) == 1: // a key that other approvals have
		a.prompts.session.Say("That is not one of the choices here.")
	case a.objecting(), p.Refusal == 0 && p.FreeText != nil && (a.replying || a.reached):
		p.FreeText(a.draft.Take().Text)
	default:
		// The message may well object to this, so one more Enter must not approve it.
		a.list.Index = cmp.Or(p.Refusal, a.list.Index)
		return false
	}
	return true
}

func (a *Asker) saveEdit() {
	if err := a.editing.Save(a.draft.Text()); err != nil {
		a.prompts.session.Report(err)
		return
	}
	a.endEdit()
	a.reached, a.list.Index = true, forSession
}

func (a *Asker) endEdit() {
	if a.editing != nil {
		a.draft.Set(a.setAside)
		a.editing, a.replying = nil, false
	}
}

func (a *Asker) choose(i int) {
	switch o := a.prompt.Options[i]; {
	case a.prompt.Multiple != nil:
		var labels []string
		for j, other := range a.prompt.Options {
			if a.ticked[j] || j == i && !slices.Contains(a.ticked, true) {
				labels = append(labels, other.Label)
			}
		}
		a.prompt.Multiple(labels)
	case o.Edit != nil:
		a.editing, a.setAside, a.reached = o.Edit, a.draft.Take(), false
		a.draft.Set(editor.Draft{Text: o.Edit.Text})
	default:
		o.Choose()
	}
}

// Placeholder is what the empty composer should say.
func (a *Asker) Placeholder() string {
	switch {
	case a.editing != nil:
		return "A rule, such as make test *"
	case a.prompt.FreeText != nil && a.prompt.Refusal > 0:
		return "To decline, type why, or what to do instead"
	case a.prompt.FreeText != nil:
		return "Type an answer of your own"
	}
	return ""
}
