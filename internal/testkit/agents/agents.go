// Package agents sets the real agents up for tests: pinned versions, a throwaway home, and an
// environment built from nothing that points each of them at a scripted model server.
package agents

import (
	"fmt"
	"os"
	"path/filepath"

	"magi/internal/testkit/modelserver"
)

// Key is the API key of every agent. Tests search for it to show that no key leaks.
const Key = "sk-dummy-key-for-tests"

// Agent is an agent that tests can run.
type Agent struct {
	// Name is the agent's name in tests.
	Name string
	// Provider is its name in magi's catalog.
	Provider string
	// Program is its executable, and empty for the built-in agent.
	Program string
	// Model is a model that takes plain tool calls and needs no routing.
	Model string

	// setup returns the agent's variables, and the files of its home by relative path.
	setup func(url string) (env []string, files map[string]string)
}

// The agents.
var (
	Builtin  = Agent{Name: "builtin", Provider: "openai", Model: modelserver.Model, setup: builtin}
	Claude   = Agent{Name: "claude", Provider: "claude", Program: "claude", Model: "sonnet", setup: claude}
	Codex    = Agent{Name: "codex", Provider: "codex", Program: "codex", Model: "gpt-5.5", setup: codex}
	OpenCode = Agent{Name: "opencode", Provider: "opencode", Program: "opencode", Model: "mock/" + modelserver.Model, setup: openCode}
	Gemini   = Agent{Name: "gemini", Provider: "gemini", Program: "gemini", Model: "gemini-3.8-flash", setup: gemini}

	// Copilot and Qwen share Gemini's driver, and are not among All.
	Copilot = Agent{Name: "copilot", Provider: "copilot", Program: "copilot", Model: modelserver.Model, setup: copilot}
	Qwen    = Agent{Name: "qwen", Provider: "qwen", Program: "qwen", Model: modelserver.Model, setup: qwen}

	// OpenCode1 is OpenCode's version 1, which magi drives through ACP. It is not among All.
	OpenCode1 = Agent{Name: "opencode1", Provider: "opencode", Program: "opencode", Model: OpenCode.Model, setup: openCode1}
)

// All returns one agent for each driver.
func All() []Agent { return []Agent{Builtin, Claude, Codex, OpenCode, Gemini} }

// Pinned returns every agent that tests can run.
func Pinned() []Agent { return append(All(), Copilot, Qwen, OpenCode1) }

// Configure writes the agent's settings into home, and returns the variables that point it at the
// model server at url. Several agents can share a home.
func (a Agent) Configure(home, url string) ([]string, error) {
	env, files := a.setup(url)
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func builtin(url string) ([]string, map[string]string) {
	return []string{"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_KEY=" + Key}, nil
}

func claude(url string) ([]string, map[string]string) {
	return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + Key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}, nil
}

func codex(url string) ([]string, map[string]string) {
	return nil, map[string]string{".codex/config.toml": fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
wire_api = "responses"
`, url)}
}

func gemini(url string) ([]string, map[string]string) {
	env := []string{
		"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + Key,
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true",
	}
	return env, map[string]string{".gemini/settings.json": `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false}
}`}
}

func copilot(url string) ([]string, map[string]string) {
	prefix, _ := Agent{Name: "copilot"}.prefix() // without one it uses the home, and is only slower
	return []string{
		"COPILOT_PROVIDER_BASE_URL=" + url + "/v1", "COPILOT_PROVIDER_API_KEY=" + Key, "COPILOT_MODEL=" + modelserver.Model, "COPILOT_OFFLINE=true",
		"COPILOT_PKG_CACHE_HOME=" + filepath.Join(prefix, "unpacked"), // or it would unpack 235 MB into every home
	}, nil
}

// qwen turns off the requests that it makes after a turn, to suggest a prompt and to note memories.
func qwen(url string) ([]string, map[string]string) {
	model := func(id string) string {
		return fmt.Sprintf(`{"id": %q, "envKey": "QWEN_TEST_API_KEY", "baseUrl": "%s/v1", "generationConfig": {"modalities": {"image": true}}}`, id, url)
	}
	return []string{"QWEN_TEST_API_KEY=" + Key}, map[string]string{".qwen/settings.json": `{
  "security": {"auth": {"selectedType": "openai"}},
  "model": {"name": "m1"},
  "modelProviders": {"openai": [` + model("m1") + `, ` + model("m2") + `]},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false},
  "ui": {"enableFollowupSuggestions": false},
  "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false}
}`}
}

func openCode(url string) ([]string, map[string]string) {
	const model = `{
    "capabilities": {"tools": true, "input": ["text", "image"], "output": ["text"]},
    "limit": {"context": 100000, "output": 8000},
    "cost": {"input": 1, "output": 5},
    "variants": [{"id": "low", "body": {"reasoning_effort": "low"}}, {"id": "high", "body": {"reasoning_effort": "high"}}]
  }`
	return openCodeWith(fmt.Sprintf(`{"model": "mock/m1", "update": "disable", "providers": {"mock": {
  "package": "@opencode/ai/providers/openai-compatible",
  "settings": {"baseURL": "%s/v1", "apiKey": %q},
  "models": {"m1": %s, "m2": %[3]s}
}}}`, url, Key, model))
}

func openCode1(url string) ([]string, map[string]string) {
	const model = `{"attachment": true, "modalities": {"input": ["text", "image"], "output": ["text"]}}`
	return openCodeWith(fmt.Sprintf(`{"model": "mock/m1", "enabled_providers": ["mock"], "provider": {"mock": {
  "npm": "@ai-sdk/openai-compatible",
  "options": {"baseURL": "%s/v1", "apiKey": %q},
  "models": {"m1": %s, "m2": %[3]s}
}}}`, url, Key, model))
}

// openCodeWith keeps the settings in a file, as people do, which leaves OPENCODE_CONFIG_CONTENT to magi.
func openCodeWith(config string) ([]string, map[string]string) {
	env := []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_FREE_MODELS=1"}
	return env, map[string]string{".config/opencode/opencode.json": config}
}
