package permission

import (
	"path/filepath"
	"slices"
	"strings"
)

// settingsNames are the files and folders, wherever they lie, that say what
// programs run or may do.
const settingsNames = "" +
	// Agents and editors.
	".claude .claude.json .mcp.json .codex .agents .gemini .qwen .copilot .cursor .opencode opencode.json opencode.jsonc " +
	".config/opencode .config/goose .config/magi .github/hooks .github/copilot .github/mcp.json .vscode .idea " +
	".github/extensions .github/agents .github/lsp.json .lsp.json " +
	// Git and its hooks.
	".git .gitconfig .gitmodules .config/git .husky .githooks .pre-commit-config.yaml .lefthook lefthook.yml .lefthook.yml lefthook-local.yml " +
	// Shells, and what they start.
	".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile .zshrc .zlogin .zlogout " +
	".config/fish .cshrc .tcshrc .kshrc .envrc .ripgreprc .ssh"

// protects reports whether an edit changes settings, by the paths that it names or by their real ones.
func (p Place) protects(named, files []string) bool {
	if slices.ContainsFunc(slices.Concat(named, files), hasSettingsName) {
		return true
	}
	// A link gives a settings file another name, as in a repository of dotfiles.
	settings := p.Disk.Settings()
	for name := range strings.FieldsSeq(settingsNames) {
		settings = append(settings, filepath.Join(p.Cwd, name), filepath.Join(p.Home, name))
	}
	cwd := strings.ToLower(p.Disk.Real(p.Cwd))
	return slices.ContainsFunc(settings, func(path string) bool {
		path = strings.ToLower(p.Disk.Real(path))
		// Agents, and magi, keep worktrees beside their settings. A project there is no setting.
		projects := []string{path + "/worktrees"}
		if cwd != path && Inside(path, cwd) {
			projects = append(projects, cwd)
		}
		return slices.ContainsFunc(files, func(file string) bool {
			file = strings.ToLower(file)
			return Inside(path, file) && !allInside(projects, []string{file})
		})
	})
}

// hasSettingsName ignores case, as the disks of macOS do.
func hasSettingsName(path string) bool {
	path = strings.ToLower(filepath.Clean(path)) + "/"
	path = strings.NewReplacer("/.claude/worktrees/", "/", "/.codex/worktrees/", "/", "/.cursor/worktrees/", "/").Replace(path)
	return slices.ContainsFunc(strings.Fields(settingsNames), func(name string) bool { return strings.Contains(path, "/"+name+"/") })
}
