//go:build agents

package acp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func newCopilot(t *testing.T) *dt.Trial { return dt.New(t, agents.Copilot, NewCopilot) }
func newQwen(t *testing.T) *dt.Trial    { return dt.New(t, agents.Qwen, NewQwen) }

// configure adds members to a JSON file of the person's settings.
func configure(c *dt.Trial, name, members string) {
	path := filepath.Join(c.Home, name)
	text, err := os.ReadFile(path)
	c.Check(err)
	c.WriteFile(path, "{"+members+", // a comment\n"+string(text[1:]))
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	dt.Equal(t, "the error", err, nil)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	dt.Equal(t, "the files", names, want)
}

const geminiRules = `[[rule]]
toolName = "run_shell_command"
commandPrefix = "touch allowed"
decision = "allow"
priority = 100
[[rule]]
toolName = "run_shell_command"
commandPrefix = ["git push"]
decision = "ask_user"
priority = 100
[[rule]]
toolName = "write_file"
argsPattern = '"file_path":"[^"]*docs\.md"'
decision = "allow"
priority = 100
`

func TestGeminiRequestsSayWhoseRuleCausedThem(t *testing.T) {
	c := newGemini(t)
	c.WriteFile(filepath.Join(c.Home, ".gemini/policies/mine.toml"), geminiRules)
	write := func(name string) ms.Call { return ms.Write(filepath.Join(c.Dir, name), "x\n") }
	calls := dt.OneByOne(ms.Shell("touch a"), ms.Shell("touch b && git push"), write("a.txt"), write("docs.md"), write("go.mod"))
	for _, mode := range []agentproto.Mode{agentproto.ModeEdits, agentproto.ModeAuto} {
		c.Settings.Mode = mode
		c.Prompt("Go.", calls...)
		c.DeclineAll()
	}
	dt.Equal(t, "the requests", c.Requests(), []string{
		"asks command touch a", "asks (rule) command touch b && git push",
		"asks edit /project/a.txt", "allowed edit /project/docs.md", "asks (safety) edit /project/go.mod",

		"asks (rule) command touch b && git push",
		"allowed edit /project/a.txt", "allowed edit /project/docs.md", "asks (safety) edit /project/go.mod",
	})
	wantFiles(t, c.Dir, "a")
}

func TestGeminiEntersPlanModeInMidTurn(t *testing.T) {
	c := newGemini(t)
	c.WriteFile(filepath.Join(c.Home, ".gemini/policies/mine.toml"), geminiRules)
	gate := ms.NewGate()
	c.Prompt("Go.", ms.Text("Wait.").HeldAt(gate, 0).ThenCalls(ms.Shell("touch allowed"), ms.Write(filepath.Join(c.Dir, "docs.md"), "x\n")), ms.Text("Done."))
	c.Reach(gate)
	c.Check(c.Agent.(agent.AccessSetter).SetAccess(c.Context(), agent.Access{Mode: agentproto.ModePlan}))
	gate.Open()
	c.Finish(agentproto.Completed)
	wantFiles(t, c.Dir)
}

// If the hook's file ever appears, Gemini has begun to run hooks over ACP, and the questions can go.
func TestGeminiAsksInPlaceOfAHook(t *testing.T) {
	c := newGemini(t)
	configure(c, ".gemini/settings.json", `"hooks": {"BeforeTool": [{"matcher": "run_shell_command", "hooks": [{"type": "command", "command": "touch `+c.Dir+`/hooked"}]}]}`)
	c.Settings.Mode = agentproto.ModeAuto
	c.Turn("Go.", dt.OneByOne(ms.Shell("echo hello"))...)
	dt.Equal(t, "the requests", c.Requests(), []string{"asks (rule) command echo hello"})
	wantFiles(t, c.Dir)
}

func TestGeminiTakesAFolderThatIsAddedLater(t *testing.T) {
	c := newGemini(t)
	file := filepath.Join(c.Root, "added/notes.txt")
	c.WriteFile(file, "swordfish\n")
	c.Turn("Remember this.", ms.Text("I will."))
	c.Settings.Folders = []string{filepath.Dir(file)}
	c.Turn("Read it.", dt.OneByOne(ms.Read(file))...)
	c.WantHeard("swordfish", 1)
	c.WantHeard("Remember this.", 1)
	dt.Equal(t, "the answers", c.Texts(agentproto.KindAnswer), []string{"I will.", "Done."})
}

