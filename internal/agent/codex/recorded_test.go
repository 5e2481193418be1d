package codex

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

const (
	// Codex does not stream a command's first output, so these print at their end, or again and again.
	untilTold = "until [ -e end ]; do sleep 0.1; done; echo down"
	forever   = "while sleep 0.5; do echo busy; done"

	codeModeModel = "gpt-6.3-astra"
)

// host adds to a trial what only these tests need.
type host struct {
	*dt.Trial
	t *testing.T
}

func newHost(t *testing.T) *host {
	h := &host{dt.New(t, agents.Codex, New), t}
	h.Toolbox, h.Settings.Mode = agent.Toolbox{}, agentproto.ModeAsk
	return h
}

// recorded returns a host whose test also runs without Codex.
func recorded(t *testing.T) *host {
	h := newHost(t)
	h.StandIn()
	return h
}

func (h *host) write(name, content string) { h.WriteFile(filepath.Join(h.Dir, name), content) }

// answers are the messages that were given whole.
func (h *host) answers() (texts []string) {
	for _, message := range dt.Seen[agentproto.MessageReconcile](h.Events) {
		texts = append(texts, message.Text)
	}
	return texts
}

// setMode changes the mode for the running turn only.
func (h *host) setMode(mode agentproto.Mode, folders ...string) {
	h.Check(h.Agent.(agent.AccessSetter).SetAccess(h.Context(), agent.Access{Mode: mode, Folders: folders}))
}

func isFinal(task agentproto.Task) bool { return task.State != agentproto.WorkRunning }

func TestCommandOutlivesItsTurn(t *testing.T) {
	h := recorded(t)
	h.Turn("Serve.", ms.Calls(ms.BackgroundShell(untilTold)), ms.Text("Serving."))
	tool := h.Tools()[0]
	task := agentproto.Task{TaskID: tool.ToolID, ToolID: tool.ToolID, Kind: agentproto.TaskShell, Command: untilTold, State: agentproto.WorkRunning}
	dt.Equal(t, "the call's state", tool.State, agentproto.WorkBackground)
	dt.Equal(t, "the first task", dt.Seen[agentproto.Task](h.Events)[0], task)

	h.write("end", "")
	task.State, task.ExitCode = agentproto.WorkCompleted, new(0)
	dt.Equal(t, "the ended task", dt.Await(h.Trial, isFinal), task)
	dt.Equal(t, "its output", h.TaskOutput(task.TaskID), "down\n")
}

func TestInterruptSparesTasks(t *testing.T) {
	h := recorded(t)
	h.Prompt("Serve, then test.", ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.Shell(forever)))
	dt.Await[agentproto.ToolOutput](h.Trial)
	h.Cancel()
	dt.Equal(t, "the foreground command", h.Tools()[1].State, agentproto.WorkStopped)
	tasks := dt.Seen[agentproto.Task](h.Events)
	if len(tasks) != 1 || tasks[0].Command != "sleep 600" {
		t.Fatalf("the tasks: %+v", tasks)
	}

	h.Check(h.KillTask(h.Context(), tasks[0].TaskID))
	dt.Equal(t, "the killed task", dt.Await(h.Trial, isFinal).State, agentproto.WorkStopped)
}

func TestSteerThenRateLimit(t *testing.T) {
	h := recorded(t)
	h.Prompt("Delegate.", ms.Calls(ms.BackgroundShell(untilTold)), ms.Text("Waiting").HeldAt(ms.NewGate(), 1), ms.Error(429, "{}"))
	dt.Await[agentproto.MessageDelta](h.Trial)
	h.Say("The task is done.")
	failure := h.Finish(agentproto.Failed).Failure
	dt.Equal(t, "the class", failure.Class, agentproto.FailureUsageLimit)
	dt.Equal(t, "the reset", failure.ResetAt, time.Time{})
	dt.Equal(t, "what was taken", h.Taken(), []string{"Delegate.", "The task is done."})

	h.Continue(ms.Text("Good."))
	h.WantHeard("The task is done.", 1)
	dt.Equal(t, "the answers", h.answers(), []string{"Good."})
	h.write("end", "")
	dt.Equal(t, "the command", dt.Await(h.Trial, isFinal).State, agentproto.WorkCompleted)
}

