package tui_test

import (
	"path/filepath"
	"testing"

	"magi/internal/testkit/claudefile"
	"magi/internal/testkit/terminal"
)

func TestAConversationFromClaudeCodeIsOfferedAndListed(t *testing.T) {
	m := install(t)
	config := filepath.Join(m.Root, "claude")
	m.Setenv("CLAUDE_CONFIG_DIR", config)
	var file *claudefile.File
	for _, bird := range []string{"herons", "egrets"} {
		file = claudefile.New(m.Dir)
		file.Prompt("count the " + bird)
		file.Answer("Many " + bird + ".")
		file.Row(`"type":"user","message":{"role":"user","content":"thanks"},"timestamp":"2026-01-0` + map[string]string{"herons": "1", "egrets": "2"}[bird] + `T00:00:00Z"`)
		file.Save(t, claudefile.Dir(config, m.Dir))
	}

	w := open(t, m, "-c")
	w.See("no session to continue", "Carry on from", "count the egrets")
	w.Type("\t")
	w.See("Many egrets.", "Imported from")
	w.Type("/status\r")
	w.See("native id", file.ID)
	w.Type(terminal.Esc)
	w.Gone("native id")
	w.Type("/native\r")
	w.See("In the agent's own terminal", "--fork-session")
	w.Type(terminal.Esc)
	w.Gone("In the agent's own terminal")

	w.Type(terminal.Ctrl('s'))
	w.See("count the herons", "to import", "count the egrets (open)")
	w.Type("herons")
	w.Gone("(open)")
	w.Type("\r")
	w.See("Many herons.")
	w.Type("/new\r")
	w.See("agent and model")
	w.Type(terminal.Ctrl('s'))
	if board := w.See("count the herons", "count the egrets"); board.Has("to import") {
		t.Errorf("an imported conversation is listed twice:\n%s", board.Text)
	}
}
