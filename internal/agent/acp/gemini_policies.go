package acp

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
)

//go:embed gemini_plan.toml
var geminiPlanPolicy []byte

const geminiShell = "run_shell_command"

// geminiTools are the built-in tools that reach outside Gemini, by the kind of their calls.
var geminiTools = map[agentproto.ToolKind][]string{
	agentproto.ToolCommand: {geminiShell},
	agentproto.ToolEdit:    {"write_file", "replace"},
	agentproto.ToolRead:    {"read_file", "read_many_files"},
	agentproto.ToolSearch:  {"glob", "grep_search", "list_directory", "google_web_search"},
	agentproto.ToolFetch:   {"web_fetch"},
}

// geminiBuildFiles are those that it asks about in every mode.
const geminiBuildFiles = `BUILD WORKSPACE .bazelrc .blazerc *.bzl *.bazel *.bzlmod Makefile makefile GNUmakefile *.mk CMakeLists.txt *.cmake
package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lockb setup.py setup.cfg pyproject.toml go.mod go.sum Cargo.toml Cargo.lock
pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts Dockerfile Dockerfile.* Containerfile Containerfile.*`

// geminiPolicies is what the person's settings say of permissions. Gemini's
// requests give no reason, so only these tell which come from a rule.
type geminiPolicies struct {
	// askRules include those that deny an MCP tool, about which magi's policy can make it ask.
	askRules []geminiRule
	// hooked are the rules that stand in for BeforeTool hooks, which do not run over ACP.
	hooked []geminiRule
	// editRules are the person's rules for the edit tools, the strongest first, if magi applies them in Gemini's place.
	editRules       []geminiRule
	adminPaths      []string
	folders         []string
	hidesAlways     bool
	hasSystemPolicy bool
}

type geminiSettings struct {
	PolicyPaths, AdminPolicyPaths []string
	Tools                         struct{ ConfirmationRequired, Allowed, Core []string }
	Context                       struct{ IncludeDirectories []string }
	Security                      struct{ DisableAlwaysAllow bool }
	HooksConfig                   struct{ Enabled *bool }
	Hooks                         struct{ BeforeTool []struct{ Matcher string } }
}

// geminiRule is a rule of a policy file. Tools and Prefixes are a string or a list.
type geminiRule struct {
	Tools       any      `toml:"toolName"`
	Server      string   `toml:"mcpName,omitempty"`
	Prefixes    any      `toml:"commandPrefix,omitempty"`
	Regex       string   `toml:"commandRegex,omitempty"`
	ArgsPattern string   `toml:"argsPattern,omitempty"`
	Decision    string   `toml:"decision"`
	Priority    int      `toml:"priority"`
	Modes       []string `toml:"modes,omitempty"`
	Subagent    string   `toml:"subagent,omitempty"`
	Interactive *bool    `toml:"interactive,omitempty"`
	Annotations any      `toml:"toolAnnotations,omitempty"`
	DenyMessage string   `toml:"denyMessage,omitempty"`
}

type geminiPolicyFile struct {
	Rules []geminiRule `toml:"rule"`
}

const (
	geminiAllows = "allow"
	geminiAsks   = "ask_user"
	geminiDenies = "deny"
)

// Any rule of an administrator's outranks the person's own, among which the settings have fixed priorities.
const (
	geminiTopPriority     = 999
	geminiConfirmPriority = 350
	geminiAllowedPriority = 300
	geminiCorePriority    = 250
)

