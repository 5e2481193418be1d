package tui

import (
	"fmt"
	"time"

	"magi/agentproto"
	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// queueRows is how many waiting messages are shown: the last, which Alt+Up takes.
const queueRows = 3

// activity says what the session is doing and what waits to be sent.
func (m *model) activity(width int) (lines []string) {
	s, state := m.session, &m.session.State
	switch width -= 2; {
	case s.Outage != nil:
	case s.MakingWorktree() != "":
		lines = append(lines, m.spinner()+" "+text.Join("Making the worktree "+text.Excerpt(s.MakingWorktree()), widget.Hints(keys.Interrupt.To("to cancel"))))
	case s.Stopping():
		lines = append(lines, m.spinner()+" Stopping…")
	case len(state.Approvals) > 0:
		if m.dialogs.Open() {
			lines = append(lines, widget.Warning("The agent is waiting for you. Close this to answer.", theme.Title, width)...)
		}
	case state.Limit != nil:
		lines = m.limit(*state.Limit, width)
	case state.Retry != nil:
		lines = append(lines, m.spinner()+" "+retry(*state.Retry))
	case state.Run != nil:
		lines = append(lines, m.working())
	case s.CanRetry():
		lines = append(lines, widget.Hints(keys.Typed("/retry", "to try again"), keys.Typed("/model", "to switch")))
	}
	if m.findings() != "" {
		lines = append(lines, widget.Hints(keys.Complete.To("passes the findings to "+text.Excerpt(s.Providers.Provider(state.Selection.Provider)))))
	}
	return margin(append(lines, m.queue(width)...))
}

func (m *model) spinner() string {
	m.loop.RedrawEvery(theme.SpinnerInterval)
	return theme.Accent.Render(theme.Spinner(time.Now()))
}

func (m *model) working() string {
	since := text.Duration(max(0, time.Since(m.session.State.Run.StartedAt)))
	hints := []keys.Hint{keys.Interrupt.To("to interrupt")}
	if m.session.CanBackground() {
		hints = append(hints, keys.Background.To("to the background"))
	}
	return m.spinner() + " " + text.Join("Working", theme.Muted.Render(since), widget.Hints(hints...))
}

func retry(r agentproto.Retry) string {
	line := "Retrying"
	if left := time.Until(r.RetryAt); left > 0 {
		line += " in " + text.Countdown(left)
	}
	if r.Attempt > 0 {
		line += fmt.Sprintf(", attempt %d", r.Attempt)
		if r.MaxAttempts > 0 {
			line += fmt.Sprintf(" of %d", r.MaxAttempts)
		}
	}
	return text.Join(theme.Warning.Render(line), theme.Muted.Render(text.Excerpt(r.Reason)))
}

func (m *model) limit(l agentproto.Limit, width int) []string {
	line := m.session.Provider(l.Provider).Name
	switch l.Class {
	case agentproto.FailureOverloaded:
		line += " is overloaded. "
	case agentproto.FailureConnection:
		line += " cannot be reached. "
	default:
		window := "usage"
		for _, w := range m.session.State.Usage.Windows {
			if w.UsedPercent >= 100 {
				window = w.Name
			}
		}
		line += " is at its " + window + " limit. "
	}
	countdown := func(verb string, t time.Time) string {
		m.loop.RedrawEvery(time.Second)
		return fmt.Sprintf("%s in %s, %s.", verb, text.Countdown(max(0, time.Until(t))), text.Clock(t, time.Now()))
	}
	switch {
	case l.ResumeAt.IsZero() && time.Until(l.ResetAt) > 0:
		line += countdown("It resets", l.ResetAt) + " The work waits for you."
	case l.ResumeAt.IsZero():
		line += "The work waits for you."
	case l.ResetAt.IsZero():
		line += countdown("Trying again", l.ResumeAt)
	default:
		line += countdown("Resuming", l.ResumeAt)
	}
	lines := widget.Warning(line, theme.Title, width)
	if l.Message != "" {
		lines = append(lines, theme.Muted.Render(text.Truncate("  "+text.Excerpt(l.Message), width)))
	}
	return append(lines, "  "+widget.Hints(keys.Typed("/resume", "now"), keys.Typed("/model", "to switch"), keys.Interrupt.To("to cancel")))
}

func (m *model) queue(width int) (lines []string) {
	state := &m.session.State
	row := func(label, message string) {
		lines = append(lines, text.Truncate(theme.Muted.Render(label+": ")+text.Excerpt(message), width))
	}
	for _, q := range state.Queue[max(0, len(state.Queue)-queueRows):] {
		switch {
		case q.TaskID != "":
			row("task result", q.Text)
		case q.Steer && !state.QueueHeld && state.Limit == nil:
			row("steering", q.Text)
		default:
			row("queued", q.Text)
		}
	}
	if n := len(state.Queue); n > 0 {
		var earlier, held string
		if n > queueRows {
			earlier = theme.Muted.Render(fmt.Sprintf("and %d before", n-queueRows))
		}
		if state.QueueHeld {
			held = theme.Warning.Render("held: ") + widget.Hints(keys.Send.To("to send"))
		}
		lines = append(lines, text.Join(earlier, held, widget.Hints(keys.TakeBack.To("to edit"))))
	}
	for _, prompt := range m.session.Sending() {
		row("sending", prompt)
	}
	return lines
}

// remarks are what the person must see whatever is open.
func (m *model) remarks(width int) (lines []string) {
	s := m.session
	width -= 2
	if o := s.Outage; o != nil {
		line := "Reconnecting…"
		if left := time.Until(o.RetryAt); left > time.Second {
			line = "Reconnecting in " + text.Countdown(left) + "."
			m.loop.RedrawEvery(time.Second)
		}
		lines = append(widget.Warning(line+" Your draft is kept; "+keys.Leave.Name()+" leaves.", theme.Title, width),
			theme.Muted.Render(text.Truncate("  "+text.Excerpt(o.Err.Error()), width)))
	}
	switch r := s.Remark; {
	case r.Text == "":
	case r.Until.IsZero():
		lines = append(lines, widget.Paragraph(text.Sentence(r.Text), theme.Failure, width)...)
	case time.Now().Before(r.Until):
		m.loop.RedrawAt(r.Until)
		lines = append(lines, widget.Paragraph(text.Sentence(r.Text), theme.Muted, width)...)
	}
	return margin(lines)
}
