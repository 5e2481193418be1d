package dialog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/keys"
	"magi/tui/internal/markdown"
	"magi/tui/internal/remote"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

const (
	// raceRefresh is how often attempts that are at work are read again.
	raceRefresh = 500 * time.Millisecond
	// narrowestAttempt fits a model's name and a few words of its answer.
	narrowestAttempt = 24
)

// race shows the attempts of the session's latest race side by side.
type race struct {
	stack    *Stack
	attempts []agentproto.Attempt
	answers  []widget.Scroll
	chosen   int
	first    int // the first column in sight
	trouble  string
}

// Race opens the view of the session's latest race.
func (s *Stack) Race() {
	r := &race{stack: s}
	s.push(r)
	r.read()
}

// read goes on for as long as the view is open and an attempt is at work.
func (r *race) read() {
	s := r.stack.session
	remote.Read(s.Conn, agentproto.RaceRead, agentproto.SessionParams{SessionID: s.State.SessionID}, func(result agentproto.RaceResult, err error) {
		r.trouble = ""
		if err != nil {
			r.trouble = text.Sentence(err.Error())
			return
		}
		r.update(result.Attempts)
		if slices.ContainsFunc(r.attempts, func(a agentproto.Attempt) bool { return a.Outcome == "" }) {
			r.stack.again(r, raceRefresh, r.read)
		}
	})
}

func (r *race) update(attempts []agentproto.Attempt) {
	if len(attempts) != len(r.attempts) {
		r.attempts, r.answers, r.chosen = make([]agentproto.Attempt, len(attempts)), make([]widget.Scroll, len(attempts)), 0
	}
	for i, attempt := range attempts {
		if old := r.attempts[i]; attempt.Problem != old.Problem || attempt.Answer != old.Answer {
			r.answers[i].Set(func(width int) []string {
				if attempt.Problem != "" {
					return widget.Paragraph(attempt.Problem, theme.Plain, width)
				}
				return markdown.Render(attempt.Answer, width)
			})
		}
	}
	r.attempts = attempts
}

// yields lets an attempt's approval have the screen and the keys.
func (r *race) yields() bool { return len(r.stack.session.Approvals()) > 0 }

func (r *race) scroll(lines int) {
	for i := range r.answers {
		r.answers[i].Move(lines)
	}
}

func (r *race) key(k term.Key) {
	if len(r.attempts) == 0 {
		return
	}
	s, attempt := r.stack, r.attempts[r.chosen]
	switch across, down := keys.Direction(k, keys.Left, keys.Right), keys.Direction(k, keys.Up, keys.Down); {
	case across != 0:
		r.chosen = (r.chosen + across + len(r.attempts)) % len(r.attempts)
	case down != 0:
		r.scroll(down)
	case r.answers[r.chosen].Key(k):
	case keys.DiscardAttempts.Has(k):
		r.discard()
	case attempt.SessionID == "":
	case keys.Send.Has(k):
		s.session.Switch(attempt.SessionID, nil)
	case keys.AttemptDiff.Has(k):
		s.attemptDiff(attempt.SessionID, r.name(attempt))
	case keys.KeepAttempt.Has(k):
		s.Merge(attempt.SessionID, false)
	}
}

func (r *race) discard() {
	s := r.stack.session
	var ids []string
	for _, attempt := range r.attempts {
		if attempt.SessionID != "" {
			ids = append(ids, attempt.SessionID)
		}
	}
	r.stack.discard("attempt", ids, func() {
		if !s.State.Race.Running() { // or else it is being read already
			r.read()
		}
	})
}

// kept goes to the session in which a kept attempt carries on, and offers to delete the others.
func (s *Stack) kept(attemptID, continuesIn string) {
	var others []string
	for _, task := range cmp.Or(s.session.State.Race, &agentproto.Race{}).Attempts {
		if task.ChildID != attemptID {
			others = append(others, task.ChildID)
		}
	}
	s.session.Switch(continuesIn, func() {
		s.session.Say("Kept. /rewind undo takes that back.")
		if len(others) > 0 {
			s.discard("other attempt", others, func() {})
		}
	})
}

// discard asks whether to delete some attempts.
func (s *Stack) discard(noun string, ids []string, then func()) {
	if len(ids) == 0 {
		s.session.Say("No attempt is left.")
		return
	}
	attempts := plaintext.Count(len(ids), noun)
	explanation := "Their conversations and worktrees go for good. What you kept of one stays."
	s.confirm("Delete "+attempts+"?", explanation, "Delete "+attempts, func() {
		for _, id := range ids {
			remote.Call(s.session.Conn, agentproto.SessionDelete, agentproto.DeleteParams{SessionID: id, Force: true}, func(_ agentproto.Empty, err error) {
				if agentproto.CodeOf(err) != agentproto.CodeUnknownSession {
					s.session.Report(err)
				}
			})
		}
		s.session.Flush(then)
	})
}

