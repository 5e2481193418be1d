package markdown

import (
	"math/rand/v2"
	"strings"
	"testing"

	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// In these, each @ stands for a name and each # for a number.
var written = []string{
	// paths and identifiers
	"@/__@__.py", "__@__", "_@_", "_@", "@_", "@_@_@", "__@__.__@__", `C:\@\_@\*.txt`, `\\@\@`, `.\@`, "~/@", "@~", "~#~", "*@", "**@", "@*",
	"@<@>", "<@>", "<br>", "&@;", "&amp;", "&lt;", "&#39;", "@[@](@)", "@[#](@.@)", "(*@).@", "(**@)", "[]*@", `@\`,
	// globs
	"*.@", "**/*.@", "@/**", "**/@/**", "@/**/@/**/*.@", "*@*.@", "*.@.*", "*_@*", "@/*/@/*", "*", "**", `"*"`, `"**"`, "*/#",
	"*@*", "'*@*'", `"*@*"`, "(*@*)", "*@, @*", "*@ @*", "*@-@*", "*@#*", "*@?*", "-name *all*", "{@,@}*", "@.{@,@}", "!*@*", "?@*",
	// shell and C
	"@=`@`", "`@' and `@'", "$@", "${@%%.*}", "$*", "$((#*#))", "#>&1", "@>>@", "@|@", "@ || @", "<<@", "~@", "~~@", "!!", "char **@, char** @",
	// numbers, and what joins or parts letters
	"#,###.##", "~#%", "#~#", "#^#", "-#", "#)", "#e-#", "#×#", "٣*٤*٥", "می\u200cخواهم", "क्\u200dष", "#\u00a0km", "👩\u200d💻",
	// arithmetic and formulas
	"#*#*#", "#**#**#", "@*@*@", "# * # * #", "(@+#)*(@-#)*#", "(@)**#+(@)**#", "$@_#*@_#$", `\(@^#\)`, `\[@\]`, `\{@\}`, `$@\,@\\@$`, "@<#", "#.",
	// regular expressions
	`^\d+\.\d*$`, ".*@.*", "[a-z](@|@)", `[0-9](\.\d+)`, `\[.*\]`, `\*\*@\*\*`, "(@)*(@)*", `\s*@\s*`, "[^_]*_[^*]*", "[a-z](@.@)", "[^/](@/@)", "(?<@>.*)", "@+?", `\b@\b`,
}

func TestProseIsShownAsWritten(t *testing.T) {
	names := []string{"init", "x", "Value", "имя", "όνομα", "नाम", "اسم", "größe", "名前", "이름"}
	words := []string{"and", "then see", "или", "with"}
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var source strings.Builder
		source.WriteString("Take")
		for range 1 + rng.IntN(5) {
			source.WriteString(" ")
			for _, r := range written[rng.IntN(len(written))] {
				switch r {
				case '@':
					source.WriteString(names[rng.IntN(len(names))])
				case '#':
					source.WriteByte(byte('0' + rng.IntN(10)))
				default:
					source.WriteRune(r)
				}
			}
			source.WriteString([]string{" ", ", ", "\n"}[rng.IntN(3)] + words[rng.IntN(len(words))])
		}
		if got := plain(Render(source.String(), 1000)); got != source.String() {
			t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, source.String())
		}
	}
}

func TestSignsAtTheStartOfALineStay(t *testing.T) {
	for _, source := range []string{
		"3. a\n7. b\n9. c", "1) a\n1) b", "007. bond", "2024. A good year", ">= 5", ">>> print(1)", "> 5 ms", "+ 3", "- 3", "* * * * *",
		"* * * * * backup", "a\n=\nb", "$$\na\n- b\n> c\n$$", "\\[\nx\n- y\n\\]", "make \\\nall", "[1]: http://a.io",
		"- x", "- x + y = 3", "- old line", "* main", "* 2", "- - x", "1. 2. 3.", "- # of rows", "-", "#", "###", "# of items: 5\n# of rows: 3",
		"# = 5", "# 5 is next", "# install it first\nmake install", "# число строк", "# TODO: this", "#include <a.h>", "#!/bin/sh", "#1",
		"> out.txt", "> npm test", "> x", "f(a + b)\n  ~~~^~~", "~~~^^^\nTypeError", "*test*", "*Test or Test*", "src\n└── a\n    └── b", "  12\n x 3",
	} {
		if got := plain(Render(source, 80)); got != source {
			t.Errorf("got %q, want %q", got, source)
		}
	}
}

func TestEmphasisIsStillDrawn(t *testing.T) {
	bold, italic := theme.Bold.Render, theme.Italic.Render
	for source, want := range map[string]string{
		"do *not* run (*ever*).":   "do " + italic("not") + " run (" + italic("ever") + ").",
		"*A whole line of it.*":    italic("A whole line of it."),
		"*Note:* it is *not yet*":  italic("Note:") + " it is " + italic("not yet"),
		"skip *test* here":         "skip *" + italic("test") + "* here",
		"so *p is a char* too":     "so *" + italic("p is a char") + "* too",
		"## Ticket #":              bold("Ticket #"),
		"## go.mod":                bold("go.mod"),
		"**Note:** 2*3":            bold("Note:") + " 2*3",
		"**src/** and **.env**":    bold("src/") + " and " + bold(".env"),
		"**__init__.py**'s":        bold("__init__.py") + "'s",
		"**a**/**b**":              bold("a") + "/" + bold("b"),
		"这是**重要**的，**注意：**不要":      "这是" + bold("重要") + "的，" + bold("注意：") + "不要",
		"**kwargs and **это** too": "**kwargs and " + bold("это") + " too",
		"**a *not***":              bold("a ") + (theme.Bold | theme.Italic).Render("not"),
	} {
		if got := strings.Join(Render(source, 80), "\n"); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestATableDropsNoCell(t *testing.T) {
	got := plain(Render("| op | means |\n|-|-|\n| `a | b` | or |\n| |x| | size |\n| a | b | c |", 80))
	if want := "op    │ means\n──────┼──────\na | b │ or\n|x|   │ size\na     │ b | c"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestCellsAndFencesDropNothing(t *testing.T) {
	for source, want := range map[string]string{
		"| tag | use |\n|-|-|\n| <br> | a `<br>` or <br> |": "tag  │ use\n─────┼───────────────\n<br> │ a <br> or <br>",
		"a | b\n--|--\n|x| | |y|":                           "a   │ b\n────┼────\n|x| │ |y|",
		"```go:main.go\nx\n```":                             "go:main.go\n  x",
		"``` starts a block":                                "starts a block",
	} {
		if got := plain(Render(source, 80)); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}

func TestAWrappedAddressIsOneLink(t *testing.T) {
	const address = "https://example.com/wiki/A_(b)?q=*x*&copy=1"
	rows := Render("(**"+address+"**).", 20)
	for _, row := range rows {
		if !strings.Contains(row, ";"+address+"\a") || text.Width(row) > 20 {
			t.Errorf("row %q does not link to the whole address", row)
		}
	}
	if got := strings.ReplaceAll(plain(rows), "\n", ""); got != "("+address+")." {
		t.Errorf("got %q", got)
	}
}

func TestRowsCopyAsTheirSource(t *testing.T) {
	const prose, code = "one two  three four five six", "all:\n\tgo build -o bin/magi   ./cmd/magi && echo done"
	for width := 12; width < 40; width++ {
		var source text.Copy
		for _, row := range Render(prose+"\n```\n"+code+"\n```", width) {
			source.Add(row, text.StretchAt(row, 0), 0, width)
		}
		if got := source.String(); got != prose+"\n\n"+code {
			t.Fatalf("at width %d: %q", width, got)
		}
	}
}
