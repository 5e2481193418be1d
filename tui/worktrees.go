package tui

import (
	"errors"
	"strings"

	"magi/agentproto"
	"magi/internal/client"
)

// worktreeIn reads the argument [--worktree [NAME]].
func worktreeIn(arg string) (name string, given bool, err error) {
	words := strings.Fields(strings.Replace(arg, "--worktree=", "--worktree ", 1))
	switch {
	case len(words) == 0:
		return "", false, nil
	case words[0] != "--worktree" || len(words) > 2:
		return "", false, errUsage
	}
	return strings.Join(words[1:], ""), true, nil
}

func (m *model) newSession(arg string) error {
	switch name, given, err := worktreeIn(arg); {
	case err != nil:
		return err
	case !given:
		m.session.New()
	case m.session.Plain():
		return client.ErrPlain
	default:
		m.dialogs.NewWorktree(name)
	}
	return nil
}

func (m *model) fork(arg string) error {
	name, given, err := worktreeIn(arg)
	if err != nil || given && name == "" {
		return errUsage
	}
	m.dialogs.Fork(name)
	return nil
}

func (m *model) race(prompt string) error {
	switch {
	case prompt != "":
		history := m.draft.History()
		command := history[len(history)-1] // as it was just taken, with its pastes marked
		m.dialogs.StartRace(agentproto.RaceParams{Prompt: prompt, Typed: new(command.Typed())}, func() { m.draft.Restore(command) })
	case m.session.State.Race != nil:
		m.dialogs.Race()
	default:
		return errors.New("write the prompt after /race; /again races the last one")
	}
	return nil
}

func (m *model) again(models string) {
	m.dialogs.StartRace(agentproto.RaceParams{Again: true, Models: strings.Fields(models)}, func() {})
}

// merge is /merge [undo] [NAME].
func (m *model) merge(arg string) error {
	words := strings.Fields(arg)
	undo := len(words) > 0 && words[0] == "undo"
	if undo {
		words = words[1:]
	}
	if len(words) > 1 {
		return errUsage
	}
	m.dialogs.Merge(strings.Join(words, ""), undo)
	return nil
}