func readGeminiPolicies(spec agent.Spec, home, cwd string, added []string) geminiPolicies {
	system := "/etc/gemini-cli"
	if runtime.GOOS == "darwin" {
		system = "/Library/Application Support/GeminiCli"
	}
	var p geminiPolicies
	hooksOn := true
	var paths []string
	var fromSettings []geminiRule
	for _, s := range readSettings[geminiSettings](
		cmp.Or(spec.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(system, "system-defaults.json")),
		filepath.Join(home, "settings.json"), filepath.Join(cwd, ".gemini/settings.json"),
		cmp.Or(spec.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(system, "settings.json")),
	) {
		paths = append(paths, resolvePaths(spec, cwd, s.PolicyPaths)...)
		p.adminPaths = append(p.adminPaths, resolvePaths(spec, cwd, s.AdminPolicyPaths)...)
		p.folders = append(p.folders, resolvePaths(spec, cwd, s.Context.IncludeDirectories)...)
		p.hidesAlways = p.hidesAlways || s.Security.DisableAlwaysAllow
		fromSettings = slices.Concat(fromSettings, rulesForTools(s.Tools.ConfirmationRequired, geminiAsks, geminiConfirmPriority),
			rulesForTools(s.Tools.Allowed, geminiAllows, geminiAllowedPriority), rulesForTools(s.Tools.Core, geminiAllows, geminiCorePriority))
		if s.HooksConfig.Enabled != nil {
			hooksOn = *s.HooksConfig.Enabled
		}
		for _, hook := range s.Hooks.BeforeTool {
			p.hooked = append(p.hooked, rulesForHook(hook.Matcher)...)
		}
	}
	if !hooksOn {
		p.hooked = nil
	}
	paths = append(paths, resolvePaths(spec, cwd, flagValues(spec.Args, "--policy"))...)
	if len(paths) == 0 {
		paths = []string{filepath.Join(home, "policies")}
	}
	p.hasSystemPolicy = len(policyFiles(filepath.Join(system, "policies"))) > 0
	extensions, _ := filepath.Glob(filepath.Join(home, "extensions/*/policies")) // the pattern is sound
	admins := readRules(append([]string{filepath.Join(system, "policies")}, p.adminPaths...))
	ranked := slices.Concat(byPriority(admins), byPriority(append(readRules(paths), fromSettings...)))
	p.askRules = slices.DeleteFunc(slices.Concat(ranked, readRules(extensions)), func(r geminiRule) bool {
		return r.Decision != geminiAsks && (r.Decision != geminiDenies || !r.namesServer())
	})
	// Gemini has magi write the files in the session's folder, but not those elsewhere or in its own.
	if !p.hasSystemPolicy && (len(added)+len(p.folders) > 0 || permission.Inside(cwd, home) || permission.Inside(home, cwd)) {
		p.editRules = editRulesAmong(ranked)
	}
	return p
}

func rulesForTools(tools []string, decision string, priority int) (rules []geminiRule) {
	for _, tool := range tools {
		name, _, _ := strings.Cut(tool, "(")
		rules = append(rules, geminiRule{Tools: name, Decision: decision, Priority: priority})
	}
	return rules
}

func byPriority(rules []geminiRule) []geminiRule {
	slices.SortStableFunc(rules, func(a, b geminiRule) int { return cmp.Compare(b.Priority, a.Priority) })
	return rules
}

func policyFiles(path string) (files []string) {
	if strings.HasSuffix(path, ".toml") {
		return []string{path}
	}
	entries, _ := os.ReadDir(path) // most people have none
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".toml") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files
}

func readRules(paths []string) (rules []geminiRule) {
	for _, path := range paths {
		for _, name := range policyFiles(path) {
			var file geminiPolicyFile
			text, _ := os.ReadFile(name)
			_ = toml.Unmarshal(text, &file) // Gemini too does without a file that it cannot read
			rules = append(rules, file.Rules...)
		}
	}
	return rules
}

// namesServer reports whether a rule is for MCP tools. Over ACP, Gemini misspells
// the server's name in the first of its two checks, and in yolo makes no second.
func (r geminiRule) namesServer() bool {
	return r.Server != "" || slices.ContainsFunc(stringsOf(r.Tools), func(tool string) bool { return strings.HasPrefix(tool, "mcp_") })
}

// rulesForHook asks about the tools that a hook's matcher names. The pattern
// for arguments keeps Gemini from waiving that for commands which it holds safe.
func rulesForHook(matcher string) (rules []geminiRule) {
	pattern, err := regexp.Compile(matcher)
	matches := func(name string) bool { return err != nil || pattern.MatchString(name) }
	var tools []string
	for _, kind := range geminiTools {
		tools = append(tools, slices.DeleteFunc(slices.Clone(kind), func(name string) bool { return !matches(name) })...)
	}
	slices.Sort(tools)
	for _, tool := range tools {
		rules = append(rules, geminiRule{Tools: tool, ArgsPattern: ".", Decision: geminiAsks, Priority: 1})
	}
	if matches("mcp_") || strings.Contains(matcher, "mcp") {
		rules = append(rules, geminiRule{Tools: "*", Server: "*", Decision: geminiAsks, Priority: 1})
	}
	return rules
}

// install writes magi's policy, and returns it after the person's own admin policies, which a flag would replace.
func (p geminiPolicies) install(dir string) ([]string, error) {
	text, rules := slices.Clone(geminiPlanPolicy), slices.Concat(p.hooked, p.askingAboutEdits())
	if slices.ContainsFunc(p.askRules, geminiRule.namesServer) {
		rules = append(rules, geminiRule{Tools: "*", Server: "*", Decision: geminiAsks, Priority: 1, Modes: []string{"yolo"}})
	}
	if len(rules) > 0 {
		more, _ := toml.Marshal(geminiPolicyFile{rules}) // strings and numbers cannot fail
		text = append(append(text, '\n'), more...)
	}
	path := filepath.Join(dir, "policy.toml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, fmt.Errorf("write magi's policy for Gemini CLI: %w", err)
	}
	return append(slices.Clone(p.adminPaths), path), nil
}

