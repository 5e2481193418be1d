package ask

import (
	"strconv"
	"time"

	"magi/internal/plaintext"
	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// labelRows keeps an option that repeats a long command from hiding the others.
const labelRows = 2

// Cramped reports whether the prompt was too long for the rows that it was last given.
func (a *Asker) Cramped() bool { return a.prompt != nil && a.body.Position() != "" }

// View draws the prompt, if there is one.
func (a *Asker) View(width, height int) widget.Pane {
	if a.prompt == nil {
		return widget.Pane{}
	}
	if time.Now().Before(a.armedAt) {
		a.prompts.session.Loop.RedrawAt(a.armedAt)
	}
	room := width - widget.BoxWidth
	options := a.options(room, max(2, height/2))
	if widget.BoxHeight+a.body.Height(room)+1+len(options) > height {
		if packed := a.packedOptions(room); packed != nil && len(packed) < len(options) {
			options = packed
		}
	}
	var inner widget.Pane
	inner.Add(a.body.View(room, height-widget.BoxHeight-len(options)-1)...)
	if position := a.body.Position(); position != "" {
		inner.Add(theme.Warning.Render(position + theme.Separator + keys.PageUp.Name() + "/" + keys.PageDown.Name() + " to read it all"))
	} else if len(options) > 0 {
		inner.Add("")
	}
	inner.Add(options...)
	box := widget.Box{Title: theme.Title.Render(a.prompt.Title), Note: a.prompt.Note, Footer: a.hints(), Border: theme.Warning}
	return box.Around(inner, width)
}

// chosen returns the option that Enter would take, or -1.
func (a *Asker) chosen() int {
	switch {
	case a.armed(), a.editing != nil:
		return a.list.Index
	case a.objecting():
		return a.prompt.Refusal
	}
	return a.named()
}

// packedOptions puts options side by side, to leave rows for what is to be approved. It returns
// nil if one of them needs more than a row.
func (a *Asker) packedOptions(width int) (lines []string) {
	for i, o := range a.prompt.Options {
		label := widget.Row(strconv.Itoa(i+1)+". "+plaintext.Line(o.Label), i == a.chosen())
		switch last := len(lines) - 1; {
		case o.Detail != "", a.prompt.Multiple != nil, text.Width(label) > width:
			return nil
		case last >= 0 && text.Width(lines[last]+" "+label) <= width:
			lines[last] += " " + label
		default:
			lines = append(lines, label)
		}
	}
	return lines
}

func (a *Asker) options(width, height int) (lines []string) {
	chosen, chosenEnd := a.chosen(), 0
	for i, o := range a.prompt.Options {
		mark := strconv.Itoa(i+1) + ". "
		if a.prompt.Multiple != nil {
			mark += widget.Checkbox(a.ticked[i])
		}
		room := max(1, width-widget.RowWidth-len(mark))
		label := text.Wrap(plaintext.Strip(o.Label), room)
		if len(label) > labelRows {
			label = label[:labelRows]
			label[labelRows-1] = text.Truncate(label[labelRows-1]+" "+theme.Ellipsis, room)
		}
		for j, line := range label {
			if j > 0 {
				mark = text.Spaces(len(mark))
			}
			lines = append(lines, widget.Row(mark+line, i == chosen && j == 0))
		}
		if o.Detail != "" {
			for _, line := range widget.Paragraph(o.Detail, theme.Muted, room) {
				lines = append(lines, text.Spaces(widget.RowWidth+len(mark))+line)
			}
		}
		if i == chosen {
			chosenEnd = len(lines)
		}
	}
	top := max(0, chosenEnd-height)
	return lines[top:min(len(lines), top+height)]
}

func (a *Asker) hints() string {
	switch p := a.prompt; {
	case a.editing != nil:
		return widget.Hints(keys.Send.To("use this rule"), keys.Interrupt.To("back"))
	case a.objecting():
		return widget.Hints(keys.Send.To("decline with this reason"), keys.Interrupt.To(p.DismissHint))
	case a.armed() && p.Multiple != nil:
		return widget.Hints(keys.Tick.To("tick"), keys.Send.To("confirm"), keys.Interrupt.To(p.DismissHint))
	case a.reached:
		return widget.Hints(keys.Either(keys.Up, keys.Down, "choose"), keys.Send.To("confirm"), keys.Interrupt.To("back to your draft"))
	case a.armed() && len(p.Options) > 0, a.named() >= 0:
		return widget.Hints(keys.Either(keys.Up, keys.Down, "choose"), keys.Send.To("confirm"), keys.Interrupt.To(p.DismissHint))
	case p.Refusal == 0 && p.FreeText != nil && (a.armed() || a.replying):
		return widget.Hints(keys.Send.To("answer"), keys.Interrupt.To(p.DismissHint))
	case a.draft.Empty():
		return ""
	}
	return widget.Hints(keys.Up.To("to answer; your keys go to the draft"))
}
