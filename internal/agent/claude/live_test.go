//go:build agents

package claude

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func newTrial(t *testing.T) *dt.Trial { return dt.New(t, agents.Claude, New) }

// telling leaves the replies to our own requests out of a recording.
func telling(line string) bool {
	return agent.Decode[envelope]([]byte(line)).Type != "control_response"
}

func TestTodosGoOnAfterAResume(t *testing.T) {
	c := newTrial(t)
	c.Record("todos", telling)
	create := func(subject string) ms.Reply {
		return ms.Calls(ms.Unlisted("", "TaskCreate", fmt.Sprintf(`{"subject":%q,"description":"d"}`, subject)))
	}
	update := func(id, status string) ms.Reply {
		return ms.Calls(ms.Unlisted("", "TaskUpdate", fmt.Sprintf(`{"taskId":%q,"status":%q}`, id, status)))
	}
	c.Turn("Plan.", create("Read"), create("Write"), create("Drop"), update("1", "completed"), ms.Text("Planned."))
	c.Stop()
	c.Turn("Go on.", update("2", "in_progress"), update("3", "deleted"), ms.Text("At it."))
	wantTodos(t, c.Events)
}

func TestPlanIsApprovedWithItsText(t *testing.T) {
	c := newTrial(t)
	c.Settings.Mode = agentproto.ModePlan
	c.Model.Handle(func(r ms.Request) ms.Reply {
		switch len(r.ToolResults()) {
		case 0:
			return ms.Calls(ms.Write(regexp.MustCompile(`/\S+/plans/\S+\.md`).FindString(r.Text()), "# The plan"))
		case 1:
			return ms.Calls(ms.Unlisted("", "ExitPlanMode", "{}"))
		default:
			return ms.Text("On it.")
		}
	})
	c.Prompt("Plan it.")
	asked := dt.Next[agentproto.Approval](c.Events) // its own plan file needs none
	dt.Equal(t, "the approval", [2]string{string(asked.Kind), asked.Detail}, [2]string{"plan", "# The plan"})
	c.Allow(asked)
	c.Finish(agentproto.Completed)

	c.Turn("Plan again.")
	if !strings.Contains(strings.ToLower(c.LastRequest().Fresh().Text()), "plan mode") {
		t.Error("the CLI left plan mode and was not put back")
	}
}

func TestPlanModeAsksBeforeACommand(t *testing.T) {
	c := newTrial(t)
	c.Settings.Effort, c.Settings.Mode = "low", agentproto.ModePlan
	c.Turn("Plan it.", ms.Calls(ms.Shell("echo x | tee file")), ms.Text("Done."))
	dt.Equal(t, "the approvals", len(dt.Seen[agentproto.Approval](c.Events)), 1)
}

func TestOwnToolsNeedNoApproval(t *testing.T) {
	c := newTrial(t)
	c.Turn("Ping.", ms.Calls(ms.Unlisted("", "mcp__magi__"+dt.ToolName, "{}")), ms.Text("Done."))
	dt.Equal(t, "the approvals", dt.Seen[agentproto.Approval](c.Events), nil)
	dt.Equal(t, "the call", [2]string{c.Tools()[0].Name, c.Tools()[0].Output}, [2]string{dt.ToolName, dt.ToolAnswer})
}

func TestSlashCommands(t *testing.T) {
	c := newTrial(t)
	c.Turn("Remember swordfish.", ms.Text("I will."))
	c.Turn("/cost")
	if answers := c.Texts(agentproto.KindAnswer); len(answers) != 2 || !strings.Contains(answers[1], "$") {
		t.Errorf("the answers are %q", answers)
	}
	said := dt.Seen[agentproto.MessageReconcile](c.Events)
	dt.Equal(t, "which are local", [2]bool{said[0].Local, said[1].Local}, [2]bool{false, true})
	c.Turn("/clear")
	c.Turn("Remember marlin.", ms.Text("I will."))
	c.Stop()
	c.Turn("Which fish?", ms.Text("Marlin."))
	dt.Equal(t, "the fish", [2]int{c.LastRequest().Count("swordfish"), c.LastRequest().Count("marlin")}, [2]int{0, 1})
	dt.Equal(t, "the output tokens", c.Spent().OutputTokens, 30)
}