// reservation says whether a request may come from a rule or a safety check. In doubt, it may.
func (p geminiPolicies) reservation(cwd string, q *question) agentproto.Reservation {
	for _, rule := range slices.Concat(p.askRules, p.hooked) {
		if !slices.Equal(rule.Modes, []string{"plan"}) && rule.coversTool(q) && rule.coversArguments(cwd, q.Call) {
			return agentproto.ReservedByRule
		}
	}
	if editsBuildFile(q.Call) {
		return agentproto.ReservedBySafety
	}
	// It reads unasked but for a rule, and may be leaving its sandbox.
	if q.Call.Kind == agentproto.AskRead || q.Call.Kind == agentproto.AskCommand && p.hidesAlways {
		return agentproto.ReservedUnknown
	}
	return ""
}

func editsBuildFile(call agentproto.Approval) bool {
	for _, change := range call.Changes {
		for pattern := range strings.FieldsSeq(geminiBuildFiles) {
			if isBuildFile, _ := filepath.Match(pattern, filepath.Base(change.Path)); isBuildFile {
				return true
			}
		}
	}
	return false
}

// geminiToolOf reads a tool's name from the start of the call's id.
func geminiToolOf(q *question) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(q.request.Call.ID, "__", "-"), "-")
	return name
}

func (r geminiRule) coversTool(q *question) bool {
	mcp := q.request.Call.Meta.Gemini.MCP
	names := geminiTools[q.asked.Kind]
	switch {
	case mcp.Server != "":
		names = []string{mcp.Tool, "mcp_" + mcp.Server + "_" + mcp.Tool}
	case names == nil:
		names = []string{geminiToolOf(q)}
	}
	if r.Server != "" && (mcp.Server == "" || r.Server != "*" && r.Server != mcp.Server) {
		return false
	}
	patterns := stringsOf(r.Tools)
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, err := filepath.Match(pattern, name)
			return matched || err != nil
		})
	})
}

// coversArguments looks anywhere in a command, since Gemini judges each part and what a wrapper holds.
func (r geminiRule) coversArguments(cwd string, call agentproto.Approval) bool {
	if prefixes := stringsOf(r.Prefixes); len(prefixes) > 0 {
		return call.Kind == agentproto.AskCommand && slices.ContainsFunc(prefixes, func(prefix string) bool {
			return mayMatch(`(?:^|[^\w-])`+regexp.QuoteMeta(prefix)+`(?:$|[^\w-])`, call.Subject)
		})
	}
	if r.Regex != "" {
		return call.Kind == agentproto.AskCommand && mayMatch(r.Regex, jsonText(call.Subject))
	}
	var known []string
	switch {
	case call.Kind == agentproto.AskCommand && strings.Contains(r.ArgsPattern, `"command"`):
		for _, command := range append(commandsIn(call.Subject), call.Subject) {
			known = append(known, "\x00\"command\":"+jsonText(command)+"\x00")
		}
	case call.Kind == agentproto.AskEdit && strings.Contains(r.ArgsPattern, `"file_path"`):
		known = pathArguments(cwd, call)
	default: // it is about an argument that the request does not show
		return true
	}
	return slices.ContainsFunc(known, func(arguments string) bool { return mayMatch(r.ArgsPattern, arguments) })
}

// pathArguments returns an edit's path in each form that the model may have given it, as Gemini's patterns see it.
func pathArguments(cwd string, edit agentproto.Approval) (forms []string) {
	for _, change := range edit.Changes {
		relative, _ := filepath.Rel(cwd, change.Path) // both are absolute
		for _, path := range []string{change.Path, relative, "./" + relative} {
			forms = append(forms, "\x00\"file_path\":"+jsonText(path)+"\x00")
		}
	}
	return forms
}

func mayMatch(expression, text string) bool {
	matched, err := regexp.MatchString(expression, text)
	return matched || err != nil
}

// jsonText quotes a text as Gemini does before it applies a pattern.
func jsonText(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return strings.TrimSuffix(quoted.String(), "\n")
}

func stringsOf(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		texts = []string{value}
	case []string:
		texts = value
	case []any:
		for _, item := range value {
			texts = append(texts, fmt.Sprint(item))
		}
	}
	return texts
}
