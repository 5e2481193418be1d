//go:build agents

package tui_test

import (
	"strings"
	"testing"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// The built-in agent asks no questions and needs no trust, so Claude Code does both.
func TestTrustAndQuestions(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Claude)
	m.Model.Script(
		ms.Calls(ms.Question("Which colour?", "Red", "Blue")),
		ms.Calls(ms.Question("Which shade?", "Light", "Dark")),
		ms.Text("Painted."))
	m.WriteFile(".claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
	w := launch(t, m, "-m", "claude/"+agents.Claude.Model, "paint it")
	w.See("Trust this folder?", ".claude", armed)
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
	w.turn("like the sea", "Painted.")
	if results := m.Model.Wait(t, 2).ToolResults(); !strings.Contains(results[0], "Blue") || !strings.Contains(results[1], "like the sea") {
		t.Errorf("the answers were %q", results)
	}
}
