package tui

import (
	"cmp"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"magi/agentproto"
	"magi/tui/internal/ask"
	"magi/tui/internal/composer"
	"magi/tui/internal/dialog"
	"magi/tui/internal/editor"
	"magi/tui/internal/live"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
)

// model joins the parts of the screen. It routes to them, and lays them out.
type model struct {
	opts Options
	loop *term.Loop

	session   *live.Session
	draft     *composer.Composer
	dialogs   *dialog.Stack
	asker     *ask.Asker
	welcome   welcome
	selection selection

	width, height  int
	mouse, focused bool
	switching      bool      // to another session, whose draft is not yet known
	typed          bool      // in the draft, since the agent was last prepared or stopped
	quitUntil      time.Time // Ctrl+C again quits until then
	rewindUntil    time.Time // Esc again rewinds until then
	doubted        string    // an unknown command, which Enter again sends as a prompt
	failure        error
}

func (m *model) Init(loop *term.Loop) {
	o := m.opts
	m.loop = loop
	m.session = live.Open(loop, o.Connect, o.Options, m)
	m.draft = composer.New(loop, o.StateDir, composer.Sources{Commands: m.completions, Files: m.session.Files}, m.session.Report)
	m.dialogs = dialog.NewStack(m.session, m.draft)
	m.asker = ask.New(m.session, m.draft, m.dialogs)
	m.welcome = welcome{session: m.session}
	if o.Board {
		m.dialogs.Board()
	}
	if o.Prompt != "" {
		m.draft.Set(editor.Draft{Text: o.Prompt})
		m.session.Send(m.draft.Take(), false)
	}
}

func (m *model) Update(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case term.Focus:
		m.focused = bool(msg)
	case term.Key:
		m.key(msg)
	case term.Paste:
		m.paste(string(msg))
	case term.Mouse:
		m.point(msg)
	}
}

// Switching implements [live.Observer].
func (m *model) Switching() {
	m.switching = true
	m.dialogs.Close()
	m.draft.PutAway()
}

// Attached implements [live.Observer].
func (m *model) Attached() {
	m.switching = false
	m.draft.KeepUnder(m.draftKey(), m.session.State.SessionID)
	m.welcome.arrive()
}

// draftKey is the session's id or, until it is listed and can be found again,
// its folder.
func (m *model) draftKey() string {
	if m.session.Begun() && !m.session.Plain() {
		return m.session.State.SessionID
	}
	return cmp.Or(m.session.State.Origin.Folder, m.opts.Command, "magi")
}

// Happened implements [live.Observer].
func (m *model) Happened(e agentproto.Event) {
	if !m.switching {
		m.draft.KeepUnder(m.draftKey(), m.session.State.SessionID)
	}
	if _, stopped := e.Data.(agentproto.StopStarted); stopped {
		m.typed = false
	}
	if news := m.news(e); news != "" {
		m.loop.Notify(news, m.focused)
	}
}

// news is what to tell a person who is looking elsewhere, if anything.
func (m *model) news(e agentproto.Event) (news string) {
	switch data := e.Data.(type) {
	case agentproto.Approval:
		news = "needs you"
	case agentproto.Task:
		if data.Findings != "" {
			news = "reviewed"
		}
	case agentproto.Limit:
		if data.Attempt <= 1 {
			news = "limited"
		}
	case agentproto.RunFinished:
		if data.Outcome == agentproto.Failed {
			news = "failed"
		} else if data.Outcome == agentproto.Completed && len(m.session.State.Queue) == 0 {
			news = "finished"
		}
	}
	if title := m.session.State.Title; news != "" && title != "" {
		news += ": " + text.Excerpt(title)
	}
	return news
}

// Deleted implements [live.Observer].
func (m *model) Deleted(sessionID string) { m.draft.Forget(sessionID) }

// Unsent implements [live.Observer].
func (m *model) Unsent(d editor.Draft) {
	m.asker.Typing(false)
	m.draft.Restore(d)
}

// NeedsModel implements [live.Observer].
func (m *model) NeedsModel() { m.dialogs.Picker() }

// Failed implements [live.Observer].
func (m *model) Failed(err error) {
	m.failure = err
	m.loop.Quit()
}
