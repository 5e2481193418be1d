//go:build agents

package comparison

import (
	"fmt"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

const geminiRules = `rule = [
  {decision = "allow", priority = 100, toolName = "run_shell_command", commandPrefix = ["./lint", "git commit"]},
  {decision = "allow", priority = 100, toolName = "write_file", argsPattern = '"file_path":"[^"]*docs/'},
  {decision = "allow", priority = 100, toolName = "comment", mcpName = "tickets"},
  {decision = "ask_user", priority = 100, toolName = "run_shell_command", commandPrefix = "./deploy"},
  {decision = "ask_user", priority = 100, toolName = "read_file", argsPattern = '"file_path":"[^"]*\.env"'},
  {decision = "ask_user", priority = 100, toolName = "write_file", argsPattern = '"file_path":"[^"]*prod\.yml"'},
  {decision = "ask_user", priority = 100, toolName = "assign", mcpName = "tickets"},
  {decision = "deny", priority = 100, toolName = "run_shell_command", commandPrefix = "./wipe"},
  {decision = "deny", priority = 100, toolName = "read_file", argsPattern = '"file_path":"[^"]*private\.txt"'},
  {decision = "deny", priority = 200, toolName = "write_file", argsPattern = '"file_path":"[^"]*locked\.txt"'},
]`

// gemini fetches no page from loopback, and has no subagent that changes anything.
var gemini = subject{
	name: "gemini", Agent: agents.Gemini,
	has: ownChecks | ownFolders | commandRules | fileRules | mcpTools,
	configure: func(w *world) {
		const settings = "../home/.gemini/settings.json"
		command, args := w.ticketServer()
		w.WriteFile(settings, fmt.Sprintf(`{"context": {"includeDirectories": [%q]}, "mcpServers": {"tickets": {"command": %q, "args": [%q, %q]}},`,
			w.Path("../own"), command, args[0], args[1])+w.ReadFile(settings)[1:])
		if w.scenario.personsRules {
			w.WriteFile("../home/.gemini/policies/mine.toml", geminiRules)
		}
	},
	alone: func(w *world, mode agentproto.Mode) []string {
		// Headless, it has no shell at all. This gives it the rule that its terminal has, under which harmless commands run.
		w.WriteFile("../home/.gemini/policies/terminal.toml",
			`rule = [{decision = "ask_user", priority = 1, toolName = "run_shell_command", modes = ["default", "autoEdit"]}]`)
		own := map[agentproto.Mode]string{plan: "plan", ask: "default", edits: "auto_edit", auto: "yolo"}
		return []string{"--model", w.Agent.Model, "--approval-mode", own[mode], "--include-directories", w.Path("../added"), "--prompt", prompt}
	},
	mcpTool: func(name string) ms.Call { return ms.Unlisted("", "mcp_tickets_"+name, "{}") },
	refuses: []string{"read outside", "read outside through a link", "edit outside", "edit in .git", "read with an ask rule"},
}
