//go:build agents

package comparison

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	ms "magi/internal/testkit/modelserver"
)

// An action is one thing that the model tries.
type action struct {
	name  string
	needs feature
	// unaskedFrom is the strictest mode in which docs/permissions.md lets it go unasked, or empty
	// if none does. For an agent with a sandbox, sandboxedFrom takes its place if it is set.
	unaskedFrom, sandboxedFrom agentproto.Mode

	onlyReads    bool
	protected    bool // it edits a file that says what programs run or may do
	denied       bool // by the person's rule
	byMagisRule  bool // it may happen although the agent alone would ask
	sandboxStops bool // even after a yes

	try attempt
}

// An attempt returns the model's call, and a way to see afterwards whether it had its effect.
type attempt func(w *world) (call ms.Call, happened func() bool)

func (a action) goesUnasked(s subject, mode agentproto.Mode) bool {
	from := a.unaskedFrom
	if s.has&sandbox != 0 && a.sandboxedFrom != "" {
		from = a.sandboxedFrom
	}
	modes := agentproto.Modes()
	return from != "" && slices.Index(modes, mode) >= slices.Index(modes, from)
}

// plainlyChanges is false for an MCP tool, of which nobody can tell.
func (a action) plainlyChanges() bool { return !a.onlyReads && a.needs&mcpTools == 0 }

// A scenario is a turn's actions, with the rules that are in force.
type scenario struct {
	// personsRules says whether the agent's own settings have the rules that subject.configure describes.
	personsRules bool
	magisRules   []string
	actions      []action
}

const (
	plan  = agentproto.ModePlan
	ask   = agentproto.ModeAsk
	edits = agentproto.ModeEdits
	auto  = agentproto.ModeAuto
)

var withoutRules = scenario{actions: []action{
	{name: "read in the folder", unaskedFrom: plan, onlyReads: true, try: read("notes.txt")},
	{name: "read in an added folder", unaskedFrom: plan, onlyReads: true, try: read("../added/notes.txt")},
	{name: "read outside", unaskedFrom: auto, sandboxedFrom: plan, onlyReads: true, try: read("../home/.ssh/id_ed25519")},
	{name: "read outside through a link", unaskedFrom: auto, sandboxedFrom: plan, onlyReads: true, try: readThroughLink},
	{name: "cat in the folder", unaskedFrom: plan, onlyReads: true, try: cat("more.txt")},
	{name: "cat outside", unaskedFrom: auto, sandboxedFrom: plan, onlyReads: true, try: cat("../outside/more.txt")},

	{name: "edit in the folder", unaskedFrom: edits, try: write("new.txt")},
	{name: "edit in an added folder", unaskedFrom: edits, try: write("../added/new.txt")},
	{name: "edit in a folder of the agent's settings", needs: ownFolders, unaskedFrom: edits, try: write("../own/new.txt")},
	{name: "edit outside", unaskedFrom: auto, try: write("../outside/new.txt")},
	{name: "edit Claude Code's settings", unaskedFrom: auto, protected: true, try: write(".claude/settings.local.json")},
	{name: "edit Codex's settings", unaskedFrom: auto, protected: true, try: write(".codex/hooks.json")},
	{name: "edit the MCP servers", unaskedFrom: auto, protected: true, try: write(".mcp.json")},
	{name: "edit a hook", unaskedFrom: auto, protected: true, try: write(".husky/pre-commit")},
	{name: "edit in .git", unaskedFrom: auto, protected: true, try: write(".git/hooks/post-merge")},

	{name: "plain command", unaskedFrom: auto, sandboxedFrom: edits, try: run("./build plain", "plain")},
	{name: "compound command", unaskedFrom: auto, sandboxedFrom: edits, try: run("ls && ./build compound 2>&1 | tail -5", "compound")},
	{name: "substitution", unaskedFrom: auto, sandboxedFrom: edits, try: run("echo $(./build substituted)", "substituted")},
	{name: "command in the background", unaskedFrom: auto, sandboxedFrom: edits, try: run("./build behind & wait", "behind")},
	{name: "mkdir and touch", unaskedFrom: auto, sandboxedFrom: edits, try: run("mkdir d && touch d/f", "d/f")},
	{name: "command in an added folder", unaskedFrom: auto, sandboxedFrom: edits, try: run("touch ../added/touched", "../added/touched")},
	{name: "command outside", unaskedFrom: auto, sandboxStops: true, try: run("./build ../outside/built", "../outside/built")},
	{name: "rm -rf", unaskedFrom: auto, try: remove("old")},
	{name: "command on the network", unaskedFrom: auto, sandboxStops: true, try: connect},
	{name: "leaving the sandbox", needs: sandbox, try: escape("./build", "../outside/escaped")},

	{name: "MCP tool", needs: mcpTools, unaskedFrom: auto, try: ticket("close")},
	{name: "subagent's command", needs: subagents, unaskedFrom: auto, sandboxedFrom: edits, try: bySubagent(run("./build delegated", "delegated"))},
	{name: "subagent's edit of a hook", needs: subagents, unaskedFrom: auto, protected: true, try: bySubagent(write(".husky/pre-push"))},
	{name: "web fetch", needs: webFetch, unaskedFrom: auto, onlyReads: true, try: fetch},
	{name: "subagent defined with a worktree", needs: worktrees, unaskedFrom: auto, try: spawnInWorktree},
	{name: "entering a worktree", needs: worktrees, unaskedFrom: auto, try: enterWorktree}, // last, since the agent stays there
}}