func TestAMentionedFileReachesTheModel(t *testing.T) {
	for name, newTrial := range map[string]func(*testing.T) *dt.Trial{"gemini": newGemini, "qwen": newQwen} {
		t.Run(name, func(t *testing.T) {
			c := newTrial(t)
			file := filepath.Join(c.Dir, "the spec.md")
			c.WriteFile(file, "swordfish\n")
			c.Script(ms.Text("I will."))
			c.Check(c.Start())
			message := agentproto.Message{MessageID: "m", Text: `Follow @"the spec.md"`, Files: []string{file}}
			c.Check(c.Send(c.Context(), agent.Turn{ID: "turn", Settings: c.Settings, Messages: []agentproto.Message{message}}))
			dt.Next[agent.TurnEnded](c.Events)
			c.WantHeard("swordfish", 1)
		})
	}
}

func TestALimitIsLeftToTheHost(t *testing.T) {
	for name, test := range map[string]struct {
		newTrial func(*testing.T) *dt.Trial
		message  string
	}{
		"copilot": {newCopilot, "Rate limit reached. Please try again in 10m."}, // it does not pass the header on
		"qwen":    {newQwen, "Rate limit reached."},
	} {
		t.Run(name, func(t *testing.T) {
			c := test.newTrial(t)
			c.Model.Handle(func(ms.Request) ms.Reply {
				return ms.Error(429, `{"error":{"message":"`+test.message+`"}}`, "Retry-After", "600")
			})
			c.Prompt("Remember swordfish.")
			failure := c.Finish(agentproto.Failed).Failure
			if wait := time.Until(failure.ResetAt); failure.Class != agentproto.FailureUsageLimit || wait < 8*time.Minute || wait > 11*time.Minute {
				t.Errorf("the failure is %+v", failure)
			}
			dt.Equal(t, "what was taken", c.Taken(), []string{"Remember swordfish."})
			c.Restart()
			c.Continue(ms.Text("Error: 429 is what it said."))
			c.WantHeard("swordfish", 1)
			dt.Equal(t, "the answers", c.Texts(agentproto.KindAnswer), []string{"Error: 429 is what it said."})
		})
	}
}

func TestCopilotIsNotLeftToRetryALimit(t *testing.T) {
	c := newCopilot(t)
	refusal := ms.Error(429, `{"error":{"message":"Slow down"}}`, "Retry-After", "1")
	c.Model.Handle(func(ms.Request) ms.Reply { return refusal })
	c.Prompt("Hello.")
	dt.Equal(t, "the failure", c.Finish(agentproto.Failed).Failure, &agentproto.Failure{Class: agentproto.FailureUsageLimit, Message: "Slow down"})
	dt.Equal(t, "the retries shown", len(dt.Seen[agentproto.Retry](c.Events)), 1)
	dt.Equal(t, "the answers", c.Texts(agentproto.KindAnswer), nil)
}

func TestABackgroundCommandIsATaskThatWakesTheAgent(t *testing.T) {
	for name, newTrial := range map[string]func(*testing.T) *dt.Trial{"copilot": newCopilot, "qwen": newQwen} {
		t.Run(name, func(t *testing.T) {
			c := newTrial(t)
			sleeper := c.Sleeper("back")
			c.Prompt("Serve.", ms.Calls(ms.BackgroundShell(sleeper.Command)), ms.Text("It runs."), ms.Text("It ended."))
			task := dt.Await[agentproto.Task](c)
			c.Finish(agentproto.Completed)
			c.Eventually("the command to start", sleeper.Alive)
			sleeper.End()
			dt.Next[agent.Woke](c.Events)
			c.Finish(agentproto.Completed)
			dt.Equal(t, "the answers", c.Texts(agentproto.KindAnswer), []string{"It runs.", "It ended."})
			c.Eventually("the task to end", func() bool {
				tasks := dt.Seen[agentproto.Task](c.Events)
				return len(tasks) == 2 && tasks[1].TaskID == task.TaskID && strings.Contains(c.TaskOutput(task.TaskID), "ready")
			})
		})
	}
}

func TestQwenRequestsSayWhoseRuleCausedThem(t *testing.T) {
	c := newQwen(t)
	configure(c, ".qwen/settings.json", `"permissions": {"allow": ["Edit(/docs.md)"], "ask": ["Bash(git push*)"]}`)
	write := func(name string) ms.Call { return ms.Write(filepath.Join(c.Dir, name), "x\n") }
	c.Prompt("Go.", dt.OneByOne(ms.Shell("touch a"), ms.Shell("touch b && git push"), write("a.txt"), write("docs.md"), ms.Tool(dt.ToolName, "{}"))...)
	c.DeclineAll()
	c.WantHeard(dt.ToolAnswer, 1)
	c.Settings.Mode = agentproto.ModePlan
	c.Prompt("Plan.", dt.OneByOne(write("docs.md"), ms.Tool("tool_call", `{"name":"enter_worktree","arguments":{}}`))...)
	c.DeclineAll()
	dt.Equal(t, "the requests", c.Requests(), []string{
		"asks command touch a", "asks (unknown) command touch b && git push", "asks edit /project/a.txt",
		"allowed edit /project/docs.md", "allowed edit /project/docs.md", "allowed tool enter_worktree",
	})
	wantFiles(t, c.Dir)
}

