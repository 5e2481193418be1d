package tui

import (
	"os"
	"slices"
	"strings"
	"time"

	"magi/internal/attach"
	"magi/internal/client"
	"magi/tui/internal/dialog"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/live"
	"magi/tui/internal/term"
)

const (
	// secondPress is how long "press it again" holds.
	secondPress = 2 * time.Second
	// doublePress is the longest gap in Esc Esc.
	doublePress = 800 * time.Millisecond
	// wheelRows is what terminals themselves scroll by.
	wheelRows = 3
)

// key offers a key to each part in turn, from the one on top.
func (m *model) key(k term.Key) {
	m.selection.clear()
	m.asker.Refresh()
	if keys.Send.Has(k) || keys.Interrupt.Has(k) || keys.Stop.Has(k) {
		m.session.Remark = live.Remark{}
	}
	if !keys.Stop.Has(k) {
		m.quitUntil = time.Time{}
	}
	if !keys.Interrupt.Has(k) {
		m.rewindUntil = time.Time{}
	}
	switch {
	case m.keyAnywhere(k):
	case m.dialogs.Open():
		m.asker.Typing(false)
		m.dialogs.Key(k)
	case m.draft.Complete(k):
		m.asker.Typing(false)
	case m.asker.Key(k):
	case dialog.ScrollTranscript(m.session.Transcript, k):
	case m.keyToOpen(k):
	default:
		m.keyForDraft(k)
	}
}

func (m *model) keyAnywhere(k term.Key) bool {
	switch {
	case keys.Stop.Has(k):
		m.stop()
	case keys.Leave.Has(k):
		m.leave()
	case keys.Suspend.Has(k):
		m.loop.Suspend()
	case keys.Redraw.Has(k):
		m.loop.Repaint()
	default:
		return false
	}
	return true
}

func (m *model) keyToOpen(k term.Key) bool {
	switch {
	case keys.Help.Has(k) && (k.Text == "" || m.draft.Empty()):
		m.help()
	case keys.Model.Has(k):
		m.dialogs.Picker()
	case keys.Sessions.Has(k):
		m.dialogs.Board()
	case keys.Find.Has(k):
		m.dialogs.Find("")
	case keys.History.Has(k):
		m.dialogs.History()
	case keys.Background.Has(k):
		return m.background()
	case keys.PasteImage.Has(k) && !m.session.Plain():
		m.asker.Typing(true)
		m.session.PasteImage(m.draft.Insert)
	case m.session.Plain() && (keys.PasteImage.Has(k) || slices.ContainsFunc(keys.Table[keys.Working], func(b keys.Binding) bool { return b.NeedsHost && b.Has(k) })):
		m.session.Say(client.ErrPlain.Error())
	case keys.Attend.Has(k):
		m.session.Attend()
	case keys.Review.Has(k):
		m.dialogs.DiffAgain()
	case keys.Tasks.Has(k):
		m.dialogs.Tasks()
	case keys.Mode.Has(k):
		m.session.NextMode()
	case keys.TakeBack.Has(k):
		m.session.TakeBackQueued()
	default:
		return false
	}
	return true
}

// background leaves the key to the draft, where it moves left, unless a command is running.
func (m *model) background() (taken bool) {
	switch s := m.session; {
	case s.CanBackground():
		s.Background()
	case s.Transcript.RunsCommand() && m.draft.Empty():
		s.Say(s.Providers.Provider(s.State.LastAgent) + " cannot send a running command to the background.")
	default:
		return false
	}
	return true
}

