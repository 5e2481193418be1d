package tui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"magi/agentproto"
	"magi/internal/client"
	"magi/tui/internal/composer"
	"magi/tui/internal/keys"
)

// command is a slash command of magi's own.
type command struct {
	name, does string
	// args is how its arguments are written. A command without it refuses any.
	args string
	// run returns an error for an argument that it has no use for, and the draft is then kept.
	run       func(arg string) error
	alias     string // what other agents call it
	needsHost bool
}

// errUsage is for a command's run to return. The person is shown how the command is written.
var errUsage = errors.New("wrong arguments")

// plainly runs a command that has no arguments.
func plainly(f func()) func(string) error { return anyText(func(string) { f() }) }

// anyText runs a command that has a use for any argument.
func anyText(f func(string)) func(string) error {
	return func(arg string) error {
		f(arg)
		return nil
	}
}

// commands is the one table that runs, completes and explains them.
func (m *model) commands() []command {
	s, d := m.session, m.dialogs
	return []command{
		{name: "model", args: "[PROVIDER/MODEL]", does: "pick the agent and model", run: anyText(m.chooseModel)},
		{name: "effort", args: "[LEVEL]", does: "pick the reasoning effort", run: anyText(m.chooseEffort)},
		{name: "mode", args: "[plan|ask|edits|auto]", does: "what is done without asking", run: m.chooseMode, needsHost: true},
		{name: "permissions", args: "[RULE]", does: "list or revoke rules, or add one", run: m.permissions, needsHost: true},
		{name: "add-dir", args: "DIR", does: "let agents work in one more folder", run: m.addDir, needsHost: true},
		{name: "new", alias: "clear", args: "[--worktree NAME]", does: "start a session; this one goes on", run: m.newSession},
		{name: "sessions", does: "switch, search, stop or delete", run: plainly(d.Board)},
		{name: "rename", args: "[TITLE]", does: "name this session", run: anyText(d.Rename), needsHost: true},
		{name: "diff", args: "[last|all]", does: "review and comment on the changes", run: m.diff, needsHost: true},
		{name: "review", args: "[PROVIDER]", does: "have another agent review the changes", run: d.Review, needsHost: true},
		{name: "rewind", args: "[undo]", does: "restore files, conversation or both", run: m.rewind, needsHost: true},
		{name: "merge", args: "[undo] [NAME]", does: "bring a worktree's work back", run: m.merge, needsHost: true},
		{name: "fork", args: "[--worktree NAME]", does: "go on in a copy of this session", run: m.fork, needsHost: true},
		{name: "race", args: "[PROMPT]", does: "try a prompt on several agents, or compare them", run: m.race, needsHost: true},
		{name: "again", args: "[PROVIDER/MODEL...]", does: "try the last prompt on other agents", run: anyText(m.again), needsHost: true},
		{name: "export", args: "[FILE]", does: "copy the conversation, or save it", run: m.export, needsHost: true},
		{name: "native", does: "go on in the agent's own terminal", run: plainly(m.native), needsHost: true},
		{name: "copy", does: "copy the answer or a code block", run: plainly(d.Copy)},
		{name: "find", args: "[TEXT]", does: "search this conversation", run: anyText(d.Find)},
		{name: "tasks", does: "follow or kill background work", run: plainly(d.Tasks), needsHost: true},
		{name: "status", does: "session, tokens, cost and allowances", run: plainly(m.showStatus)},
		{name: "stop", does: "end the turn and every task", run: plainly(s.Stop)},
		{name: "resume", args: "[ID]", does: "resume a limited run now, or a session", run: anyText(m.resume), needsHost: true},
		{name: "retry", does: "try a failed run again", run: plainly(s.Resume), needsHost: true},
		{name: "parent", does: "go to the session that delegated this", run: plainly(m.openParent), needsHost: true},
		{name: "mouse", does: "capture the mouse, or let it go", run: plainly(m.toggleMouse)},
		{name: "help", does: "keys and commands", run: plainly(m.help)},
		{name: "quit", alias: "exit", does: "leave; work goes on", run: plainly(m.leave)},
	}
}

func (c command) usage() string { return strings.TrimSpace("/" + c.name + " " + c.args) }

// call runs the command, unless that would drop its argument.
func (c command) call(arg string) error {
	if c.args == "" && arg != "" {
		return fmt.Errorf("/%s takes no argument", c.name)
	}
	err := c.run(arg)
	if errors.Is(err, errUsage) {
		return fmt.Errorf("that is written %s", c.usage())
	}
	return err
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
		add(c.Name, m.session.Providers.Provider(m.session.State.Selection.Provider)+": "+c.Description)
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
		m.session.Report(client.ErrPlain)
	case i >= 0:
		draft := m.draft.Take()
		if err := all[i].call(arg); err != nil {
			m.draft.Restore(draft)
			m.session.Report(err)
		}
	case strings.ContainsAny(name, "/."), text == m.doubted,
		slices.ContainsFunc(m.agentCommands(), func(c agentproto.Command) bool { return c.Name == name }):
		return false
	default:
		m.doubted = text
		m.session.Report(fmt.Errorf("there is no command /%.40s; / lists them, and %s again sends this as a prompt", name, keys.Send.Name()))
	}
	return true
}
