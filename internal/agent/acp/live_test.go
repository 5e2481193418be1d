//go:build agents

package acp

import (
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
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func newGemini(t *testing.T) *dt.Trial { return dt.New(t, agents.Gemini, NewGemini) }

// newPlain has OpenCode's version 1 stand for an agent that magi does not know.
func newPlain(t *testing.T) *dt.Trial {
	c := dt.New(t, agents.OpenCode1, New)
	c.Spec.Args = []string{"acp"}
	c.Env = append(c.Env, `OPENCODE_PERMISSION={"edit":"ask","bash":"ask","magi_*":"ask"}`)
	return c
}

func everything(string) bool { return true }

func TestFastAnswerOfManyChunks(t *testing.T) {
	c := newGemini(t)
	chunks := make([]string, 10_000)
	for i := range chunks {
		chunks[i] = fmt.Sprintf("%d ", i*i) // Gemini stops an answer that repeats itself
	}
	c.Turn("Count.", ms.Text(chunks...))
	if got := c.Texts(agentproto.KindAnswer); len(got) != 1 || got[0] != strings.Join(chunks, "") {
		t.Errorf("got %d messages from %d deltas", len(got), len(dt.Seen[agentproto.MessageDelta](c.Events)))
	}
}

func TestGeminiBackgroundCommands(t *testing.T) {
	c := newGemini(t)
	ends, killed := c.Sleeper("ends"), c.Sleeper("killed")
	c.Prompt("Serve.", ms.Calls(ms.BackgroundShell(ends.Command), ms.BackgroundShell(killed.Command)), ms.Text("They ", "run.").HeldAt(ms.NewGate(), 1))
	c.AllowNext()
	first := dt.Next[agentproto.Task](c.Events)
	c.AllowNext()
	second := dt.Next[agentproto.Task](c.Events)
	dt.Next[agentproto.MessageDelta](c.Events)
	c.Cancel()
	dt.Equal(t, "the call's state", c.Tools()[0].State, agentproto.WorkBackground)
	dt.Equal(t, "the task's command", first.Command, ends.Command)
	c.Eventually("both to run", func() bool { return ends.Alive() && killed.Alive() })

	c.Check(c.KillTask(c.Context(), second.TaskID))
	second.State = agentproto.WorkStopped
	dt.Equal(t, "the killed task", dt.Next[agentproto.Task](c.Events), second)
	c.Eventually("it to die", func() bool { return !killed.Alive() })

	// Nothing says when Gemini has written the last of the log, so only a running task's output is certain.
	c.Eventually("its output", func() bool { return strings.TrimSpace(c.TaskOutput(first.TaskID)) == "ready" })
	ends.End()
	first.State = agentproto.WorkCompleted
	dt.Equal(t, "the other task", dt.Next[agentproto.Task](c.Events), first)
}

// Taken must be true to Gemini's history, from which a prompt is sometimes removed again.
func TestGeminiTakesWhatItKeeps(t *testing.T) {
	limit := geminiLimit("60s")
	held := ms.Text("Half ", "an answer.").HeldAt(ms.NewGate(), 1)
	read := ms.Calls(ms.Shell("echo hello"))
	for name, test := range map[string]struct {
		replies     []ms.Reply
		interruptAt agentproto.Payload
	}{
		"first request fails":        {replies: []ms.Reply{limit}},
		"second request fails":       {replies: []ms.Reply{read, limit}},
		"first answer is cancelled":  {[]ms.Reply{held}, agentproto.MessageDelta{}},
		"second answer is cancelled": {[]ms.Reply{read, held}, agentproto.MessageDelta{}},
		"approval is cancelled":      {[]ms.Reply{ms.Calls(ms.Shell("touch file"))}, agentproto.Approval{}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newGemini(t)
			c.Prompt("Remember swordfish.", test.replies...)
			if test.interruptAt == nil {
				failure := c.Finish(agentproto.Failed).Failure
				if failure.Class != agentproto.FailureUsageLimit || failure.ResetAt.IsZero() {
					t.Errorf("the failure is %+v", failure)
				}
			} else {
				dt.Next(c.Events, func(event agentproto.Payload) bool { return event.EventName() == test.interruptAt.EventName() })
				c.Cancel()
			}
			taken := len(dt.Seen[agent.Taken](c.Events))
			c.Turn("And?", ms.Text("Nothing."))
			dt.Equal(t, "how often it was taken", taken, c.LastRequest().Count("swordfish"))
		})
	}
}

func geminiLimit(delay string) ms.Reply {
	return ms.Error(429, `{"error":{"code":429,"message":"Resource exhausted","status":"RESOURCE_EXHAUSTED",
		"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"`+delay+`"}]}}`)
}

func TestGeminiRetries(t *testing.T) {
	c := newGemini(t)
	c.Record("gemini_retries", everything)
	c.Turn("Hello.", geminiLimit("1s"), ms.Text("A false start").CutShort(), ms.Text("The answer."))
	wantRetriesAsStatus(t, c.Events)
}

