//go:build agents

package codex

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
	ms "magi/internal/testkit/modelserver"
)

const live = true

var record = flag.Bool("record", false, "write what Codex says to testdata, for the tests that pass")

func (h *host) configPath() string { return filepath.Join(h.Home, ".codex", "config.toml") }

func (h *host) config() string {
	text, err := os.ReadFile(h.configPath())
	h.check(err)
	return string(text)
}

// configure adds a top-level setting of the user's.
func (h *host) configure(setting string) {
	h.check(os.WriteFile(h.configPath(), []byte(setting+"\n"+h.config()), 0o600))
}

func (h *host) restart() {
	h.Helper()
	h.stop()
	h.options.Resume, h.read = seen[agent.Bound](h)[0].Resume, len(seen[agentproto.Payload](h))
	h.start()
}

func (h *host) files() (names []string) {
	entries, err := os.ReadDir(h.Dir)
	h.check(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// reach runs a command that writes in the project and above it, and says where
// it could. It hides its errors, or Codex would run it again with no sandbox.
func (h *host) reach() string {
	h.Helper()
	h.turn("Write.", ms.Calls(ms.Shell("exec 2>/dev/null; touch a && echo inside; touch ../b && echo outside; true")), ms.Text("Done."))
	tools := h.tools()
	return strings.Join(strings.Fields(tools[len(tools)-1].Output), " ")
}

func TestSandboxIsTheUsers(t *testing.T) {
	for setting, want := range map[string]string{
		`# none`:                              "inside",
		`sandbox_mode = "read-only"`:          "",
		`sandbox_mode = "workspace-write"`:    "inside",
		`sandbox_mode = "danger-full-access"`: "inside outside",
		`default_permissions = ":read-only"`:  "",
	} {
		t.Run(setting, func(t *testing.T) {
			h := newHost(t)
			h.configure(setting + "\napproval_policy = \"never\"")
			h.check(os.MkdirAll(filepath.Join(h.Dir, ".git"), 0o700))
			h.write(".git/HEAD", "ref: refs/heads/main\n")
			before := h.config()
			h.start()
			equal(t, "where a command writes", h.reach(), want)
			h.restart()
			equal(t, "and after a resume", h.reach(), want)
			touch := ms.Shell("sleep 0.5; touch touched")
			if want == "" {
				touch = ms.Tool("exec_command", `{"cmd":"sleep 0.5; touch touched","sandbox_permissions":"require_escalated","justification":"May I?"}`)
			}
			asked := len(seen[agentproto.Approval](h))
			h.turn("Change.", ms.Calls(ms.Write(filepath.Join(h.Dir, "edited"), "x\n")), ms.Calls(touch), ms.Text("Done."))
			if files := h.files(); !slices.Contains(files, "edited") || !slices.Contains(files, "touched") {
				t.Errorf("approved changes left only %q", files)
			}
			equal(t, "the approvals", len(seen[agentproto.Approval](h))-asked, 2)
			equal(t, "the user's settings", h.config(), before)
		})
	}
}

func TestResumeFollowsATighterSandbox(t *testing.T) {
	h := newHost(t)
	h.start()
	equal(t, "where a command writes", h.reach(), "inside")
	h.configure(`sandbox_mode = "read-only"`)
	h.restart()
	equal(t, "and now", h.reach(), "")
}

func TestDefaultEffortIsTheUsers(t *testing.T) {
	h := newHost(t)
	h.configure(`model_reasoning_effort = "high"`)
	h.start()
	for i, c := range [][2]string{{"low", "low"}, {"", "high"}} {
		h.options.Settings.Effort = c[0]
		h.turn("Hello.", ms.Text("Hello."))
		equal(t, "the effort", h.model.Wait(t, i).Effort, c[1])
	}
}

const toolServerScript = `while read -r line; do
  id=$(echo "$line" | grep -o '"id":[0-9]*' | head -n 1)
  case $line in
  *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"magi","version":"1"}}' ;;
  *tools/list*) reply='"result":{"tools":[{"name":"delegate_task","inputSchema":{"type":"object"}}]}' ;;
  *tools/call*) reply='"result":{"content":[{"type":"text","text":"Delegated."}]}' ;;
  *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",$id,$reply}"
done`

func TestOnlyMagisToolsNeedNoApproval(t *testing.T) {
	h := newHost(t)
	script := h.write("tools.sh", toolServerScript)
	h.options.Tools.Command = []string{"/bin/sh", script}
	h.configure(fmt.Sprintf(`mcp_servers.other = {command = "/bin/sh", args = [%q], required = true}`, script))
	h.start()
	for range 2 {
		h.turn("Delegate.", ms.Calls(ms.Tool("delegate_task", `{"prompt":"Go."}`)), ms.Text("Done."))
		h.restart()
	}
	h.wantHeard("Delegated.", 2)
	equal(t, "the approvals", seen[agentproto.Approval](h), nil)
	tool := h.tools()[0]
	equal(t, "the call", []string{tool.Name, tool.Subject, tool.Output}, []string{"delegate_task", `{"prompt":"Go."}`, "Delegated."})

	h.turn("And the other.", ms.Calls(ms.Unlisted("mcp__other", "delegate_task", `{"a":1}`)), ms.Text("Done."))
	h.wantHeard("Delegated.", 3)
	asked := seen[agentproto.Approval](h)[0]
	equal(t, "the approval", []string{string(asked.Kind), asked.Subject, asked.Detail}, []string{"tool", "other.delegate_task", `{"a":1}`})

	h.options.Settings.Model = codeModeModel
	h.turn("Once more.", ms.Text("A summary, for the other model."), ms.Text("Done."))
	if requests := h.model.Requests(); !strings.Contains(string(requests[len(requests)-1].Body), "mcp__magi__delegate_task") {
		t.Error("a model in code mode is not told of the tool")
	}
}

func (h *host) kill() {
	h.check(syscall.Kill(h.agent.(*server).process.Pid(), syscall.SIGKILL))
	h.options.Group.Stop()
}

func TestGoalStaysPaused(t *testing.T) {
	for name, halt := range map[string]func(*host){
		"interrupt": func(h *host) {
			h.check(h.agent.Interrupt(h.ctx))
			equal(h, "the outcome", next[agent.TurnEnded](h).Outcome, agentproto.Cancelled)
		},
		"stop":  (*host).restart,
		"crash": func(h *host) { h.kill(); h.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.start()
			h.turn("Set a goal.", ms.Calls(ms.Unlisted("goals", "create_goal", `{"objective":"Win."}`)), ms.Text("Set."),
				ms.Text("Winning").HeldAt(ms.NewGate(), 1))
			equal(t, "the reason", next[agent.Woke](h).Reason, "goal: Win.")
			next[agentproto.MessageDelta](h)
			halt(h)

			h.turn("Hello.", ms.Text("Hello."))
			left, err := ask[goalResult](h.ctx, h.agent.(*server), "thread/goal/get", threadRef{seen[agent.Bound](h)[0].Resume})
			h.check(err)
			equal(t, "the goal", left.Goal.Status, goalPaused)
			equal(t, "the wakes", len(seen[agent.Woke](h)), 1)
		})
	}
}

func TestGoalGoesOnAfterALimit(t *testing.T) {
	h := newHost(t)
	h.start()
	h.script(ms.Calls(ms.Unlisted("goals", "create_goal", `{"objective":"Win."}`)), ms.Error(429, `{"error":{"type":"usage_limit_reached"}}`))
	h.send("Set a goal.")
	h.ended(agentproto.Failed)
	h.restart()

	h.model.Handle(func(ms.Request) ms.Reply { return ms.Text("Winning.") })
	h.send()
	h.ended(agentproto.Completed)
	equal(t, "the reason", next[agent.Woke](h).Reason, "goal: Win.")
}

func TestCloseLeavesNothing(t *testing.T) {
	h := newHost(t)
	h.start()
	h.subagentsDo(ms.Calls(ms.Shell(forever)))
	h.turn("Serve and spawn.", ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.Unlisted("multi_agent_v1", "spawn_agent", `{"message":"Work."}`)))
	next[agentproto.ToolOutput](h)
	h.script(ms.Calls(ms.Shell("trap '' TERM; " + forever)))
	h.send("Test.")
	next[agentproto.ToolOutput](h)
	requests, running := len(h.model.Requests()), h.agent.(*server)

	began := time.Now()
	running.Close(h.ctx)
	t.Log("closed in", time.Since(began))
	equal(t, "the exit", running.process.Exit(), proc.Exit{})
	equal(t, "the project's files", h.files(), nil)
	equal(t, "the requests", len(h.model.Requests()), requests)

	h.restart()
	h.turn("Hello.", ms.Text("Hello."))
	h.wantHeard("Test.", 1)
}