func TestSpendingIsCountedOnceAcrossResumes(t *testing.T) {
	c := newTrial(t)
	c.Turn("One.", ms.Text("One."))
	each := c.Spent()
	c.Stop()

	c.Prompt("Two.", ms.Calls(ms.Shell("touch file"))) // stopped before its result
	dt.Next[agentproto.Approval](c.Events)
	c.Stop()
	c.Turn("Three.", ms.Text("Three."))
	c.Stop()
	c.Turn("Four.", ms.Text("Four."))
	dt.Equal(t, "the cost", c.Spent().CostUSD, 4*each.CostUSD)
	dt.Equal(t, "the input", c.Spent().InputTokens, 4*each.InputTokens)
	if each.CostUSD == 0 || c.Spent().ContextWindow == 0 {
		t.Errorf("the usage is %+v", c.Spent())
	}
}

func TestWithdrawnSteerNeverReachesTheModel(t *testing.T) {
	c := newTrial(t)
	gate := ms.NewGate()
	c.Prompt("Paint.", ms.Text("Red ", "it is.").HeldAt(gate, 1))
	dt.Next[agentproto.MessageDelta](c.Events)
	c.Say("Make it mauve.")
	dt.Equal(t, "the steer withdrawn", c.Withdraw(c.Context(), "Make it mauve."), true)
	dt.Equal(t, "the prompt withdrawn", c.Withdraw(c.Context(), "Paint."), false)
	gate.Open()
	c.Finish(agentproto.Completed)
	c.Turn("And?", ms.Text("Nothing."))
	c.WantHeard("mauve", 0)
}

func TestInterruptDropsAWaitingSteer(t *testing.T) {
	c := newTrial(t)
	c.Prompt("Paint.", ms.Text("Red ", "it is.").HeldAt(ms.NewGate(), 1))
	dt.Next[agentproto.MessageDelta](c.Events)
	c.Say("Make it mauve.")
	c.Cancel()
	dt.Equal(t, "what was taken", c.Taken(), []string{"Paint."})
	c.Turn("And?", ms.Text("Nothing."))
	c.WantHeard("mauve", 0)
}

func TestLargePrompt(t *testing.T) {
	c := newTrial(t)
	prompt := strings.Repeat("word ", 200_000) + "end"
	c.Turn(prompt, ms.Text("Read."))
	c.WantHeard(prompt, 1)
}

func TestBrokenStreamIsErased(t *testing.T) {
	c := newTrial(t)
	c.Record("broken_stream", telling)
	c.Turn("Hello.", ms.Text("A false ", "start").Thinking("Hm.").CutShort(), ms.Text("The answer."))
	wantOnlyTheRetry(t, c.Events)
}

func TestSteerBehindAFailureIsAnsweredOnce(t *testing.T) {
	c := newTrial(t)
	gate := ms.NewGate()
	limited := ms.Error(429, apiErrorBody("rate_limit_error", "No."), "Retry-After", "3600")
	c.Prompt("Paint.", limited.HeldAt(gate, 0), limited)
	c.Reach(gate)
	c.Say("Make it mauve.")
	gate.Open()
	c.Finish(agentproto.Failed)
	dt.Equal(t, "what was taken", c.Taken(), []string{"Paint.", "Make it mauve."})
	c.Continue(ms.Text("Mauve it is."))
	c.WantHeard("Make it mauve.", 1)
}

func TestPromptDuringAWakeUp(t *testing.T) {
	c := newTrial(t)
	sleeper, gate := c.Sleeper("server"), ms.NewGate()
	c.Turn("Serve.", ms.Calls(ms.BackgroundShell(sleeper.Command)), ms.Text("It runs."), ms.Text("It ", "ended.").HeldAt(gate, 1))
	c.Eventually("the command to start", sleeper.Alive)
	sleeper.End()
	dt.Next[agent.Woke](c.Events)
	turn := c.Prompt("And?", ms.Text("Nothing."))
	gate.Open()
	dt.Equal(t, "the turn that ends", c.Finish(agentproto.Completed).TurnID, turn)
	dt.Equal(t, "the answers", c.Texts(agentproto.KindAnswer), []string{"It runs.", "It ended.", "Nothing."})
}