func TestGeminiStreamThatKeepsBreaking(t *testing.T) {
	c := newGemini(t)
	c.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("A false start").CutShort() })
	c.Prompt("Hello.")
	dt.Equal(t, "the class", c.Finish(agentproto.Failed).Failure.Class, agentproto.FailureConnection)
}

func TestGeminiPlan(t *testing.T) {
	c := newGemini(t)
	c.Settings.Mode = agentproto.ModePlan
	c.Prompt("Plan it.", ms.Calls(ms.Write("plan.md", "# The plan")), ms.Calls(ms.Tool("exit_plan_mode", `{"plan_filename":"plan.md"}`)), ms.Text("On it."))
	asked := dt.Next[agentproto.Approval](c.Events)
	dt.Equal(t, "the approval", [2]string{string(asked.Kind), asked.Detail}, [2]string{"plan", "# The plan"})
	c.Allow(asked)
	c.Finish(agentproto.Completed)
	dt.Equal(t, "the answers", c.Texts(agentproto.KindAnswer), []string{"On it."})

	c.Turn("Plan again.", ms.Text("Planning."))
	if !slices.Contains(c.LastRequest().Tools(), "exit_plan_mode") {
		t.Error("Gemini left plan mode and was not put back")
	}
}

func TestGeminiAsksWhateverItsDefaultMode(t *testing.T) {
	c := newGemini(t)
	c.Record("gemini_tools", everything)
	settings := filepath.Join(c.Home, ".gemini/settings.json")
	const text = `{"security":{"auth":{"selectedType":"gemini-api-key"}},"general":{"defaultApprovalMode":"auto_edit"}}`
	c.WriteFile(settings, text)
	c.Turn("Work.", ms.Calls(ms.Write(filepath.Join(c.Dir, "new.txt"), "new\n")), ms.Calls(ms.Shell("exit 3")),
		ms.Calls(ms.Tool(dt.ToolName, "{}")), ms.Text("Done."))
	wantEditCommandAndOwnTool(t, c.Events)
	after, err := os.ReadFile(settings)
	c.Check(err)
	dt.Equal(t, "the person's settings", string(after), text)
}

func TestGeminiInAFolderThatItDoesNotTrust(t *testing.T) {
	c := newGemini(t)
	c.Env = slices.DeleteFunc(c.Env, func(entry string) bool { return strings.HasPrefix(entry, "GEMINI_CLI_TRUST_WORKSPACE=") })
	c.Settings.Mode = agentproto.ModePlan
	c.Turn("Hello.", ms.Text("Hello."))
	dt.Equal(t, "the answers", c.Texts(agentproto.KindAnswer), []string{"Hello."})
	c.Settings.Mode = agentproto.ModeAuto
	c.Turn("Again.", ms.Text("Again."))
	dt.Equal(t, "whether it loads magi's tools", c.LastRequest().Offers(ms.Tool(dt.ToolName, "{}")), false)
}

// A base URL would count as a chosen login, so this has none, and stops at the load. The proxy keeps all on loopback.
func TestGeminiResumesWithOnlyAKey(t *testing.T) {
	c := newGemini(t)
	c.Turn("Hello.", ms.Text("Hello."))
	c.Stop()
	settings := filepath.Join(c.Home, ".gemini/settings.json")
	const text = `{"privacy":{"usageStatisticsEnabled":false},"general":{"enableAutoUpdate":false}}`
	c.WriteFile(settings, text)
	c.Env = append(c.Env, "GOOGLE_GEMINI_BASE_URL=", "HTTPS_PROXY="+c.Model.URL)
	c.Check(c.Start())
	after, err := os.ReadFile(settings)
	c.Check(err)
	dt.Equal(t, "the person's settings", string(after), text)
}

func TestGeminiKeepsTheSessionOfSomeoneLoggedOut(t *testing.T) {
	c := newGemini(t)
	c.Turn("Hello.", ms.Text("Hello."))
	c.Stop()
	c.Env = append(c.Env, "GEMINI_API_KEY=", "GOOGLE_GEMINI_BASE_URL=", "HTTPS_PROXY="+c.Model.URL)
	c.WriteFile(filepath.Join(c.Home, ".gemini/settings.json"), `{"privacy":{"usageStatisticsEnabled":false}}`)
	if err := c.Start(); err == nil || errors.Is(err, agent.ErrSessionLost) || agent.FailureOf(err).Class != agentproto.FailureAuth {
		t.Errorf("got %v", err)
	}
}

func TestStopLeavesNothingBehind(t *testing.T) {
	for name, newTrial := range map[string]func(*testing.T) *dt.Trial{"gemini": newGemini, "plain": newPlain} {
		t.Run(name, func(t *testing.T) {
			c := newTrial(t)
			sleeper := c.Sleeper("front")
			c.Turn("Remember swordfish.", ms.Text("I will."))
			c.Prompt("Run it.", ms.Calls(ms.Shell(sleeper.Command)))
			c.AllowNext()
			c.Eventually("the command to start", sleeper.Alive)
			c.Stop()

			c.Turn("And?", ms.Text("Nothing."))
			dt.Equal(t, "the requests", len(c.Model.Requests()), 3)
			c.WantHeard("swordfish", 1)
			dt.Equal(t, "the answers, without the replayed history", c.Texts(agentproto.KindAnswer), []string{"I will.", "Nothing."})
		})
	}
}

