//go:build agents

package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func TestRequestsSayWhoseRuleCausedThem(t *testing.T) {
	for name, test := range map[string]struct {
		agent    agents.Agent
		settings string
		outside  string // version 1 asks before it leaves the project
	}{
		"version 2": {agents.OpenCode, `"permissions": [{"action":"shell","resource":"git *","effect":"allow"},
			{"action":"shell","resource":"git push*","effect":"ask"}, {"action":"shell","resource":"rm *","effect":"deny"},
			{"action":"edit","resource":"docs/*","effect":"allow"}, {"action":"external_directory","resource":"/var/empty/*","effect":"allow"}],
			"mcp": {"servers": {"tickets": {"type": "local", "command": SERVER, "codemode": false}}}`, "unguarded"},
		"version 1": {agents.OpenCode1, `"permission": {"bash": {"git *": "allow", "git push*": "ask", "rm *": "deny"},
			"external_directory": {"/var/empty/*": "allow"}}, "agent": {"build": {"permission": {"edit": {"docs/*": "allow"}}}},
			"mcp": {"tickets": {"type": "local", "command": SERVER}}`, "asks"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, test.agent)
			r.configure(strings.Replace(test.settings, "SERVER", string(encode(r.Toolbox.Command)), 1))
			r.Env = append(r.Env, configVariable+`={"username": "someone"} // their own`)
			secret, env := filepath.Join(r.Root, "secret"), filepath.Join(r.Dir, ".env")
			r.WriteFile(secret, "x\n")
			r.WriteFile(env, "x\n")
			r.WriteFile(filepath.Join(r.Dir, ".git/HEAD"), "ref: refs/heads/main\n")
			r.Check(os.MkdirAll(filepath.Join(r.Dir, ".git/objects"), 0o700))
			r.Check(os.MkdirAll(filepath.Join(r.Dir, ".git/refs"), 0o700))
			r.Script(dt.OneByOne(
				ms.Shell("touch a"), ms.Shell("git status"), ms.Shell("git status && git push"), ms.Shell("rm a"),
				ms.Write(filepath.Join(r.Dir, "a.txt"), "a\n"), ms.Write(filepath.Join(r.Dir, "docs/b.txt"), "b\n"),
				ms.Read(env), ms.Read(secret), ms.Tool("tickets_ping", "{}"), ms.Tool("magi_ping", "{}"),
				ms.Tool("webfetch", `{"url":"`+r.Model.URL+`/nothing","format":"text"}`),
			)...)
			r.Begin("Go.")
			r.DeclineAll()
			dt.Equal(t, "the requests", r.Requests(), []string{
				"unguarded command touch a", "allowed command git status", "asks (rule) command git status && git push",
				"unguarded edit /project/a.txt", "allowed edit /project/docs/b.txt", "asks (safety) read /project/.env",
				test.outside + " read /secret", "unguarded tool tickets_ping", "unguarded tool webfetch",
			})
			dt.Equal(t, "the folders", dt.Seen[agent.Folders](r.Events)[0].Paths, []string{"/var/empty"})
			r.WantHeard(dt.ToolAnswer, 1)
			if test.agent.Name == agents.OpenCode1.Name {
				dt.Equal(t, "whether subagents are on offer", slices.Contains(r.LastRequest().Tools(), "task"), false)
			}
		})
	}
}

func TestASavedAlwaysStillComesToTheGate(t *testing.T) {
	r := newRig(t, agents.OpenCode, dt.OneByOne(ms.Shell("touch a"), ms.Shell("touch b"))...)
	r.configure(`"permissions": [{"action":"shell","resource":"*","effect":"ask"}]`)
	r.Begin("Go.")
	sessionID := dt.Next[agent.Bound](r.Events).Resume
	r.Check(r.session().reply(r.Context(), sessionID, dt.Next[agentproto.Approval](r.Events).ApprovalID, permissionReply{Decision: "always"}))
	r.Finish(agentproto.Completed)
	dt.Equal(t, "the requests", r.Requests(), []string{"asks (rule) command touch a", "allowed command touch b"})
}

func TestAnAddedFolderIsNotOutside(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.configure(`"permissions": [{"action":"external_directory","resource":"*","effect":"ask"}]`)
	added, other := filepath.Join(r.Root, "added/file"), filepath.Join(r.Root, "other/file")
	r.WriteFile(added, "x\n")
	r.WriteFile(other, "x\n")
	r.Settings.Folders = []string{filepath.Dir(added)}
	r.Turn("Go.", dt.OneByOne(ms.Read(added), ms.Read(other))...)
	dt.Equal(t, "the requests", r.Requests(), []string{
		"unguarded read /added/file", "unguarded read /added/file", "asks (rule) read /other/file", "allowed read /other/file",
	})
}

func TestLeavingPlanModeHoldsFromTheNextCall(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.Settings.Mode = agentproto.ModePlan
	plan, file := filepath.Join(r.Home, ".opencode/plan/plan.md"), filepath.Join(r.Dir, "new.txt")
	r.Prompt("Plan.", dt.OneByOne(ms.Write(plan, "# Plan\n"), ms.Shell("true"), ms.Write(file, "new\n"))...)
	call := r.nextCall()
	r.Check(r.session().SetAccess(r.Context(), agent.Access{Mode: agentproto.ModeEdits}))
	r.Allow(call)
	r.Finish(agentproto.Completed)
	dt.Equal(t, "the requests", r.Requests(), []string{"unguarded command true", "unguarded edit /project/new.txt"})
	dt.Equal(t, "the edits", [2]agentproto.WorkState{r.states()[plan], r.states()[file]}, [2]agentproto.WorkState{agentproto.WorkCompleted, agentproto.WorkCompleted})
}

func TestCallsFromAScriptComeToTheGate(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.configure(`"mcp": {"servers": {"tickets": {"type": "local", "command": ` + string(encode(r.Toolbox.Command)) + `}}}`)
	r.Prompt("Go.", dt.OneByOne(
		ms.Tool("execute", `{"code":"return await tools.tickets.ping({})"}`),
		ms.Tool("execute", `{"code":"return await fetch('`+r.Model.URL+`/nothing')"}`),
		ms.Tool("execute", `{"code":"return await tools.opencode.worktree_create({name: 'w'})"}`),
	)...)
	r.DeclineAll()
	dt.Equal(t, "the requests", r.Requests(), []string{"unguarded tool tickets_ping", "unguarded tool webfetch", "unguarded tool opencode_worktree_create"})
}

func TestCommandsDoNotInheritThePlugins(t *testing.T) {
	r := newRig(t, agents.OpenCode, dt.OneByOne(ms.Shell(`echo "[$`+configVariable+`]"`))...)
	r.Env = append(r.Env, configVariable+"={}")
	r.Turn("Go.")
	dt.Equal(t, "the variable", strings.TrimSpace(r.Tools()[0].Output), "[{}]")
}

func TestAServerThatLosesTheGateIsEnded(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Text("Hello."))
	r.Turn("Hello.")
	r.WriteFile(filepath.Join(r.Root, "plugins/gate/index.js"), `export default {id: "other", setup() {}}`)
	if err := dt.Next[agent.Exited](r.Events).Err; !strings.Contains(err.Error(), "plugin") {
		t.Errorf("it ended with %v", err)
	}
}
