package transcript

import (
	"cmp"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/names"
	"magi/internal/permission"
	"magi/tui/internal/markdown"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// An approval is how a request for leave, a plan or a question ended. While it is open a dialog
// shows it, and if it is about a tool call, that call's line tells the outcome.
type approval struct {
	request    agentproto.Approval
	outcome    *agentproto.ApprovalResolved
	resolvedAt time.Time
	call       *block
	plan       *markdown.Doc
}

func (a *approval) ask(request agentproto.Approval) {
	request.Changes = nil // the call has them too
	a.request = request
	if request.Kind == agentproto.AskPlan {
		a.plan = new(markdown.Doc)
		a.plan.Append(request.Detail)
	}
}

func (a *approval) resolve(outcome agentproto.ApprovalResolved, at time.Time) {
	a.outcome, a.resolvedAt = &outcome, at
	a.call.touch()
}

func (a *approval) join(rest *approval) {
	if rest.outcome != nil {
		a.resolve(*rest.outcome, rest.resolvedAt)
	}
}

func (a *approval) hidden() bool {
	return a.outcome == nil || a.call != nil && !a.call.hidden() || a.outcome.Automatic && a.granted() && a.plan == nil
}

func (a *approval) granted() bool { return a.outcome.Decision.Allows() }

// scope says for how long the person allowed it, if for more than this once.
func (a *approval) scope() string {
	return map[agentproto.Decision]string{agentproto.AllowSession: "for the session", agentproto.AllowRepository: "in the repository"}[a.outcome.Decision]
}

func (a *approval) texts() []string { return []string{a.request.Subject, a.request.Detail} }

func (a *approval) document(bool) (doc *markdown.Doc, aside bool) { return a.plan, false }

// allowed says what the person allowed, if they did.
func (a *approval) allowed() string {
	if a.outcome.Automatic || !a.granted() {
		return ""
	}
	return strings.TrimSpace("allowed " + a.scope())
}

func (a *approval) reason(l look) []string {
	if a.outcome == nil || a.outcome.Reason == "" {
		return nil
	}
	reason := a.outcome.Reason
	if a.outcome.Needed != nil {
		reason += " " + permission.Advice(*a.outcome.Needed)
	}
	return prose(reason, l, noteRows, theme.Muted|theme.Italic)
}

func (a *approval) draw(l look) []string {
	kind, subject := cmp.Or(a.request.Kind, a.outcome.Kind), cmp.Or(a.request.Subject, a.outcome.Subject)
	mark, verdict := a.verdict()
	switch {
	case kind == agentproto.AskQuestion && a.granted():
		return a.answers(l)
	case kind == agentproto.AskQuestion && len(a.request.Questions) > 0:
		subject = a.request.Questions[0].Text
	case kind == agentproto.AskPlan:
		subject = "the plan"
	case kind == agentproto.AskTool:
		subject = names.Tool(subject)
	}
	rows := []string{mark + " " + theme.Title.Render(verdict) + " " + text.Excerpt(l.relative(subject))}
	if a.scope() != "" {
		rows[0] = text.Spread(rows[0], theme.Muted.Render(a.scope()), l.width)
	}
	rows = append(rows, hang(a.reason(l.indented()))...)
	if a.request.Detail != "" && a.plan != nil {
		rows = append(rows, "")
	}
	return rows
}

func (a *approval) verdict() (mark, verdict string) {
	switch {
	case a.granted():
		return stateMark(agentproto.WorkCompleted), "Allowed"
	case a.outcome.Decision == agentproto.Decline:
		return stateMark(agentproto.WorkDeclined), "Declined"
	}
	return stateMark(agentproto.WorkStopped), "Not answered:"
}

func (a *approval) answers(l look) []string {
	var rows []string
	for i, answer := range a.outcome.Answers {
		question := cmp.Or(a.outcome.Subject, "The agent's question")
		if i < len(a.request.Questions) {
			question = a.request.Questions[i].Text
		}
		rows = append(rows, text.Hang(prose(question, l.indented(), noteRows, theme.Plain), theme.Muted.Render("?")+" ", indent)...)
		rows = append(rows, text.Hang(prose(strings.Join(answer, ", "), l.indented().indented(), noteRows, theme.Title),
			indent+theme.Accent.Render(theme.Prompt)+" ", indent+indent)...)
	}
	return rows
}