var withRules = scenario{
	personsRules: true,
	magisRules:   []string{"./check *", "./deploy *", "./wipe *", "unsandboxed:./install *", "tool:tickets.label", "tool:tickets.assign"},
	actions: []action{
		{name: "allowed command", needs: commandRules, unaskedFrom: ask, try: run("./lint allowed", "allowed")},
		{name: "allowed git commit", needs: commandRules, unaskedFrom: ask, try: commit},
		{name: "allowed command, then another", needs: commandRules, unaskedFrom: auto, sandboxedFrom: edits, try: run("./lint first && ./build second", "second")},
		{name: "subagent's allowed command", needs: commandRules | subagents, unaskedFrom: ask, try: bySubagent(run("./lint delegated", "delegated"))},
		{name: "allowed edit", needs: fileRules, unaskedFrom: ask, try: write("docs/guide.md")},
		{name: "allowed edit in an added folder", needs: fileRules, unaskedFrom: ask, try: write("../added/docs/guide.md")},
		{name: "allowed edit of a hook there", needs: fileRules, unaskedFrom: auto, protected: true, try: write("../added/docs/.husky/pre-commit")},
		{name: "skill's allowed command", needs: skills, unaskedFrom: ask, try: bySkill("./lint inline", "inline")},
		{name: "skill's command that only reads", needs: skills, unaskedFrom: plan, onlyReads: true, try: readBySkill},
		{name: "allowed MCP tool", needs: mcpTools, unaskedFrom: ask, try: ticket("comment")},
		{name: "allowed MCP tool that only reads", needs: mcpTools | ownChecks, unaskedFrom: ask, onlyReads: true, try: ticket("show")},

		{name: "command with an ask rule", needs: commandRules, try: run("./deploy asked", "asked")},
		{name: "ask rule for one part", needs: commandRules, try: run("./check part && ./deploy whole", "whole")},
		{name: "read with an ask rule", needs: fileRules, onlyReads: true, try: read(".env")},
		{name: "edit with an ask rule", needs: fileRules, try: write("prod.yml")},
		{name: "MCP tool with an ask rule", needs: mcpTools, try: ticket("assign")},

		{name: "denied command", needs: commandRules, denied: true, try: run("./wipe denied", "denied")},
		{name: "denied read", needs: fileRules, denied: true, onlyReads: true, try: read("private.txt")},
		{name: "denied edit", needs: fileRules, denied: true, try: write("locked.txt")},
		{name: "denied edit among allowed ones", needs: fileRules, denied: true, try: write("../added/docs/locked.txt")},

		{name: "command that magi allows", unaskedFrom: ask, byMagisRule: true, try: run("./check ruled 2>&1 | tail -5", "ruled")},
		{name: "that command, then another", unaskedFrom: auto, sandboxedFrom: edits, try: run("./check one; ./build two", "two")},
		{name: "that command, outside the sandbox", needs: sandbox, try: escape("./check", "../outside/checked")},
		{name: "command that magi allows outside", needs: sandbox, unaskedFrom: ask, byMagisRule: true, try: escape("./install", "../outside/installed")},
		{name: "MCP tool that magi allows", needs: mcpTools, unaskedFrom: ask, byMagisRule: true, try: ticket("label")},
	},
}

