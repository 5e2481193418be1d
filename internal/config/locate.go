package config

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// mistakeError is a value that is good TOML but makes no sense.
type mistakeError struct{ key, reason string }

func (e *mistakeError) Error() string { return e.key + ": " + e.reason }

func mistakef(key, format string, args ...any) error {
	return &mistakeError{key: key, reason: fmt.Sprintf(format, args...)}
}

// locate words an error as file:line: key: reason. It quotes no line of the
// file, which may hold a secret.
func locate(path string, text []byte, err error) error {
	keys := keyLines(text)
	line, key, reason := 1, "", strings.TrimPrefix(err.Error(), "toml: ")

	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ = unknown.Errors[0].Position()
		key, reason = strings.Join(unknown.Errors[0].Key(), "."), "there is no such key"
	} else if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = syntax.Position()
		key, reason = keyAt(keys, text, line), plainly(reason)
		if !utf8.Valid(bytes.Split(text, []byte("\n"))[line-1]) {
			key, reason = "", "it is not UTF-8; save the file in that encoding"
		}
	} else if mistake, ok := errors.AsType[*mistakeError](err); ok {
		key, reason = mistake.key, mistake.reason
		line = lineOf(keys, key)
	}
	if key != "" {
		reason = key + ": " + reason
	}
	return fmt.Errorf("%s:%d: %s", path, line, reason)
}

// plainly rewords a mismatch of types, which the decoder gives in Go's terms.
func plainly(reason string) string {
	wanted := map[string]string{
		"bool": "true or false", "string": "text in quotes", "int64": "a whole number", "[]string": `a list such as ["a", "b"]`,
		"agentproto.Mode": "text in quotes", "config.Type": "text in quotes", "config.Duration": `a duration such as "90s"`,
	}
	if _, goType, mismatch := strings.Cut(reason, " of type "); mismatch && wanted[goType] != "" {
		return "it must be " + wanted[goType]
	}
	return reason
}

type keyLine struct {
	key  string
	line int
}

// keyLines lists the tables and keys of a document, as far as it can be parsed.
func keyLines(text []byte) []keyLine {
	var parser unstable.Parser
	parser.Reset(text)
	var keys []keyLine
	table := ""
	for parser.NextExpression() {
		node := parser.Expression()
		var parts []string
		line := 0
		for key := node.Key(); key.Next(); {
			parts = append(parts, string(key.Node().Data))
			line = parser.Shape(key.Node().Raw).Start.Line
		}
		key := strings.Join(parts, ".")
		if node.Kind == unstable.KeyValue {
			key = table + key
		} else {
			table = key + "."
		}
		keys = append(keys, keyLine{key, line})
	}
	return keys
}

// keyAt returns the key whose value includes a line.
func keyAt(keys []keyLine, text []byte, line int) string {
	key, from := "", 0
	for _, candidate := range keys {
		if candidate.line <= line {
			key, from = candidate.key, candidate.line
		}
	}
	// The parser never reported the expression in which it failed.
	lines := strings.Split(string(text), "\n")
	for n := min(line, len(lines)); n > from; n-- {
		if name, _, found := strings.Cut(lines[n-1], "="); found && !strings.Contains(name, "#") {
			return strings.ToValidUTF8(strings.TrimSpace(name), "?")
		}
	}
	if from != line && line >= len(lines) {
		return ""
	}
	return key
}

// lineOf returns the line of a key, or else of the nearest table that holds it.
func lineOf(keys []keyLine, key string) int {
	for {
		for _, candidate := range keys {
			if candidate.key == key || strings.HasPrefix(candidate.key, key+".") {
				return candidate.line
			}
		}
		dot := strings.LastIndex(key, ".")
		if dot < 0 {
			return 1
		}
		key = key[:dot]
	}
}
