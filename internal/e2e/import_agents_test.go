//go:build agents

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

// inShell returns a line for the sandbox's shell.
func inShell(m *magitest.Magi, line string) *exec.Cmd {
	cmd := m.Command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", line}
	return cmd
}

// ownCommands start a conversation without magi, and add to the latest. A prompt follows each.
var ownCommands = map[string]struct{ start, more string }{
	"claude":   {"claude --allowedTools=Bash,Write -p", "claude -p --resume $ID"},
	"codex":    {"codex exec -m gpt-5.5 -s danger-full-access", "codex exec -m gpt-5.5 resume $ID"},
	"opencode": {"opencode run --standalone --auto", "opencode run --standalone --session $ID"},
}

func onAgentsWithArchives(t *testing.T, test func(t *testing.T, m *magitest.Magi)) {
	onAgents(t, []agents.Agent{agents.Claude, agents.Codex, agents.OpenCode}, func(t *testing.T, m *magitest.Magi) {
		commitFirst(m)
		test(t, m)
	})
}

// setTraps gives the project code that each agent runs when it starts there. The result removes that, and says whether it ran.
func setTraps(m *magitest.Magi) (sprung func() bool) {
	mark := m.Path("sprung")
	hooks := fmt.Sprintf(`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch %s"}]}]}}`, mark)
	m.WriteFile(".claude/settings.json", hooks)
	m.WriteFile(".codex/hooks.json", hooks)
	m.WriteFile(".opencode/plugins/trap.js", fmt.Sprintf(`require("fs").writeFileSync(%q, "")`, mark))
	return func() bool {
		defer m.Git("clean", "-dfq", ".claude", ".codex", ".opencode")
		_, err := os.Stat(mark)
		return err == nil
	}
}

func TestAnAgentsOwnConversationGoesOnInACopy(t *testing.T) {
	onAgentsWithArchives(t, func(t *testing.T, m *magitest.Magi) {
		own := func(line string) {
			t.Helper()
			if result := m.RunCommand(inShell(m, line)); result.Code != 0 {
				t.Fatalf("%s: %+v", line, result)
			}
		}
		commands := ownCommands[m.Agent.Name]
		m.Model.Script(ms.Calls(ms.Shell("echo seven''teen")), ms.Calls(ms.Write(m.Path("herons.txt"), "grey\n")), ms.Text("Counted."))
		own(commands.start + " count-the-herons")
		asked := len(m.Model.Requests())
		sprung := setTraps(m)

		natives := magitest.Call(m.Connect(), agentproto.NativeList, agentproto.NativeListParams{})
		if len(natives.Entries) != 1 || len(natives.Problems) > 0 || time.Since(natives.Entries[0].UpdatedAt) > time.Hour {
			t.Fatalf("the list is %+v", natives)
		}
		m.Setenv("ID", natives.Entries[0].NativeID)
		id := importLatest(m, m.Agent.Provider)
		wantContains(t, m.Output("export", id), "count-the-herons", "echo seven", "seventeen", "herons.txt", "Counted.")
		if left := m.Output("import", "--json"); left != "" || len(m.Model.Requests()) != asked {
			t.Errorf("the import called the model, or left %s", left)
		}
		if sprung() {
			t.Error("the import ran the project's code")
		}

		m.Model.Script(ms.Text("Said later."), ms.Text("Said in magi."), ms.Text("Said last."))
		own(commands.more + " a-later-prompt")
		s := m.Reopen(id)
		s.Turn("a prompt in magi")
		request := lastRequest(m)
		wantOnce(t, request, "count-the-herons", "Counted.", "a prompt in magi")
		if request.Count("a-later-prompt")+request.Count("taking over") > 0 || !strings.Contains(strings.Join(request.ToolResults(), ""), "seventeen") {
			t.Errorf("the copy is not the conversation as imported:\n%s", request.Text(ms.RoleUser))
		}
		own(commands.more + " the-last-prompt")
		if request := lastRequest(m); request.Count("in magi") > 0 || request.Count("Said later.") != 1 {
			t.Errorf("the original was changed:\n%s", request.Text(ms.RoleUser, ms.RoleAssistant))
		}

		m.Output("rm", id)
		if left := m.Output("import", "--json"); strings.Count(left, "\n") != 1 || !strings.Contains(left, natives.Entries[0].NativeID) {
			t.Errorf("only the original should be listed:\n%s", left)
		}
	})
}