func (m *model) keyForDraft(k term.Key) {
	m.asker.Typing(k.Text != "")
	switch s := m.session; {
	case keys.Send.Has(k) && !m.draft.Edit(k):
		m.submit(false)
	case keys.Send.Has(k): // after a backslash, it has begun a new line
	case keys.Complete.Has(k) && s.InTurn() && !m.draft.Empty():
		m.submit(true)
	case keys.Complete.Has(k) && m.findings() != "":
		s.Send(editor.Pasted(m.findings()), false)
	case keys.Complete.Has(k):
		m.welcome.suggest(m.draft)
	case keys.Interrupt.Has(k) && s.MakingWorktree() != "":
		s.CancelWorktree()
	case keys.Interrupt.Has(k) && s.InTurn():
		s.Interrupt()
	case keys.Interrupt.Has(k) && time.Now().Before(m.rewindUntil):
		m.rewindUntil = time.Time{}
		m.dialogs.Rewind()
	case keys.Interrupt.Has(k):
		s.Transcript.Bottom()
		if s.Begun() && !s.Plain() {
			m.rewindUntil = time.Now().Add(doublePress)
		}
	case m.draft.Edit(k):
		m.typed = true
	case keys.Up.Has(k) && m.asker.Reach():
	case m.draft.Recall(k):
		m.typed = true
	}
}

// prepare has the agent started, once the session allows it. That runs the person's
// hooks and MCP servers, so it takes a key in a draft that looks like a prompt.
func (m *model) prepare() {
	switch {
	case !m.typed:
	case m.switching || m.draft.Empty() || m.draft.StartsWith("/") || m.draft.StartsWith("!"):
		m.typed = false
	case m.session.CanPrepare():
		m.typed = false
		m.session.Prepare()
	}
}

func (m *model) paste(text string) {
	m.asker.Typing(!m.dialogs.Open())
	if m.dialogs.Open() {
		m.dialogs.Paste(text)
	} else if paths := attach.InDrop(text, os.Getenv("HOME")); len(paths) > 0 {
		m.draft.Insert(text)
		m.session.Drop(paths)
	} else {
		m.draft.Paste(text)
		m.typed = true
	}
}

func (m *model) point(mouse term.Mouse) {
	rows := wheelRows
	switch mouse.Action {
	case term.WheelUp:
		rows = -rows
		fallthrough
	case term.WheelDown:
		m.selection.clear()
		if !m.dialogs.Scroll(rows) && (m.dialogs.Open() || !m.asker.Scroll(rows)) {
			m.session.Transcript.Scroll(rows)
		}
	default:
		if selected := m.selection.point(mouse); selected != "" {
			m.session.Copy(selected, "the selection")
		}
	}
}

// stop is Ctrl+C. Background tasks are not stopped by a press that was more
// likely meant to close a dialog or to clear the draft.
func (m *model) stop() {
	m.typed = false
	switch s := m.session; {
	case s.MakingWorktree() != "":
		s.CancelWorktree()
	case s.InTurn(), m.dialogs.AboutWork() && s.Pending():
		s.Stop()
	case m.dialogs.Open():
		m.dialogs.Close()
	case !m.draft.Empty():
		m.draft.Take()
	case s.Pending():
		s.Stop()
	case time.Now().Before(m.quitUntil):
		m.leave()
	default:
		m.quitUntil = time.Now().Add(secondPress)
	}
}

// submit acts on the draft: a command of ours, a shell command, or a prompt.
func (m *model) submit(queue bool) {
	s, text := m.session, m.draft.Text()
	switch {
	case strings.TrimSpace(text) == "":
		if len(s.State.Queue) > 0 && s.State.QueueHeld {
			s.ReleaseQueue()
		}
		s.Transcript.Bottom()
	case m.draft.StartsWith("/") && m.runCommand(text):
	case m.draft.StartsWith("!") && !s.Plain():
		if command := strings.TrimSpace(text[1:]); command != "" {
			draft := m.draft.Take()
			s.Shell(command, func() { m.Unsent(draft) })
		} else {
			s.Say("Type a shell command after the exclamation mark.")
		}
	default:
		if err := s.Check(text); err != nil {
			s.Report(err)
		} else {
			s.Send(m.draft.Take(), queue)
		}
	}
}