func TestBackgroundShellOutlivesAnInterruptAndWakes(t *testing.T) {
	c := newTrial(t)
	c.Record("background", telling)
	sleeper := c.Sleeper("server")
	c.Prompt("Serve.", ms.Calls(ms.BackgroundShell(sleeper.Command)), ms.Text("It ", "runs.").HeldAt(ms.NewGate(), 1), ms.Text("It ended."))
	c.AllowNext()
	task := dt.Next[agentproto.Task](c.Events)
	dt.Next[agentproto.MessageDelta](c.Events)
	c.Cancel()
	c.Eventually("its output", func() bool { return c.TaskOutput(task.TaskID) == "ready\n" })

	sleeper.End()
	c.Finish(agentproto.Completed)
	wantWakeByFailedTask(t, c.Events)
	if output := c.TaskOutput(task.TaskID); !strings.HasPrefix(output, "ready\nover\n") {
		t.Errorf("the output is %q", output)
	}
}

func TestCommandMovesToTheBackgroundAndIsKilled(t *testing.T) {
	c := newTrial(t)
	sleeper := c.Sleeper("slow")
	c.Turn("Run.", ms.Calls(ms.Tool("Bash", fmt.Sprintf(`{"command":%q,"timeout":6000}`, sleeper.Command))), ms.Text("It is slow."))
	dt.Equal(t, "the call's state", c.Tools()[0].State, agentproto.WorkBackground)
	dt.Equal(t, "the live tail", dt.Seen[agentproto.ToolOutput](c.Events), []agentproto.ToolOutput{{ToolID: c.Tools()[0].ToolID, Text: "ready\n"}})
	task := dt.Seen[agentproto.Task](c.Events)[0]
	c.Check(c.KillTask(c.Context(), task.TaskID))
	dt.Equal(t, "the task's state", dt.Next[agentproto.Task](c.Events).State, agentproto.WorkStopped)
	c.Eventually("the command to die", func() bool { return !sleeper.Alive() })
	c.Turn("And?", ms.Text("Nothing."))
	dt.Equal(t, "the wake-ups", dt.Seen[agent.Woke](c.Events), nil)
}

func TestMonitorHasOutputAndWakes(t *testing.T) {
	c := newTrial(t)
	sleeper := c.Sleeper("watch")
	c.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Seen.") })
	c.Turn("Watch.", ms.Calls(ms.Unlisted("", "Monitor", fmt.Sprintf(`{"command":%q,"description":"d","timeout_ms":300000}`, sleeper.Command))))
	task := dt.Seen[agentproto.Task](c.Events)[0]
	c.Eventually("its output", func() bool { return c.TaskOutput(task.TaskID) == "ready\n" })
	sleeper.End()
	dt.Next[agent.Woke](c.Events)
	c.Finish(agentproto.Completed)
}

// delegate has the model start a subagent, which runs a command and reports.
func delegate(c *dt.Trial, background bool, command string, parent ms.Reply) {
	c.Model.Handle(func(r ms.Request) ms.Reply {
		switch isParent := r.Count("Delegate it.") > 0; {
		case r.Fresh().Count("And?") > 0:
			return ms.Text("Nothing.")
		case isParent:
			return parent
		case len(r.ToolResults()) == 0:
			return ms.Calls(ms.Shell(command))
		default:
			return ms.Text("The report.")
		}
	})
	c.Prompt("Delegate it.", ms.Calls(ms.Tool("Agent", fmt.Sprintf(
		`{"description":"Look around","prompt":"Look.","subagent_type":"general-purpose","run_in_background":%t}`, background))))
}

func TestForegroundSubagent(t *testing.T) {
	c := newTrial(t)
	c.Record("subagent", telling)
	delegate(c, false, "touch file", ms.Text("It is back."))
	c.Finish(agentproto.Completed)
	wantForegroundSubagent(t, c.Events)
}