func TestInterruptDropsAHeldSteer(t *testing.T) {
	h := recorded(t)
	h.Prompt("Work.", ms.Calls(ms.Shell(forever)))
	dt.Await[agentproto.ToolOutput](h.Trial)
	h.Say("Faster.")
	h.Cancel()

	h.Turn("Hello.", ms.Text("Hello."))
	h.WantHeard("Faster.", 0)
	dt.Equal(t, "what was taken", h.Taken(), []string{"Work.", "Hello."})
}

func TestLimits(t *testing.T) {
	h := recorded(t)
	fail := func(kind string, header ...string) *agentproto.Failure {
		h.Prompt("Work.", ms.Error(429, `{"error":{"type":"`+kind+`","plan_type":"plus"}}`, header...))
		return h.Finish(agentproto.Failed).Failure
	}
	soon, later := time.Unix(4_000_000_000, 0), time.Unix(4_000_500_000, 0)
	failure := fail("usage_limit_reached",
		"x-codex-primary-used-percent", "100", "x-codex-primary-window-minutes", "300", "x-codex-primary-reset-at", fmt.Sprint(soon.Unix()),
		"x-codex-secondary-used-percent", "42", "x-codex-secondary-window-minutes", "10080", "x-codex-secondary-reset-at", fmt.Sprint(later.Unix()))
	dt.Equal(t, "the class", failure.Class, agentproto.FailureUsageLimit)
	dt.Equal(t, "the reset", failure.ResetAt, soon)
	dt.Equal(t, "the usage", dt.Seen[agentproto.Usage](h.Events), []agentproto.Usage{{Windows: []agentproto.UsageWindow{
		{Name: "5h", UsedPercent: 100, ResetAt: soon}, {Name: "7d", UsedPercent: 42, ResetAt: later},
	}}})

	failure = fail("usage_limit_reached")
	dt.Equal(t, "the class without a snapshot", failure.Class, agentproto.FailureUsageLimit)
	dt.Equal(t, "the reset without a snapshot", failure.ResetAt, time.Time{})
	failure = fail("usage_limit_reached", "x-codex-rate-limit-reached-type", "workspace_member_credits_depleted",
		"x-codex-secondary-used-percent", "100", "x-codex-secondary-window-minutes", "10080", "x-codex-secondary-reset-at", fmt.Sprint(later.Unix()))
	if failure.Class != agentproto.FailureUsageLimit || !failure.ResetAt.Equal(later) || !strings.Contains(failure.Message, "out of credits") {
		t.Errorf("a full week with no credits: %+v", failure)
	}
	dt.Equal(t, "a spent quota", fail("insufficient_quota").Class, agentproto.FailureBilling)
	dt.Equal(t, "a plan without Codex", fail("usage_not_included").Class, agentproto.FailureBilling)
}

func TestRetryAfterGoesToTheHost(t *testing.T) {
	h := recorded(t)
	h.Prompt("Work.", ms.Calls(ms.BackgroundShell("sleep 600")), ms.Error(429, "{}", "Retry-After", "600"))
	dt.Equal(t, "the class", h.Finish(agentproto.Failed).Failure.Class, agentproto.FailureUsageLimit)
	dt.Equal(t, "the changes to the task", len(dt.Seen[agentproto.Task](h.Events)), 1)

	h.Continue(ms.Text("Done."))
	h.WantHeard("Work.", 1)
	h.WantHeard(limitNote, 1)
}

func TestRetryReplacesABrokenAnswer(t *testing.T) {
	h := recorded(t)
	h.Turn("Speak.", ms.Text("The fir").CutShort(), ms.Text("The first."))
	retries := dt.Seen[agentproto.Retry](h.Events)
	if len(retries) != 1 || retries[0].Attempt != 1 || retries[0].MaxAttempts != 5 || retries[0].Reason == "" {
		t.Errorf("the retries: %+v", retries)
	}
	dt.Equal(t, "the answers", h.answers(), []string{"", "The first."})
}

// subagentsDo answers a subagent's requests with replies, and the others with "Spawned."
func (h *host) subagentsDo(replies ...ms.Reply) {
	left := make(chan ms.Reply, len(replies))
	for _, reply := range replies {
		left <- reply
	}
	close(left)
	h.Model.Handle(func(r ms.Request) ms.Reply {
		if r.Header.Get("X-Openai-Subagent") == "" {
			return ms.Text("Spawned.")
		}
		reply, ok := <-left
		if !ok {
			h.t.Error("a subagent made a request too many")
		}
		return reply
	})
}

