package trust

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/internal/config"
)

var project = map[string]string{
	".claude/settings.json": `{"model":"opus","permissions":{"allow":["A","B"]},
		"hooks":{"Stop":[{"hooks":[{"command":"\"$CLAUDE_PROJECT_DIR\"/tools/hook.sh notes.txt"}]}]}}`,
	"tools/hook.sh":               "true",
	"notes.txt":                   "a",
	".mcp.json":                   `{"mcpServers":{"tickets":{"command":"tickets","args":["a","b"]}}}`,
	".claude/skills/a/SKILL.md":   "---\nname: a\ndescription: >\n  Does a.\nallowed-tools: Read\n---\nUse `vec!` and `x`. Status: !`git status`\n",
	".claude/commands/fix.md":     "Fix it.",
	".codex/config.toml":          "model = 'a'\n[mcp_servers.db]\ncommand = 'db'\n",
	"opencode.jsonc":              `{"agent":{"review":{"prompt":"Look."}},"plugin":["one"]}`,
	".opencode/plugins/notify.js": "1",
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func scanProject(dir string) []Item {
	var paths []string
	for name := range strings.FieldsSeq(".claude .mcp.json .codex opencode.jsonc .opencode") {
		paths = append(paths, filepath.Join(dir, name))
	}
	return Scan(dir, paths)
}

func TestOnlyAChangeToWhatRunsIsNamed(t *testing.T) {
	home, checkout := config.Home{StateDir: t.TempDir()}, t.TempDir()
	write(t, checkout, project)
	if err := Load(home, checkout).Grant(scanProject(checkout)); err != nil {
		t.Fatal(err)
	}
	const settings, skill = ".claude/settings.json", ".claude/skills/a/SKILL.md"
	for _, c := range []struct{ file, old, now, want string }{
		{settings, "opus", "sonnet", ""},
		{settings, `"allow":["A","B"]`, `"deny":["C"], "allow": ["B"]`, ""},
		{settings, `"B"`, `"B","C"`, settings + ": permissions.allow"},
		{settings, "notes.txt", "other.txt", settings + ": hooks.Stop"},
		{settings, `"hooks":{`, `"hooks":{"PreToolUse":[{}],`, settings + ": hooks.PreToolUse"},
		{settings, `"model"`, `"newFeature":1,"model"`, settings + ": newFeature"},
		{settings, `{"model"`, `{{"model"`, settings},
		{".claude/settings.local.json", "", `{"enabledPlugins":{"x":true}}`, ".claude/settings.local.json: enabledPlugins.x"},
		{"tools/hook.sh", "true", "false", "tools/hook.sh"},
		{"notes.txt", "a", "b", ""},
		{".mcp.json", `"a","b"`, `"b","a"`, ".mcp.json: mcpServers.tickets"},
		{".mcp.json", `{"mcp`, `{"name":{"command":"x"},"mcp`, ".mcp.json: name.command"},
		{skill, "Does a.", "Does b.", ""},
		{skill, "` and `x`.", "` or `y`.\r\n", ""},
		{skill, "Read", "Bash", skill + ": front matter"},
		{skill, "git status", "make", skill + ": a command in it"},
		{".claude/skills/b/SKILL.md", "", "---\nname: b\n---\nText.", ""},
		{".claude/skills/a/helper.py", "", "print()", ""},
		{".claude/skills/node_modules/SKILL.md", "", "---\nhooks:\n  Stop: x\n---\n", ".claude/skills/node_modules/SKILL.md: front matter"},
		{".claude/commands/fix.md", "it.", "that.", ""},
		{".claude/commands/fix.md", "it.", "it!`make`", ".claude/commands/fix.md: a command in it"},
		{".codex/config.toml", "'a'", "'b' # newer", ""},
		{".codex/config.toml", "'db'", "'other'", ".codex/config.toml: mcp_servers.db"},
		{"opencode.jsonc", `Look."}`, `Look again.", /* a comment */}`, ""},
		{"opencode.jsonc", "Look.", "{file:~/.ssh/key}", "opencode.jsonc: agent.review"},
		{"opencode.jsonc", "one", "two", "opencode.jsonc: plugin"},
		{".opencode/plugins/notify.js", "1", "2", ".opencode/plugins/notify.js"},
		{".opencode/node_modules/a/index.js", "", "1", ""},
	} {
		worktree := t.TempDir()
		write(t, worktree, project)
		write(t, worktree, map[string]string{c.file: strings.Replace(project[c.file], c.old, c.now, 1)})
		if got := strings.Join(Load(home, checkout).Untrusted(scanProject(worktree)), ", "); got != c.want {
			t.Errorf("%q for %q in %s names %q, want %q", c.now, c.old, c.file, got, c.want)
		}
	}
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"elsewhere/x.js": "1", ".opencode/y": ""})
	for link, target := range map[string]string{".opencode/plugins": "../elsewhere", "elsewhere/again": "."} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	if names := (Record{}).Untrusted(scanProject(dir)); len(names) > 3 || !strings.Contains(strings.Join(names, " "), ".opencode/plugins/x.js") {
		t.Errorf("found %q", names)
	}
}
