package machine

import (
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"magi/agentproto"
	"magi/internal/permission"
)

// noDisk has no files and no links.
type noDisk struct{}

func (noDisk) Real(path string) string               { return filepath.Clean(path) }
func (noDisk) IsDir(string) bool                     { return false }
func (noDisk) ReadDir(string) ([]fs.DirEntry, error) { return nil, nil }
func (noDisk) GitPrograms(string) []string           { return nil }
func (noDisk) Settings() []string                    { return nil }

// call reports a call, and returns the agent's answer, or "" if the person is asked.
func (b *bench) call(call agentproto.Approval, guard permission.Guard) agentproto.Decision {
	call.ApprovalID = b.NewID()
	place := permission.Place{Cwd: "/project", Home: "/home", Disk: noDisk{}}
	return answerIn(b.report(Request{Request: place.Inspect(call, guard)}))
}

func answerIn(effects []Effect) agentproto.Decision {
	for _, effect := range effects {
		if answer, ok := effect.(Answer); ok {
			return answer.Answer.Decision
		}
	}
	return ""
}

func (b *bench) answerFirst(t *testing.T, answer agentproto.Answer) agentproto.Decision {
	t.Helper()
	if err := b.Answer(b.State().Approvals[0].ApprovalID, answer); err != nil {
		t.Fatal(err)
	}
	return answerIn(b.run())
}

func (b *bench) setMode(t *testing.T, mode agentproto.Mode) []Effect {
	t.Helper()
	if err := b.SetMode(mode); err != nil {
		t.Fatal(err)
	}
	return b.run()
}

func command(script string) agentproto.Approval {
	return agentproto.Approval{Kind: agentproto.AskCommand, Subject: script, ToolID: script}
}

var anEdit = agentproto.Approval{Kind: agentproto.AskEdit, Changes: []agentproto.FileChange{{Path: "a"}}}

func TestAGrantCoversThatCommandAloneAndOutlivesTheHost(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.call(command("make test >log"), permission.NoGuard)
	if told := b.answerFirst(t, agentproto.Answer{Decision: agentproto.AllowSession}); told != agentproto.Allow {
		t.Errorf("the agent is told %s", told)
	}
	b.restart()
	b.startTurn(agentproto.Policy{})
	if b.call(command("make test >log"), permission.NoGuard) != agentproto.Allow || b.call(command("make test"), permission.NoGuard) != "" {
		t.Errorf("the rules are %q", b.State().Rules)
	}
}

func TestARuleAnswersWhatWaitsUntilItIsTakenBack(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	for _, script := range []string{"make test", "make test -j2", "make deploy"} {
		b.call(command(script), permission.NoGuard)
	}
	offer := b.State().Approvals[0].Offer
	b.answerFirst(t, agentproto.Answer{Decision: agentproto.AllowSession, Rules: offer})
	if open := b.State().Approvals; len(open) != 1 || open[0].Subject != "make deploy" {
		t.Errorf("still open: %+v", open)
	}
	b.RemovePermissions(agentproto.PermissionParams{Rules: offer})
	if got := b.call(command("make test"), permission.NoGuard); got != "" {
		t.Errorf("after the rule is gone: %s", got)
	}
}

func TestAChangeOfModeReachesTheAgentAndWhatWaits(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.call(command("rm -r x"), permission.NoGuard)
	b.call(anEdit, permission.NoGuard)
	if effects := b.setMode(t, agentproto.ModeEdits); answerIn(effects) != agentproto.Allow || !has[SetAccess](effects) || len(b.State().Approvals) != 1 {
		t.Errorf("in edits: %+v", effects)
	}
	if got := answerIn(b.setMode(t, agentproto.ModeAuto)); got != "" {
		t.Errorf("auto answered a waiting command: %s", got)
	}
	if got := answerIn(b.setMode(t, agentproto.ModePlan)); got != agentproto.Decline {
		t.Errorf("in plan: %q", got)
	}
}

func TestWhatAnAgentAsksAfterTheGate(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.call(command("make"), permission.WriteSandbox)
	b.answerFirst(t, agentproto.Answer{Decision: agentproto.Allow})
	leaving := command("make")
	leaving.LeavesSandbox = true
	if b.call(command("make"), permission.AgentAsks) != agentproto.Allow || b.call(leaving, permission.AgentAsks) != "" {
		t.Error("the person's yes covers the same question, and not that of the sandbox")
	}
	b.setMode(t, agentproto.ModeAuto)
	if b.call(command("git push"), permission.OwnChecks) != agentproto.Allow || b.call(command("git push"), permission.AgentAsks) != "" {
		t.Fatal("auto answered what the agent still asked")
	}
	if asked := b.State().Approvals[1]; asked.Reserved != agentproto.ReservedUnknown || asked.Grant != "" || asked.Offer != nil {
		t.Errorf("asked as %+v", asked)
	}
}

func TestOnlyADeclineForWantOfAPersonSaysWhatWasNeeded(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{Unattended: true})
	b.call(anEdit, permission.NoGuard)
	b.setMode(t, agentproto.ModePlan)
	b.call(anEdit, permission.NoGuard)
	declined := logged[agentproto.ApprovalResolved](b)
	want := []agentproto.Rule{{Kind: agentproto.RuleEdit, Pattern: "."}}
	if needed := declined[0].Needed; needed == nil || needed.Mode != agentproto.ModeEdits || !slices.Equal(needed.Rules, want) || declined[1].Needed != nil {
		t.Errorf("declined: %+v", declined)
	}
}
