package tui

import (
	"path"
	"strings"
	"time"

	"magi/agentproto"
	"magi/tui/internal/composer"
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

const (
	// From this width the task panel stands beside the transcript, if its tasks would not all fit below.
	wideWindow = 110
	// The panel takes a quarter of a wide window, within these bounds.
	panelNarrowest, panelWidest = 34, 48
	// Below the transcript it takes this many rows, unless it has the keys.
	panelRows = 4
	// todoRows is the most that the open to-dos take.
	todoRows = 7

	// Under these sizes the parts are laid out as if at them, and cut off.
	narrowest, lowest = 16, 3
	// The empty row under the header goes first, then the header, then the status line.
	airFrom, headerFrom, statusFrom = 30, 10, 5
	// headerRows has room for a provider's caveat.
	headerRows = 3
)

// View stacks the parts. Each from the bottom up takes the rows it needs, and
// the transcript has the rest.
func (m *model) View() term.Frame {
	m.asker.Refresh()
	m.prepare()
	width, rows := max(m.width, narrowest), max(m.height, lowest)

	var screen widget.Pane
	var status []string
	if rows >= statusFrom {
		status = []string{m.statusLine(width)}
	}
	// The controls come first, so that a long approval may have the header's rows too.
	header := m.header(width)
	rows -= len(status)
	if m.height < headerFrom {
		header = nil
	}
	controls := m.controls(width, rows-len(header))
	if m.asker.Cramped() && !m.dialogs.Open() {
		header, controls = nil, m.controls(width, rows)
	}
	screen.Add(header...)
	rows -= len(header)
	screen.Add(m.body(width, rows-len(controls.Lines))...)
	screen.Stack(controls)
	screen.Add(status...)
	screen = crop(screen, m.width, m.height)
	return term.Frame{Lines: m.selection.over(screen.Lines), Caret: screen.Caret, Title: m.windowTitle(), Mouse: m.mouse}
}

// crop cuts a screen that is too large to the rows around the caret.
func crop(p widget.Pane, width, height int) widget.Pane {
	top := max(0, len(p.Lines)-height)
	if p.Caret != nil {
		top = min(top, p.Caret.Y)
		p.Caret = &term.Point{X: min(p.Caret.X, width-1), Y: p.Caret.Y - top}
	}
	p.Lines = p.Lines[top:min(len(p.Lines), top+height)]
	return p
}

// controls is all between the transcript and the status line.
func (m *model) controls(width, rows int) (p widget.Pane) {
	remarks := m.remarks(width)
	remarks = remarks[:min(len(remarks), rows/3)]
	rows -= len(remarks)

	var input widget.Pane
	if m.dialogs.Open() {
		input = m.dialogs.View(width, rows)
	} else {
		box := m.draft.View(m.look(), width, max(rows/2, lowest))
		input = m.asker.View(width, rows-len(box.Lines))
		input.Stack(box)
	}
	if rows -= len(input.Lines); rows > 0 {
		activity := m.activity(width)
		activity = activity[:min(len(activity), rows)]
		p.Add(m.todos(width, rows-len(activity))...)
		p.Add(activity...)
	}
	p.Add(remarks...)
	p.Stack(input)
	return p
}

// todos keeps what is left of the agent's checklist in sight, in a small share of the free rows.
func (m *model) todos(width, rows int) []string {
	if m.dialogs.Open() || m.asker.Open() {
		return nil
	}
	return margin(transcript.OpenTodos(m.session.State.Todos, width-2, min(todoRows, rows/4)))
}

// look is how the composer appears, which says what Enter would do.
func (m *model) look() (look composer.Look) {
	s := m.session
	switch {
	case m.asker.Open():
		look.Placeholder = m.asker.Placeholder()
	case m.draft.StartsWith("!") && !s.Plain():
		look.Border, look.Footer = theme.Magenta, widget.Hints(keys.Send.To("run in the shell"))
	case s.Plain() || s.State.Run == nil || m.draft.Empty() || m.draft.StartsWith("/"):
	case s.State.Limit == nil && s.Provider(s.State.Run.Provider).Traits.Steer:
		look.Footer = widget.Hints(keys.Send.To("steer"), keys.Complete.To("queue for afterwards"))
	default:
		look.Footer = widget.Hints(keys.Send.To("queue"))
	}
	return look
}

// body is the transcript and the task panel, in exactly so many rows.
func (m *model) body(width, rows int) []string {
	switch tasks := m.dialogs.PanelTasks(); {
	case rows <= 0:
		return nil
	case tasks == 0:
		return m.conversation(width, rows)
	case width >= wideWindow && tasks >= panelRows:
		side := min(max(width/4, panelNarrowest), panelWidest)
		return widget.Beside(m.conversation(width-side, rows), width-side, m.dialogs.TaskPanel(side-widget.BarWidth-1, rows, true))
	}
	most := min(panelRows, rows/2)
	if m.dialogs.AboutTasks() {
		most = rows * 2 / 3
	}
	panel := margin(m.dialogs.TaskPanel(width-2, most, false))
	if len(panel) >= rows {
		return panel[len(panel)-rows:]
	}
	return append(m.conversation(width, rows-len(panel)), panel...)
}

// conversation is the transcript or, while that is empty, the welcome.
func (m *model) conversation(width, rows int) []string {
	s := m.session
	var p widget.Pane
	if m.welcome.showing() {
		lines := margin(m.welcome.view(width-2, rows))
		p.Add(lines[:min(len(lines), rows)]...)
	} else {
		offer := margin(m.welcome.offer(width - 2)) // a notice, as after -c, must not hide it
		if rows < 3*len(offer) {
			offer = nil
		}
		s.Transcript.SetSize(width, max(1, rows-1-len(offer))) // a row of air above what follows
		p.Add(s.Transcript.Lines(time.Now())...)
		p.Add(offer...)
		if s.Transcript.Animated() {
			m.loop.RedrawEvery(theme.SpinnerInterval)
		}
		s.ReadOlder()
	}
	p.Fill(rows)
	return p.Lines
}

func margin(lines []string) []string {
	for i := range lines {
		lines[i] = " " + lines[i]
	}
	return lines
}

func (m *model) header(width int) []string {
	s := m.session
	left := text.Join(theme.Title.Render("magi"), text.Excerpt(s.State.Title))
	if fork := s.State.Fork; fork != nil && fork.Attempt {
		left = text.Join(theme.Title.Render("magi"), theme.Muted.Render("an attempt, /parent goes back"), text.Excerpt(s.State.Title))
	} else if s.State.Origin.ParentID != "" {
		left = text.Join(theme.Title.Render("magi"), theme.Muted.Render("delegated, /parent goes back"), text.Excerpt(s.State.Title))
	}
	where := s.State.Origin.Cwd
	if host := s.Info.Host; host != nil && host.Home != "" && strings.HasPrefix(where+"/", host.Home+"/") {
		where = "~" + where[len(host.Home):]
	}
	if tree := s.Checkout.Worktree; tree != nil {
		where = path.Base(s.State.Origin.Folder) + theme.Separator + "worktree " + tree.String()
	} else if s.Checkout.Branch != "" {
		where += " (" + s.Checkout.Branch + ")"
	}
	lines := []string{text.Spread(left, theme.Muted.Render(text.TruncateLeft(text.Excerpt(where), width/2-2)), width-2)}
	if caveat := s.Provider(s.State.Selection.Provider).Caveat; caveat != "" {
		lines = append(lines, widget.Warning(caveat, theme.Plain, width-2)...)
	}
	if lines = margin(lines[:min(len(lines), headerRows)]); m.height >= airFrom {
		lines = append(lines, "")
	}
	return lines
}

func (m *model) windowTitle() string {
	title := "magi"
	if name := m.session.State.Title; name != "" {
		title = text.Excerpt(name) + " - magi"
	}
	if calling := m.calling(); calling != "" {
		title = "(elsewhere: " + calling + ") " + title
	}
	switch m.session.State.Activity() {
	case agentproto.Waiting:
		return "[needs you] " + title
	case agentproto.Limited:
		return "[limited] " + title
	case agentproto.Running:
		return "[working] " + title
	default:
		return title
	}
}
