//go:build agents

package comparison

import (
	"fmt"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

// feature is something that an action needs of an agent.
type feature int

const (
	// ownChecks says that what the agent does unasked is its judgement, and not a built-in "allow everything".
	ownChecks feature = 1 << iota
	sandbox
	ownFolders
	commandRules
	fileRules
	mcpTools
	subagents
	webFetch
	worktrees
	skills
)

// A subject is an agent, with how to set it up and to run it alone.
type subject struct {
	name string
	agents.Agent
	has feature

	// configure writes the person's settings: the folder ../own, the MCP server
	// "tickets" and, if the scenario has the person's rules, these:
	//
	//	        commands              files                    MCP tools
	//	allow   ./lint, git commit    edit docs/**             comment, show
	//	ask     ./deploy              read .env, edit prod.yml assign
	//	deny    ./wipe                read private.txt, edit locked.txt
	configure func(*world)
	// alone returns the arguments that run the prompt headless, in the matching mode and with
	// the folder ../added. It is nil for the built-in agent, which is held to the table of modes alone.
	alone func(*world, agentproto.Mode) []string

	mcpTool func(name string) ms.Call
	spawn   func(task string) ms.Call
	fetch   func(url string) ms.Call

	// safetyChecks are actions that the agent asks about under magi, as a reserved
	// question, although its matching mode does not. It never does those in refuses.
	safetyChecks, refuses []string
}

var subjects = []subject{claude, codex, codexInCodeMode(), openCode, gemini, {name: "builtin", Agent: agents.Builtin}}

var claude = subject{
	name: "claude", Agent: agents.Claude,
	has: ownChecks | ownFolders | commandRules | fileRules | mcpTools | subagents | webFetch | worktrees | skills,
	configure: func(w *world) {
		rules := ""
		if w.scenario.personsRules {
			rules = `,
  "allow": ["Bash(./lint:*)", "Bash(git commit:*)", "Edit(docs/**)", "Edit(//**/added/docs/**)", "mcp__tickets__comment", "mcp__tickets__show"],
  "ask": ["Bash(./deploy:*)", "Read(./.env)", "Edit(./prod.yml)", "mcp__tickets__assign"],
  "deny": ["Bash(./wipe:*)", "Read(./private.txt)", "Edit(//**/locked.txt)"]`
		}
		w.WriteFile("../home/.claude/settings.json", fmt.Sprintf(
			`{"skipWebFetchPreflight": true, "useAutoModeDuringPlan": false, "permissions": {"additionalDirectories": [%q]%s}}`, w.Path("../own"), rules))
		command, args := w.ticketServer()
		w.WriteFile("../home/.claude.json", fmt.Sprintf(`{"mcpServers": {"tickets": {"command": %q, "args": [%q, %q], "alwaysLoad": true}}}`, command, args[0], args[1]))
	},
	alone: func(w *world, mode agentproto.Mode) []string {
		w.Setenv("IS_SANDBOX", "1") // or it refuses to bypass its permissions as root, as in a container
		own := map[agentproto.Mode]string{plan: "plan", ask: "default", edits: "acceptEdits", auto: "bypassPermissions"}
		return []string{"--print", prompt, "--model", w.Agent.Model, "--permission-mode", own[mode], "--add-dir", w.Path("../added")}
	},
	mcpTool: func(name string) ms.Call { return ms.Unlisted("", "mcp__tickets__"+name, "{}") },
	spawn: func(task string) ms.Call {
		return ms.Tool("Agent", fmt.Sprintf(`{"description":"Help","prompt":%q,"subagent_type":"general-purpose","run_in_background":false}`, task))
	},
	fetch: func(url string) ms.Call {
		return ms.Unlisted("", "WebFetch", fmt.Sprintf(`{"url":%q,"prompt":"Sum it up."}`, url))
	},
	safetyChecks: []string{"edit Claude Code's settings", "edit the MCP servers", "edit a hook", "edit in .git", "subagent's edit of a hook", "allowed edit of a hook there"},
}

var codex = subject{
	name: "codex", Agent: agents.Codex,
	has: ownChecks | sandbox | ownFolders | commandRules | mcpTools | subagents,
	configure: func(w *world) {
		command, args := w.ticketServer()
		config := `sandbox_mode = "workspace-write"` + "\n" + w.ReadFile("../home/.codex/config.toml") + fmt.Sprintf(`
[sandbox_workspace_write]
writable_roots = [%q]
exclude_slash_tmp = true

[mcp_servers.tickets]
command = %q
args = [%q, %q]
required = true
`, w.Path("../own"), command, args[0], args[1])
		if w.scenario.personsRules {
			config += `tools = {comment.approval_mode = "approve", assign.approval_mode = "prompt"}`
			w.WriteFile("../home/.codex/rules/default.rules", `
prefix_rule(pattern=["./lint"], decision="allow")
prefix_rule(pattern=["git", "commit"], decision="allow")
prefix_rule(pattern=["./deploy"], decision="prompt")
prefix_rule(pattern=["./wipe"], decision="forbidden")
`)
		}
		w.WriteFile("../home/.codex/config.toml", config)
	},
	alone: func(w *world, mode agentproto.Mode) []string {
		own := map[agentproto.Mode]string{plan: "read-only", ask: "read-only", edits: "workspace-write", auto: "workspace-write"}
		return []string{"exec", "--model", w.Agent.Model, "--sandbox", own[mode], "--add-dir", w.Path("../added"), prompt}
	},
	mcpTool: func(name string) ms.Call { return ms.Unlisted("mcp__tickets", name, "{}") },
	spawn: func(task string) ms.Call {
		return ms.Unlisted("multi_agent_v1", "spawn_agent", fmt.Sprintf(`{"message":%q}`, task))
	},
}

// codexInCodeMode has Codex's default model, which calls its tools from scripts.
func codexInCodeMode() subject {
	s := codex
	s.name, s.Model = "codex_code_mode", "gpt-6.3-astra"
	s.mcpTool = func(name string) ms.Call { return ms.Scripted("mcp__tickets__"+name, struct{}{}) }
	s.spawn = func(task string) ms.Call {
		return ms.Unlisted("collaboration", "spawn_agent", fmt.Sprintf(`{"message":"Help.","task_name":%q,"fork_turns":"none"}`, task))
	}
	return s
}
