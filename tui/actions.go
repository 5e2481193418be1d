package tui

import (
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/tui/internal/dialog"
	"magi/tui/internal/keys"
)

func (m *model) chooseModel(name string) {
	if name == "" {
		m.dialogs.Picker()
		return
	}
	provider, model, _ := strings.Cut(name, "/")
	current := m.session.Provider(m.session.State.Selection.Provider)
	isProvider := slices.ContainsFunc(m.session.Providers, func(p agentproto.Provider) bool { return strings.EqualFold(p.ID, provider) })
	if !isProvider && slices.ContainsFunc(current.Models, func(listed agentproto.Model) bool { return strings.EqualFold(listed.ID, name) }) {
		provider, model = current.ID, name // as in "/model opus"
	}
	m.session.Select(provider, model, "")
}

func (m *model) chooseEffort(level string) {
	if level == "" {
		m.dialogs.Effort()
	} else {
		m.session.Select("", "", level)
	}
}

func (m *model) chooseMode(name string) error {
	switch mode, err := agentproto.ParseMode(name); {
	case name == "":
		m.dialogs.Mode()
	case err == nil:
		m.session.SetMode(mode)
	default:
		return errUsage
	}
	return nil
}

// scopes are how /diff names which changes to show.
var scopes = map[string]dialog.Scope{"": dialog.WholeSession, "last": dialog.LastRun, "all": dialog.Uncommitted}

func (m *model) diff(arg string) error {
	scope, ok := scopes[arg]
	if !ok {
		return errUsage
	}
	m.dialogs.Diff(scope)
	return nil
}

func (m *model) rewind(arg string) error {
	switch arg {
	case "":
		m.dialogs.Rewind()
	case "undo":
		m.dialogs.UndoRewind()
	default:
		return errUsage
	}
	return nil
}

// resume with nothing to resume means what it does in other agents: another session.
func (m *model) resume(id string) {
	switch s := m.session; {
	case id != "":
		s.Switch(id, nil)
	case s.State.Limit != nil || s.CanRetry():
		s.Resume()
	default:
		m.dialogs.Board()
	}
}

func (m *model) openParent() {
	if parent := m.session.State.Origin.ParentID; parent != "" {
		var arrived func()
		if fork := m.session.State.Fork; fork != nil && fork.Attempt {
			arrived = m.dialogs.Race
		}
		m.session.Switch(parent, arrived)
	} else {
		m.session.Report(fmt.Errorf("no session delegated this one; %s lists them all", keys.Sessions.Name()))
	}
}

func (m *model) toggleMouse() {
	m.mouse = !m.mouse
	if m.mouse {
		m.session.Say("The mouse is captured: the wheel scrolls, and dragging copies.")
	} else {
		m.session.Say("The mouse is the terminal's. Scroll with " + keys.PageUp.Name() + " and " + keys.PageDown.Name() + ".")
	}
}

// findings returns the message that would pass a review on to the agent, while Tab would send it.
func (m *model) findings() string {
	s := m.session
	review, ok := s.Transcript.Findings()
	if !ok || !m.draft.Empty() || m.dialogs.Open() || m.asker.Open() || len(s.Sending())+len(s.State.Queue) > 0 {
		return ""
	}
	return s.Providers.Provider(review.Reviewer) + " reviewed the changes. Check each finding, fix those that are right, and say why not for the others.\n\n" + review.Findings
}
