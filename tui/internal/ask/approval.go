package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/tui/internal/live"
	"magi/tui/internal/markdown"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

// Prompts turns what a session waits for into one prompt at a time.
type Prompts struct {
	Session *live.Session

	approvalID string
	answers    [][]string // to its questions so far
}

// Next returns the prompt to show now, if any.
func (ps *Prompts) Next() *Prompt {
	s := ps.Session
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
	var p *Prompt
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
		note += "from " + widget.Excerpt(s.State.Tasks[i].Command)
	}
	return strings.TrimSpace(note)
}

func trust(s *live.Session) *Prompt {
	return &Prompt{
		ID: "trust", Title: "Trust this folder?",
		Body: func(width int) []string {
			return widget.Paragraph(s.Untrusted+"\n\nThat configuration can run commands as you. magi asks once for each folder.", theme.Plain, width)
		},
		Options: []Option{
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

func approval(s *live.Session, a agentproto.Approval) *Prompt {
	decide := func(d agentproto.Decision) func() { return func() { s.Answer(a, agentproto.Answer{Decision: d}) } }
	options := []Option{{Label: "Yes", Words: []string{"y", "yes"}, Choose: decide(agentproto.Allow)}}
	if a.Grant != "" {
		options = append(options, Option{
			Label: "Yes, and for this session: " + a.Grant, Words: []string{"a"}, Choose: decide(agentproto.AllowSession),
		})
	}
	options = append(options,
		Option{Label: "No, and say why", Explain: func(reason string) {
			s.Answer(a, agentproto.Answer{Decision: agentproto.Decline, Reason: reason})
		}},
		Option{Label: "No", Words: []string{"n", "no"}, Choose: decide(agentproto.Decline)})
	return &Prompt{
		ID: a.ApprovalID, Title: cmp.Or(titles[a.Kind], "Use this tool?"), Options: options,
		Body: func(width int) []string { return body(a, width) },
	}
}

// body shows all that would be allowed, with nothing stripped or hidden.
func body(a agentproto.Approval, width int) (lines []string) {
	if a.Kind == agentproto.AskPlan {
		return markdown.Render(cmp.Or(a.Detail, a.Subject), width)
	}
	if a.Outside {
		lines = widget.Paragraph("This may be outside the session's folder.", theme.Warning, width)
	}
	if len(a.Changes) != 1 || a.Changes[0].Path != a.Subject {
		for _, line := range text.HardWrap(text.Reveal(a.Subject), width) {
			lines = append(lines, theme.Title.Render(line))
		}
	}
	if a.Detail != "" {
		lines = append(lines, widget.Paragraph(text.Reveal(a.Detail), theme.Muted, width)...)
	}
	return append(lines, transcript.Diff(a.Changes, width)...)
}

func (ps *Prompts) question(a agentproto.Approval) *Prompt {
	q := a.Questions[len(ps.answers)]
	answer := func(labels ...string) {
		if ps.answers = append(ps.answers, labels); len(ps.answers) == len(a.Questions) {
			ps.Session.Answer(a, agentproto.Answer{Decision: agentproto.Allow, Answers: ps.answers})
			ps.answers = nil
		}
	}
	p := &Prompt{
		ID:       fmt.Sprint(a.ApprovalID, "/", len(ps.answers)),
		Title:    cmp.Or(widget.Excerpt(q.Header), "Question"),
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
		p.Options = append(p.Options, Option{Label: o.Label, Detail: o.Description, Choose: func() { answer(o.Label) }})
	}
	return p
}
