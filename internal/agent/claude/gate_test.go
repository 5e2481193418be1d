//go:build agents

package claude

import (
	"os"
	"path/filepath"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func configure(c *dt.Trial, settings string) {
	c.WriteFile(filepath.Join(c.Home, ".claude/settings.json"), settings)
}

func TestWhyItAsks(t *testing.T) {
	c := newTrial(t)
	configure(c, `{"permissions":{"defaultMode":"acceptEdits","ask":["Bash(git push:*)"]}}`)
	for command, want := range map[string]agentproto.Reservation{
		"touch a":                   "",
		"make test && touch a":      "",
		"git push":                  agentproto.ReservedByRule,
		"echo $(git push)":          agentproto.ReservedByRule,
		"make test && git push":     agentproto.ReservedUnknown,
		"touch .mcp.json":           agentproto.ReservedBySafety,
		"make x && touch .mcp.json": agentproto.ReservedBySafety,
	} {
		c.Prompt("Run it.", ms.Calls(ms.Shell(command)), ms.Text("No."))
		asked := dt.Next[agentproto.Approval](c.Events)
		dt.Equal(t, "why it asks about "+command, asked.Reserved, want)
		dt.Equal(t, "the description", asked.Description, "Run a command")
		c.Decline(asked, "")
		c.Finish(agentproto.Completed)
	}
}

func TestGateHoldsAnEditThatARuleAllows(t *testing.T) {
	c := newTrial(t)
	configure(c, `{"permissions":{"allow":["Edit","Write"]}}`)
	path := filepath.Join(c.Dir, "file")
	c.Prompt("Write.", ms.Calls(ms.Write(path, "x\n")), ms.Text("Done."))
	check := dt.Next[agent.Check](c.Events)
	dt.Equal(t, "the file", check.Call.Changes[0].Path, path)
	c.Decline(check.Call, "Not today.")
	c.Finish(agentproto.Completed)

	c.WantHeard("Not today.", 1)
	dt.Equal(t, "the call's state", c.Tools()[0].State, agentproto.WorkDeclined)
	if _, err := os.Stat(path); err == nil {
		t.Error("the file was written")
	}
}

func TestInterruptTakesACheckBack(t *testing.T) {
	c := newTrial(t)
	c.Prompt("Run it.", ms.Calls(ms.Shell("ls")))
	check := dt.Next[agent.Check](c.Events)
	c.Cancel()
	dt.Equal(t, "what was withdrawn", last[agentproto.ApprovalResolved](t, c.Events).ApprovalID, check.Call.ApprovalID)
}

func TestAccessChangesInMidTurn(t *testing.T) {
	c := newTrial(t)
	own, added := filepath.Join(c.Root, "own"), filepath.Join(c.Root, "added")
	c.WriteFile(filepath.Join(own, "file"), "")
	c.WriteFile(filepath.Join(added, "file"), "")
	configure(c, `{"permissions":{"additionalDirectories":["../own"]}}`)
	c.Prompt("Work.", ms.Calls(ms.Shell("ls")), ms.Calls(ms.Shell("touch "+own+"/new "+added+"/new")), ms.Text("Done."))
	first := dt.Next[agent.Check](c.Events)
	c.Check(c.Agent.(agent.AccessSetter).SetAccess(c.Context(), agent.Access{Mode: agentproto.ModeEdits, Folders: []string{added}}))
	c.Allow(first.Call)
	c.Finish(agentproto.Completed)

	dt.Equal(t, "the folders", dt.Seen[agent.Folders](c.Events), []agent.Folders{{Paths: []string{own}}})
	dt.Equal(t, "the approvals", dt.Seen[agentproto.Approval](c.Events), nil)
	dt.Equal(t, "the command", c.Tools()[1].State, agentproto.WorkCompleted)
}

// The hooks are replaced on the way into and out of plan mode, while a call waits in one of them or for an approval.
func TestPlanModeRefusesWorktreesWhileItLasts(t *testing.T) {
	c := newTrial(t)
	c.WriteFile(filepath.Join(c.Home, ".claude/agents/apart.md"), "---\nname: apart\ndescription: Works apart.\nisolation: worktree\n---\nHelp.\n")
	spawn := ms.Tool("Agent", `{"description":"Help","prompt":"Help.","subagent_type":"apart","run_in_background":false}`)
	setMode := func(mode agentproto.Mode) {
		c.Check(c.Agent.(agent.AccessSetter).SetAccess(c.Context(), agent.Access{Mode: mode}))
	}
	c.Prompt("Work.", dt.OneByOne(ms.Shell("ls"), spawn, ms.Question("Which?", "This", "That"), spawn)...)
	check := dt.Next[agent.Check](c.Events)
	setMode(agentproto.ModePlan)
	c.Allow(check.Call)
	question := dt.Next[agentproto.Approval](c.Events)
	setMode(agentproto.ModeAsk)
	c.Decline(question, "Neither of them.")
	c.Finish(agentproto.Completed)

	dt.Equal(t, "what was asked", c.Requests(), []string{"checked command ls", "asks question Which?"})
	dt.Equal(t, "the command", c.Tools()[0].State, agentproto.WorkCompleted)
	c.WantHeard("returned no worktree path", 1)
	c.WantHeard("Neither of them.", 1)
	c.WantHeard("not in a git repository", 1) // it got as far as trying
}

func TestNoSandboxIsLeftWhereThereIsNone(t *testing.T) {
	c := newTrial(t)
	c.Turn("Run it.", ms.Calls(ms.Tool("Bash", `{"command":"touch a","dangerouslyDisableSandbox":true}`)), ms.Text("Done."))
	dt.Equal(t, "the check", last[agent.Check](t, c.Events).Call.LeavesSandbox, false)
	dt.Equal(t, "the approval", last[agentproto.Approval](t, c.Events).LeavesSandbox, false)
}

func TestOneContextWindow(t *testing.T) {
	c := newTrial(t)
	c.Turn("One.", ms.Text("One."))
	c.Turn("Two.", ms.Text("Two."))
	sizes := map[int64]bool{}
	for _, usage := range dt.Seen[agentproto.Usage](c.Events) {
		if usage.ContextWindow > 0 {
			sizes[usage.ContextWindow] = true
		}
	}
	dt.Equal(t, "the sizes", sizes, map[int64]bool{400_000: true})
}

func TestAutoAsksAboutNoAmpersandAlone(t *testing.T) {
	c := newTrial(t)
	c.Settings.Mode = agentproto.ModeAuto
	configure(c, `{"permissions":{"ask":["Bash(git push:*)"]}}`)
	for command, asks := range map[string]bool{"sleep 1 >/dev/null 2>&1 &": false, "sleep 1 & git push": true, "rm -rf * &": true, "true & touch .mcp.json": true} {
		c.Prompt("Run it.", ms.Calls(ms.Shell(command)), ms.Text("Done."))
		before := len(dt.Seen[agentproto.Approval](c.Events))
		c.Allow(dt.Next[agent.Check](c.Events).Call)
		c.Finish(agentproto.Completed)
		dt.Equal(t, "whether it asks about "+command, len(dt.Seen[agentproto.Approval](c.Events)) > before, asks)
	}
}
