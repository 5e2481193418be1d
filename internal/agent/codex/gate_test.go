//go:build agents

package codex

import (
	"encoding/base64"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	dt "magi/internal/testkit/drivertest"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func (h *host) notices() string {
	var texts []string
	for _, notice := range dt.Seen[agentproto.Notice](h.Events) {
		texts = append(texts, notice.Text)
	}
	return strings.Join(texts, "\n")
}

func TestForecast(t *testing.T) {
	for _, model := range []string{"gpt-5.5", codeModeModel} {
		t.Run(model, func(t *testing.T) {
			h := newHost(t)
			h.Settings.Model = model
			h.WriteFile(filepath.Join(h.Home, ".codex/rules/default.rules"), `
prefix_rule(pattern=["git", ["add", "commit"]], decision="allow")
prefix_rule(pattern=["git", "push"], decision="prompt")
prefix_rule(pattern=["shred"], decision="forbidden")
prefix_rule(pattern=["/bin/bash", "-lc", "echo $HOME > f"], decision="allow")`)
			type summary struct {
				Guard    permission.Guard
				Reserved agentproto.Reservation
				Leaves   bool
			}
			for _, c := range []struct {
				call ms.Call
				want summary
			}{
				{ms.Shell("git add . && git commit -m 'a b'"), summary{Guard: permission.OwnRule}},
				{ms.Shell("echo $HOME > f"), summary{Guard: permission.OwnRule}},
				{ms.Shell("git add . && make"), summary{Guard: permission.WriteSandbox}},
				{ms.Shell("make && git push"), summary{permission.WriteSandbox, agentproto.ReservedByRule, true}},
				{ms.Shell("rm -rf d"), summary{permission.WriteSandbox, agentproto.ReservedBySafety, true}},
				{ms.UnsandboxedShell("make 2>&1"), summary{Guard: permission.WriteSandbox, Leaves: true}},
			} {
				h.Prompt("Try.", ms.Calls(c.call), ms.Text("No."))
				check := dt.Next[agent.Check](h.Events)
				dt.Equal(t, check.Call.Subject, summary{check.Guard, check.Call.Reserved, check.Call.LeavesSandbox}, c.want)
				h.Decline(check.Call, "")
				h.Finish(agentproto.Completed)
			}
			h.Turn("Try.", ms.Calls(ms.Shell("shred f")), ms.Text("No."))
			h.WantHeard("rules forbids it", 1)
		})
	}
}

func TestCallIsRefusedIfTheRelayDies(t *testing.T) {
	h := newHost(t)
	h.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("No.") })
	h.Prompt("Touch.", ms.Calls(ms.Shell("touch file")))
	dt.Next[agent.Check](h.Events)
	for _, p := range magitest.Processes() {
		if h.Group.Contains(p.Pid) && strings.HasSuffix(p.Command, " "+RelayCommand) {
			h.Check(syscall.Kill(p.Pid, syscall.SIGKILL))
		}
	}
	dt.Next[agent.Exited](h.Events)
	h.Stop()
	dt.Equal(t, "the project's files", h.files(), nil)
}

func TestWithoutHooks(t *testing.T) {
	h := newHost(t)
	h.Check(os.WriteFile(h.configPath(), []byte(strings.Replace(h.config(), "[features]", "[features]\nhooks = false", 1)), 0o600))
	dt.Equal(t, "where a command writes", h.reach(), "")
	if withheld := h.Probe().WithheldModes; len(withheld) != 1 || withheld[agentproto.ModeEdits] == "" {
		t.Errorf("it withholds %v", withheld)
	}
	if err := h.Agent.(agent.AccessSetter).SetAccess(h.Context(), agent.Access{Mode: agentproto.ModeEdits}); err == nil {
		t.Error("it took edits mode")
	}
}

// changeAccessInMidTurn changes it while the model writes a reply, which is lost, and then has it make a call.
func (h *host) changeAccessInMidTurn(change func(), call ms.Call) {
	h.Prompt("Go on.", ms.Text("Let me ", "see.").HeldAt(ms.NewGate(), 1), ms.Calls(call), ms.Text("Done."))
	dt.Await[agentproto.MessageDelta](h.Trial)
	change()
}

func TestFolderIsAddedInMidTurn(t *testing.T) {
	h := newHost(t)
	added := filepath.Join(h.Root, "added")
	h.Check(os.Mkdir(added, 0o700))
	h.changeAccessInMidTurn(func() { h.setMode(agentproto.ModeAsk, added) }, ms.Shell("touch ../added/file"))
	h.Finish(agentproto.Completed)
	dt.Equal(t, "the command", h.Tools()[0].State, agentproto.WorkCompleted)
	h.WantHeard("Go on.", 1)
	dt.Equal(t, "the answers", h.Texts(agentproto.KindAnswer), []string{"Done."})
}

