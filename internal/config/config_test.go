package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const sample = `# réglages
model = "work/opus"
fallback = ["codex", "local/qwen3"]
fallback_after = "5m"

[providers.work]
type = "claude"
env = { CLAUDE_CONFIG_DIR = "~/Mes données/claude" }

[providers.local]
base_url = "http://localhost:8080/v1"

[providers.goose]
command = "goose"
args = ["acp"]
`

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestLoadHoweverItWasSaved(t *testing.T) {
	want, err := load(t, sample)
	if err != nil || want.FallbackAfter.Value() != 5*time.Minute || !want.AutoResume ||
		want.Providers["goose"].Type != ACP || want.Providers["local"].Type != OpenAI {
		t.Fatalf("%+v, %v", want, err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\uFEFF" + sample, "UTF-16": wide, "no last newline": strings.TrimSpace(sample),
	} {
		if got, err := load(t, text); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
}

func TestAMistakeNamesTheFileLineAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"\nmodels = 'claude'":                              "config.toml:2: models: there is no such key",
		"mode = 'yolo'":                                    `config.toml:1: mode: "yolo" is not plan`,
		"\n\nmodel = 'opus'":                               `config.toml:3: model: there is no provider "opus"`,
		"mode = 'ask'\nmodel = claude\n":                   "config.toml:2: model: ",
		"mode = 'ask'\nauto_resume = 'no'\n":               "config.toml:2: auto_resume: it must be true or false",
		"notify = 'notify-send magi'":                      "config.toml:1: notify: it must be a list",
		"\nfallback_after = 'soon'\n":                      `config.toml:2: fallback_after: "soon" is not a duration`,
		"\nfallback_after = 90\n":                          `config.toml:2: fallback_after: it must be a duration`,
		"fallback = [\n'codex',\n3,\n]\n":                  "config.toml:3: fallback: ",
		"mode = 'ask'\n\nmode = 'plan'\n":                  "config.toml:3: mode: ",
		"[providers.a]\ncommand = 'a'\nargz = []":          "config.toml:3: providers.a.argz: there is no such key",
		"[providers.a]\n\ntype = 'cursor'":                 `config.toml:3: providers.a.type: "cursor" is not`,
		"\n[providers.a]\nargs = ['acp']":                  "config.toml:2: providers.a: it needs a command",
		"[providers.openai]\napi = 'completions'":          `config.toml:2: providers.openai.api: "completions" is not "chat" or "responses"`,
		"[providers.a]\nbase_url = 'localhost:8080'":       "config.toml:2: providers.a.base_url: it must be a URL",
		"[providers.'../a']\ncommand = 'a'":                "config.toml:1: providers.../a: a name is",
		"[providers.a]\nenv = { KEY = sk-secret-value }\n": "config.toml:2: ",
		"model = “claude”\n":                               "config.toml:1: model: ",
		"mode = 'ask'\n# caf\xe9\n":                        "config.toml:2: it is not UTF-8",
	} {
		_, err := load(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample)
	f.Add("[providers]\na = { command = 'x', env.B = 1 }\n[[fallback]]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := load(t, text); err != nil && !strings.Contains(err.Error(), "config.toml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func TestFindHome(t *testing.T) {
	for _, test := range []struct {
		env  map[string]string
		want Home
	}{
		{map[string]string{"HOME": "/h"}, Home{"/h/.config/magi/config.toml", "/h/.local/state/magi"}},
		{map[string]string{"HOME": "/h", "XDG_CONFIG_HOME": "/c", "XDG_STATE_HOME": "relative"}, Home{"/c/magi/config.toml", "/h/.local/state/magi"}},
		{map[string]string{"MAGI_HOME": "/m m"}, Home{"/m m/config.toml", "/m m"}},
		{nil, Home{}},
	} {
		got, err := FindHome(func(name string) string { return test.env[name] })
		if got != test.want || (err != nil) != (test.env == nil) {
			t.Errorf("%v: %+v, %v", test.env, got, err)
		}
	}
}
