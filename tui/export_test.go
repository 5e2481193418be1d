package tui_test

import (
	"strings"
	"testing"

	"magi/internal/testkit/modelserver"
)

func TestExportSavesTheConversationAndReplacesNoFile(t *testing.T) {
	m := install(t, modelserver.Text("They wade."))
	m.WriteFile("notes.md", "mine")
	w := open(t, m)
	w.turn("what do herons do?", "They wade.")

	w.Type("/export notes.md\r")
	w.See("file exists")
	w.Type("/export herons.md\r")
	w.See("Saved the conversation as")
	if saved := m.ReadFile("herons.md"); !strings.Contains(saved, "what do herons do?") || !strings.Contains(saved, "They wade.") || m.ReadFile("notes.md") != "mine" {
		t.Errorf("it saved %q", saved)
	}
	w.Type("/export\r")
	w.Gone("Saved the conversation")
	w.See("the conversation")
}