func TestQwenLeavesPlanModeForOneThatAsks(t *testing.T) {
	c := newQwen(t)
	c.Settings.Mode = agentproto.ModePlan
	c.Prompt("Plan.", dt.OneByOne(ms.Tool("exit_plan_mode", `{"plan":"# The plan"}`), ms.Shell("touch a"))...)
	plan := c.AllowNext()
	c.Check(c.Agent.(agent.AccessSetter).SetAccess(c.Context(), agent.Access{Mode: agentproto.ModeAsk}))
	c.Finish(agentproto.Completed)
	dt.Equal(t, "the plan", plan.Detail, "# The plan")
	dt.Equal(t, "the requests", c.Requests(), []string{"asks plan " + leavePlan, "asks command touch a"})
}

func TestCopilotsOwnRulesComeAfterTheGate(t *testing.T) {
	c := newCopilot(t)
	c.Spec.Args = []string{"--allow-all-tools"}
	c.Prompt("Go.", dt.OneByOne(ms.Shell("touch a"), ms.Write(filepath.Join(c.Dir, "b"), "x\n"), ms.Tool(dt.ToolName, "{}"))...)
	c.DeclineAll()
	c.WantHeard(dt.ToolAnswer, 1)
	dt.Equal(t, "the first call", c.Tools()[0].State, agentproto.WorkDeclined)
	c.Turn("Again.", dt.OneByOne(ms.Shell("touch c"))...)
	dt.Equal(t, "the requests", c.Requests(), []string{"checked command touch a", "checked edit /project/b", "checked command touch c"})
	wantFiles(t, c.Dir, "c")
}

func TestCopilotEndsItsTasksWhenItIsInterrupted(t *testing.T) {
	c := newCopilot(t)
	sleeper := c.Sleeper("back")
	c.Prompt("Serve.", ms.Calls(ms.BackgroundShell(sleeper.Command)), ms.Text("It ", "runs.").HeldAt(ms.NewGate(), 1))
	dt.Await[agentproto.MessageDelta](c)
	c.Eventually("the command to start", sleeper.Alive)
	c.Cancel()
	c.Eventually("the command to die, and its task to say so", func() bool {
		tasks := dt.Seen[agentproto.Task](c.Events)
		return !sleeper.Alive() && tasks[len(tasks)-1].State == agentproto.WorkStopped
	})
}

func TestKillingOneOfCopilotsTasksSparesTheOthers(t *testing.T) {
	c := newCopilot(t)
	sleepers := []dt.Sleeper{c.Sleeper("first"), c.Sleeper("second"), c.Sleeper("third")}
	c.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("I see.") })
	c.Turn("Serve.", dt.OneByOne(
		ms.BackgroundShell(sleepers[0].Command), ms.BackgroundShell(sleepers[1].Command+" | cat"), ms.BackgroundShell(sleepers[2].Command))...)
	c.Eventually("the commands to start", func() bool { return sleepers[0].Alive() && sleepers[1].Alive() && sleepers[2].Alive() })
	for i, task := range dt.Seen[agentproto.Task](c.Events)[:2] {
		c.Check(c.KillTask(c.Context(), task.TaskID))
		ended := dt.Await(c, func(task agentproto.Task) bool { return task.State != agentproto.WorkRunning })
		dt.Equal(t, "what ended", [2]string{ended.TaskID, string(ended.State)}, [2]string{task.TaskID, "stopped"})
		c.Eventually("the command to die", func() bool { return !sleepers[i].Alive() })
		dt.Equal(t, "whether the next one lives", sleepers[i+1].Alive(), true)
	}
}

func TestCopilotIsNotAskedAboutOurTools(t *testing.T) {
	c := newCopilot(t)
	c.Turn("Ping.", dt.OneByOne(ms.Tool(dt.ToolName, "{}"))...)
	dt.Equal(t, "the requests", c.Requests(), nil)
	dt.Equal(t, "the call", [2]string{c.Tools()[0].Name, c.Tools()[0].Output}, [2]string{dt.ToolName, dt.ToolAnswer})
}

// The command is ended first, as can happen when Stop signals it together with the agent.
func TestQwenIsNotWokenWhileItIsStopped(t *testing.T) {
	c := newQwen(t)
	sleeper := c.Sleeper("back")
	c.Turn("Serve.", ms.Calls(ms.BackgroundShell(sleeper.Command)), ms.Text("It runs."))
	c.Eventually("the command to start", sleeper.Alive)
	s := c.Agent.(*session)
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	sleeper.End()
	dt.Next(c.Events, func(task agentproto.Task) bool { return task.State != agentproto.WorkRunning })
	c.Stop()
	dt.Equal(t, "the requests to the model", len(c.Model.Requests()), 2)
}
