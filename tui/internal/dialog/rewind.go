package dialog

import (
	"cmp"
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
			items = append(items, item{label: text.Excerpt(run.Prompt), detail: Age(run.At), choose: func() { s.previewRewind(run.ID) }})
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
	s.preview("Rewind", agentproto.RewindParams{RunID: runID, Files: true, Conversation: true}, func(m *menu, r agentproto.RewindResult, err error) {
		var keep []string
		option := func(label string, files, conversation bool) item {
			return item{label: label, choose: func() {
				s.rewind(agentproto.RewindParams{RunID: runID, Files: files, Conversation: conversation, Keep: keep})
			}}
		}
		draw := func(width int) []string {
			if err != nil {
				return widget.Warning("The files cannot be restored: "+err.Error(), theme.Plain, width)
			}
			head := fmt.Sprintf("Back %s, to before: %s", plaintext.Count(r.Runs, "run"), text.Excerpt(r.Prompt))
			return append([]string{head}, effects(r, keep, width)...)
		}
		leaveOut := item{label: "Leave files out…", choose: func() {
			s.push(m) // the list opens over it
			s.pickFiles(r, keep, func(picked []string) {
				keep, m.list.Index = picked, 0
				m.body.Set(draw)
			})
		}}
		items := []item{option("Rewind the conversation only", false, true), cancel}
		if len(r.Files) > 0 {
			items = []item{option("Rewind files and conversation", true, true), option("Rewind the files only", true, false), items[0], leaveOut, cancel}
		}
		items = slices.Insert(items, len(items)-1, s.forkItems(runID)...)
		m.items = func() []item { return items }
		m.body.Set(draw)
	})
}

// pickFiles asks which of a rewind's files to restore, and gives done those to keep as they are.
func (s *Stack) pickFiles(r agentproto.RewindResult, keep []string, done func(keep []string)) {
	ticked := make([]bool, len(r.Files))
	for i, f := range r.Files {
		ticked[i] = !slices.Contains(keep, f.Path)
	}
	s.push(&checklist{
		stack: s, title: "Rewind which files?", ticked: ticked,
		row: func(i, width int) string { return effect(r, r.Files[i], width) },
		done: func(ticked []bool) {
			var keep []string
			for i, f := range r.Files {
				if !ticked[i] {
					keep = append(keep, f.Path)
				}
			}
			done(keep)
		},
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
		m.body.Set(func(width int) []string { return effects(r, nil, width) })
		m.items = func() []item { return []item{{label: "Undo it", choose: func() { s.rewind(params) }}, cancel} }
	})
}

// effects says what a rewind would do, if it left out the files in keep.
func effects(r agentproto.RewindResult, keep []string, width int) (lines []string) {
	if slices.ContainsFunc(r.Files, func(f agentproto.FileChange) bool { return f.Uncertain }) {
		lines = widget.Warning("Files marked ? changed while commands ran, so they are not certainly the agent's.", theme.Plain, width)
	}
	if r.Unrecorded {
		lines = append(lines, theme.Muted.Render("The files were not recorded, so they stay as they are."))
	} else if len(r.Files) == 0 {
		lines = append(lines, theme.Muted.Render("No files would change."))
	}
	for _, path := range r.LeftAlone {
		lines = append(lines, widget.Warning(path+" is not restored: "+cmp.Or(r.Reasons[path], "no checkpoint holds it")+".", theme.Plain, width)...)
	}
	for _, note := range r.Notes {
		lines = append(lines, remark(note)(width)...)
	}
	for _, f := range r.Files {
		if slices.Contains(keep, f.Path) {
			lines = append(lines, "  "+fileRow("leave", f.Path, theme.Muted.Render("as it is"), width-2))
		} else {
			lines = append(lines, "  "+effect(r, f, width-2))
		}
	}
	return lines
}

func effect(r agentproto.RewindResult, f agentproto.FileChange, width int) string {
	verb, note := "restore", transcript.Counts(f)
	if f.Kind == agentproto.FileDeleted {
		verb = "remove"
	}
	if f.Uncertain {
		verb += "?"
	}
	if slices.Contains(r.EditedSince, f.Path) {
		note = theme.Muted.Render("later edits are kept  ") + note
	}
	return fileRow(verb, f.Path, note, width)
}

// fileRow is a line of a preview: what happens to a file, and a note at the far end.
func fileRow(verb, path, note string, width int) string {
	return text.Spread(theme.Muted.Render(text.Pad(verb, 9))+text.Excerpt(path), note, width)
}

func (s *Stack) rewind(params agentproto.RewindParams) {
	params.SessionID = s.session.State.SessionID
	remote.Call(s.session.Conn, agentproto.SessionRewind, params, func(r agentproto.RewindResult, err error) {
		s.session.Report(err)
		if r.ContinuesIn != "" {
			s.session.Switch(r.ContinuesIn, nil)
		}
		if err != nil || params.Undo {
			return
		}
		s.session.Say("/rewind undo takes that back.")
		if params.Conversation {
			s.draft.Restore(editor.Draft{Text: r.Prompt})
		}
	})
}
