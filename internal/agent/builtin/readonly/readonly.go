// Package readonly decides whether a shell command provably changes nothing.
//
// It knows a short list of programs and of shell syntax, and says no to all
// else. A wrong no costs the person one question; a wrong yes runs a command
// that nobody approved.
package readonly

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// maxScript bounds the parser's work and depth. Nobody reads a file with a longer command.
const maxScript = 4 << 10

// Command reports whether running script in sh or bash only reads.
func Command(script string) bool {
	// Parsers differ on control characters: this one drops a CR or NUL that bash keeps.
	if len(script) > maxScript || strings.ContainsFunc(script, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return false
	}
	if strings.Contains(script, "\\\n") { // and on whether it continues a comment
		return false
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	var c checker
	// Git runs programs that a repository's config names, so it is trusted only
	// in the repository that the person chose.
	return c.statements(file.Stmts) && (!slices.Contains(c.ran, "cd") || !slices.Contains(c.ran, "git"))
}

type checker struct{ ran []string }

func (c *checker) statements(list []*syntax.Stmt) bool { return all(list, c.statement) }

func (c *checker) statement(s *syntax.Stmt) bool {
	if s.Background || s.Coprocess || s.Disown || !all(s.Redirs, harmlessRedirect) {
		return false
	}
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		return len(cmd.Assigns) == 0 && c.call(cmd.Args)
	case *syntax.BinaryCmd:
		return c.statement(cmd.X) && c.statement(cmd.Y)
	case *syntax.Subshell:
		return c.statements(cmd.Stmts)
	default:
		return false
	}
}

func (c *checker) call(words []*syntax.Word) bool {
	args := make([]string, len(words))
	exact := true
	for i, word := range words {
		text, kind := read(word)
		if kind == computed || i == 0 && kind != literal {
			return false
		}
		args[i], exact = text, exact && kind == literal
	}
	if len(args) == 0 {
		return false
	}
	c.ran = append(c.ran, args[0])
	// A pattern can expand to an option, given a file named like one.
	return readsWhateverItsArguments(args[0]) || exact && readsWith(args[0], args[1:])
}

func harmlessRedirect(r *syntax.Redirect) bool {
	target, kind := read(r.Word)
	if kind != literal || r.N != nil && r.N.Value != "1" && r.N.Value != "2" {
		return false
	}
	switch r.Op {
	case syntax.RdrOut, syntax.AppOut:
		return target == "/dev/null"
	case syntax.DplOut:
		return target == "1" || target == "2"
	case syntax.RdrIn:
		return !strings.HasPrefix(target, "/dev/") // bash opens a connection for /dev/tcp
	default:
		return false
	}
}

// wordKind says how much is known about what a word will expand to.
type wordKind int

const (
	literal  wordKind = iota // exactly its text
	pattern                  // some words, by a glob, braces or escapes
	computed                 // anything, and expanding it may run code
)

func read(word *syntax.Word) (string, wordKind) {
	var text strings.Builder
	kind := literal
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if strings.ContainsAny(part.Value, `*?[{\`) {
				kind = pattern
			}
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", computed
			}
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, ok := inner.(*syntax.Lit)
				if !ok || part.Dollar {
					return "", computed
				}
				// Backslashes stay. The shell drops one only before $ ` " or \,
				// and none of those makes a word into an option.
				text.WriteString(lit.Value)
			}
		default:
			return "", computed
		}
	}
	if kind == pattern && strings.ContainsAny(text.String(), "$`") && strings.Contains(text.String(), "{") {
		return "", computed // braces expand first, and can assemble an expansion
	}
	return text.String(), kind
}

func all[T any](list []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(list, func(v T) bool { return !ok(v) })
}
