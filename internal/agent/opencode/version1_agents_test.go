//go:build agents

package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func TestVersion1IsProbed(t *testing.T) {
	r := newRig(t, agents.OpenCode1)
	provider := r.Probe()
	if provider.Availability != agentproto.Available || provider.Problem != "" || provider.Version != testedVersion1 ||
		provider.DefaultModel != agents.OpenCode1.Model || len(provider.Models) != 2 {
		t.Errorf("the probe found %+v", provider)
	}
}

func TestVersion1WithNoProviderIsLoggedOut(t *testing.T) {
	r := newRig(t, agents.OpenCode1)
	r.Check(os.WriteFile(filepath.Join(r.Home, ".config", "opencode", "opencode.json"), []byte(`{"enabled_providers":["none"]}`), 0o600))
	if provider := r.Probe(); provider.Availability != agentproto.LoggedOut || provider.Fix == "" {
		t.Errorf("the probe found %+v", provider)
	}
}

func TestVersion1AsksAndKeepsThePersonsRules(t *testing.T) {
	r := newRig(t, agents.OpenCode1)
	r.configure(`"permission": {"bash": {"echo *": "allow", "rm *": "deny"}}, "agent": {"build": {"permission": {"edit": "allow"}}}`)
	r.Script(
		ms.Calls(ms.Shell("echo fine")), ms.Calls(ms.Shell("rm x")), ms.Calls(ms.Tool("ping", "{}")),
		ms.Calls(ms.Shell("touch asked")), ms.Calls(ms.Write(filepath.Join(r.Dir, "new.txt"), "new\n")), ms.Text("Done."),
	)
	r.Begin("Go.")
	command := dt.Next[agentproto.Approval](r.Events)
	dt.Equal(t, "the command to approve", command.Subject, "touch asked")
	r.Decline(command, "")
	dt.Equal(t, "what is asked next", r.AllowNext().Kind, agentproto.AskEdit)
	r.Finish(agentproto.Completed)
	dt.Equal(t, "the approvals", len(dt.Seen[agentproto.Approval](r.Events)), 2)
	states := r.states()
	if states["echo fine"] != agentproto.WorkCompleted || states["rm x"] != agentproto.WorkFailed {
		t.Errorf("the calls are %v", states)
	}

	dt.Equal(t, "whether subagents are on offer", slices.Contains(r.LastRequest().Tools(), "task"), false)

	r.Stop()
	r.Script(ms.Text("Still here."))
	r.Turn("Are you there?")
	r.WantHeard(dt.ToolAnswer, 1)
}
