package dialog

import (
	"cmp"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/keys"
	"magi/tui/internal/live"
	"magi/tui/internal/remote"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

// shownPatchBytes is more than anyone reads, and is drawn at once.
const shownPatchBytes = 512 << 10

// diff shows what the whole session changed, or one run.
type diff struct {
	pager
	runs *live.Runs
	back int // 0 for the session, 1 for the last run, and so on
}

// Diff shows the changes of the session, or of its last run.
func (s *Stack) Diff(lastRun bool) {
	d := &diff{pager: pager{stack: s, fills: true, hints: []keys.Hint{keys.Left.To("earlier run"), keys.Right.To("later, or all")}}, runs: s.session.Runs()}
	s.push(d)
	if lastRun {
		d.earlier()
	} else {
		d.show(0)
	}
}

func (d *diff) key(k term.Key) {
	switch {
	case keys.Left.Has(k):
		d.earlier()
	case keys.Right.Has(k) && d.back > 0:
		d.show(d.back - 1)
	default:
		d.pager.key(k)
	}
}

func (d *diff) earlier() {
	step := func() { d.show(min(d.back+1, len(d.runs.List))) }
	if d.back < len(d.runs.List) {
		step()
	} else {
		d.runs.More(step)
	}
}

func (d *diff) show(back int) {
	s := d.stack.session
	params := agentproto.RunParams{SessionID: s.State.SessionID}
	d.back, d.title, d.body = back, "Changes in this session", widget.Scroll{}
	if back > 0 {
		run := d.runs.List[back-1]
		params.RunID, d.title = run.ID, "Changes for: "+text.Excerpt(run.Prompt)
	}
	remote.Read(s.Conn, agentproto.RunDiff, params, func(diff agentproto.Diff, err error) {
		switch {
		case d.back != back:
		case err != nil:
			d.body.Set(remark(err.Error()))
		case len(diff.Files) == 0:
			d.body.Set(remark("No files were changed."))
		default:
			d.body.Set(func(width int) []string { return drawDiff(diff, width) })
		}
	})
}

func drawDiff(diff agentproto.Diff, width int) []string {
	if len(diff.Patch) > shownPatchBytes {
		diff.Patch = diff.Patch[:strings.LastIndexByte(diff.Patch[:shownPatchBytes], '\n')+1]
		diff.Inexact = cmp.Or(diff.Inexact, "Only the start is shown here. `magi diff` prints all of it.")
	}
	lines := []string{plaintext.Count(len(diff.Files), "file") + "  " + transcript.Counts(diff.Files...)}
	if diff.Inexact != "" {
		lines = append(lines, remark(diff.Inexact)(width)...)
	}
	return slices.Concat(lines, []string{""}, transcript.Patch(diff.Patch, width))
}
