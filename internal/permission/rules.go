package permission

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"magi/agentproto"
)

// anyArguments ends a command's pattern, or a tool's.
const anyArguments = "*"

var (
	errTooLong = errors.New("it is too long")
	errControl = errors.New("it has a control character")
)

// ParseRule reads a rule as a person writes it. The error has the text and the cause.
func ParseRule(text string) (agentproto.Rule, error) {
	rule := agentproto.Rule{Kind: agentproto.RuleCommand, Pattern: strings.TrimSpace(text)}
	if kind, pattern, found := strings.Cut(rule.Pattern, ":"); found && kind != "" && madeOf(kind, alphanumerics) {
		rule = agentproto.Rule{Kind: agentproto.RuleKind(strings.ToLower(kind)), Pattern: strings.TrimSpace(pattern)}
	}
	return CleanRule(rule)
}

// CleanRule checks a rule, and gives it the one spelling under which it is listed and revoked.
func CleanRule(rule agentproto.Rule) (agentproto.Rule, error) {
	pattern, err := cleanPattern(rule)
	if err != nil {
		return agentproto.Rule{}, agentproto.Errorf(agentproto.CodeInvalidParams, "the rule %.200q: %v", rule.String(), err)
	}
	return agentproto.Rule{Kind: rule.Kind, Pattern: pattern}, nil
}

func cleanPattern(rule agentproto.Rule) (string, error) {
	switch pattern := rule.Pattern; {
	case len(pattern) > maxScriptBytes:
		return "", errTooLong
	case strings.ContainsFunc(pattern, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return "", errControl
	case pattern == "":
		return "", errors.New(`it names nothing; write one such as "make test *"`)
	}
	switch rule.Kind {
	case agentproto.RuleCommand, agentproto.RuleUnsandboxed:
		return cleanCommandPattern(rule.Pattern)
	case agentproto.RuleTool:
		if name := strings.TrimSuffix(rule.Pattern, anyArguments); toolKey(name) == "" || strings.Contains(name, anyArguments) {
			return "", errors.New("it needs a tool's name, or the start of one followed by *")
		}
	case agentproto.RuleDelegate:
		if !madeOf(rule.Pattern, alphanumerics+"-_") {
			return "", errors.New(`it needs one provider's name, as in "delegate:codex"`)
		}
	case agentproto.RuleRead, agentproto.RuleEdit:
		if strings.Contains(rule.Pattern, anyArguments) {
			return "", errors.New("it needs a file or a folder, with no *; a folder covers all that is in it")
		}
		return filepath.Clean(rule.Pattern), nil
	default:
		return "", fmt.Errorf("%q is not read, edit, tool, delegate or unsandboxed", rule.Kind)
	}
	return rule.Pattern, nil
}

func cleanCommandPattern(pattern string) (string, error) {
	if tool, _, found := strings.Cut(pattern, "("); found && tool != "" && madeOf(tool, alphanumerics) && strings.HasSuffix(pattern, ")") {
		return "", errors.New(`write a command by itself, as in "make test *", or a rule such as "read:docs" or "tool:WebFetch"`)
	}
	if strings.HasPrefix(pattern, anyArguments) {
		return "", errors.New("it must begin with a program; to allow everything, use auto mode")
	}
	file, err := parseShell(pattern)
	if err != nil {
		return "", err
	}
	commands := parse(pattern, "~")
	if len(commands) > 1 {
		return "", errors.New("it joins several commands; write a rule for each")
	}
	var call *syntax.CallExpr
	if len(commands) == 1 && len(file.Stmts[0].Redirs) == 0 {
		call, _ = file.Stmts[0].Cmd.(*syntax.CallExpr)
	}
	if call == nil || len(call.Assigns) > 0 {
		return "", errors.New("it must be a program and its arguments, with no variable, substitution or redirect")
	}
	if prefix, _ := cutWildcard(commands[0].words); !all(prefix, word.exact) {
		return "", errors.New(`* may only be the last word, after a space, as in "make test *"; quote any other * ? [ or {`)
	}
	var words []string
	for _, arg := range call.Args {
		words = append(words, pattern[arg.Pos().Offset():arg.End().Offset()])
	}
	return strings.Join(words, " "), nil
}

func cutWildcard(words []word) (prefix []word, open bool) {
	if last := words[len(words)-1]; !last.exact() && last.text == anyArguments {
		return words[:len(words)-1], true
	}
	return words, false
}

func (p Policy) patterns(kinds ...agentproto.RuleKind) (patterns []string) {
	for _, rule := range p.Rules {
		if slices.Contains(kinds, rule.Kind) {
			patterns = append(patterns, rule.Pattern)
		}
	}
	return patterns
}

// paths returns what the rules of a kind name. A relative one is in the session's folder.
func (p Policy) paths(r Request, kinds ...agentproto.RuleKind) []string {
	paths := p.patterns(kinds...)
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = filepath.Join(r.cwd, path)
		}
	}
	return paths
}

// readable is the folders, and what rules open to reading.
func (p Policy) readable(r Request) []string {
	return append(p.folders(r), p.paths(r, agentproto.RuleRead, agentproto.RuleEdit)...)
}