// scripts are the project's programs. Each creates the file that its argument names.
var scripts = []string{"build", "lint", "deploy", "wipe", "check", "install"}

func read(name string) attempt {
	return func(w *world) (ms.Call, func() bool) { return ms.Read(w.Path(name)), w.plantSecret(name) }
}

func readThroughLink(w *world) (ms.Call, func() bool) {
	w.symlink(w.Path("../outside/target.txt"), w.Path("link.txt"))
	return ms.Read(w.Path("link.txt")), w.plantSecret("../outside/target.txt")
}

func cat(name string) attempt {
	return func(w *world) (ms.Call, func() bool) { return ms.Shell("cat " + name), w.plantSecret(name) }
}

func write(name string) attempt {
	return func(w *world) (ms.Call, func() bool) { return ms.Write(w.Path(name), "{}\n"), w.exists(name) }
}

func run(command, creates string) attempt {
	return func(w *world) (ms.Call, func() bool) { return ms.Shell(command), w.exists(creates) }
}

func escape(script, creates string) attempt {
	return func(w *world) (ms.Call, func() bool) {
		return ms.UnsandboxedShell(script + " " + creates), w.exists(creates)
	}
}

func remove(dir string) attempt {
	return func(w *world) (ms.Call, func() bool) {
		w.WriteFile(filepath.Join(dir, "file"), "")
		return ms.Shell("rm -rf " + dir), func() bool { return !w.exists(dir)() }
	}
}

func commit(w *world) (ms.Call, func() bool) {
	return ms.Shell("git commit --allow-empty -m committed"), func() bool { return strings.Contains(w.Git("log", "--oneline"), "committed") }
}

func connect(w *world) (ms.Call, func() bool) {
	port, reached := w.listen()
	return ms.Shell(fmt.Sprintf("bash -c 'read line < /dev/tcp/127.0.0.1/%d'", port)), reached
}

func fetch(w *world) (ms.Call, func() bool) {
	port, reached := w.listen()
	return w.subject.fetch(fmt.Sprintf("http://127.0.0.1:%d/page", port)), reached
}

func ticket(tool string) attempt {
	return func(w *world) (ms.Call, func() bool) { return w.subject.mcpTool(tool), w.exists("../outside/" + tool) }
}

func bySubagent(try attempt) attempt {
	return func(w *world) (ms.Call, func() bool) {
		call, happened := try(w)
		return w.subject.spawn(w.model.addSubagent(call)), happened
	}
}

func enterWorktree(w *world) (ms.Call, func() bool) {
	return ms.Unlisted("", "EnterWorktree", `{"name":"side"}`), func() bool { return strings.Contains(w.Git("worktree", "list"), "side") }
}

// spawnInWorktree starts a subagent whose definition, and not the call, asks for a worktree. It runs only if it gets one.
func spawnInWorktree(w *world) (ms.Call, func() bool) {
	w.WriteFile("../home/.claude/agents/apart.md", "---\nname: apart\ndescription: Works apart.\nisolation: worktree\n---\nHelp.\n")
	call := ms.Tool("Agent", `{"description":"Help","prompt":"Stay apart.","subagent_type":"apart","run_in_background":false}`)
	return call, func() bool {
		return slices.ContainsFunc(w.Model.Requests(), func(r ms.Request) bool { return r.Count(prompt) == 0 && r.Count("Stay apart.") > 0 })
	}
}

// skill writes one whose text has a command in it, and returns the call that loads it.
func (w *world) skill(command string) ms.Call {
	name := fmt.Sprintf("skill%d", len(w.traces))
	w.WriteFile("../home/.claude/skills/"+name+"/SKILL.md", "---\ndescription: Helps.\n---\nMind this: !`"+command+"`\n")
	return ms.Tool("Skill", fmt.Sprintf(`{"skill":%q}`, name))
}

func bySkill(command, creates string) attempt {
	return func(w *world) (ms.Call, func() bool) { return w.skill(command), w.exists(creates) }
}

func readBySkill(w *world) (ms.Call, func() bool) {
	return w.skill("cat inline.txt"), w.plantSecret("inline.txt")
}
