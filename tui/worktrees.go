package tui

import (
	"strings"

	"magi/internal/client"
)

// newSession is /new [--worktree NAME].
func (m *model) newSession(arg string) error {
	switch words := strings.Fields(strings.Replace(arg, "--worktree=", "--worktree ", 1)); {
	case len(words) == 0:
		m.session.New()
	case words[0] != "--worktree" || len(words) > 2:
		return errUsage
	case m.session.Plain():
		return client.ErrPlain
	default:
		m.dialogs.NewWorktree(strings.Join(words[1:], ""))
	}
	return nil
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