func TestInterruptLeavesNoPlaceholders(t *testing.T) {
	h := newHost(t)
	h.start()
	h.script(ms.Calls(ms.Shell(forever)))
	h.send("Test.")
	next[agentproto.ToolOutput](h)
	h.check(h.agent.Interrupt(h.ctx))
	h.ended(agentproto.Cancelled)
	h.turn("Hello.", ms.Text("Hello."))
	equal(t, "the project's files", h.files(), nil)
}

func TestCloseTidiesUpAfterAKill(t *testing.T) {
	h := newHost(t)
	h.check(os.Mkdir(filepath.Join(h.Dir, ".agents"), 0o700))
	h.start()
	h.script(ms.Calls(ms.Shell(forever)))
	h.send("Test.")
	next[agentproto.ToolOutput](h)
	h.kill()
	next[agent.Exited](h)
	h.stop()
	equal(t, "the project's files", h.files(), []string{".agents"})
}

func TestCloseGivesUpOnAHungCodex(t *testing.T) {
	h := newHost(t)
	h.start()
	h.check(syscall.Kill(-h.agent.(*server).process.Pid(), syscall.SIGSTOP))
	h.send(strings.Repeat("More than a pipe holds. ", 50_000))
	ctx, cancel := context.WithCancel(h.ctx)
	cancel()
	h.agent.Close(ctx)
	equal(t, "the exits reported", seen[agent.Exited](h), nil)
}

