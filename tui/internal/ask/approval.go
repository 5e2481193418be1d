package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/live"
	"magi/tui/internal/markdown"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

// prompts turns what a session waits for into one prompt at a time.
type prompts struct {
	session *live.Session

	approvalID string
	answers    [][]string // to its questions so far
}

// next returns the prompt to show now, if any.
func (ps *prompts) next() *prompt {
	s := ps.session
	if s.Untrusted != "" {
		return trust(s)
	}
	open := s.Approvals()
	if len(open) == 0 {
		return nil
	}
	a := open[0]
	if a.ApprovalID != ps.approvalID {
		ps.approvalID, ps.answers = a.ApprovalID, nil
	}
	var p *prompt
	if len(a.Questions) > 0 {
		p = ps.question(a)
	} else {
		p = approval(s, a)
	}
	p.Note = theme.Muted.Render(origin(s, a, len(open)))
	p.Dismiss, p.DismissHint = s.Interrupt, "interrupt"
	if a.TaskID != "" || s.State.Run == nil { // an interrupt would leave it open
		p.Dismiss, p.DismissHint = func() { s.Answer(a, agentproto.Answer{Decision: agentproto.Decline}) }, "decline"
	}
	return p
}

// origin says which task asks, and how many approvals wait.
func origin(s *live.Session, a agentproto.Approval, open int) (note string) {
	if open > 1 {
		note = fmt.Sprintf("1 of %d ", open)
	}
	if i := slices.IndexFunc(s.State.Tasks, func(t agentproto.Task) bool { return t.TaskID == a.TaskID }); i >= 0 {
		note += "from " + text.Excerpt(s.State.Tasks[i].Command)
	}
	return strings.TrimSpace(note)
}

func trust(s *live.Session) *prompt {
	reason := s.Untrusted
	if i := strings.LastIndex(reason, ". "); i >= 0 {
		reason = reason[:i+1] // the rest names a flag, for those who cannot be asked
	}
	return &prompt{
		ID: "trust", Title: "Trust this folder?",
		Body: func(width int) []string {
			return widget.Paragraph(reason+"\n\nThey would run as you. magi asks once for each folder.", theme.Plain, width)
		},
		Options: []option{
			{Label: "Yes, trust it and send my prompt", Words: []string{"y", "yes"}, Choose: s.Trust},
			{Label: "No", Words: []string{"n", "no"}, Choose: s.Distrust},
		},
		Dismiss: s.Distrust, DismissHint: "no",
	}
}

var titles = map[agentproto.ApprovalKind]string{
	agentproto.AskCommand: "Run this command?",
	agentproto.AskEdit:    "Make this edit?",
	agentproto.AskRead:    "Read this?",
	agentproto.AskPlan:    "Go ahead with this plan?",
}

func approval(s *live.Session, a agentproto.Approval) *prompt {
	decide := func(d agentproto.Decision) func() { return func() { s.Answer(a, agentproto.Answer{Decision: d}) } }
	options := []option{{Label: "Yes", Words: []string{"y", "yes"}, Choose: decide(agentproto.Allow)}}
	if a.Grant != "" {
		options = append(options, option{
			Label: "Yes, and for this session: " + plaintext.Reveal(a.Grant), Words: []string{"a"}, Choose: decide(agentproto.AllowSession),
		})
	}
	options = append(options,
		option{Label: "No, and say why", Explain: func(reason string) {
			s.Answer(a, agentproto.Answer{Decision: agentproto.Decline, Reason: reason})
		}},
		option{Label: "No", Words: []string{"n", "no"}, Choose: decide(agentproto.Decline)})
	return &prompt{
		ID: a.ApprovalID, Title: cmp.Or(titles[a.Kind], "Use this tool?"), Options: options,
		Body: func(width int) []string { return body(a, s.State.Origin.Cwd, width) },
	}
}

// body shows all that would be allowed, with nothing stripped or hidden.
func body(a agentproto.Approval, folder string, width int) (lines []string) {
	if a.Kind == agentproto.AskPlan {
		return markdown.Render(cmp.Or(a.Detail, a.Subject), width)
	}
	if a.Outside {
		lines = widget.Warning("This may be outside the session's folder.", theme.Plain, width)
	}
	if len(a.Changes) != 1 || a.Changes[0].Path != a.Subject {
		for _, line := range text.HardWrap(plaintext.Reveal(a.Subject), width) {
			lines = append(lines, theme.Title.Render(line))
		}
	}
	if a.Detail != "" {
		lines = append(lines, widget.Paragraph(plaintext.Reveal(a.Detail), theme.Muted, width)...)
	}
	return append(lines, transcript.Diff(a.Changes, folder, width)...)
}

func (ps *prompts) question(a agentproto.Approval) *prompt {
	q := a.Questions[len(ps.answers)]
	answer := func(labels ...string) {
		if ps.answers = append(ps.answers, labels); len(ps.answers) == len(a.Questions) {
			ps.session.Answer(a, agentproto.Answer{Decision: agentproto.Allow, Answers: ps.answers})
			ps.answers = nil
		}
	}
	p := &prompt{
		ID:       fmt.Sprint(a.ApprovalID, "/", len(ps.answers)),
		Title:    cmp.Or(text.Excerpt(q.Header), "Question"),
		Body:     func(width int) []string { return widget.Paragraph(q.Text, theme.Plain, width) },
		Expected: len(ps.answers) > 0,
		FreeText: func(text string) { answer(text) },
	}
	if len(a.Questions) > 1 {
		p.Title += fmt.Sprintf(" (%d of %d)", len(ps.answers)+1, len(a.Questions))
	}
	if q.Multiple && len(q.Options) > 0 {
		p.Multiple = func(labels []string) { answer(labels...) }
	}
	for _, o := range q.Options {
		p.Options = append(p.Options, option{Label: o.Label, Detail: o.Description, Choose: func() { answer(o.Label) }})
	}
	return p
}