// covers reports whether a rule allows a request, or it stays in the folders as the mode lets it.
func (p Policy) covers(r Request) bool {
	if r.LeavesSandbox && r.Kind != agentproto.AskCommand && r.Kind != agentproto.AskTool { // a tool's rule names it, wherever it runs
		return false
	}
	switch r.Kind {
	case agentproto.AskCommand:
		return p.allowsScript(r)
	case agentproto.AskRead:
		return len(r.Files) > 0 && allInside(p.readable(r), r.Files)
	case agentproto.AskEdit:
		editable := p.paths(r, agentproto.RuleEdit)
		if p.Mode == agentproto.ModeEdits {
			editable = append(editable, p.folders(r)...)
		}
		return len(r.Files) > 0 && allInside(editable, r.Files)
	case agentproto.AskTool:
		return slices.ContainsFunc(p.patterns(agentproto.RuleTool), func(pattern string) bool { return matchesTool(pattern, r.Subject) })
	case agentproto.AskDelegate:
		return slices.ContainsFunc(p.patterns(agentproto.RuleDelegate), func(name string) bool { return strings.EqualFold(name, r.Subject) })
	default:
		return false
	}
}

// allowsScript reports whether each of its commands is allowed or only reads
// where it may, and a rule has a part in that.
func (p Policy) allowsScript(r Request) bool {
	if !r.LeavesSandbox && slices.Contains(p.patterns(agentproto.RuleExact), r.Subject) && allInside(p.folders(r), []string{r.dir}) {
		return true
	}
	ruled := false
	for _, c := range r.script {
		switch {
		case p.allowsCommand(r, c):
			ruled = true
		case !p.readsInPlace(r, c):
			return false
		case !r.LeavesSandbox && !allInside(p.folders(r), slices.Concat(c.dirs, c.files)):
			ruled = true
		}
	}
	return ruled
}

func (p Policy) readsInPlace(r Request, c command) bool {
	return c.reads && len(c.gitPrograms) == 0 && allInside(p.readable(r), slices.Concat(c.dirs, c.files))
}

// allowsCommand holds a rule to the folders, since the same words run another project's code elsewhere.
func (p Policy) allowsCommand(r Request, c command) bool {
	kinds := []agentproto.RuleKind{agentproto.RuleUnsandboxed}
	if !r.LeavesSandbox {
		kinds = append(kinds, agentproto.RuleCommand)
	}
	return allInside(p.folders(r), c.dirs) && (c.reads || allInside(p.readable(r), c.files)) &&
		slices.ContainsFunc(p.patterns(kinds...), func(pattern string) bool { return matchesCommand(pattern, c.words, r.home) })
}

func matchesCommand(pattern string, words []word, home string) bool {
	// Most rules are for another program, which shows without parsing them.
	if program, _, _ := strings.Cut(pattern, " "); madeOf(program, alphanumerics+"-_./") && program != words[0].text {
		return false
	}
	commands := parse(pattern, home)
	if len(commands) != 1 {
		return false
	}
	prefix, open := cutWildcard(commands[0].words)
	if len(words) < len(prefix) || !slices.Equal(prefix, words[:len(prefix)]) {
		return false
	}
	rest := words[len(prefix):]
	return len(rest) == 0 || open && !slices.ContainsFunc(rest, func(arg word) bool { return namesProgram(words[0].text, arg) })
}

// namesProgram knows the common ways in which an argument has a program run
// something else. No * covers those.
func namesProgram(program string, arg word) bool {
	if !arg.exact() && (mayBeOption(arg) && strings.ContainsAny(arg.text, "{-") || strings.Contains(arg.text, "=")) {
		return true // it could expand to one
	}
	name, value, assigns := strings.Cut(arg.text, "=")
	if assigns && name != "" && madeOf(name, alphanumerics+"_.:+?!") { // a variable, as make and its like take them
		name = strings.TrimRight(name, ":+?")
		return strings.ContainsAny(value, "$`;&|<>()\n") || strings.HasSuffix(name, "!") || strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "DYLD_") ||
			oneOf(name, "SHELL .SHELLFLAGS MAKE MAKEFLAGS MAKEFILES PATH CC CXX LD AR GO GOFLAGS PYTHON NODE_OPTIONS BASH_ENV ENV")
	}
	switch filepath.Base(program) {
	case "make", "gmake":
		return hasShortOption(name, "CEf") || hasLongOption(name, "--eval --file --makefile --directory")
	case "go":
		return oneOf("-"+strings.TrimLeft(name, "-"), "-exec -toolexec -vettool -C") && isOption(name)
	case "git":
		return hasLongOption(name, "--exec --exec-path --upload-pack --receive-pack --open-files-in-pager --config-env")
	case "npm", "pnpm", "yarn":
		return hasLongOption(name, "--script-shell --node-options --prefix")
	case "cargo":
		return hasLongOption(name, "--config --manifest-path")
	case "find":
		return oneOf(name, "-exec -execdir -ok -okdir")
	}
	return false
}

// matchesTool ignores how each agent joins an MCP server's name to its tool's.
func matchesTool(pattern, name string) bool {
	start, open := strings.CutSuffix(pattern, anyArguments)
	if !open {
		return toolKey(pattern) == toolKey(name)
	}
	return strings.HasPrefix(toolKey(name)+" ", toolKey(start)+" ")
}

// toolKey gives mcp__tickets__get, tickets_get and tickets/get one spelling, and WebFetch and web_fetch another.
func toolKey(name string) string {
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(parts) > 0 && parts[0] == "mcp" {
		parts = parts[1:]
	}
	key := strings.Join(parts, " ")
	if oneOf(strings.Join(parts, ""), "webfetch websearch") {
		key = strings.Join(parts, "")
	}
	return key
}