// The prompt has no receipt until the compaction that a new model needs is done.
func TestInterruptBeforeTheReceipt(t *testing.T) {
	h := newHost(t)
	h.start()
	h.turn("Hello.", ms.Text("Hello."))
	h.options.Settings.Model = "gpt-5.6-sol"
	h.script(ms.Text("A summary").HeldAt(ms.NewGate(), 0))
	h.send("Again.")
	h.model.Wait(t, 1)
	h.check(h.agent.Interrupt(h.ctx))
	h.ended(agentproto.Cancelled)
}

func TestOneWriter(t *testing.T) {
	h := newHost(t)
	h.start()
	h.turn("Hello.", ms.Text("Hello."))
	second := h.options
	second.Resume = seen[agent.Bound](h)[0].Resume
	_, err := New(agent.Spec{Env: h.Env}).Start(h.ctx, second)
	if err == nil || errors.Is(err, agent.ErrSessionLost) || !strings.Contains(err.Error(), "close it") {
		t.Errorf("a second resume: %v", err)
	}
}

// Whenever a steer or an interrupt arrives, Taken must agree with the history.
func TestTakenAtAnyMoment(t *testing.T) {
	h := newHost(t)
	h.model.Handle(func(r ms.Request) ms.Reply { return ms.Text("Re: " + r.Last().Text) })
	h.start()
	var texts []string
	for i := range 40 {
		prompt, steer := fmt.Sprintf("prompt %d.", i), fmt.Sprintf("steer %d.", i)
		texts = append(texts, prompt, steer)
		h.send(prompt)
		switch i % 4 {
		case 1:
			next[agent.Taken](h)
		case 2:
			next[agentproto.MessageDelta](h)
		case 3:
			next[agentproto.MessageReconcile](h)
		}
		h.steer(steer)
		if i%5 == 0 {
			h.check(h.agent.Interrupt(h.ctx))
		}
		taken := func() bool { return slices.Contains(seen[agent.Taken](h), agent.Taken{MessageID: steer}) }
		if next[agent.TurnEnded](h).Outcome == agentproto.Completed && taken() && !slices.Contains(h.answers(), "Re: "+steer) {
			t.Errorf("%q was taken but not answered", steer)
		}
	}
	h.turn("The end.")
	requests := h.model.Requests()
	history := requests[len(requests)-1].Text(ms.RoleUser)
	for _, text := range texts {
		taken := slices.DeleteFunc(seen[agent.Taken](h), func(t agent.Taken) bool { return t.MessageID != text })
		equal(t, "how often the history has "+text, strings.Count(history, text), len(taken))
	}
	equal(t, "the wakes", seen[agent.Woke](h), nil)
}
