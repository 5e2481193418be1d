package codex

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	ms "magi/internal/testkit/modelserver"
)

const (
	// untilTold prints late enough to be streamed, and ends when "end" exists.
	untilTold = "sleep 1; echo up; until [ -e end ]; do sleep 0.1; done; echo down"
	forever   = "sleep 1; echo busy; sleep 600"

	codeModeModel = "gpt-6.3-astra"
)

func isFinal(task agentproto.Task) bool { return task.State != agentproto.WorkRunning }

func TestCommandOutlivesItsTurn(t *testing.T) {
	h := recorded(t)
	h.turn("Serve.", ms.Calls(ms.BackgroundShell(untilTold)), ms.Text("Serving."))
	tool := h.tools()[0]
	task := agentproto.Task{TaskID: tool.ToolID, ToolID: tool.ToolID, Kind: agentproto.TaskShell, Command: untilTold, State: agentproto.WorkRunning}
	equal(t, "the call's state", tool.State, agentproto.WorkBackground)
	equal(t, "the first task", seen[agentproto.Task](h)[0], task)

	h.write("end", "")
	task.State, task.ExitCode = agentproto.WorkCompleted, new(0)
	equal(t, "the ended task", next(h, isFinal), task)
	equal(t, "its output", h.output(task.TaskID), "up\ndown\n")
}

func TestInterruptSparesTasks(t *testing.T) {
	h := recorded(t)
	h.script(ms.Calls(ms.BackgroundShell("sleep 600")), ms.Calls(ms.Shell(forever)))
	h.send("Serve, then test.")
	next[agentproto.ToolOutput](h)
	h.check(h.agent.Interrupt(h.ctx))
	h.ended(agentproto.Cancelled)
	equal(t, "the foreground command", h.tools()[1].State, agentproto.WorkStopped)
	tasks := seen[agentproto.Task](h)
	if len(tasks) != 1 || tasks[0].Command != "sleep 600" {
		t.Fatalf("the tasks: %+v", tasks)
	}

	h.check(h.agent.KillTask(h.ctx, tasks[0].TaskID))
	equal(t, "the killed task", next(h, isFinal).State, agentproto.WorkStopped)
}

func TestSteerThenRateLimit(t *testing.T) {
	h := recorded(t)
	h.script(ms.Calls(ms.BackgroundShell(untilTold)), ms.Text("Waiting").HeldAt(ms.NewGate(), 1), ms.Error(429, "{}"))
	h.send("Delegate.")
	next[agentproto.MessageDelta](h)
	h.steer("The task is done.")
	failure := h.ended(agentproto.Failed).Failure
	equal(t, "the class", failure.Class, agentproto.FailureUsageLimit)
	equal(t, "the reset", failure.ResetAt, time.Time{})
	equal(t, "what was taken", seen[agent.Taken](h), []agent.Taken{{MessageID: "Delegate."}, {MessageID: "The task is done."}})

	h.script(ms.Text("Good."))
	h.send()
	h.ended(agentproto.Completed)
	h.wantHeard("The task is done.", 1)
	equal(t, "the answers", h.answers(), []string{"Good."})
	h.write("end", "")
	equal(t, "the command", next(h, isFinal).State, agentproto.WorkCompleted)
}

func TestInterruptDropsAHeldSteer(t *testing.T) {
	h := recorded(t)
	h.script(ms.Calls(ms.Shell(forever)))
	h.send("Work.")
	next[agentproto.ToolOutput](h)
	h.steer("Faster.")
	h.check(h.agent.Interrupt(h.ctx))
	h.ended(agentproto.Cancelled)

	h.turn("Hello.", ms.Text("Hello."))
	h.wantHeard("Faster.", 0)
	equal(t, "what was taken", seen[agent.Taken](h), []agent.Taken{{MessageID: "Work."}, {MessageID: "Hello."}})
}