func TestBackgroundSubagentOutlivesAnInterruptAndDiesQuietly(t *testing.T) {
	c := newTrial(t)
	c.Record("killed_subagent", telling)
	sleeper := c.Sleeper("look")
	delegate(c, true, sleeper.Command, ms.Text("It is ", "away.").HeldAt(ms.NewGate(), 1))
	task := dt.Next[agentproto.Task](c.Events)
	asked := dt.Next[agentproto.Approval](c.Events)
	dt.Equal(t, "the task that asks", asked.TaskID, task.TaskID)
	c.Eventually("the parent's answer", func() bool { return len(c.Texts(agentproto.KindAnswer)) > 0 })
	c.Cancel()
	c.Allow(asked)
	c.Eventually("its command to start", sleeper.Alive)

	c.Check(c.KillTask(c.Context(), task.TaskID))
	c.Eventually("its command to die", func() bool { return !sleeper.Alive() })
	c.Eventually("the wake-up to be dropped", func() bool {
		s := c.Agent.(*session)
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.t.heldNotices != ""
	})
	c.Turn("And?")
	wantQuietlyKilledSubagent(t, c.Events)
	c.WantHeard("was stopped by user", 1)
}

func TestStopLeavesNothingBehind(t *testing.T) {
	c := newTrial(t)
	back, front := c.Sleeper("back"), c.Sleeper("front")
	c.Prompt("Run both.", ms.Calls(ms.BackgroundShell(back.Command)), ms.Text("Now the other.").ThenCalls(ms.Shell(front.Command)))
	c.AllowNext()
	c.AllowNext()
	c.Eventually("the commands to start", func() bool { return back.Alive() && front.Alive() })
	c.Stop()

	c.Turn("And?", ms.Text("Nothing."))
	dt.Equal(t, "the requests", len(c.Model.Requests()), 3)
	dt.Equal(t, "the wake-ups", dt.Seen[agent.Woke](c.Events), nil)
	c.WantHeard("Now the other.", 1)
	if text := c.LastRequest().Text(); strings.Contains(text, "CronCreate") || slices.Contains(c.LastRequest().Tools(), "ScheduleWakeup") {
		t.Error("the model can schedule work that would come back after a Stop")
	}
}

func TestMissingSession(t *testing.T) {
	c := newTrial(t)
	c.Emit(agent.Bound{Resume: "0b9e2a0e-6f0c-4a55-8a53-6f4c1d6c7a11"})
	if err := c.Start(); !errors.Is(err, agent.ErrSessionLost) {
		t.Errorf("got %v", err)
	}
	dt.Equal(t, "the exits", len(dt.Seen[agent.Exited](c.Events)), 0)
}

func TestProbeRunsNoHookOfTheProject(t *testing.T) {
	c := newTrial(t)
	ran := filepath.Join(c.Root, "ran")
	c.WriteFile(filepath.Join(c.Dir, ".claude/settings.json"),
		`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch `+ran+`"}]}]}}`)
	dt.Equal(t, "the availability", c.Probe().Availability, agentproto.Available)
	if _, err := os.Stat(ran); err == nil {
		t.Error("the probe ran the hook")
	}
	c.Turn("Hello.", ms.Text("Hello."))
	_, err := os.Stat(ran) // so it would have shown
	c.Check(err)
}

func apiErrorBody(kind, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)
}

func TestLimitInsideAGatewaysError(t *testing.T) {
	c := newTrial(t)
	c.Record("gateway", telling)
	limited := ms.Error(503, apiErrorBody("api_error", "[gateway/model] [429]: "+apiErrorBody("rate_limit_error", "Slow down.")+" (reset after 40s)"))
	c.Prompt("Remember swordfish.", limited, limited, limited)
	c.Finish(agentproto.Failed)
	wantGatewayLimit(t, c.Events)

	c.Continue(ms.Text("I will."))
	c.WantHeard("swordfish", 1)
}