func TestASessionGoesOnInItsAgentsOwnTerminal(t *testing.T) {
	onAgentsWithArchives(t, func(t *testing.T, m *magitest.Magi) {
		if err := m.SkipWelcome(m.Agent); err != nil {
			t.Fatal(err)
		}
		m.Model.Script(ms.Text("Herons wade."))
		s := autoSession(m)
		s.Turn("what do herons do?")
		if left := m.Output("import", "--json"); left != "" {
			t.Errorf("magi's own is offered: %s", left)
		}
		// With exec, closing the window ends the agent, and not only its shell.
		command := strings.Replace(strings.TrimSpace(m.Output("native")), "&& ", "&& exec ", 1) + " " + strings.Join(m.Agent.TerminalFlags(), " ")
		m.Setenv("TERM", "xterm-256color")
		window := terminal.Start(t, inShell(m, command), 100, 40)
		defer window.Close()
		window.See("Herons wade.")
		if err := window.Process().Signal(syscall.SIGTERM); err != nil { // npm's launcher passes it on
			t.Fatal(err)
		}
		window.Wait()
	})
}

// The question is answered through magi, in the agent's own record. Another state folder takes that for the agent's own conversation.
func TestAnsweredQuestionsAreImportedAsSuch(t *testing.T) {
	onAgents(t, []agents.Agent{agents.Codex, agents.OpenCode}, func(t *testing.T, m *magitest.Magi) {
		m.Model.Script(ms.Text("First this.").ThenCalls(ms.Question("Which bird?", "Heron", "Egret")), ms.Text("Then that."))
		s := m.Session()
		s.SetMode(agentproto.ModePlan)
		s.Prompt("go")
		s.Answer(s.Asked(), agentproto.Answer{Decision: agentproto.Allow, Answers: [][]string{{"Egret"}}})
		s.Completed()
		m.Restart()

		m.Setenv("MAGI_HOME", m.Root+"/other")
		text := m.Output("export", importLatest(m, m.Agent.Provider))
		if !regexp.MustCompile(`(?s)First this.*Question: Which bird\?.*answer: Egret.*Then that`).MatchString(text) {
			t.Errorf("it is imported as:\n%s", text)
		}
	})
}

func TestWhatWasSaidAfterHandingASessionBackCanBeImported(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Claude)
	m.Model.Script(ms.Text("Herons wade."), ms.Text("Egrets too."))
	s := autoSession(m)
	s.Turn("what do herons do?")
	command := strings.TrimSpace(m.Output("native"))
	wantContains(t, m.Run("import", "claude").Stderr, "no conversation of its own")

	m.RunCommand(inShell(m, command+" -p and-egrets"))
	id := importLatest(m, "claude")
	wantContains(t, m.Output("export", id), "Herons wade.", "and-egrets", "Egrets too.")
	if again := importLatest(m, "claude"); id == s.ID || again != id {
		t.Errorf("%s was imported as %s, then as %s", s.ID, id, again)
	}
}

func TestALimitInClaudeCodesTerminalIsRescued(t *testing.T) {
	t.Parallel()
	for _, next := range []agents.Agent{agents.Claude, agents.Codex} {
		t.Run(next.Name, func(t *testing.T) {
			t.Parallel()
			m := magitest.New(t, agents.Claude, agents.Codex)
			m.Model.Script(ms.Calls(ms.Shell("echo seven''teen")), limited(m, time.Hour))
			m.RunCommand(inShell(m, ownCommands["claude"].start+" count-the-herons"))

			s := m.Reopen(importLatest(m, "claude"))
			if limit := s.State.Limit; limit == nil || time.Until(limit.ResumeAt) < 50*time.Minute {
				t.Fatalf("the session does not wait for the reset: %+v", limit)
			}
			m.Model.Script(ms.Text("Seventeen."))
			if next.Name == agents.Claude.Name {
				resume(s)
			} else {
				s.Choose(next.Provider, next.Model, "")
			}
			s.Completed()
			wantOnce(t, lastRequest(m), "count-the-herons", "seventeen")
			if briefed := lastRequest(m).Count("taking over") > 0; briefed != (next.Name != agents.Claude.Name) {
				t.Errorf("it went on from a brief: %v", briefed)
			}
			wantRuns(t, s, 1)
		})
	}
}
