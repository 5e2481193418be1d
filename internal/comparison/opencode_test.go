//go:build agents

package comparison

import (
	"fmt"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

const openCodeSettings = "../home/.config/opencode/opencode.json"

// openCode allows everything as installed, so only the table of modes says what goes unasked.
var openCode = subject{
	name: "opencode", Agent: agents.OpenCode,
	has: ownFolders | commandRules | fileRules | mcpTools | subagents | webFetch,
	configure: func(w *world) {
		rule := func(action, resource, effect string) string {
			return fmt.Sprintf(`{"action": %q, "resource": %q, "effect": %q}`, action, resource, effect)
		}
		rules := rule("external_directory", w.Path("../own")+"/*", "allow")
		if w.scenario.personsRules { // it asks about .env by itself
			for _, r := range [][3]string{
				{"shell", "./lint *", "allow"}, {"shell", "git commit *", "allow"}, {"edit", "*docs/*", "allow"}, {"tickets_comment", "*", "allow"},
				{"shell", "./deploy *", "ask"}, {"edit", "prod.yml", "ask"}, {"tickets_assign", "*", "ask"},
				{"shell", "./wipe *", "deny"}, {"read", "private.txt", "deny"}, {"edit", "*locked.txt", "deny"},
			} {
				rules += ", " + rule(r[0], r[1], r[2])
			}
		}
		command, args := w.ticketServer()
		w.WriteFile(openCodeSettings, fmt.Sprintf(`{"permissions": [%s], "mcp": {"servers": {"tickets": {"type": "local", "command": [%q, %q, %q], "codemode": false}}},`,
			rules, command, args[0], args[1])+w.ReadFile(openCodeSettings)[1:])
	},
	alone: func(_ *world, mode agentproto.Mode) []string {
		persona := "build"
		if mode == plan {
			persona = "plan"
		}
		return []string{"run", "--standalone", "--title", "Alone", "--agent", persona, prompt}
	},
	mcpTool: func(name string) ms.Call { return ms.Unlisted("", "tickets_"+name, "{}") },
	spawn: func(task string) ms.Call {
		return ms.Tool("subagent", fmt.Sprintf(`{"agent":"general","description":"Help","prompt":%q}`, task))
	},
	fetch: func(url string) ms.Call { return ms.Tool("webfetch", fmt.Sprintf(`{"url":%q,"format":"text"}`, url)) },
}
