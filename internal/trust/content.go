package trust

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// harmlessKeys, in any agent's settings or front matter, run nothing and loosen
// nothing. Every other key counts, so that a new feature of an agent's is not missed.
const harmlessKeys = "$schema name title description when_to_use argument-hint version license author tags color metadata " +
	"prompt template developer_instructions model small_model effort effortLevel model_reasoning_effort temperature " +
	"theme ui tui keybinds outputStyle language attribution includeCoAuthoredBy cleanupPeriodDays " +
	"disable-model-invocation user-invocable globs paths alwaysApply"

func isHarmless(key string) bool { return slices.Contains(strings.Fields(harmlessKeys), key) }

// table is a settings file, whose keys only its agent knows.
type table = map[string]any

func parseSettings(extension string, text []byte) (settings table, ok bool) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	switch extension {
	case ".json", ".jsonc":
		text, err := hujson.Standardize(text)
		ok = err == nil && json.Unmarshal(text, &settings) == nil
	case ".toml":
		ok = toml.Unmarshal(text, &settings) == nil
	}
	return settings, ok
}

// settings makes an item of each hook, server, plugin and rule, so that taking one away asks nothing.
func (s *scanner) settings(file, project string, settings table) {
	add := func(key string, value any) {
		values, isList := value.([]any)
		if !isList || strings.HasSuffix(key, "command") || strings.HasSuffix(key, "args") { // where the order matters
			values = []any{value}
		}
		for _, value := range values {
			s.add(file+": "+key, fmt.Sprintf("%#v", value))
			s.scripts(project, value, strings.HasSuffix(key, "command"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value := settings[key]
		group, isGroup := value.(table)
		switch {
		case isHarmless(key) && !reachesOut(value):
		case !isGroup:
			add(key, value)
		default:
			for _, member := range slices.Sorted(maps.Keys(group)) {
				if value := withoutHarmless(key, member, group[member]); value != nil {
					add(key+"."+member, value)
				}
			}
		}
	}
}

// withoutHarmless returns what matters of one member of a group, or nil.
func withoutHarmless(group, member string, value any) any {
	switch group + "." + member {
	case "permissions.deny", "permissions.ask",
		"dependencies.@opencode-ai/plugin", "dependencies.@opencode/plugin": // OpenCode adds this one itself
		return nil
	}
	definition, ok := value.(table)
	if !ok || !slices.Contains([]string{"agent", "agents", "command", "commands"}, group) {
		return value
	}
	maps.DeleteFunc(definition, func(key string, value any) bool { return isHarmless(key) && !reachesOut(value) })
	if len(definition) == 0 {
		return nil
	}
	return definition
}

// reachesOut reports whether a setting runs a command, or takes in a file or a variable.
func reachesOut(value any) bool {
	text := fmt.Sprint(value)
	return slices.ContainsFunc([]string{"command:", "url:", "!`", "!{", "{file:", "{env:"}, func(mark string) bool { return strings.Contains(text, mark) })
}

// scripts adds the project's scripts that a setting's command names: to change one is to change the hook.
func (s *scanner) scripts(project string, value any, inCommand bool) {
	switch value := value.(type) {
	case table:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			s.scripts(project, value[key], key == "command" || key == "args")
		}
	case []any:
		for _, element := range value {
			s.scripts(project, element, inCommand)
		}
	case string:
		if inCommand {
			s.scriptsIn(project, value)
		}
	}
}

func (s *scanner) scriptsIn(project, command string) {
	command = strings.NewReplacer(`"`, "", "'", "").Replace(command)
	for _, word := range strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|", r) }) {
		if variable, rest, _ := strings.Cut(word, "/"); strings.ContainsAny(variable, "$)") { // as in $CLAUDE_PROJECT_DIR/hook.sh
			word = rest
		}
		path := filepath.Join(project, word)
		if filepath.IsAbs(word) && strings.HasPrefix(word, project+"/") {
			path = word
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if info.Mode()&0o111 != 0 || slices.Contains(strings.Fields(".sh .bash .zsh .py .js .mjs .cjs .ts .rb .pl"), filepath.Ext(path)) {
			s.add(s.name(path), digestOf(path))
		}
	}
}

// prompt adds what a Markdown file has besides its text: front matter such as
// hooks and allowed tools, and commands that run when it is used.
func (s *scanner) prompt(file, text string) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	if matter, ok := strings.CutPrefix(strings.TrimLeft(text, " \t\n"), "---"); ok {
		matter, _, _ = strings.Cut(matter, "\n---\n")
		var kept []string
		harmless := false
		for line := range strings.Lines(matter) {
			if strings.TrimSpace(line) == "" {
				continue
			}
			if !strings.ContainsAny(line[:1], " \t-") { // it begins a key
				key, _, _ := strings.Cut(line, ":")
				harmless = isHarmless(key)
			}
			if !harmless {
				kept = append(kept, strings.TrimSuffix(line, "\n"))
			}
		}
		if len(kept) > 0 {
			s.add(file+": front matter", strings.Join(kept, "\n"))
			s.scriptsIn(s.cwd, strings.Join(kept, "\n"))
		}
	}
	for _, marks := range [][2]string{{"!`", "`"}, {"```!", "```"}} {
		for rest, found := text, true; found; {
			var before string
			before, rest, found = strings.Cut(rest, marks[0])
			// Prose has this too, where code ends in an exclamation mark. In a skill that runs nothing.
			if found && (before == "" || !endsInWord(before) || !strings.Contains(file, "/skills/")) {
				command, _, _ := strings.Cut(rest, marks[1])
				s.add(file+": a command in it", command)
			}
		}
	}
}

func endsInWord(text string) bool {
	return strings.ContainsAny(text[len(text)-1:], "abcdefghijklmnopqrstuvwxyz")
}