func TestLimits(t *testing.T) {
	h := recorded(t)
	fail := func(kind string, header ...string) *agentproto.Failure {
		h.script(ms.Error(429, `{"error":{"type":"`+kind+`","plan_type":"plus"}}`, header...))
		h.send("Work.")
		return h.ended(agentproto.Failed).Failure
	}
	soon, later := time.Unix(4_000_000_000, 0), time.Unix(4_000_500_000, 0)
	failure := fail("usage_limit_reached",
		"x-codex-primary-used-percent", "100", "x-codex-primary-window-minutes", "300", "x-codex-primary-reset-at", fmt.Sprint(soon.Unix()),
		"x-codex-secondary-used-percent", "42", "x-codex-secondary-window-minutes", "10080", "x-codex-secondary-reset-at", fmt.Sprint(later.Unix()))
	equal(t, "the class", failure.Class, agentproto.FailureUsageLimit)
	equal(t, "the reset", failure.ResetAt, soon)
	equal(t, "the usage", seen[agentproto.Usage](h), []agentproto.Usage{{Windows: []agentproto.UsageWindow{
		{Name: "5h", UsedPercent: 100, ResetAt: soon}, {Name: "7d", UsedPercent: 42, ResetAt: later},
	}}})

	failure = fail("usage_limit_reached")
	equal(t, "the class without a snapshot", failure.Class, agentproto.FailureUsageLimit)
	equal(t, "the reset without a snapshot", failure.ResetAt, time.Time{})
	equal(t, "a spent quota", fail("insufficient_quota").Class, agentproto.FailureBilling)
	equal(t, "a plan without Codex", fail("usage_not_included").Class, agentproto.FailureBilling)
}

func TestRetryReplacesABrokenAnswer(t *testing.T) {
	h := recorded(t)
	h.turn("Speak.", ms.Text("The fir").CutShort(), ms.Text("The first."))
	retries := seen[agentproto.Retry](h)
	if len(retries) != 1 || retries[0].Attempt != 1 || retries[0].MaxAttempts != 5 || retries[0].Reason == "" {
		t.Errorf("the retries: %+v", retries)
	}
	equal(t, "the answers", h.answers(), []string{"", "The first."})
}

// subagentsDo answers a subagent's requests with replies, and the others with "Spawned."
func (h *host) subagentsDo(replies ...ms.Reply) {
	left := make(chan ms.Reply, len(replies))
	for _, reply := range replies {
		left <- reply
	}
	close(left)
	h.model.Handle(func(r ms.Request) ms.Reply {
		if r.Header.Get("X-Openai-Subagent") == "" {
			return ms.Text("Spawned.")
		}
		reply, ok := <-left
		if !ok {
			h.Error("a subagent made a request too many")
		}
		return reply
	})
}

func TestSubagent(t *testing.T) {
	h := recorded(t)
	h.manual = true
	gate := ms.NewGate()
	h.subagentsDo(ms.Calls(ms.Shell("touch made")).HeldAt(gate, 0), ms.Text("I made it."))
	h.script(ms.Calls(ms.Unlisted("multi_agent_v1", "spawn_agent", `{"message":"Make it."}`)))
	h.send("Spawn.")
	h.ended(agentproto.Completed)
	gate.Open()

	approval := next[agentproto.Approval](h)
	h.answer(approval, agentproto.Allow, "")
	task := next(h, isFinal)
	card, command := h.tools()[0], h.tools()[1]
	equal(t, "the task", task, agentproto.Task{
		TaskID: approval.TaskID, ToolID: card.ToolID, Kind: agentproto.TaskSubagent, Command: "Make it.", State: agentproto.WorkCompleted,
	})
	equal(t, "its command's parent", command.ParentID, card.ToolID)
	equal(t, "its output", h.output(task.TaskID), "exec_command touch made\nI made it.\n")
	equal(t, "the answers", h.answers(), []string{"Spawned."})
}

func TestKillSubagent(t *testing.T) {
	h := recorded(t)
	h.options.Settings.Model = codeModeModel
	h.subagentsDo(ms.Calls(ms.Unlisted("", "exec_command", `{"cmd":"`+forever+`"}`)))
	h.turn("Spawn.", ms.Calls(ms.Unlisted("collaboration", "spawn_agent", `{"message":"Work.","task_name":"worker","fork_turns":"none"}`)))
	next[agentproto.ToolOutput](h)

	h.check(h.agent.KillTask(h.ctx, seen[agentproto.Task](h)[0].TaskID))
	task := next(h, isFinal)
	equal(t, "the task", []string{task.Command, string(task.State)}, []string{"worker", "stopped"})
	equal(t, "its command", h.tools()[1].State, agentproto.WorkStopped)
}

