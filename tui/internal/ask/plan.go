package ask

import (
	"cmp"
	"strings"

	"magi/agentproto"
	"magi/catalog"
	"magi/tui/internal/editor"
	"magi/tui/internal/live"
	"magi/tui/internal/markdown"
)

// A Chooser opens the dialogs that a plan's choices lead to. One that is closed calls nothing, and
// the plan is asked about again.
type Chooser interface {
	ChooseAgent(chosen func(catalog.Wish))
	ChooseBuildMode(chosen func(agentproto.Mode))
}

// offerBuilds adds to a plan's yes and no the other ways to carry it out.
func (ps *prompts) offerBuilds(p *prompt, a agentproto.Approval) {
	s, plan := ps.session, cmp.Or(ps.plan, a.Detail)
	inMode := func(mode agentproto.Mode) func() { return func() { s.Build(a, live.Build{Plan: plan, Mode: mode}) } }
	elsewhere := func(b live.Build) {
		ps.chooser.ChooseBuildMode(func(mode agentproto.Mode) {
			b.Plan, b.Mode = plan, mode
			s.Build(a, b)
		})
	}
	p.Options = []option{
		{Label: "Yes, in ask mode", Words: yes, Choose: inMode(agentproto.ModeAsk)},
		p.Options[refusal],
		{Label: "Yes, in edits mode", Choose: inMode(agentproto.ModeEdits)},
		{Label: "Yes, in auto mode", Choose: inMode(agentproto.ModeAuto)},
		{Label: "Edit it in $EDITOR", Words: []string{"e"}, Choose: func() { ps.editPlan(plan) }},
		{Label: "Build with another agent", Choose: func() { ps.chooser.ChooseAgent(func(agent catalog.Wish) { elsewhere(live.Build{Agent: agent}) }) }},
		{Label: "Build in a fresh context", Choose: func() { elsewhere(live.Build{Fresh: true}) }},
	}
	if plan != a.Detail {
		p.ID += plan // which shows it anew
		p.Title = "Go ahead with your edited plan?"
		p.Body = func(width int) []string { return markdown.Render(plan, width) }
	}
}

func (ps *prompts) editPlan(plan string) {
	asked := ps.approvalID
	ps.session.Loop.Edit(plan, func(edited string, err error) {
		switch {
		case err != nil:
			ps.session.Report(err)
		case strings.TrimSpace(edited) == "", strings.TrimSpace(edited) == strings.TrimSpace(plan):
		case ps.approvalID == asked && len(ps.session.Approvals()) > 0:
			ps.plan = edited
			ps.keep(editor.Pasted(edited))
		default:
			ps.keep(editor.Pasted(edited))
			ps.session.Say("The plan was answered meanwhile. Your version is among the earlier prompts.")
		}
	})
}
