package highlight

import (
	"embed"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// Chroma's own lexers package would cost every start 20 ms, so the common ones are kept here.
//
//go:embed lexers/*.xml
var files embed.FS

// A pair opens and closes something that can span lines.
type pair struct{ open, close string }

type language struct {
	name    string // also the name of its file
	aliases string // separated by spaces
	pairs   []pair
	embeds  []string // the languages that its lexer hands text to
}

var (
	slashStar = pair{"/*", "*/"}
	backticks = pair{"`", "`"}
	triple    = pair{`"""`, `"""`}
	markup    = pair{"<!--", "-->"}
)

var languages = []language{
	{name: "bash", aliases: "sh shell zsh ksh"},
	{name: "c", aliases: "h", pairs: []pair{slashStar}},
	{name: "cpp", aliases: "c++ cc cxx hpp", pairs: []pair{slashStar}},
	{name: "csharp", aliases: "c# cs", pairs: []pair{slashStar}},
	{name: "css", aliases: "scss less", pairs: []pair{slashStar}},
	{name: "diff", aliases: "patch"},
	{name: "docker", aliases: "dockerfile containerfile", embeds: []string{"bash", "json"}},
	{name: "go", aliases: "golang", pairs: []pair{slashStar, backticks}},
	{name: "hcl", aliases: "terraform tf"},
	{
		name: "html", aliases: "htm vue svelte", embeds: []string{"css", "javascript"},
		pairs: []pair{markup, {"<script", "</script>"}, {"<style", "</style>"}},
	},
	{name: "ini", aliases: "cfg conf env dotenv properties"},
	{name: "java", pairs: []pair{slashStar}},
	{name: "javascript", aliases: "js jsx mjs cjs", pairs: []pair{slashStar}},
	{name: "json", aliases: "jsonc jsonl json5"},
	{name: "kotlin", aliases: "kt kts", pairs: []pair{slashStar, triple}},
	{name: "lua", pairs: []pair{{"[[", "]]"}}},
	{name: "makefile", aliases: "make mk", embeds: []string{"bash"}},
	{name: "php", pairs: []pair{slashStar}},
	{name: "powershell", aliases: "ps1 pwsh"},
	{name: "protobuf", aliases: "proto", pairs: []pair{slashStar}},
	{name: "python", aliases: "py python3", pairs: []pair{triple}},
	{name: "ruby", aliases: "rb"},
	{name: "rust", aliases: "rs"},
	{name: "sql", aliases: "postgres postgresql mysql sqlite"},
	{name: "swift"},
	{name: "toml", pairs: []pair{triple}},
	{name: "typescript", aliases: "ts tsx", pairs: []pair{slashStar}},
	{name: "xml", aliases: "svg plist", pairs: []pair{markup}},
	{name: "yaml", aliases: "yml"},
	{name: "zig"},
}

const (
	rootState   = "root"
	resumeState = "resume where the last line ended"
)

// A lexer is a Chroma lexer that can go on from the states in which an earlier run ended.
type lexer struct {
	language
	chroma   chroma.Lexer
	resumeAt []string
	state    *chroma.LexerState // of the latest run
}

var (
	loaded   = map[string]*lexer{}
	registry = chroma.NewLexerRegistry()
)

// lexerFor loads a language's lexer on first use. It returns nil if there is none.
func lexerFor(label string) *lexer {
	label = strings.ToLower(label)
	i := slices.IndexFunc(languages, func(l language) bool {
		return l.name == label || slices.Contains(strings.Fields(l.aliases), label)
	})
	if i < 0 {
		return nil
	}
	lang := languages[i]
	l, ok := loaded[lang.name]
	if !ok {
		l, _ = load(lang) // a test loads them all
		loaded[lang.name] = l
	}
	return l
}

func load(lang language) (*lexer, error) {
	def := struct {
		Config chroma.Config `xml:"config"`
		Rules  chroma.Rules  `xml:"rules"`
	}{}
	if lang.name == "go" {
		def.Config.Name, def.Rules = "Go", goRules()
	} else {
		data, err := files.ReadFile("lexers/" + lang.name + ".xml")
		if err != nil {
			return nil, err
		}
		if err := xml.Unmarshal(data, &def); err != nil {
			return nil, err
		}
	}
	for _, name := range lang.embeds {
		lexerFor(name)
	}
	l := &lexer{language: lang}
	def.Rules[resumeState] = []chroma.Rule{{Pattern: `\n`, Type: chroma.Text, Mutator: chroma.MutatorFunc(l.resume)}}
	made, err := chroma.NewLexer(&def.Config, func() chroma.Rules { return def.Rules })
	if err != nil {
		return nil, err
	}
	l.chroma = registry.Register(made)
	return l, nil
}

// resume runs on the newline that lex puts before the code. Chroma also comes back here when a
// line ends in a state that cannot match its newline, and then the root state is the one to take.
func (l *lexer) resume(state *chroma.LexerState) error {
	l.state = state
	state.Stack, l.resumeAt = l.resumeAt, []string{rootState}
	return nil
}

// goRules is a lexer for Go, which Chroma has no XML file for.
func goRules() chroma.Rules {
	words := func(list string) string { return chroma.Words(``, `\b`, strings.Fields(list)...) }
	return chroma.Rules{rootState: {
		{Pattern: `[\s(){}\[\],;:=.]+`, Type: chroma.Text},
		{Pattern: words(`break case chan const continue default defer else fallthrough for func go goto if
			import interface map package range return select struct switch type var`), Type: chroma.Keyword},
		{Pattern: words(`any bool byte comparable complex64 complex128 error float32 float64 int int8 int16
			int32 int64 rune string uint uint8 uint16 uint32 uint64 uintptr`), Type: chroma.KeywordType},
		{Pattern: words(`true false nil iota`), Type: chroma.KeywordConstant},
		{Pattern: words(`append cap clear close copy delete len make max min new panic recover`) + `(?=\()`, Type: chroma.NameBuiltin},
		{Pattern: `\d[\w.]*`, Type: chroma.LiteralNumber},
		{Pattern: `\w+`, Type: chroma.Name},
		{Pattern: `//.*|/\*[\s\S]*?(?:\*/|\z)`, Type: chroma.Comment},
		{Pattern: `"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'|` + "`[^`]*`?", Type: chroma.LiteralString},
		{Pattern: `.`, Type: chroma.Operator},
	}}
}
