package highlight

import (
	"slices"
	"strings"
	"testing"

	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// styleAt returns the style that word has in the last line of code.
func styleAt(t *testing.T, label, code, word string) theme.Style {
	t.Helper()
	lines := Lines(label, strings.Split(code, "\n"))
	last := lines[len(lines)-1]
	at := strings.Index(last.Plain(), word)
	if at < 0 {
		t.Fatalf("%s: %q is not in %q", label, word, last.Plain())
	}
	for _, span := range last {
		if at -= len(span.Text); at < 0 {
			return span.Style
		}
	}
	panic("unreachable")
}

func TestEveryLanguage(t *testing.T) {
	samples := map[string][2]string{
		"bash": {"if true; then", "then"}, "c": {"int f() {\n  return 0;", "return"}, "cpp": {"namespace a {", "namespace"},
		"csharp": {"using System;", "using"}, "css": {"a {\n  color: red;", "color"}, "diff": {"+added", "added"},
		"docker": {"FROM debian\nRUN echo hi", "echo"}, "go": {"func main() {", "func"}, "hcl": {`a = "b"`, "b"},
		"html": {"<script>\nlet a\nreturn a</script>", "return"}, "ini": {"[core]", "core"}, "java": {"return 1;", "return"},
		"javascript": {"const a = 1", "const"}, "json": {"{\n  \"a\": true", "true"}, "kotlin": {"val a = 1", "val"},
		"lua": {"local a", "local"}, "makefile": {"all:\n    echo hi", "echo"}, "php": {"echo $a;", "echo"},
		"powershell": {"if ($a) {", "if"}, "protobuf": {"message A {", "message"}, "python": {"def f():", "def"},
		"ruby": {"def f", "def"}, "rust": {"fn main() {", "fn"}, "sql": {"select 1", "select"},
		"swift": {"let a = 1", "let"}, "toml": {`a = "b"`, "b"}, "typescript": {"const a: number", "const"},
		"xml": {"<name>", "name"}, "yaml": {"key: 1", "key"}, "zig": {"const a = 1;", "const"},
	}
	for _, lang := range languages {
		sample := samples[lang.name]
		if styleAt(t, lang.name, sample[0], sample[1]) == theme.Plain {
			t.Errorf("%s: %q has no colour in %q", lang.name, sample[1], sample[0])
		}
	}
}

func TestStateCrossesLines(t *testing.T) {
	for _, c := range []struct {
		label, code, word string
		want              theme.Style
	}{
		{"Go", "/* a\nfunc */", "func", theme.Dim},
		{"go", "s := `a\nfunc", "func", theme.Green},
		{"go", "s := `a\nb`\nfunc", "func", theme.Magenta},
		{"py", "s = '''a\ndef", "def", theme.Green},
		{"py", "s = 'never closed\ndef f():", "def", theme.Magenta},
		{"ts", "s = `a\nconst", "const", theme.Green},
		{"json", "{\n\"key\": 1", "key", theme.Cyan},
		{"unknown", "func", "func", theme.Plain},
		{"", "func", "func", theme.Plain},
		{"go", "func " + strings.Repeat("x", maxLine), "func", theme.Plain},
	} {
		if got := styleAt(t, c.label, c.code, c.word); got != c.want {
			t.Errorf("%s %q: style %d, want %d", c.label, c.code, got, c.want)
		}
	}
}

func FuzzLines(f *testing.F) {
	for i := range languages {
		f.Add(uint8(i), "<a b=\"c\n/* ${`d\n''' } e: [\n\n#f <<G\n")
	}
	f.Fuzz(func(t *testing.T, language uint8, code string) {
		lines := strings.Split(code, "\n")
		got := Lines(languages[int(language)%len(languages)].name, lines)
		if !slices.EqualFunc(got, lines, func(r text.Rich, line string) bool { return r.Plain() == line }) {
			t.Fatalf("the text changed: %v", got)
		}
	})
}
