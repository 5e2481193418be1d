package dialog

import (
	"magi/agentproto"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/live"
	"magi/tui/internal/remote"
	"magi/tui/internal/review"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

// firstBytes of a patch are shown while the rest is on its way. Megabytes take a fifth of a second to pass.
const firstBytes = 256 << 10

// A Scope is which changes are shown. Above LastRun it counts runs back from the latest.
type Scope int

// The scopes, in the order of the Left key.
const (
	Uncommitted Scope = iota - 1
	WholeSession
	LastRun
)

func (s Scope) title() string {
	if s == Uncommitted {
		return "Uncommitted changes"
	}
	return "Changes in this session"
}

// diff is the review pane. Its comments go straight into the draft.
type diff struct {
	stack     *Stack
	sessionID string
	runs      *live.Runs
	scope     Scope
	params    agentproto.RunParams
	title     string
	attempt   string // its name, if the session is not the attached one

	pane    *review.Pane // nil while there is only a remark
	remark  string
	changes agentproto.Diff
	reads   int // counts them, so that a late answer is known
	reading bool
}

// Diff opens the review pane on some changes.
func (s *Stack) Diff(scope Scope) { s.openDiff(scope, nil) }

// DiffAgain opens the review pane where it was left, or else on the session's changes.
func (s *Stack) DiffAgain() {
	if last := s.lastDiff; last != nil && last.sessionID == s.session.State.SessionID {
		s.openDiff(last.scope, last.pane)
	} else {
		s.Diff(WholeSession)
	}
}

// attemptDiff opens the review pane on the work of a race's attempt, which is its only scope.
func (s *Stack) attemptDiff(sessionID, name string) {
	d := &diff{stack: s, sessionID: sessionID, runs: &live.Runs{}, attempt: name}
	s.push(d)
	d.show(WholeSession, nil)
}

func (s *Stack) openDiff(scope Scope, earlier *review.Pane) {
	d := &diff{stack: s, sessionID: s.session.State.SessionID, runs: s.session.Runs(), title: "Changes"}
	s.lastDiff = d
	s.push(d)
	d.show(scope, earlier)
}

func (d *diff) show(scope Scope, earlier *review.Pane) {
	if d.attempt != "" {
		scope = WholeSession
	}
	if int(scope) > len(d.runs.List) {
		had := len(d.runs.List)
		d.runs.More(func() {
			if len(d.runs.List) == had { // there are no more
				scope = Scope(had)
			}
			d.show(scope, earlier)
		})
		return
	}
	params := agentproto.RunParams{SessionID: d.sessionID, Uncommitted: scope == Uncommitted}
	d.title = scope.title()
	if d.attempt != "" {
		d.title = "Changes by " + d.attempt
	} else if scope >= LastRun {
		run := d.runs.List[scope-LastRun]
		params.RunID, d.title = run.ID, "Changes for: "+text.Excerpt(run.Prompt)
	}
	d.scope, d.params, d.pane, d.remark, d.changes = scope, params, nil, "Comparing…", agentproto.Diff{}
	d.read(firstBytes, func(changes agentproto.Diff, err error) {
		if err != nil || len(changes.Patch) >= firstBytes { // an older backend refuses to send only the start
			d.read(0, func(changes agentproto.Diff, err error) { d.take(changes, err, earlier) })
		}
		if err == nil {
			d.take(changes, nil, earlier)
		}
	})
}

// read asks for the changes in sight, and calls then unless others are by that time.
func (d *diff) read(patchBytes int, then func(agentproto.Diff, error)) {
	d.reads++
	params, number := d.params, d.reads
	params.PatchBytes, d.reading = patchBytes, true
	remote.Read(d.stack.session.Conn, agentproto.RunDiff, params, func(changes agentproto.Diff, err error) {
		if d.reads == number {
			d.reading = false
			then(changes, err)
		}
	})
}

func (d *diff) take(changes agentproto.Diff, err error, earlier *review.Pane) {
	switch {
	case err != nil && d.pane != nil:
		d.changes.Inexact = "Only the start could be read: " + err.Error()
		return
	case err != nil:
		d.remark = text.Sentence(err.Error())
	case d.pane != nil:
		d.pane.Extend(changes)
	default:
		d.pane, d.remark = review.New(changes), "No files were changed."
		if d.pane != nil && earlier != nil {
			d.pane.KeepPlace(earlier)
		}
	}
	d.changes = changes
	d.readComments()
}

func (d *diff) readComments() {
	if d.pane != nil {
		d.pane.Comments = review.CommentsIn(d.stack.draft.Text())
	}
}

func (d *diff) save(c review.Comment) {
	d.stack.draft.Splice(c.Edit(d.stack.draft.Text()))
	d.readComments()
}

func (d *diff) closed() {
	if d.pane != nil && len(d.pane.Comments) > 0 {
		d.stack.session.Say("Your comments are in the draft: " + keys.Send.Name() + " sends them, and " + keys.Review.Name() + " goes back.")
	}
}

func (d *diff) escape() (taken bool) {
	if d.pane == nil || !d.pane.Selecting() {
		return false
	}
	d.pane.Deselect()
	return true
}

func (d *diff) scroll(lines int) {
	if d.pane != nil {
		d.pane.Scroll(lines)
	}
}

func (d *diff) key(k term.Key) {
	switch {
	case keys.EarlierRun.Has(k):
		d.show(d.scope+1, nil)
	case keys.LaterRun.Has(k) && d.scope > Uncommitted:
		d.show(d.scope-1, nil)
	case keys.Review.Has(k), keys.Quit.Has(k):
		d.stack.pop()
	case keys.Help.Has(k):
		d.stack.Page("Help", KeyTable(keys.Reviewing, false).Draw)
	case d.pane == nil, d.move(k):
	case keys.Range.Has(k) && !d.escape():
		d.pane.Select()
	case keys.Comment.Has(k):
		d.comment()
	case keys.Uncomment.Has(k):
		c := d.pane.Comment()
		c.Text = ""
		d.save(c)
	case keys.Search.Has(k):
		d.stack.push(&diffSearch{diff: d, words: editor.Editor{OneLine: true}})
	case keys.PickFile.Has(k):
		d.pickFile()
	case keys.AskReviewer.Has(k):
		reviewers, err := d.stack.reviewers("")
		d.stack.session.Report(err)
		if err == nil {
			d.stack.offerReview(d.stack.menu("Review"), d.title, d.changes, reviewers)
		}
	}
}

func (d *diff) move(k term.Key) bool {
	p := d.pane
	if keys.ScrollUp.Has(k) || keys.ScrollDown.Has(k) {
		p.Select()
	}
	for _, m := range []struct {
		back, on keys.Binding
		move     func(direction int)
	}{
		{keys.Up, keys.Down, p.Move},
		{keys.LineUp, keys.LineDown, p.Move},
		{keys.ScrollUp, keys.ScrollDown, p.Move},
		{keys.PageUp, keys.NextPage, p.Page},
		{keys.PreviousFile, keys.NextFile, p.StepFile},
		{keys.PreviousHunk, keys.NextHunk, p.StepHunk},
		{keys.PreviousMatch, keys.NextMatch, func(direction int) { p.FindNext(direction) }},
		{keys.First, keys.Last, p.End},
	} {
		if direction := keys.Direction(k, m.back, m.on); direction != 0 {
			m.move(direction)
			return true
		}
	}
	return false
}

func (d *diff) pickFile() {
	var items []item
	for i, f := range d.pane.Files() {
		items = append(items, item{label: text.Excerpt(f.Path), detail: text.Unstyled(transcript.Size(f)), choose: func() { d.pane.ShowFile(i) }})
	}
	d.stack.menu("Go to a file", items...).searches = true
}

func (d *diff) view(width, height int) widget.Pane {
	scopes := keys.Either(keys.EarlierRun, keys.LaterRun, "other changes")
	switch {
	case d.pane == nil:
		return d.frame(width, height, scopes, keys.Interrupt.To("close"))
	case d.pane.Selecting():
		return d.frame(width, height, keys.Either(keys.Up, keys.Down, "extend"), keys.Comment.To("comment on these lines"), keys.Interrupt.To("cancel"))
	}
	return d.frame(width, height, keys.Comment.To("comment"), keys.Range.To("range"), keys.NextFile.To("file"), keys.NextHunk.To("hunk"),
		keys.Search.To("find"), keys.Help.To("keys"), keys.Interrupt.To("close"), scopes)
}

func (d *diff) frame(width, height int, hints ...keys.Hint) widget.Pane {
	room := width - widget.BoxWidth
	height -= widget.BoxHeight
	box := widget.Box{Title: theme.Title.Render(d.title), Footer: widget.HintsWithin(room-2, hints...)}
	var inner widget.Pane
	for _, note := range append([]string{d.changes.Inexact}, d.changes.Notes...) {
		if note != "" && len(inner.Lines) < height/4 {
			inner.Add(widget.Warning(note, theme.Plain, room)...)
		}
	}
	if d.pane == nil {
		inner.Add(widget.Paragraph(d.remark, theme.Muted, room)...)
	} else {
		inner.Add(d.pane.View(room, height-len(inner.Lines))...)
		box.Note = d.pane.Position()
	}
	if d.pane != nil && d.reading {
		box.Note = theme.Muted.Render("reading the rest…")
	}
	inner.Fill(height)
	return box.Around(inner, width)
}

// above draws the pane over a box that takes text.
func (d *diff) above(box widget.Pane, width, height int) widget.Pane {
	p := d.frame(width, height-len(box.Lines))
	p.Stack(box)
	return p
}

// commenting is a comment being written. However it closes, what was typed is kept.
type commenting struct {
	diff    *diff
	comment review.Comment
	text    editor.Editor
}

func (d *diff) comment() {
	c := &commenting{diff: d, comment: d.pane.Comment()}
	c.text.Set(editor.Draft{Text: c.comment.Text})
	d.stack.push(c)
}

func (c *commenting) paste(s string) { c.text.Paste(s) }

func (c *commenting) key(k term.Key) {
	if !keys.Send.Has(k) {
		c.text.Key(k)
	} else if !c.text.ContinueLine() {
		c.diff.stack.pop()
	}
}

func (c *commenting) closed() {
	c.comment.Text = c.text.Text()
	c.diff.pane.Deselect()
	c.diff.save(c.comment)
}

func (c *commenting) view(width, height int) widget.Pane {
	field := widget.Field(&c.text, theme.Accent.Render(theme.Prompt), "", width-widget.BoxWidth, height/3)
	return c.diff.above(widget.Box{
		Title:  theme.Title.Render("Comment on " + text.Excerpt(c.comment.Place)),
		Footer: widget.Hints(keys.Send.To("add to the draft"), keys.Newline.To("new line")),
	}.Around(field, width), width, height)
}

// diffSearch looks for a text as it is typed.
type diffSearch struct {
	diff    *diff
	words   editor.Editor
	missing bool
}

func (s *diffSearch) paste(pasted string) {
	s.words.Paste(pasted)
	s.missing = !s.diff.pane.Find(s.words.Text())
}

func (s *diffSearch) escape() (taken bool) {
	s.diff.pane.Find("")
	return false
}

func (s *diffSearch) key(k term.Key) {
	switch direction := keys.Direction(k, keys.Up, keys.Down); {
	case keys.Send.Has(k):
		s.diff.stack.pop()
	case direction != 0:
		s.diff.pane.FindNext(direction)
	case s.words.Key(k):
		s.missing = !s.diff.pane.Find(s.words.Text())
	}
}

func (s *diffSearch) view(width, height int) widget.Pane {
	box := widget.Box{
		Title:  theme.Title.Render("Find"),
		Footer: widget.Hints(keys.Either(keys.Up, keys.Down, "other matches"), keys.Send.To("done, then"), keys.Either(keys.NextMatch, keys.PreviousMatch, "for more")),
	}
	if s.missing {
		box.Note = theme.Warning.Render("no match")
	}
	return s.diff.above(box.Around(widget.Field(&s.words, theme.Muted.Render("/"), "", width-widget.BoxWidth, 1), width), width, height)
}
