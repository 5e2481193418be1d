package dialog

import (
	"cmp"
	"fmt"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/editor"
	"magi/tui/internal/remote"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

// NewWorktree starts a session in a worktree, and asks for its name if none is given.
func (s *Stack) NewWorktree(name string) {
	if name != "" {
		s.session.NewWorktree(name)
		return
	}
	s.askLine("Name the new worktree", "start", "", func(name string) {
		if name = strings.TrimSpace(name); name != "" {
			s.session.NewWorktree(name)
		}
	})
}

// Merge shows what merging a session's worktree, or undoing that, would do, and asks.
// The session is named by its id or its worktree's name; by default it is the attached one.
func (s *Stack) Merge(which string, undo bool) {
	params := agentproto.MergeParams{SessionID: cmp.Or(which, s.session.State.SessionID), Undo: undo}
	title, yes := "Merge the worktree?", "Merge it"
	if undo {
		title, yes = "Undo the last merge?", "Undo it"
	}
	m := s.menu(title)
	m.body.Set(remark("Comparing…"))
	offer := func(items ...item) { m.items = func() []item { return append(items, cancel) } }
	preview := params
	preview.Preview = true
	remote.Read(s.session.Conn, agentproto.SessionMerge, preview, func(r agentproto.MergeResult, err error) {
		offer()
		switch {
		case err != nil:
			m.body.Set(remark(text.Sentence(err.Error())))
		case len(r.Conflicts) > 0:
			m.title = "The merge conflicts"
			m.body.Set(func(width int) []string { return conflicts(r, width) })
			if r.UpdatePrompt != "" && len(r.Uncommitted) == 0 {
				offer(item{label: "Have the agent bring its worktree up to date", choose: func() { s.sendTo(which, r.UpdatePrompt) }})
			} else {
				offer(item{label: "Compare again", choose: func() { s.Merge(which, undo) }})
			}
		default:
			m.body.Set(func(width int) []string { return mergeEffects(r, undo, width) })
			offer(item{label: yes, choose: func() { s.merge(params, which) }})
		}
	})
}

// sendTo sends a prompt to a session, after going there if it is not the attached one.
func (s *Stack) sendTo(which, prompt string) {
	send := func() { s.session.Send(editor.Draft{Text: prompt}, true) }
	if which == "" {
		send()
	} else {
		s.session.Switch(which, send)
	}
}

func (s *Stack) merge(params agentproto.MergeParams, which string) {
	remote.Call(s.session.Conn, agentproto.SessionMerge, params, func(r agentproto.MergeResult, err error) {
		switch {
		case err != nil:
			s.session.Report(err)
		case len(r.Conflicts) > 0: // something changed since the preview
			s.Merge(which, params.Undo)
		case r.ContinuesIn != "" && !params.Undo:
			s.kept(params.SessionID, r.ContinuesIn)
		case params.Undo:
			s.session.Say("The merge is undone.")
		default:
			s.session.Say("Merged. " + strings.TrimSpace("/merge undo "+which) + " takes that back.")
		}
	})
}

func conflicts(r agentproto.MergeResult, width int) []string {
	explanation := "Nothing was changed. These files were changed on both sides."
	if len(r.Uncommitted) > 0 {
		explanation += " The checkout's changes to " + strings.Join(r.Uncommitted, ", ") +
			" are uncommitted. Stash them, or commit them so that the agent can bring its worktree up to date."
	}
	lines := widget.Paragraph(explanation, theme.Plain, width)
	for _, path := range r.Conflicts {
		lines = append(lines, "  "+fileRow("conflict", path, "", width-2))
	}
	return lines
}

func mergeEffects(r agentproto.MergeResult, undo bool, width int) []string {
	size, into := plaintext.Count(len(r.Files), "changed file"), r.Into
	if len(r.Commits) > 0 {
		size = plaintext.Count(len(r.Commits), "commit") + " and " + size
	}
	if r.Branch != "" {
		into += " (" + r.Branch + ")"
	}
	head := fmt.Sprintf("Bring %s into %s", size, into)
	if undo {
		head = fmt.Sprintf("Take %s out of %s", size, into)
	} else if len(r.Files)+len(r.Commits) == 0 {
		head = into + " has all of the worktree's work."
	}
	lines := widget.Paragraph(head, theme.Plain, width)
	for _, note := range r.Notes {
		lines = append(lines, remark(note)(width)...)
	}
	for _, subject := range r.Commits {
		lines = append(lines, "  "+fileRow("commit", subject, "", width-2))
	}
	for _, f := range r.Files {
		lines = append(lines, "  "+fileRow(string(f.Kind), f.Path, transcript.Counts(f), width-2))
	}
	for _, path := range r.NotCopied {
		lines = append(lines, "  "+fileRow("leave", path, theme.Warning.Render("not copied"), width-2))
	}
	return lines
}
