//go:build agents

package codex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func (h *host) configPath() string { return filepath.Join(h.Home, ".codex", "config.toml") }

func (h *host) config() string {
	text, err := os.ReadFile(h.configPath())
	h.Check(err)
	return string(text)
}

// configure adds a top-level setting of the user's.
func (h *host) configure(setting string) {
	h.Check(os.WriteFile(h.configPath(), []byte(setting+"\n"+h.config()), 0o600))
}

func (h *host) files() (names []string) {
	entries, err := os.ReadDir(h.Dir)
	h.Check(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// reach runs a command that writes in the project and above it, and says where
// it could.
func (h *host) reach() string {
	h.t.Helper()
	h.Turn("Write.", ms.Calls(ms.Shell("exec 2>/dev/null; touch a && echo inside; touch ../b && echo outside; true")), ms.Text("Done."))
	_, output, _ := strings.Cut(h.LastRequest().Fresh().Text(ms.RoleTool), "Output:")
	return strings.Join(strings.Fields(output), " ")
}

func TestSandboxIsTheUsers(t *testing.T) {
	for setting, want := range map[string]string{
		`# none`:                              "inside",
		`sandbox_mode = "read-only"`:          "",
		`sandbox_mode = "workspace-write"`:    "inside",
		`sandbox_mode = "danger-full-access"`: "inside outside",
		`default_permissions = ":read-only"`:  "",
		"default_permissions = \":read-only\"\nsandbox_mode = \"danger-full-access\"": "",
	} {
		t.Run(setting, func(t *testing.T) {
			h := newHost(t)
			h.configure(setting + "\napproval_policy = \"never\"")
			h.Check(os.MkdirAll(filepath.Join(h.Dir, ".git"), 0o700))
			h.write(".git/HEAD", "ref: refs/heads/main\n")
			before := h.config()
			dt.Equal(t, "where a command writes", h.reach(), want)
			h.Settings.Mode = agentproto.ModePlan
			dt.Equal(t, "in plan mode", h.reach(), "")
			h.Settings.Mode = agentproto.ModeEdits
			dt.Equal(t, "in edits mode", h.reach(), "inside")
			h.Settings.Mode = agentproto.ModeAuto
			dt.Equal(t, "in auto mode", h.reach(), want)
			h.Settings.Mode = agentproto.ModePlan
			h.reach()
			h.Restart()
			h.Settings.Mode = agentproto.ModeAsk
			dt.Equal(t, "after a resume from plan mode", h.reach(), want)
			dt.Equal(t, "the user's settings", h.config(), before)
		})
	}
}

func TestResumeFollowsATighterSandbox(t *testing.T) {
	h := newHost(t)
	dt.Equal(t, "where a command writes", h.reach(), "inside")
	h.configure(`sandbox_mode = "read-only"`)
	h.Restart()
	dt.Equal(t, "and now", h.reach(), "")
}

func TestDefaultEffortIsTheUsers(t *testing.T) {
	h := newHost(t)
	h.configure(`model_reasoning_effort = "high"`)
	for i, c := range [][2]string{{"low", "low"}, {"", "high"}} {
		h.Settings.Effort = c[0]
		h.Turn("Hello.", ms.Text("Hello."))
		dt.Equal(t, "the effort", h.Model.Wait(t, i).Effort, c[1])
	}
}

func TestOnlyMagisToolsNeedNoApproval(t *testing.T) {
	h := &host{dt.New(t, agents.Codex, New), t}
	h.configure(fmt.Sprintf(`mcp_servers.other = {command = %q, args = %q, required = true}`, h.Toolbox.Command[0], h.Toolbox.Command[1:]))
	for range 2 {
		h.Turn("Delegate.", ms.Calls(ms.Tool(dt.ToolName, `{"prompt":"Go."}`)), ms.Text("Done."))
		h.Restart()
	}
	h.WantHeard(dt.ToolAnswer, 2)
	dt.Equal(t, "the approvals", dt.Seen[agentproto.Approval](h.Events), nil)
	dt.Equal(t, "the checks", dt.Seen[agent.Check](h.Events), nil)
	tool := h.Tools()[0]
	dt.Equal(t, "the call", []string{tool.Name, tool.Subject, tool.Output}, []string{dt.ToolName, "Go.", dt.ToolAnswer})

	h.Turn("And the other.", ms.Calls(ms.Unlisted("mcp__other", dt.ToolName, `{"prompt":"a"}`)), ms.Text("Done."))
	h.WantHeard(dt.ToolAnswer, 3)
	asked := dt.Seen[agentproto.Approval](h.Events)[0]
	dt.Equal(t, "the approval", []string{string(asked.Kind), asked.Subject, asked.Detail}, []string{"tool", "other." + dt.ToolName, `{"prompt":"a"}`})

	h.Settings.Model = codeModeModel
	h.Turn("Once more.", ms.Text("A summary, for the other model."), ms.Text("Done."))
	if !strings.Contains(string(h.LastRequest().Body), "mcp__magi__"+dt.ToolName) {
		t.Error("a model in code mode is not told of the tool")
	}
}

func (h *host) kill() {
	h.Check(syscall.Kill(h.Agent.(*server).process.Pid(), syscall.SIGKILL))
	h.Group.Stop()
}

func TestGoalStaysPaused(t *testing.T) {
	for name, halt := range map[string]func(*host){
		"interrupt": (*host).Cancel,
		"stop":      (*host).Restart,
		"crash":     func(h *host) { h.kill(); h.Restart() },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.Turn("Set a goal.", ms.Calls(ms.Unlisted("goals", "create_goal", `{"objective":"Win."}`)), ms.Text("Set."),
				ms.Text("Winning").HeldAt(ms.NewGate(), 1))
			dt.Equal(t, "the reason", dt.Await[agent.Woke](h.Trial).Reason, "goal: Win.")
			dt.Await[agentproto.MessageDelta](h.Trial)
			halt(h)

			h.Turn("Hello.", ms.Text("Hello."))
			left, err := ask[goalResult](h.Context(), h.Agent.(*server), "thread/goal/get", threadRef{dt.Seen[agent.Bound](h.Events)[0].Resume})
			h.Check(err)
			dt.Equal(t, "the goal", left.Goal.Status, goalPaused)
			dt.Equal(t, "the wakes", len(dt.Seen[agent.Woke](h.Events)), 1)
		})
	}
}