func TestSubagent(t *testing.T) {
	h := recorded(t)
	gate := ms.NewGate()
	h.subagentsDo(ms.Calls(ms.Shell("touch made")).HeldAt(gate, 0), ms.Text("I made it."))
	h.Prompt("Spawn.", ms.Calls(ms.Unlisted("multi_agent_v1", "spawn_agent", `{"message":"Make it."}`)))
	h.Finish(agentproto.Completed)
	gate.Open()

	approval := dt.Next[agent.Check](h.Events).Call
	h.Allow(approval)
	task := dt.Await(h.Trial, isFinal)
	card, command := h.Tools()[0], h.Tools()[1]
	dt.Equal(t, "the task", task, agentproto.Task{
		TaskID: approval.TaskID, ToolID: card.ToolID, Kind: agentproto.TaskSubagent, Command: "Make it.", State: agentproto.WorkCompleted,
	})
	dt.Equal(t, "its command's parent", command.ParentID, card.ToolID)
	dt.Equal(t, "its output", h.TaskOutput(task.TaskID), "exec_command touch made\nI made it.\n")
	dt.Equal(t, "the answers", h.answers(), []string{"Spawned."})
}

func TestKillSubagent(t *testing.T) {
	h := recorded(t)
	h.Settings.Model = codeModeModel
	h.subagentsDo(ms.Calls(ms.Unlisted("", "exec_command", `{"cmd":"`+forever+`"}`)))
	h.Turn("Spawn.", ms.Calls(ms.Unlisted("collaboration", "spawn_agent", `{"message":"Work.","task_name":"worker","fork_turns":"none"}`)))
	dt.Await[agentproto.ToolOutput](h.Trial)

	h.Check(h.KillTask(h.Context(), dt.Seen[agentproto.Task](h.Events)[0].TaskID))
	task := dt.Await(h.Trial, isFinal)
	dt.Equal(t, "the task", []string{task.Command, string(task.State)}, []string{"worker", "stopped"})
	dt.Equal(t, "its command", h.Tools()[1].State, agentproto.WorkStopped)
}

func TestPlan(t *testing.T) {
	h := recorded(t)
	h.Settings.Mode = agentproto.ModePlan
	propose := func(plan string) ms.Reply { return ms.Text("<proposed_plan>\n" + plan + "\n</proposed_plan>") }
	h.Script(propose("Paint it red."), propose("Paint it blue."),
		ms.Calls(ms.Tool("update_plan", `{"plan":[{"step":"Mix","status":"completed"},{"step":"Paint","status":"in_progress"},{"step":"Dry","status":"pending"}]}`)),
		ms.Text("Painted."))
	h.Begin("Plan it.")
	h.Decline(dt.Next[agentproto.Approval](h.Events), "Not red.")
	approval := dt.Next[agentproto.Approval](h.Events)
	dt.Equal(t, "the plan", []string{string(approval.Kind), approval.Detail}, []string{"plan", "Paint it blue.\n"})
	h.setMode(agentproto.ModeAsk)
	h.Allow(approval)
	h.Finish(agentproto.Completed)
	h.WantHeard("Not red.", 1)
	dt.Equal(t, "the answers", h.answers(), []string{"Paint it red.\n", "Paint it blue.\n", "Painted."})
	dt.Equal(t, "the to-dos", dt.Seen[agentproto.Todos](h.Events), []agentproto.Todos{{Items: []agentproto.Todo{
		{Text: "Mix", State: agentproto.TodoDone}, {Text: "Paint", State: agentproto.TodoActive}, {Text: "Dry", State: agentproto.TodoPending},
	}}})

	h.Prompt("Plan more.", propose("Once."), propose("Twice."))
	for range 2 {
		h.Decline(dt.Next[agentproto.Approval](h.Events), "Nobody is here.")
	}
	h.Finish(agentproto.Completed)
}