func TestPlainCatalogAndModel(t *testing.T) {
	c := newPlain(t)
	provider := c.Probe()
	if provider.Availability != agentproto.Available || provider.DefaultModel != "mock/m1" || len(provider.Models) != 2 {
		t.Errorf("the provider is %+v", provider)
	}
	c.Settings.Model = "mock/m2"
	c.Turn("Hello.", ms.Text("Hello."))
	dt.Equal(t, "the model", c.LastRequest().Model, "m2")
}

func TestPlainTools(t *testing.T) {
	c := newPlain(t)
	c.Record("plain_tools", everything)
	c.Turn("Work.", ms.Calls(ms.Write(filepath.Join(c.Dir, "new.txt"), "new\n")), ms.Calls(ms.Shell("exit 3")),
		ms.Calls(ms.Tool(dt.ToolName, "{}")), ms.Text("Done."))
	wantToolsWithExitCode(t, c.Events)
}

func TestPlainLiveOutputAndInterrupt(t *testing.T) {
	c := newPlain(t)
	sleeper := c.Sleeper("front")
	c.Prompt("Run it.", ms.Calls(ms.Shell(sleeper.Command)))
	c.AllowNext()
	dt.Equal(t, "the output", dt.Next[agentproto.ToolOutput](c.Events).Text, "ready\n")
	c.Cancel()
	c.Eventually("the command to die", func() bool { return !sleeper.Alive() })
}

func TestPlainInterruptAtOnce(t *testing.T) {
	c := newPlain(t)
	c.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Too late.").HeldAt(ms.NewGate(), 0) })
	c.Prompt("Hello.")
	c.Cancel()
}

func TestPlainReasonForDecliningComesWithTheNextPrompt(t *testing.T) {
	c := newPlain(t)
	c.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Understood.") })
	c.Prompt("Run it.", ms.Calls(ms.Shell("touch file")))
	asked := dt.Next[agentproto.Approval](c.Events)
	c.Decline(asked, "Use the other file.")
	c.Finish(agentproto.Completed)
	dt.Equal(t, "the call's state", c.Tools()[0].State, agentproto.WorkDeclined)
	c.Turn("Go on.")
	c.WantHeard("Use the other file.", 1)
}

// After a Stop or a crash the host has heard no Taken, and sends the message again.
func TestAPromptCutShortIsHeardOnce(t *testing.T) {
	held := ms.Text("Half ", "an answer.").HeldAt(ms.NewGate(), 1)
	for name, test := range map[string]struct {
		newTrial func(*testing.T) *dt.Trial
		reply    ms.Reply
		cutAt    agentproto.Payload
		crash    bool
	}{
		"gemini stopped in its answer": {newGemini, held, agentproto.MessageDelta{}, false},
		"gemini stopped in a call":     {newGemini, ms.Calls(ms.Shell("touch file")), agentproto.Approval{}, false},
		"gemini crashed":               {newGemini, held, agentproto.MessageDelta{}, true},
		"plain stopped":                {newPlain, held, agentproto.MessageDelta{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := test.newTrial(t)
			c.Turn("Hello.", ms.Text("Hello."))
			c.Preface = "What you missed."
			c.Prompt("Remember swordfish.", test.reply)
			dt.Next(c.Events, func(event agentproto.Payload) bool { return event.EventName() == test.cutAt.EventName() })
			if test.crash {
				c.Check(c.Agent.(*relaunching).current.Load().process.Signal(syscall.SIGKILL))
				dt.Next[agent.Exited](c.Events)
			}
			c.Stop()

			c.Script(ms.Text("Nothing."))
			c.Begin("Remember swordfish.", "And?")
			c.Finish(agentproto.Completed)
			c.WantHeard("swordfish", 1)
			c.WantHeard("What you missed.", 1)
			dt.Equal(t, "what was taken", c.Taken(), []string{"Hello.", "Remember swordfish.", "And?"})
		})
	}
}

func TestGeminiLeavesALimitToTheHost(t *testing.T) {
	for name, replies := range map[string][]ms.Reply{
		"a long wait":      {geminiLimit("25s")},
		"a second refusal": {geminiLimit("1s"), geminiLimit("1s")},
	} {
		t.Run(name, func(t *testing.T) {
			c := newGemini(t)
			c.Prompt("Remember swordfish.", replies...)
			if failure := c.Finish(agentproto.Failed).Failure; failure.Class != agentproto.FailureUsageLimit || failure.ResetAt.IsZero() {
				t.Errorf("the failure is %+v", failure)
			}
			dt.Equal(t, "what was taken", c.Taken(), nil)
			c.Turn("Remember swordfish.", ms.Text("I will."))
			c.WantHeard("swordfish", 1)
		})
	}
}

func TestNoCommandOutlivesAnEarlyInterrupt(t *testing.T) { newGemini(t).InterruptStartingCommands() }
