package dialog

import (
	"fmt"
	"strings"

	"magi/agentproto"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/live"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// entrants sets a race up: first the models, then the check.
type entrants struct {
	stack  *Stack
	params agentproto.RaceParams
	picker *picker // nil once the models are chosen
	check  editor.Editor
	// cancelled is called unless the race starts.
	cancelled func()
}

// StartRace asks for what params lack, starts the race and shows it.
func (s *Stack) StartRace(params agentproto.RaceParams, cancelled func()) {
	e := &entrants{stack: s, params: params, cancelled: cancelled, check: editor.Editor{OneLine: true}}
	if last := s.session.State.Race; last != nil {
		e.check.Set(editor.Draft{Text: last.Check})
	}
	if len(params.Models) == 0 {
		e.picker = s.newPicker(nil) // its keys are handled here
	}
	s.push(e)
}

func (e *entrants) closed() { e.cancelled() }

func (e *entrants) paste(s string) {
	if e.picker != nil {
		e.picker.paste(s)
	} else {
		e.check.Paste(s)
	}
}

func (e *entrants) key(k term.Key) {
	models := e.params.Models
	switch {
	case e.picker == nil && keys.Send.Has(k):
		e.start()
	case e.picker == nil:
		e.check.Key(k)
	case keys.Send.Has(k) && len(models) > 0:
		e.picker = nil
	case keys.Send.Has(k), keys.Complete.Has(k):
		e.add()
	case keys.Backspace.Has(k) && e.picker.text() == "":
		e.params.Models = models[:max(0, len(models)-1)]
	default:
		e.picker.moved = true
		e.picker.query.key(k, len(e.picker.choices()))
	}
}

func (e *entrants) add() {
	p := e.picker
	switch choices := p.choices(); {
	case len(e.params.Models) == agentproto.MaxAttempts:
		e.stack.session.Say(fmt.Sprintf("A race has at most %d attempts.", agentproto.MaxAttempts))
	case p.list.Index < len(choices) && choices[p.list.Index].usable():
		e.params.Models = append(e.params.Models, choices[p.list.Index].name())
		if p.text() != "" {
			p.query = newQuery()
		}
		p.moved = true
	}
}

func (e *entrants) start() {
	s, params, cancelled := e.stack, e.params, e.cancelled
	params.Check, e.cancelled = strings.TrimSpace(e.check.Text()), func() {}
	s.pop()
	live.Call(s.session, agentproto.RaceStart, func(id string) agentproto.RaceParams {
		params.SessionID = id
		return params
	}, func(_ agentproto.Empty, err error) {
		s.session.Report(err)
		if err != nil {
			cancelled()
		} else {
			s.Race()
		}
	})
}

func (e *entrants) view(width, height int) widget.Pane {
	room := width - widget.BoxWidth
	var inner widget.Pane
	inner.Add(widget.Paragraph("Attempts: "+text.Excerpt(strings.Join(e.params.Models, ", ")), theme.Plain, room)...)
	if e.picker == nil {
		inner.Stack(widget.Field(&e.check, theme.Accent.Render("$"), "A command to check each with, such as go test ./... (optional)", room, 1))
		return widget.Box{Title: theme.Title.Render("Race: check"), Footer: widget.Hints(keys.Send.To("start"), keys.Interrupt.To("cancel"))}.Around(inner, width)
	}
	inner.Stack(e.picker.listed(room, height-widget.BoxHeight-len(inner.Lines)))
	hints := []keys.Hint{keys.Either(keys.Up, keys.Down, "model"), keys.Complete.To("add")}
	if len(e.params.Models) > 0 {
		hints = append(hints, keys.Send.To("go on"), keys.Backspace.To("take one out"))
	}
	return widget.Box{Title: theme.Title.Render("Race: agents and models"), Footer: widget.HintsWithin(room-2, append(hints, keys.Interrupt.To("cancel"))...)}.Around(inner, width)
}
