package machine

import (
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/permission"
)

// ask reports a question of the agent's own.
func (b *bench) ask(approval agentproto.Approval) []Effect {
	return b.report(Request{permission.Request{Approval: approval, Guard: permission.AgentAsks, Files: approval.Paths}})
}

func TestModes(t *testing.T) {
	approvals := []agentproto.Approval{
		{Kind: agentproto.AskRead, Paths: []string{"/project/a"}},
		{Kind: agentproto.AskEdit, Paths: []string{"/project/a"}}, {Kind: agentproto.AskEdit, Paths: []string{"/elsewhere/a"}},
		{Kind: agentproto.AskCommand, Subject: "make"}, {Kind: agentproto.AskTool}, {Kind: agentproto.AskQuestion},
	}
	for mode, want := range map[agentproto.Mode]string{
		agentproto.ModePlan:  "allow decline decline decline ask ask",
		agentproto.ModeAsk:   "allow ask ask ask ask ask",
		agentproto.ModeEdits: "allow allow ask ask ask ask",
		agentproto.ModeAuto:  "allow allow allow allow allow ask",
	} {
		for _, unattended := range []bool{false, true} {
			b := newBench().startTurn(agentproto.Policy{Unattended: unattended})
			if unattended {
				want = strings.ReplaceAll(want, "ask", "decline")
			}
			if err := b.SetMode(mode); err != nil {
				t.Fatal(err)
			}
			b.run()
			var got []string
			for _, approval := range approvals {
				approval.ApprovalID = b.NewID()
				if effects := b.ask(approval); len(effects) > 0 {
					got = append(got, string(effects[0].(Answer).Answer.Decision))
				} else {
					got = append(got, "ask")
				}
			}
			if got := strings.Join(got, " "); got != want {
				t.Errorf("%s, unattended %v: %s, want %s", mode, unattended, got, want)
			}
		}
	}
}

func TestAGrantCoversThatCommandAloneAndOutlivesTheHost(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	ask := func(command string) []Effect {
		return b.ask(agentproto.Approval{ApprovalID: b.NewID(), Kind: agentproto.AskCommand, Subject: command})
	}
	ask("make test")
	if err := b.Answer(b.State().Approvals[0].ApprovalID, agentproto.Answer{Decision: agentproto.AllowSession}); err != nil {
		t.Fatal(err)
	}
	if answer := b.run()[0].(Answer); answer.Answer.Decision != agentproto.Allow {
		t.Errorf("the agent is told %s", answer.Answer.Decision)
	}
	b.restart()
	b.startTurn(agentproto.Policy{})
	if !has[Answer](ask("make test")) || has[Answer](ask("make test; rm -rf .")) {
		t.Errorf("the grants are %q", b.State().Grants)
	}
}