func TestPlan(t *testing.T) {
	h := recorded(t)
	h.manual, h.options.Settings.Plan = true, true
	propose := func(plan string) ms.Reply { return ms.Text("<proposed_plan>\n" + plan + "\n</proposed_plan>") }
	h.script(propose("Paint it red."), propose("Paint it blue."),
		ms.Calls(ms.Tool("update_plan", `{"plan":[{"step":"Mix","status":"completed"},{"step":"Paint","status":"in_progress"},{"step":"Dry","status":"pending"}]}`)),
		ms.Text("Painted."))
	h.send("Plan it.")
	h.answer(next[agentproto.Approval](h), agentproto.Decline, "Not red.")
	approval := next[agentproto.Approval](h)
	equal(t, "the plan", []string{string(approval.Kind), approval.Detail}, []string{"plan", "Paint it blue.\n"})
	h.answer(approval, agentproto.Allow, "")
	h.ended(agentproto.Completed)
	h.wantHeard("Not red.", 1)
	equal(t, "the answers", h.answers(), []string{"Paint it red.\n", "Paint it blue.\n", "Painted."})
	equal(t, "the to-dos", seen[agentproto.Todos](h), []agentproto.Todos{{Items: []agentproto.Todo{
		{Text: "Mix", State: agentproto.TodoDone}, {Text: "Paint", State: agentproto.TodoActive}, {Text: "Dry", State: agentproto.TodoPending},
	}}})

	h.script(propose("Once."), propose("Twice."))
	h.send("Plan more.")
	for range 2 {
		h.answer(next[agentproto.Approval](h), agentproto.Decline, "Nobody is here.")
	}
	h.ended(agentproto.Completed)
}

func TestWhatIsAsked(t *testing.T) {
	h := recorded(t)
	h.manual = true
	h.write("old.txt", "one\ntwo\n")
	for _, c := range []struct {
		arguments, subject string
		kind               agentproto.ApprovalKind
	}{
		{`{"cmd":"ls -a | grep \"it's\" | sed -n '1,$p'"}`, `ls -a | grep "it's" | sed -n '1,$p'`, agentproto.AskRead},
		{`{"cmd":"cat a > b"}`, "cat a > b", agentproto.AskCommand},
		{`{"cmd":"git status","workdir":"/usr"}`, "cd /usr && git status", agentproto.AskCommand},
		{`{"cmd":"ls","sandbox_permissions":"require_escalated","justification":"May I?"}`, "ls", agentproto.AskCommand},
	} {
		h.script(ms.Calls(ms.Tool("exec_command", c.arguments)), ms.Text("No."))
		h.send("Try.")
		approval := next[agentproto.Approval](h)
		equal(t, "the subject", approval.Subject, c.subject)
		equal(t, "the kind of "+c.subject, approval.Kind, c.kind)
		h.answer(approval, agentproto.Decline, "")
		h.ended(agentproto.Completed)
	}

	patch := strings.Join([]string{"*** Begin Patch", "*** Update File: old.txt", "*** Move to: ../new.txt", "@@", "-two", "+2", "*** End Patch"}, `\n`)
	h.script(ms.Calls(ms.Tool("exec_command", `{"cmd":"apply_patch <<'EOF'\n`+patch+`\nEOF"}`)))
	h.send("Move it.")
	equal(t, "a move", next[agentproto.Approval](h).Changes, []agentproto.FileChange{
		{Path: h.Dir + "/old.txt", Kind: agentproto.FileDeleted},
		{Path: h.Root + "/new.txt", Kind: agentproto.FileAdded, Added: 1, Removed: 1, Diff: "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"},
	})
}

func TestCompact(t *testing.T) {
	h := recorded(t)
	h.turn("Hello.", ms.Text("A long answer."))
	h.turn("/compact", ms.Text("The summary."))
	h.turn("And now?", ms.Text("Shorter."))
	h.wantHeard("A long answer.", 0)
	h.wantHeard("The summary.", 1)
	equal(t, "the answers", h.answers(), []string{"A long answer.", "Shorter."})
	equal(t, "the messages taken", len(seen[agent.Taken](h)), 3)
	equal(t, "the calls", h.tools(), []agentproto.Tool{{
		ToolID: h.tools()[0].ToolID, Kind: agentproto.ToolOther, Name: "compact", Subject: "the conversation", State: agentproto.WorkCompleted,
	}})
}
