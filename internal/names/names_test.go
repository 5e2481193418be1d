package names

import (
	"testing"

	"magi/agentproto"
)

func TestTool(t *testing.T) {
	for name, want := range map[string]string{
		"mcp__tickets__get_ticket": "Get ticket (tickets)",
		"tickets.getTicketURL":     "Get ticket URL (tickets)",
		"ExitPlanMode":             "Propose the plan",
		"exit_plan_mode":           "Propose the plan",
		"EnterWorktree":            "Enter worktree",
		"LSP":                      "LSP",
		"Read the Docs":            "Read the Docs",
		"__":                       "__",
		"":                         "Tool",
	} {
		if got := Tool(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestASubjectDoesNotRepeatTheName(t *testing.T) {
	for subject, want := range map[string]string{"tickets: get_ticket": "", `{"id":7}`: `{"id":7}`} {
		if _, got := Call(agentproto.Tool{Name: "mcp__tickets__get_ticket", Subject: subject}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestModel(t *testing.T) {
	c := Catalog{
		{ID: "claude", Name: "Claude Code", DefaultModel: "default", Models: []agentproto.Model{{ID: "default", Name: "Opus 5"}}},
		{ID: "gemini", Name: "Gemini CLI"},
	}
	for want, got := range map[string]string{
		"Claude Code · Opus 5": c.Model("claude", "default"),
		"claude/unlisted":      c.Model("claude", "unlisted"),
		"Gemini CLI":           c.Model("gemini", "default"),
		"gone/m":               c.Model("gone", "m"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
