package tui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"magi/agentproto"
	"magi/tui/internal/composer"
	"magi/tui/internal/remote"
)

// command is a slash command of magi's own.
type command struct {
	name, args, does string
	run              func(arg string)
	alias            string // what other agents call it
	needsHost        bool
}

func plainly(f func()) func(string) { return func(string) { f() } }

// commands is the one table that runs, completes and explains them.
func (m *model) commands() []command {
	s, d := m.session, m.dialogs
	return []command{
		{name: "model", args: "[PROVIDER/MODEL]", does: "pick the agent and model", run: m.chooseModel},
		{name: "effort", args: "[LEVEL]", does: "pick the reasoning effort", run: m.chooseEffort},
		{name: "mode", args: "[MODE]", does: "what is done without asking", run: m.chooseMode, needsHost: true},
		{name: "new", alias: "clear", does: "start a session; this one goes on", run: plainly(s.New)},
		{name: "sessions", does: "switch, search, stop or delete", run: plainly(d.Board)},
		{name: "rename", args: "[TITLE]", does: "name this session", run: d.Rename, needsHost: true},
		{name: "diff", args: "[last]", does: "what the session or a run changed", run: func(arg string) { d.Diff(arg != "") }, needsHost: true},
		{name: "rewind", args: "[undo]", does: "restore files, conversation or both", run: m.rewind, needsHost: true},
		{name: "copy", does: "copy the answer or a code block", run: plainly(d.Copy)},
		{name: "find", args: "[TEXT]", does: "search this conversation", run: d.Find},
		{name: "tasks", does: "follow or kill background work", run: plainly(d.Tasks), needsHost: true},
		{name: "status", does: "session, tokens, cost and allowances", run: plainly(m.showStatus)},
		{name: "stop", does: "end the turn and every task", run: plainly(s.Stop)},
		{name: "resume", does: "resume a limited run now", run: plainly(m.resume), needsHost: true},
		{name: "retry", does: "try a failed run again", run: plainly(s.Resume), needsHost: true},
		{name: "parent", does: "go to the session that delegated this", run: plainly(m.openParent), needsHost: true},
		{name: "mouse", does: "capture the mouse, or let it go", run: plainly(m.toggleMouse)},
		{name: "help", does: "keys and commands", run: plainly(m.help)},
		{name: "quit", alias: "exit", does: "leave; work goes on", run: plainly(m.leave)},
	}
}

// usableCommands leaves out what the backend cannot do.
func (m *model) usableCommands() []command {
	return slices.DeleteFunc(m.commands(), func(c command) bool { return c.needsHost && m.session.Plain() })
}

// agentCommands are the running agent's, or else those it had when last asked.
func (m *model) agentCommands() []agentproto.Command {
	if state := &m.session.State; len(state.Commands) > 0 {
		return state.Commands
	}
	return m.session.Provider(m.session.State.Selection.Provider).Commands
}

func (m *model) completions() (all []composer.Completion) {
	taken := map[string]bool{}
	add := func(name, detail string) {
		if name != "" && !taken[name] {
			taken[name] = true
			all = append(all, composer.Completion{Text: "/" + name, Detail: detail})
		}
	}
	for _, c := range m.usableCommands() {
		add(c.name, c.does)
	}
	for _, c := range m.usableCommands() {
		add(c.alias, "the same as /"+c.name)
	}
	for _, c := range m.agentCommands() {
		add(c.Name, m.session.State.Selection.Provider+": "+c.Description)
	}
	return all
}

// runCommand deals with a draft that starts with a slash, unless it is for the
// agent: one of its commands, a path, or something sent twice.
func (m *model) runCommand(text string) (dealt bool) {
	name, arg := text[1:], ""
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		name, arg = name[:i], strings.TrimSpace(name[i:])
	}
	all := m.commands()
	switch i := slices.IndexFunc(all, func(c command) bool { return name != "" && (c.name == name || c.alias == name) }); {
	case i >= 0 && all[i].needsHost && m.session.Plain():
		m.session.Report(remote.ErrPlain)
	case i >= 0:
		m.draft.Take()
		all[i].run(arg)
	case strings.ContainsAny(name, "/."), text == m.doubted,
		slices.ContainsFunc(m.agentCommands(), func(c agentproto.Command) bool { return c.Name == name }):
		return false
	default:
		m.doubted = text
		m.session.Report(fmt.Errorf("there is no command /%.40s; / lists them, and enter again sends this as a prompt", name))
	}
	return true
}

func (m *model) chooseModel(name string) {
	if name == "" {
		m.dialogs.Picker()
		return
	}
	provider, model, _ := strings.Cut(name, "/")
	current := m.session.Provider(m.session.State.Selection.Provider)
	isProvider := slices.ContainsFunc(m.session.Providers, func(p agentproto.Provider) bool { return p.ID == provider })
	if !isProvider && slices.ContainsFunc(current.Models, func(listed agentproto.Model) bool { return listed.ID == name }) {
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

func (m *model) chooseMode(name string) {
	if mode := agentproto.Mode(name); slices.Contains(agentproto.Modes(), mode) {
		m.session.SetMode(mode)
	} else {
		m.dialogs.Mode()
	}
}

func (m *model) rewind(arg string) {
	if arg == "undo" {
		m.dialogs.UndoRewind()
	} else {
		m.dialogs.Rewind()
	}
}

// resume with nothing to resume means what it does in other agents: another session.
func (m *model) resume() {
	if m.session.State.Limit != nil || m.session.CanRetry() {
		m.session.Resume()
	} else {
		m.dialogs.Board()
	}
}

func (m *model) openParent() {
	if parent := m.session.State.Origin.ParentID; parent != "" {
		m.session.Switch(parent, nil)
	} else {
		m.session.Report(errors.New("no session delegated this one; ctrl+s lists them all"))
	}
}

func (m *model) toggleMouse() {
	if m.mouse = !m.mouse; m.mouse {
		m.session.Say("The mouse is captured: the wheel scrolls, and dragging copies.")
	} else {
		m.session.Say("The mouse is the terminal's. Scroll with pgup and pgdown.")
	}
}