func TestACopyLeavesTheGoalToItsOriginal(t *testing.T) {
	h := newHost(t)
	h.Turn("Set a goal.", ms.Calls(ms.Unlisted("goals", "create_goal", `{"objective":"Win."}`)), ms.Text("Set."),
		ms.Text("Winning").HeldAt(ms.NewGate(), 1))
	dt.Await[agent.Woke](h.Trial)
	dt.Await[agentproto.MessageDelta](h.Trial)
	h.kill()
	h.ForkAt = dt.Seen[agent.TurnEnded](h.Events)[0].Mark
	h.Restart()

	h.Turn("Hello.", ms.Text("Hello."))
	for i, want := range []goal{{Objective: "Win.", Status: goalActive}, {}} {
		left, err := ask[goalResult](h.Context(), h.Agent.(*server), "thread/goal/get", threadRef{dt.Seen[agent.Bound](h.Events)[i].Resume})
		h.Check(err)
		dt.Equal(t, "the goal", left.Goal, want)
	}
}

func TestGoalGoesOnAfterALimit(t *testing.T) {
	h := newHost(t)
	h.Prompt("Set a goal.", ms.Calls(ms.Unlisted("goals", "create_goal", `{"objective":"Win."}`)), ms.Error(429, `{"error":{"type":"usage_limit_reached"}}`))
	h.Finish(agentproto.Failed)
	h.Restart()

	h.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Winning.") })
	h.Continue()
	dt.Equal(t, "the reason", dt.Await[agent.Woke](h.Trial).Reason, "goal: Win.")
}

func TestCloseLeavesNothing(t *testing.T) {
	h := newHost(t)
	h.subagentsDo(ms.Calls(ms.Shell(forever)))
	h.Turn("Serve and spawn.", ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.Unlisted("multi_agent_v1", "spawn_agent", `{"message":"Work."}`)))
	dt.Await[agentproto.ToolOutput](h.Trial)
	h.Prompt("Test.", ms.Calls(ms.Shell("trap '' TERM; "+strings.Replace(forever, "busy", "stubborn", 1))))
	dt.Await(h.Trial, func(output agentproto.ToolOutput) bool { return strings.Contains(output.Text, "stubborn") })
	requests, running := len(h.Model.Requests()), h.Agent.(*server)

	h.Stop()
	dt.Equal(t, "the exit", running.process.Exit(), proc.Exit{})
	dt.Equal(t, "the project's files", h.files(), nil)
	dt.Equal(t, "the requests", len(h.Model.Requests()), requests)

	h.Restart()
	h.Turn("Hello.", ms.Text("Hello."))
	h.WantHeard("Test.", 1)
}

func TestInterruptLeavesNoPlaceholders(t *testing.T) {
	h := newHost(t)
	h.Settings.Folders = []string{filepath.Join(h.Root, "added")}
	h.Check(os.Mkdir(h.Settings.Folders[0], 0o700))
	h.Prompt("Test.", ms.Calls(ms.Shell(forever)))
	dt.Await[agentproto.ToolOutput](h.Trial)
	h.Cancel()
	h.Turn("Hello.", ms.Text("Hello."))
	dt.Equal(t, "the project's files", h.files(), nil)
	h.Check(os.Remove(h.Settings.Folders[0])) // which fails unless it is empty
}

func TestCloseTidiesUpAfterAKill(t *testing.T) {
	h := newHost(t)
	h.Check(os.Mkdir(filepath.Join(h.Dir, ".agents"), 0o700))
	h.Prompt("Test.", ms.Calls(ms.Shell(forever)))
	dt.Await[agentproto.ToolOutput](h.Trial)
	h.kill()
	dt.Await[agent.Exited](h.Trial)
	h.Stop()
	dt.Equal(t, "the project's files", h.files(), []string{".agents"})
}

