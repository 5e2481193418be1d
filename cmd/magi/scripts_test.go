package main_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

const png = "\x89PNG\r\n\x1a\n"

func answering(t *testing.T) *magitest.Magi {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Handle(func(r ms.Request) ms.Reply { return ms.Text("from " + r.Model) })
	return m
}

func TestOnlyAChoiceThatWorkedInTheInterfaceBecomesTheDefault(t *testing.T) {
	m := answering(t)
	m.Output("run", "-m", "openai/m2", "hi")
	m.Restart()
	want(t, m.Run("run", "hi"), 0, "from m1\n", "Using openai/m1.")

	choose := func(model, sees string) {
		screen := terminal.Start(t, m.Command("-m", model, "hi"), 100, 30)
		screen.Until(sees, func(s terminal.Screen) bool { return s.Has(sees) && !s.Has("esc to interrupt") })
		screen.Type(terminal.Ctrl('d'))
		screen.Wait()
	}
	m.Model.Script(ms.Error(404, `{"error":{"message":"no such model"}}`))
	choose("openai/typo", "no such model")
	want(t, m.Run("run", "hi"), 0, "from m1\n")
	choose("OpenAI/M2", "from m2")
	want(t, m.Run("run", "hi"), 0, "from m2\n", "Using openai/m2.")

	// Another vendor is ready, and must get nothing.
	m.WriteConfig(fmt.Sprintf("[providers.other]\nbase_url = %q", ms.Start(t).URL+"/v1"))
	m.Unsetenv("OPENAI_BASE_URL")
	m.Unsetenv("OPENAI_API_KEY")
	want(t, m.Run("run", "hi"), 1, "", "openai is not ready")
	terminal.Start(t, m.Command("hi"), 100, 30).See("Agent and model", "other/m1")
}

func TestNamesInTheConfigAreTakenInAnyCase(t *testing.T) {
	m := answering(t)
	m.WriteConfig("model = 'OPENAI/M2'\neffort = 'HIGH'\nmode = 'Edits'")
	want(t, m.Run("run", "hi"), 0, "from m2\n")
	want(t, m.Run("run", "-m", "openai/m1", "--mode", "Auto", "hi"), 0, "from m1\n")
	for i, request := range m.Model.Requests() {
		if request.Effort != "high" {
			t.Errorf("request %d has the effort %q", i, request.Effort)
		}
	}
	m.WriteConfig("effort = 'hgih'")
	want(t, m.Run("run", "hi"), 2, "", "hgih", "config.toml")
	want(t, m.Run("run", "-m", "openai", "hi"), 2, "", "hgih")
}

func TestContinuingTakesThisCheckoutsOwnSession(t *testing.T) {
	m := answering(t)
	m.Git("init")
	m.Git("commit", "--allow-empty", "-m", "first")
	m.Output("run", "mine")
	id := onlySession(m)
	m.Output("run", "--worktree", "job", "--mode", "auto", "-m", "openai/m2", "a script's")
	want(t, m.Run("run", "-c", "more"), 0, "from m1\n", "Continuing session "+id, "openai/m1, in ask mode")
	want(t, m.Run("result"), 0, "from m1\n")
	want(t, m.Run("diff"), 0, "")
	wantIn(t, m.Output("export"), "# mine")
	want(t, m.Run("result", "-C", m.Home), 1, "", "no session to continue")
}

func TestADeclineForWantOfAPersonIsExit4(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	edit := []ms.Reply{ms.Text("Let me write it.").ThenCalls(ms.Write("new.txt", "text")), ms.Text("I could not.")}
	m.Model.Script(edit...)
	want(t, m.Run("run", "go"), 4, "I could not.\n", "Let me write it.", "--mode edits would allow it")
	want(t, m.Run("result"), 4, "I could not.\n", "--mode edits")
	m.Model.Script(edit...)
	want(t, m.Run("run", "--mode", "plan", "go"), 0, "I could not.\n")
}

func TestATerminalSeesEverythingStream(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Script(ms.Text("Let me look.").ThenCalls(ms.Shell("echo hi")), ms.Text("Half of", " it").HeldAt(ms.NewGate(), 1))
	terminal.Start(t, m.Command("run", "go"), 100, 30).See("Let me look.\n[command] echo hi (exit 0)", "Half of")
}

func TestATimeoutIsAStop(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Script(ms.Calls(ms.BackgroundShell("sleep 600")), ms.Text("Started."))
	m.Output("run", "--mode", "auto", "go")
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("never").HeldAt(ms.NewGate(), 0) })
	want(t, m.Run("run", "-c", "--timeout", "2s", "go on"), 124, "", "timed out after 2s")
	wantIn(t, m.Output("ls", "--json"), `"state":"idle","tasks":0`)
}

func TestStopAllReachesEveryFolder(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	want(t, m.Run("stop", "--all"), 0, "", "Nothing is running")
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("never").HeldAt(ms.NewGate(), 0) })
	ids := []string{m.Output("run", "--detach", "here"), m.Output("run", "--detach", "-C", m.Home, "there")}
	shell := m.Session()
	magitest.Call(shell, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: shell.ID, Command: "sleep 600"})
	m.Output("stop", "--all")
	for _, id := range ids {
		want(t, m.Run("result", strings.TrimSpace(id)), 130, "")
	}
	magitest.Next[agentproto.StopFinished](shell)
}

func TestAnOpenPipeIsNamed(t *testing.T) {
	m := answering(t)
	cmd := m.Command("run", "hi")
	stdin, _ := cmd.StdinPipe()
	startUntil(t, cmd, "Waiting for the piped input")
	_ = stdin.Close()
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestOnlyWhatWasTypedOrDroppedAttaches(t *testing.T) {
	m := answering(t)
	secret, shot := m.WriteFile("passport.png", png), m.WriteFile("Q&A.png", png+"shot")
	images := func(request int) int { return len(m.Model.Wait(t, request).Fresh().Images()) }

	result := piped(m, "+ see "+secret, "run", `compare Q\&A.png with /gone.png`)
	want(t, result, 0, "from m1\n", "Attached "+shot, "Not attached: /gone.png: there is no such file")
	if images(0) != 1 {
		t.Errorf("the piped prompt sent %d images", images(0))
	}

	screen := terminal.Start(t, m.Command(), 120, 30)
	screen.See("openai/m1")
	screen.Type(terminal.Paste("error: cannot open "+secret), " ", terminal.Paste(strings.ReplaceAll(shot, "&", `\&`)))
	m.Eventually("the dropped image to be read", func() bool { entries, _ := os.ReadDir(m.State + "/dropped"); return len(entries) > 0 })
	if err := os.Remove(shot); err != nil {
		t.Fatal(err)
	}
	screen.Type(" and /gone.png", terminal.Enter)
	screen.See("from m1", "attached ", "not attached: /gone.png")
	if images(1) != 1 {
		t.Errorf("the interface sent %d images", images(1))
	}
}

func TestResumeOpensTheBoard(t *testing.T) {
	m := answering(t)
	m.Output("run", "an earlier topic")
	terminal.Start(t, m.Command("resume"), 100, 30).See("an earlier topic")
}