func TestWhatIsChecked(t *testing.T) {
	h := recorded(t)
	h.write("old.txt", "one\ntwo\n")
	h.Prompt("Try.", ms.Calls(ms.Tool("exec_command", `{"cmd":"cat a > b","workdir":"/usr"}`)), ms.Text("No."))
	check := dt.Next[agent.Check](h.Events)
	dt.Equal(t, "the check", []string{check.Call.Subject, check.Call.Dir}, []string{"cat a > b", "/usr"})
	dt.Equal(t, "its guard", check.Guard, permission.WriteSandbox)
	h.Decline(check.Call, "Not there.")
	h.Finish(agentproto.Completed)
	h.WantHeard("Not there", 1)
	dt.Equal(t, "the call", h.Tools(), []agentproto.Tool{{
		ToolID: check.Call.ToolID, Kind: agentproto.ToolCommand, Name: "exec_command", Subject: "cd /usr && cat a > b", State: agentproto.WorkDeclined,
	}})

	h.Turn("Try again.", ms.Calls(ms.Shell("touch ../outside")), ms.Text("No."))
	dt.Equal(t, "a command that the sandbox stops", h.Tools()[1].State, agentproto.WorkFailed)

	patch := strings.Join([]string{"*** Begin Patch", "*** Update File: old.txt", "*** Move to: ../new.txt", "@@", "-two", "+2", "*** End Patch"}, `\n`)
	h.Prompt("Move it.", ms.Calls(ms.Tool("exec_command", `{"cmd":"apply_patch <<'EOF'\n`+patch+`\nEOF"}`)))
	check = dt.Next(h.Events, func(check agent.Check) bool { return check.Call.Kind == agentproto.AskEdit })
	dt.Equal(t, "the new path", check.Call.Changes[1].Path, h.Dir+"/../new.txt")
	h.Allow(check.Call)
	asked := dt.Next[agentproto.Approval](h.Events)
	dt.Equal(t, "the call that is asked about", asked.ToolID, check.Call.ToolID)
	dt.Equal(t, "a move", asked.Changes, []agentproto.FileChange{
		{Path: h.Dir + "/old.txt", Kind: agentproto.FileDeleted},
		{Path: h.Root + "/new.txt", Kind: agentproto.FileAdded, Added: 1, Removed: 1, Diff: "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"},
	})
}

func TestWhyItAsks(t *testing.T) {
	h := recorded(t)
	h.Settings.Mode = agentproto.ModeEdits
	for _, c := range []struct {
		arguments string
		want      agentproto.Reservation
	}{
		{`{"cmd":"ls","sandbox_permissions":"require_escalated","justification":"May I?"}`, ""},
		{`{"cmd":"ls","sandbox_permissions":"require_escalated"}`, agentproto.ReservedUnknown},
		{`{"cmd":"rm -rf d"}`, agentproto.ReservedUnknown},
	} {
		h.Prompt("Try.", ms.Calls(ms.Tool("exec_command", c.arguments)), ms.Text("No."))
		asked := dt.Next[agentproto.Approval](h.Events)
		if asked.Reserved != c.want || !asked.LeavesSandbox {
			t.Errorf("%s asks %+v", c.arguments, asked)
		}
		h.Decline(asked, "")
		h.Finish(agentproto.Completed)
	}
}

// In code mode, Codex would wait for the form in its next turn too.
func TestInterruptTakesACheckBack(t *testing.T) {
	h := recorded(t)
	h.Settings.Model = codeModeModel
	h.Prompt("Touch.", ms.Calls(ms.Shell("touch late")))
	check := dt.Next[agent.Check](h.Events)
	h.Cancel()
	h.Allow(check.Call)
	dt.Equal(t, "what was withdrawn", dt.Seen[agentproto.ApprovalResolved](h.Events)[0].ApprovalID, check.Call.ApprovalID)

	h.Turn("List.", ms.Calls(ms.Shell("echo files: *")), ms.Text("Done."))
	dt.Equal(t, "the output", h.Tools()[1].Output, "files: *\n")
}

func TestCompact(t *testing.T) {
	h := recorded(t)
	h.Turn("Hello.", ms.Text("A long answer."))
	h.Turn("/compact", ms.Text("The summary."))
	h.Turn("And now?", ms.Text("Shorter."))
	h.WantHeard("A long answer.", 0)
	h.WantHeard("The summary.", 1)
	dt.Equal(t, "the answers", h.answers(), []string{"A long answer.", "Shorter."})
	dt.Equal(t, "the messages taken", len(dt.Seen[agent.Taken](h.Events)), 3)
	dt.Equal(t, "the calls", h.Tools(), []agentproto.Tool{{
		ToolID: h.Tools()[0].ToolID, Kind: agentproto.ToolOther, Name: "compact", Subject: "the conversation", State: agentproto.WorkCompleted,
	}})
}
