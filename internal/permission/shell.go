package permission

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxScriptBytes bounds the parser's work and depth. A longer command is asked.
const maxScriptBytes = 16 << 10

// plainCommand is a program with its arguments, and nothing that the shell computes.
type plainCommand struct {
	words []word
	// inputs are the files that it is given with <.
	inputs []word
	// after is the index of a command that must have succeeded, in the same
	// shell, just before this one runs; -1 if there is none.
	after int
}

// word is an argument, without its quotes.
type word struct {
	text string
	// pattern is set if the shell makes other words of it, by a glob or braces.
	pattern *syntax.Word
}

// Commands returns the words of each command in a script. It reports false if
// the script does more than join plain commands, or has a glob.
func Commands(script string) (commands [][]string, ok bool) {
	for _, c := range parse(script, "~") {
		if !all(c.words, word.exact) {
			return nil, false
		}
		commands = append(commands, texts(c.words))
	}
	return commands, len(commands) > 0
}

func (w word) exact() bool { return w.pattern == nil }

func texts(words []word) []string {
	list := make([]string, len(words))
	for i, w := range words {
		list[i] = w.text
	}
	return list
}

// parse returns a script's commands if it only joins plain ones with ; && || |
// and parentheses, and writes to no file. Otherwise it returns none.
func parse(script, home string) []plainCommand {
	file, err := parseShell(script)
	p := parser{home: home}
	if err != nil || !p.statements(file.Stmts) {
		return nil
	}
	return p.commands
}

func parseShell(script string) (*syntax.File, error) {
	// Parsers differ on control characters: this one drops a CR or NUL that bash
	// keeps. They also differ on whether a backslash continues a comment or a word.
	switch {
	case len(script) > maxScriptBytes:
		return nil, errTooLong
	case strings.ContainsFunc(script, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }),
		strings.Contains(script, "\\\n") && strings.Contains(script, "#"),
		strings.Count(script, "\\\n") != strings.Count(script, " \\\n"):
		return nil, errControl
	}
	return syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
}

type parser struct {
	home     string
	commands []plainCommand
}

func (p *parser) statements(list []*syntax.Stmt) bool {
	return all(list, func(s *syntax.Stmt) bool {
		_, ok := p.statement(s, -1)
		return ok
	})
}

// statement adds the commands of s, which follows the success of command after.
// It returns the command whose success that of s implies, or -1.
func (p *parser) statement(s *syntax.Stmt, after int) (last int, ok bool) {
	inputs, ok := p.redirects(s.Redirs)
	if !ok || s.Background || s.Coprocess || s.Disown || s.Negated {
		return -1, false
	}
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		words, ok := p.call(cmd)
		p.commands = append(p.commands, plainCommand{words: words, inputs: inputs, after: after})
		return len(p.commands) - 1, ok
	case *syntax.BinaryCmd:
		left, leftOK := p.statement(cmd.X, after)
		switch cmd.Op {
		case syntax.AndStmt:
			last, ok = p.statement(cmd.Y, left)
			return last, ok && leftOK && len(inputs) == 0
		case syntax.OrStmt:
			after = -1
		default: // both sides of a pipe start where it does
		}
		_, ok = p.statement(cmd.Y, after)
		return -1, ok && leftOK && len(inputs) == 0
	case *syntax.Subshell:
		return -1, len(inputs) == 0 && p.statements(cmd.Stmts)
	default:
		return -1, false
	}
}

func (p *parser) call(call *syntax.CallExpr) (words []word, ok bool) {
	if len(call.Args) == 0 || !all(call.Assigns, p.harmlessVariable) {
		return nil, false
	}
	for _, arg := range call.Args {
		w, ok := p.word(arg)
		if !ok {
			return nil, false
		}
		words = append(words, w)
	}
	return words, words[0].exact()
}

// harmlessVariable knows the variables that only change how a program reports or what it builds for.
func (p *parser) harmlessVariable(assign *syntax.Assign) bool {
	if assign.Index != nil || assign.Array != nil || assign.Value == nil {
		return false
	}
	value, ok := p.word(assign.Value)
	return ok && madeOf(value.text, alphanumerics+"_-.,") && oneOf(assign.Name.Value,
		"CI LANG LC_ALL TZ TERM NO_COLOR FORCE_COLOR CGO_ENABLED GOOS GOARCH RUST_BACKTRACE RUST_LOG PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE")
}

// redirects returns the files that are read, if nothing is written but /dev/null.
func (p *parser) redirects(list []*syntax.Redirect) (inputs []word, ok bool) {
	for _, r := range list {
		target, ok := p.word(r.Word)
		if !ok || !target.exact() || r.N != nil && r.N.Value != "1" && r.N.Value != "2" {
			return nil, false
		}
		switch r.Op {
		case syntax.RdrOut, syntax.AppOut:
			ok = target.text == devNull
		case syntax.DplOut:
			ok = target.text == "1" || target.text == "2"
		case syntax.RdrIn:
			ok = target.text == devNull || !strings.HasPrefix(target.text, "/dev/") // bash opens a connection for /dev/tcp
			inputs = append(inputs, target)
		default:
			ok = false
		}
		if !ok {
			return nil, false
		}
	}
	return inputs, true
}

// word reports false for one that could expand to anything, or run code as it does.
func (p *parser) word(w *syntax.Word) (word, bool) {
	var whole, unquoted strings.Builder
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			whole.WriteString(part.Value)
			unquoted.WriteString(part.Value)
		case *syntax.SglQuoted:
			if part.Dollar {
				return word{}, false
			}
			whole.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, ok := inner.(*syntax.Lit)
				if !ok || part.Dollar {
					return word{}, false
				}
				whole.WriteString(lit.Value)
			}
		default:
			return word{}, false
		}
	}
	bare := unquoted.String()
	_, inBraces, _ := strings.Cut(bare, "{")
	inBraces = inBraces[:max(0, strings.LastIndex(inBraces, "}"))]
	braces := strings.Contains(inBraces, ",") || strings.Contains(inBraces, "..")
	switch {
	case braces && strings.ContainsAny(whole.String(), "$`~"), // braces expand first, and can assemble an expansion
		strings.Contains(inBraces, ".."), // a range can be huge, or pass through punctuation
		strings.Contains(bare, "$"),      // zsh expands more after a dollar than bash does
		strings.HasPrefix(bare, "~") && bare != "~" && !strings.HasPrefix(bare, "~/"):
		return word{}, false
	case braces || strings.ContainsAny(bare, "*?["):
		return word{text: whole.String(), pattern: w}, true
	}
	fields, err := expand.Fields(&expand.Config{Env: expand.ListEnviron("HOME=" + p.home)}, w)
	if err != nil || len(fields) != 1 {
		return word{}, false
	}
	return word{text: fields[0]}, true
}

const (
	devNull       = "/dev/null"
	alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

func madeOf(text, characters string) bool { return strings.Trim(text, characters) == "" }

func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