func TestSubscribersLimit(t *testing.T) {
	c := newTrial(t)
	c.Record("subscriber", telling)
	c.Env = append(c.Env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN="+agents.Key)
	reset := time.Now().Add(time.Hour).Truncate(time.Minute).Add(17 * time.Second)
	const h = "anthropic-ratelimit-unified-"
	at := strconv.FormatInt(reset.Unix(), 10)
	c.Prompt("Hello.", ms.Error(429, apiErrorBody("rate_limit_error", "No more."),
		h+"status", "rejected", h+"reset", at, h+"representative-claim", "five_hour",
		h+"5h-utilization", "1.0", h+"5h-reset", at, h+"7d-utilization", "0.4", h+"7d-reset", at))
	dt.Equal(t, "the reset", c.Finish(agentproto.Failed).Failure.ResetAt, reset)
	wantSubscribersLimit(t, c.Events)
}

func TestFailureClasses(t *testing.T) {
	for _, test := range []struct {
		want  agentproto.FailureClass
		reply ms.Reply
	}{
		{agentproto.FailureUsageLimit, ms.Error(429, apiErrorBody("rate_limit_error", "No."), "Retry-After", "3600")},
		{agentproto.FailureOverloaded, ms.Error(529, apiErrorBody("overloaded_error", "Overloaded"))},
		{agentproto.FailureAuth, ms.Error(401, apiErrorBody("authentication_error", "invalid x-api-key"))},
		{agentproto.FailureBilling, ms.Error(400, apiErrorBody("invalid_request_error", "Your credit balance is too low to access the API."))},
		{agentproto.FailureContext, ms.Error(400, apiErrorBody("invalid_request_error", "prompt is too long: 5 tokens > 2 maximum"))},
		{want: agentproto.FailureConnection},
	} {
		t.Run(string(test.want), func(t *testing.T) {
			c := newTrial(t)
			c.Model.Handle(func(ms.Request) ms.Reply { return test.reply })
			if test.want == agentproto.FailureConnection {
				c.Check(c.Model.Close())
			}
			c.Prompt("Hello.")
			dt.Equal(t, "the class", c.Finish(agentproto.Failed).Failure.Class, test.want)
			dt.Equal(t, "the answers", c.Texts(agentproto.KindAnswer), nil)
		})
	}
}

func TestFork(t *testing.T) { newTrial(t).Fork() }

func TestNoCommandOutlivesAnEarlyInterrupt(t *testing.T) { newTrial(t).InterruptStartingCommands() }

func TestCommandIsSentToTheBackground(t *testing.T) {
	c := newTrial(t)
	sleeper := c.Sleeper("serve")
	c.Prompt("Serve.", ms.Calls(ms.Shell(sleeper.Command)), ms.Text("It runs."))
	c.AllowNext()
	c.Check(c.Agent.(agent.Backgrounder).Background(c.Context()))
	c.Finish(agentproto.Completed)
	dt.Equal(t, "the task", last[agentproto.Task](t, c.Events).State, agentproto.WorkRunning)
	dt.Equal(t, "whether it lives", sleeper.Alive(), true)
}

func TestProjectCommandsAreThoseOfTheCLI(t *testing.T) {
	c := newTrial(t)
	for name, text := range map[string]string{
		"commands/fix-issue.md":  "---\r\ndescription: Fix: one issue\r\n---\r\nFix $ARGUMENTS",
		"commands/db/migrate.md": "# Migrate it\nNow.",
		"skills/ship/SKILL.md":   "---\nname: 'release'\ndescription: >-\n  Cut a\n  release\n---\nDo it.",
		"skills/hidden/SKILL.md": "---\nuser-invocable: false\n---\nKnow this.",
		"skills/empty/notes.txt": "",
	} {
		c.WriteFile(filepath.Join(c.Dir, ".claude", name), text)
	}
	c.Check(c.Start())
	listed, own := c.Driver().(agent.CommandLister).ProjectCommands(c.Dir), dt.Seen[agentproto.CommandsChanged](c.Events)[0].Commands
	dt.Equal(t, "how many there are", len(listed), 3)
	for _, command := range listed {
		if !slices.Contains(own, command) {
			t.Errorf("the CLI does not have %+v", command)
		}
	}
}
