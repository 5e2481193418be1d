//go:build agents

package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"magi/agentproto"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

func TestVersion1IsProbed(t *testing.T) {
	r := newRig(t, agents.OpenCode1)
	r.group = proc.NewGroup(nil)
	provider := New(r.spec()).Probe(r.ctx, r.group, t.TempDir())
	if provider.Availability != agentproto.Available || provider.Problem != "" || provider.Version != testedVersion1 ||
		provider.DefaultModel != agents.OpenCode1.Model || len(provider.Models) != 2 {
		t.Errorf("the probe found %+v", provider)
	}
}

func TestVersion1WithNoProviderIsLoggedOut(t *testing.T) {
	r := newRig(t, agents.OpenCode1)
	r.group = proc.NewGroup(nil)
	r.check(os.WriteFile(filepath.Join(r.Home, ".config", "opencode", "opencode.json"), []byte(`{"enabled_providers":["none"]}`), 0o600))
	if provider := New(r.spec()).Probe(r.ctx, r.group, t.TempDir()); provider.Availability != agentproto.LoggedOut || provider.Fix == "" {
		t.Errorf("the probe found %+v", provider)
	}
}

func TestVersion1AsksAndKeepsThePersonsRules(t *testing.T) {
	r := newRig(t, agents.OpenCode1)
	r.configure(`"permission": {"bash": {"echo *": "allow", "rm *": "deny"}}, "agent": {"build": {"permission": {"edit": "allow"}}}`)
	r.tools.Command = []string{proc.Self(), toolServerArgument}
	r.model.Script(
		ms.Calls(ms.Shell("echo fine")), ms.Calls(ms.Shell("rm x")), ms.Calls(ms.Tool("ping", "{}")),
		ms.Calls(ms.Shell("touch asked")), ms.Calls(ms.Write(filepath.Join(r.Dir, "new.txt"), "new\n")), ms.Text("Done."),
	)
	r.start().send("Go.")
	command := next[agentproto.Approval](r)
	equal(t, "the command to approve", command.Subject, "touch asked")
	r.check(r.agent.Answer(r.ctx, command.ApprovalID, agentproto.Answer{Decision: agentproto.Decline}))
	equal(t, "what is asked next", r.allow().Kind, agentproto.AskEdit)
	r.ended(agentproto.Completed)
	equal(t, "the approvals", len(only[agentproto.Approval](r.seen())), 2)
	states := r.states()
	if states["echo fine"] != agentproto.WorkCompleted || states["rm x"] != agentproto.WorkFailed {
		t.Errorf("the calls are %v", states)
	}

	equal(t, "whether subagents are on offer", slices.Contains(r.lastRequest().Tools(), "task"), false)

	r.stop()
	r.model.Script(ms.Text("Still here."))
	r.start().turn("Are you there?")
	equal(t, "how often the model has the tool's result", r.lastRequest().Count("pong"), 1)
}
