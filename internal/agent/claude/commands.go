package claude

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

// maxCommandFiles keeps a folder with a great many files from holding up the list of providers.
const maxCommandFiles = 1000

// offeredCommands leaves out those that are internal, that change the CLI's own screen,
// or that change a setting which magi keeps.
func offeredCommands(all []agentproto.Command) []agentproto.Command {
	return slices.DeleteFunc(all, func(c agentproto.Command) bool {
		return strings.HasPrefix(c.Name, "_") || slices.Contains([]string{"model", "effort", "color", "focus", "heapdump"}, c.Name)
	})
}

// ProjectCommands implements agent.CommandLister. The CLI's own list replaces this one once it runs.
func (d driver) ProjectCommands(cwd string) (commands []agentproto.Command) {
	add := func(name, path string) {
		text, exists := agent.ReadText(path)
		fields, body := frontMatter(text)
		if filepath.Base(path) == "SKILL.md" {
			name = cmp.Or(fields["name"], name)
		}
		if exists && fields["user-invocable"] != "false" {
			title, _, _ := strings.Cut(strings.TrimLeft(body, "# \t\n"), "\n")
			commands = append(commands, agentproto.Command{Name: name, Description: cmp.Or(fields["description"], title) + " (project)"})
		}
	}
	for _, dir := range d.spec.ProjectFiles(cwd, ".claude/skills") {
		skills, _ := os.ReadDir(dir) // the CLI cannot read it either
		for _, skill := range skills[:min(len(skills), maxCommandFiles)] {
			add(skill.Name(), filepath.Join(dir, skill.Name(), "SKILL.md"))
		}
	}
	for _, dir := range d.spec.ProjectFiles(cwd, ".claude/commands") {
		seen := 0
		_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, _ error) error {
			if name, ok := strings.CutSuffix(path, ".md"); ok {
				add(strings.ReplaceAll(name, "/", ":"), filepath.Join(dir, path))
			}
			seen++
			if seen == maxCommandFiles {
				return fs.SkipAll
			}
			return nil
		})
	}
	return commands
}

// frontMatter returns each top-level field of a Markdown file as one line, and the text after them.
// A YAML parser would not do: the CLI also takes a description with a bare colon in it.
func frontMatter(text string) (fields map[string]string, body string) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	matter, body, closed := strings.Cut(text, "\n---")
	if !strings.HasPrefix(matter, "---") || !closed {
		return nil, text
	}
	fields = map[string]string{}
	var key string
	for line := range strings.Lines(matter) {
		if !strings.HasPrefix(line, " ") {
			key, line, _ = strings.Cut(line, ":")
			line = strings.TrimLeft(line, " >|-")
		}
		fields[key] = strings.TrimSpace(fields[key] + " " + strings.Trim(line, " \t\n\"'"))
	}
	return fields, body
}