func TestPlanModeHoldsWhatIsTypedIntoAShell(t *testing.T) {
	h := newHost(t)
	h.Turn("Open a shell.", ms.Calls(ms.Tool("exec_command", `{"cmd":"sh","tty":true,"yield_time_ms":250}`)), ms.Text("Open."))
	_, rest, _ := strings.Cut(h.LastRequest().Text(ms.RoleTool), "session ID ")
	typing := ms.Tool("write_stdin", fmt.Sprintf(`{"session_id":%s,"chars":"touch typed\n"}`, strings.Fields(rest)[0]))
	h.changeAccessInMidTurn(func() { h.setMode(agentproto.ModePlan) }, typing)

	asked := dt.Next[agentproto.Approval](h.Events)
	dt.Equal(t, "whether it leaves the sandbox", asked.LeavesSandbox, true)
	h.Decline(asked, "")
	h.Finish(agentproto.Completed)
	dt.Equal(t, "whether it was typed", slices.Contains(h.files(), "typed"), false)
}

func TestPlanModeEndsASubagentsShell(t *testing.T) {
	h := newHost(t)
	h.Settings.Mode = agentproto.ModeEdits
	gate := ms.NewGate()
	h.Model.Handle(func(r ms.Request) ms.Reply {
		results := r.ToolResults()
		switch {
		case r.Count("Spawn.") > 0:
			return ms.Text("Spawned.")
		case len(results) == 0:
			return ms.Calls(ms.Tool("exec_command", `{"cmd":"sh","tty":true,"yield_time_ms":250}`), ms.BackgroundShell(forever))
		case len(results) == 2:
			_, rest, _ := strings.Cut(results[0], "session ID ")
			return ms.Calls(ms.Tool("write_stdin", fmt.Sprintf(`{"session_id":%s,"chars":"touch typed\n"}`, strings.Fields(rest)[0]))).HeldAt(gate, 0)
		default:
			return ms.Text("Typed.")
		}
	})
	h.Turn("Spawn.", ms.Calls(ms.Unlisted("multi_agent_v1", "spawn_agent", `{"message":"Work."}`)))
	dt.Await(h.Trial, func(agentproto.Task) bool { return len(dt.Seen[agentproto.Task](h.Events)) >= 3 })
	h.Reach(gate)
	h.setMode(agentproto.ModePlan)
	dt.Equal(t, "what was ended", dt.Await(h.Trial, isFinal).Command, "sh")
	gate.Open()
	dt.Equal(t, "what ended next", dt.Await(h.Trial, isFinal).Kind, agentproto.TaskSubagent)
	dt.Equal(t, "whether it was typed", slices.Contains(h.files(), "typed"), false)
}

func TestFailedServerAndBlockingHookAreSaid(t *testing.T) {
	h := newHost(t)
	h.configure(`mcp_servers.tickets.command = "false"
hooks.PreToolUse = [{hooks = [{type = "command", command = "echo Not on a Friday. >&2; exit 2"}]}]`)
	h.Check(h.Start())
	list, err := ask[hooksResult](h.Context(), h.Agent.(*server), "hooks/list", struct{}{})
	h.Check(err)
	own := list.Data[0].Hooks[0]
	h.configure(fmt.Sprintf("hooks.state.%q.trusted_hash = %q", own.Key, own.CurrentHash))
	h.Restart()

	h.Turn("Deploy.", ms.Calls(ms.Shell("touch deployed")), ms.Text("No."))
	h.Eventually("the notices", func() bool {
		return strings.Contains(h.notices(), "MCP server tickets") && strings.Contains(h.notices(), "Not on a Friday.")
	})
	dt.Equal(t, "the project's files", h.files(), nil)
}

func TestChatGPTLoginWhileOffline(t *testing.T) {
	h := newHost(t)
	down := httptest.NewServer(nil)
	down.Close()
	encode := base64.RawURLEncoding.EncodeToString
	token := encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(`{"exp":4000000000,"https://api.openai.com/auth":{"chatgpt_account_id":"a"}}`)) + ".x"
	h.WriteFile(filepath.Join(h.Home, ".codex/auth.json"), fmt.Sprintf(
		`{"auth_mode":"chatgpt","last_refresh":"2096-01-01T00:00:00Z","tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"r","account_id":"a"}}`, token))
	h.configure(fmt.Sprintf("chatgpt_base_url = %q", down.URL+"/backend-api/"))
	h.WriteFile(h.configPath(), h.config()+"requires_openai_auth = true\n")

	dt.Equal(t, "the availability", h.Probe().Availability, agentproto.Available)
	err := h.Start()
	if err == nil || agent.FailureOf(err).Class != agentproto.FailureConnection {
		t.Errorf("the start: %v", err)
	}
}
