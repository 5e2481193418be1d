package dialog

import (
	"github.com/google/uuid"

	"magi/tui/internal/editor"
	"magi/tui/internal/text"
)

// Fork asks from where to copy the session, and goes to the copy. With a name, that works in a new worktree.
func (s *Stack) Fork(worktree string) {
	runs := s.session.Runs()
	m := s.menu("Fork from where?")
	m.searches, m.more = true, func() { runs.More(func() {}) }
	m.items = func() []item {
		items := []item{{label: "From here", choose: func() { s.fork("", worktree) }}}
		for _, run := range runs.List {
			items = append(items, item{label: "Before: " + text.Excerpt(run.Prompt), detail: Age(run.At), choose: func() { s.fork(run.ID, worktree) }})
		}
		return items
	}
}

// forkItems are the ways to copy a session from before a run.
func (s *Stack) forkItems(runID string) []item {
	return []item{
		{label: "Fork from there, and leave the files", choose: func() { s.fork(runID, "") }},
		{label: "Fork into a worktree, with the files as they were", choose: func() { s.fork(runID, "fork-"+uuid.NewString()[:6]) }},
	}
}

func (s *Stack) fork(before, worktree string) {
	s.session.Fork(before, worktree, func(prompt string) { s.draft.Restore(editor.Draft{Text: prompt}) })
}
