//go:build agents

package tui_test

import (
	"strings"
	"testing"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// The built-in agent asks no questions, needs no trust and never retries by itself.
func TestTrustQuestionsAndRetryOnClaudeCode(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Claude)
	m.Model.Script(
		ms.Calls(ms.Question("Which colour?", "Red", "Blue")),
		ms.Calls(ms.Question("Which shade?", "Light", "Dark")),
		ms.Calls(ms.Tool("AskUserQuestion", `{"questions":[
			{"question":"Which rooms?","header":"Rooms","multiSelect":true,"options":[
				{"label":"Hall","description":"a"},{"label":"Attic","description":"b"},{"label":"Cellar","description":"c"}]},
			{"question":"When?","header":"Day","multiSelect":false,"options":[
				{"label":"Today","description":"d"},{"label":"Tomorrow","description":"e"}]}]}`)),
		ms.Error(529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, "Retry-After", "3"),
		ms.Text("Painted."))
	m.WriteFile(".claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
	w := launch(t, m, "-m", "claude/"+agents.Claude.Model, "paint it")
	if s := w.See("Trust this folder?", ".claude", armed); s.Has("--trust") {
		t.Errorf("the question names a flag:\n%s", s.Text)
	}
	w.Type(esc)
	if w.draft("paint it"); exists(m.Path("hooked")) {
		t.Fatal("the folder's hook ran without trust")
	}
	w.Type(enter)
	w.See("Trust this folder?", armed)
	w.Type(enter)

	w.See("Which colour?", "2. Blue", armed)
	w.Type("2", enter)
	w.See("Which shade?", armed)
	w.Type("like the sea", enter)
	w.See("Rooms (1 of 2)", "space tick")
	w.Type(" ", down, down, " ", enter)
	w.See("Day (2 of 2)")
	w.Type("2", enter)
	w.See("Retrying in 0:0", "attempt 1")
	w.finished("Painted.")
	results := m.Model.Wait(t, 3).Text(ms.RoleTool)
	for _, want := range []string{"Blue", "like the sea", "Hall, Cellar", "Tomorrow"} {
		if !strings.Contains(results, want) {
			t.Errorf("the answers lack %q: %s", want, results)
		}
	}
}

func TestCtrlBAndTheProjectsCommandsOnClaudeCode(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Claude)
	m.Model.Script(ms.Calls(ms.Shell("echo $$ >pid; exec sleep 300")), ms.Text("It goes on."))
	m.WriteFile(".claude/commands/fix-issue.md", "Fix issue $ARGUMENTS.\n")
	w := launch(t, m, "-m", "claude/"+agents.Claude.Model, "--mode", "auto", "--trust")
	w.See("Claude Code · ")
	w.Type("/fix-i")
	w.See("/fix-issue")
	w.Type(tab, "7", enter)
	w.See("ctrl+b to the background")
	pid := pidIn(m, "pid")
	w.Type(ctrl('b'))
	w.finished("It goes on.")
	w.See("1 task still running")
	if !alive(pid) || !strings.Contains(m.Model.Wait(t, 0).Text(), "Fix issue 7.") {
		t.Error("the command was ended, or the project's own was not expanded")
	}
	w.Type(ctrl('c'))
	w.See("Stopped")
}

func TestCodexListsInitAndKeepsItsTodosInSight(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Codex)
	m.Model.Script(ms.Calls(ms.Tool("update_plan", `{"plan":[{"step":"Look","status":"completed"},{"step":"Write","status":"in_progress"}]}`)),
		ms.Text(strings.Repeat("filler\n", 60)+"Begun."))
	w := launch(t, m, "-m", "codex/"+agents.Codex.Model)
	w.See("Codex · ")
	w.Type("/ini")
	w.See("AGENTS.md")
	w.turn("", "Begun.")
	w.See("To do", "1 of 2 done", "● Write")
}