func TestCloseGivesUpOnAHungCodex(t *testing.T) {
	h := newHost(t)
	h.Check(h.Start())
	h.Check(syscall.Kill(-h.Agent.(*server).process.Pid(), syscall.SIGSTOP))
	h.Begin(strings.Repeat("More than a pipe holds. ", 50_000))
	ctx, cancel := context.WithCancel(h.Context())
	cancel()
	h.Close(ctx)
	dt.Equal(t, "the exits reported", dt.Seen[agent.Exited](h.Events), nil)
}

// The prompt has no receipt until the compaction that a new model needs is done.
func TestInterruptBeforeTheReceipt(t *testing.T) {
	h := newHost(t)
	h.Turn("Hello.", ms.Text("Hello."))
	h.Settings.Model = "gpt-5.6-sol"
	h.Prompt("Again.", ms.Text("A summary").HeldAt(ms.NewGate(), 0))
	h.Model.Wait(t, 1)
	h.Cancel()
}

func TestOneWriter(t *testing.T) {
	h := newHost(t)
	h.Turn("Hello.", ms.Text("Hello."))
	second := h.Beside()
	second.Emit(dt.Seen[agent.Bound](h.Events)[0])
	err := second.Start()
	if err == nil || errors.Is(err, agent.ErrSessionLost) || !strings.Contains(err.Error(), "close it") {
		t.Errorf("a second resume: %v", err)
	}
}

// Whenever a steer or an interrupt arrives, Taken must agree with the history.
func TestTakenAtAnyMoment(t *testing.T) {
	h := newHost(t)
	h.Model.Handle(func(r ms.Request) ms.Reply { return ms.Text("Re: " + r.Last().Text) })
	var texts []string
	for i := range 40 {
		prompt, steer := fmt.Sprintf("prompt %d.", i), fmt.Sprintf("steer %d.", i)
		texts = append(texts, prompt, steer)
		h.Begin(prompt)
		switch i % 4 {
		case 1:
			dt.Await[agent.Taken](h.Trial)
		case 2:
			dt.Await[agentproto.MessageDelta](h.Trial)
		case 3:
			dt.Await[agentproto.MessageReconcile](h.Trial)
		}
		h.Say(steer)
		if i%5 == 0 {
			h.Check(h.Interrupt(h.Context()))
		}
		taken := func() bool { return slices.Contains(dt.Seen[agent.Taken](h.Events), agent.Taken{MessageID: steer}) }
		if dt.Await[agent.TurnEnded](h.Trial).Outcome == agentproto.Completed && taken() && !slices.Contains(h.answers(), "Re: "+steer) {
			t.Errorf("%q was taken but not answered", steer)
		}
	}
	h.Turn("The end.")
	history := h.LastRequest().Text(ms.RoleUser)
	for _, text := range texts {
		taken := slices.DeleteFunc(dt.Seen[agent.Taken](h.Events), func(t agent.Taken) bool { return t.MessageID != text })
		dt.Equal(t, "how often the history has "+text, strings.Count(history, text), len(taken))
	}
	dt.Equal(t, "the wakes", dt.Seen[agent.Woke](h.Events), nil)
}

func TestFork(t *testing.T) {
	h := newHost(t)
	before := h.config()
	h.Fork()
	dt.Equal(t, "where a command writes", h.reach(), "inside")
	dt.Equal(t, "the user's settings", h.config(), before)
}

func TestNoCommandOutlivesAnEarlyInterrupt(t *testing.T) {
	h := newHost(t)
	h.configure(`sandbox_mode = "danger-full-access"`) // in a sandbox, a command does not know its pid
	h.InterruptStartingCommands()
}

func TestFoldersAfterAResume(t *testing.T) {
	h := newHost(t)
	own, added := filepath.Join(h.Root, "own"), filepath.Join(h.Root, "added")
	h.WriteFile(filepath.Join(own, "file"), "")
	h.WriteFile(filepath.Join(added, "file"), "")
	h.configure(fmt.Sprintf("sandbox_workspace_write.writable_roots = [%q]", own))
	writable := func() []string {
		h.Turn("Write.", ms.Calls(ms.Shell("for d in project moved own added; do touch ../$d/file 2>/dev/null && echo $d; done; true")), ms.Text("Done."))
		_, output, _ := strings.Cut(h.LastRequest().Fresh().Text(ms.RoleTool), "Output:")
		return strings.Fields(output)
	}
	h.Settings.Folders = []string{added}
	dt.Equal(t, "the folders", writable(), []string{"project", "own", "added"})
	h.Settings.Folders = nil
	dt.Equal(t, "with one taken away", writable(), []string{"project", "own"})
	h.Settings.Folders = []string{added}
	writable()

	h.Stop()
	h.Dir, h.Settings.Folders = filepath.Join(h.Root, "moved"), nil
	h.write("file", "")
	h.ForkAt = dt.Seen[agent.TurnEnded](h.Events)[2].Mark
	dt.Equal(t, "in a fork elsewhere", writable(), []string{"moved", "own"})
}
