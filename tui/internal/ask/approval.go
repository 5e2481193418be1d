package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/permission"
	"magi/internal/plaintext"
	"magi/tui/internal/editor"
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
	chooser Chooser
	keep    func(editor.Draft) // among the earlier prompts, so that it is never lost

	approvalID string
	answers    [][]string        // to its questions so far
	offer      []agentproto.Rule // its rules, as the person may have changed them
	plan       string            // its plan, if the person has edited that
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
		ps.approvalID, ps.answers, ps.offer, ps.plan = a.ApprovalID, nil, a.Offer, ""
	}
	var p *prompt
	if len(a.Questions) > 0 {
		p = ps.question(a)
	} else {
		a.Offer = ps.offer
		p = ps.approval(a)
	}
	if a.Kind == agentproto.AskPlan && a.TaskID == "" && a.Detail != "" {
		ps.offerBuilds(p, a)
	}
	p.Note = theme.Muted.Render(origin(s, a, len(open)))
	p.Dismiss, p.DismissHint = s.Interrupt, "interrupt"
	if a.TaskID != "" || s.State.Run == nil { // an interrupt would leave it open
		p.Dismiss, p.DismissHint = func() { s.Answer(a, agentproto.Answer{Decision: agentproto.Decline}) }, "decline"
	}
	return p
}

// origin says which agent and task ask, and how many approvals wait.
func origin(s *live.Session, a agentproto.Approval, open int) (note string) {
	if open > 1 {
		note = fmt.Sprintf("1 of %d ", open)
	}
	if i := slices.IndexFunc(s.State.Tasks, func(t agentproto.Task) bool { return t.TaskID == a.TaskID }); i >= 0 {
		note += "from "
		if a.Agent != "" {
			note += text.Excerpt(s.Providers.Provider(a.Agent)) + ": "
		}
		note += text.Excerpt(s.State.Tasks[i].Command)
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
			return widget.Paragraph(reason+"\n\nThey would run as you. magi asks again when they change.", theme.Plain, width)
		},
		Options: []option{
			{Label: "Yes, trust it and send my prompt", Words: yes, Choose: s.Trust},
			{Label: "No", Words: no, Choose: s.Distrust},
		},
		Refusal: refusal,
		Dismiss: s.Distrust, DismissHint: "no",
	}
}

// Every approval begins with these two, and any other option that it has keeps its place too.
var yes, no = []string{"y", "yes"}, []string{"n", "no"}

// The places of "No", and of allowing for the session.
const refusal, forSession = 1, 2

func (ps *prompts) approval(a agentproto.Approval) *prompt {
	s := ps.session
	decide := func(decision agentproto.Decision, rules ...agentproto.Rule) func() {
		return func() { s.Answer(a, agentproto.Answer{Decision: decision, Rules: rules}) }
	}
	options := []option{
		{Label: "Yes", Words: yes, Choose: decide(agentproto.Allow)},
		{Label: "No", Words: no, Choose: decide(agentproto.Decline)},
	}
	allowed := plaintext.Reveal(permission.ForSession(a))
	if allowed != "" {
		options = append(options, option{Label: "Yes, and allow " + allowed + " for this session", Words: []string{"a"}, Choose: decide(agentproto.AllowSession, a.Offer...)})
	}
	if len(a.Offer) > 0 {
		options = append(options,
			option{Label: "Yes, and allow " + allowed + " in this repository", Words: []string{"r"}, Choose: decide(agentproto.AllowRepository, a.Offer...)},
			option{Label: "Change that rule", Words: []string{"e"}, Edit: &edit{Text: ruleLines(a.Offer), Save: ps.changeOffer}})
	}
	return &prompt{
		ID: a.ApprovalID, Title: permission.Title(a), Options: options, Refusal: refusal,
		Body:     func(width int) []string { return body(a, s.State.Origin.Cwd, width) },
		FreeText: func(reason string) { s.Answer(a, agentproto.Answer{Decision: agentproto.Decline, Reason: reason}) },
	}
}

func ruleLines(rules []agentproto.Rule) string {
	lines := make([]string, len(rules))
	for i, rule := range rules {
		lines[i] = rule.String()
	}
	return strings.Join(lines, "\n")
}

// changeOffer takes a rule from each line. With none, the offer stays as it was.
func (ps *prompts) changeOffer(lines string) error {
	var offer []agentproto.Rule
	for line := range strings.Lines(lines) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		rule, err := permission.ParseRule(line)
		if err != nil {
			return err
		}
		offer = append(offer, rule)
	}
	if len(offer) > 0 {
		ps.offer = offer
	}
	return nil
}

// body shows all that would be allowed, with nothing stripped or hidden.
func body(a agentproto.Approval, folder string, width int) (lines []string) {
	if a.Kind == agentproto.AskPlan {
		return markdown.Render(cmp.Or(a.Detail, a.Subject), width)
	}
	for _, warning := range permission.Warnings(a) {
		lines = append(lines, widget.Warning(warning, theme.Plain, width)...)
	}
	if len(a.Changes) != 1 || a.Changes[0].Path != a.Subject {
		for _, line := range text.HardWrap(plaintext.Reveal(a.Subject), width) {
			lines = append(lines, theme.Title.Render(line))
		}
	}
	for _, detail := range permission.Details(a) {
		lines = append(lines, widget.Paragraph(plaintext.Reveal(detail), theme.Muted, width)...)
	}
	return append(lines, transcript.Diff(a.Changes, folder, width)...)
}

func (ps *prompts) question(a agentproto.Approval) *prompt {
	q := a.Questions[len(ps.answers)]
	answer := func(labels ...string) {
		ps.answers = append(ps.answers, labels)
		if len(ps.answers) == len(a.Questions) {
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