func (r *race) name(a agentproto.Attempt) string {
	if a.Model == "" {
		return text.Excerpt(a.Provider)
	}
	return text.Excerpt(a.Provider + "/" + a.Model)
}

func (r *race) view(width, height int) widget.Pane {
	room, rows := width-widget.BoxWidth, height-widget.BoxHeight
	state := cmp.Or(r.stack.session.State.Race, &agentproto.Race{})
	hints := []keys.Hint{
		keys.Either(keys.Left, keys.Right, "attempt"), keys.KeepAttempt.To("keep"), keys.AttemptDiff.To("diff"), keys.Send.To("open"),
		keys.DiscardAttempts.To("delete all"), keys.Interrupt.To("close"),
	}
	if state.Running() {
		hints[4] = keys.Stop.To("stop all")
	}
	box := widget.Box{Title: theme.Title.Render("Race: " + text.Excerpt(state.Text)), Footer: widget.HintsWithin(room-2, hints...)}
	var inner widget.Pane
	if n := len(r.attempts); n == 0 || r.trouble != "" {
		inner.Add(widget.Paragraph(r.trouble, theme.Muted, room)...)
	} else {
		const gap = widget.BarWidth + 1
		columns := max(1, min(n, (room+gap)/(narrowestAttempt+gap)))
		each := (room+gap)/columns - gap
		r.first = max(r.chosen-columns+1, min(r.first, r.chosen, n-columns))
		lines := r.column(r.first+columns-1, each, rows, state)
		for i := r.first + columns - 2; i >= r.first; i-- {
			lines = widget.Beside(r.column(i, each, rows, state), each+1, lines)
		}
		inner.Add(lines...)
		if columns < n {
			box.Note = widget.Position(r.chosen, n)
		}
	}
	inner.Fill(rows)
	return box.Around(inner, width)
}

func (r *race) column(i, width, height int, state *agentproto.Race) []string {
	a := r.attempts[i]
	var p widget.Pane
	if i == r.chosen {
		p.Add(widget.Row(r.name(a), true))
	} else {
		p.Add(widget.Row(theme.Title.Render(r.name(a)), false))
	}
	spent := text.Join(text.Duration(time.Duration(a.DurationMS)*time.Millisecond), plaintext.Cost(a.CostUSD))
	p.Add(standing(a, state.Kept), theme.Muted.Render(spent))
	p.Add(plaintext.Count(a.Work.Files, "file") + " " + transcript.Counts(agentproto.FileChange{Added: a.Work.Added, Removed: a.Work.Removed}))
	if state.Check != "" {
		p.Add(checked(a))
	}
	p.Add("")
	p.Add(r.answers[i].View(width, height-len(p.Lines))...)
	p.Fill(height)
	for i, line := range p.Lines {
		p.Lines[i] = text.Truncate(line, width)
	}
	return p.Lines[:max(1, min(len(p.Lines), height))]
}

func standing(a agentproto.Attempt, kept string) string {
	switch {
	case a.SessionID != "" && a.SessionID == kept:
		return (theme.Success | theme.Bold).Render(theme.Done + " kept")
	case a.Outcome == agentproto.Failed:
		return theme.Failure.Render("failed")
	case a.Outcome == agentproto.Cancelled:
		return theme.Muted.Render("stopped")
	case a.Outcome != "" && a.SessionID == "":
		return theme.Muted.Render("deleted")
	case a.Outcome != "":
		return theme.Success.Render(theme.Done + " done")
	case a.SessionID == "":
		return theme.Accent.Render(theme.Running + " starting")
	}
	glyph, words := Doing(agentproto.Summary{State: a.State, ResetAt: a.ResetAt, Live: true})
	return glyph + " " + words
}

func checked(a agentproto.Attempt) string {
	switch {
	case a.Checking:
		return theme.Accent.Render("checking" + theme.Ellipsis)
	case a.CheckExitCode == nil:
		return theme.Muted.Render("not checked")
	case *a.CheckExitCode == 0:
		return theme.Success.Render("check passed")
	}
	return theme.Failure.Render(fmt.Sprintf("check failed (exit %d)", *a.CheckExitCode))
}
