package dialog

import (
	"errors"
	"fmt"
	"slices"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/editor"
	"magi/tui/internal/remote"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

// Rewind asks how far to go back, shows what that would do, and asks again.
func (s *Stack) Rewind() {
	if s.session.State.Run != nil {
		s.session.Report(errors.New("a turn is running; end it with esc, then /rewind"))
		return
	}
	runs := s.session.Runs()
	m := s.menu("Rewind to before which prompt?")
	m.searches, m.more = true, func() { runs.More(func() {}) }
	m.items = func() (items []item) {
		if runs.Rewound {
			items = append(items, item{label: "Undo the last rewind", choose: s.UndoRewind})
		}
		for _, run := range runs.List {
			items = append(items, item{label: text.Excerpt(run.Prompt), detail: age(run.At), choose: func() { s.previewRewind(run.ID) }})
		}
		return items
	}
}

// preview asks what a rewind would do, then fills the menu that it has opened
// meanwhile, so that keys do not stray into the draft.
func (s *Stack) preview(title string, params agentproto.RewindParams, fill func(*menu, agentproto.RewindResult, error)) {
	m := s.menu(title)
	m.body.Set(remark("Comparing…"))
	params.SessionID, params.Preview = s.session.State.SessionID, true
	remote.Read(s.session.Conn, agentproto.SessionRewind, params, func(result agentproto.RewindResult, err error) {
		fill(m, result, err)
	})
}

func (s *Stack) previewRewind(runID string) {
	option := func(label string, files, conversation bool) item {
		return item{label: label, choose: func() {
			s.rewind(agentproto.RewindParams{RunID: runID, Files: files, Conversation: conversation})
		}}
	}
	s.preview("Rewind", agentproto.RewindParams{RunID: runID, Files: true, Conversation: true}, func(m *menu, r agentproto.RewindResult, err error) {
		items := []item{option("Rewind the conversation only", false, true), cancel}
		if len(r.Files) > 0 {
			items = slices.Insert(items, 0, option("Rewind files and conversation", true, true), option("Rewind the files only", true, false))
		}
		m.items = func() []item { return items }
		m.body.Set(func(width int) []string {
			if err != nil {
				return widget.Warning("The files cannot be restored: "+err.Error(), theme.Plain, width)
			}
			head := fmt.Sprintf("Back %s, to before: %s", plaintext.Count(r.Runs, "run"), text.Excerpt(r.Prompt))
			return append([]string{head}, effects(r, width)...)
		})
	})
}

// UndoRewind shows what undoing the last rewind would do, and asks.
func (s *Stack) UndoRewind() {
	params := agentproto.RewindParams{Undo: true}
	s.preview("Undo the last rewind?", params, func(m *menu, r agentproto.RewindResult, err error) {
		if err != nil {
			m.body.Set(remark(err.Error()))
			m.items = func() []item { return []item{cancel} }
			return
		}
		m.body.Set(func(width int) []string { return effects(r, width) })
		m.items = func() []item { return []item{{label: "Undo it", choose: func() { s.rewind(params) }}, cancel} }
	})
}

func effects(r agentproto.RewindResult, width int) (lines []string) {
	if len(r.EditedSince) > 0 {
		warning := plaintext.Count(len(r.EditedSince), "file") + " may have edits of yours. Those would go too, until you undo this."
		lines = widget.Warning(warning, theme.Plain, width)
	}
	if r.Unrecorded {
		lines = append(lines, theme.Muted.Render("The files were not recorded, so they stay as they are."))
	} else if len(r.Files) == 0 {
		lines = append(lines, theme.Muted.Render("No files would change."))
	}
	for _, f := range r.Files {
		verb, note := "restore ", transcript.Counts(f)
		if f.Kind == agentproto.FileDeleted {
			verb = "remove  "
		}
		if slices.Contains(r.EditedSince, f.Path) {
			note = theme.Warning.Render("edited since  ") + note
		}
		lines = append(lines, text.Spread("  "+theme.Muted.Render(verb)+text.Excerpt(f.Path), note, width))
	}
	for _, path := range r.LeftAlone {
		lines = append(lines, text.Spread("  "+theme.Muted.Render("leave   ")+text.Excerpt(path), theme.Muted.Render("in no checkpoint"), width))
	}
	return lines
}

func (s *Stack) rewind(params agentproto.RewindParams) {
	params.SessionID = s.session.State.SessionID
	remote.Call(s.session.Conn, agentproto.SessionRewind, params, func(r agentproto.RewindResult, err error) {
		if s.session.Report(err); err != nil || params.Undo {
			return
		}
		s.session.Say("/rewind undo takes that back.")
		if params.Conversation {
			s.draft.Restore(editor.Draft{Text: r.Prompt})
		}
	})
}
