//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/modelserver"
)

// contender is an interface, and what it needs in order to open straight at its prompt.
type contender struct {
	name    string
	agent   agents.Agent
	argv    []string
	prepare func(*trial)
}

var contenders = []contender{
	{"magi", agents.Builtin, []string{"magi"}, func(*trial) {}},
	ownTerminal("Claude Code", agents.Claude),
	ownTerminal("Codex", agents.Codex),
	ownTerminal("OpenCode", agents.OpenCode),
}

func ownTerminal(name string, agent agents.Agent) contender {
	return contender{name, agent, append([]string{agent.Program}, agent.TerminalFlags()...), func(t *trial) {
		t.check(t.SkipWelcome(agent))
		if agent.Name == agents.Codex.Name {
			linkNativeCodex(t)
		}
	}}
}

// linkNativeCodex passes over npm's launcher, whose Node.js would count against Codex.
func linkNativeCodex(t *trial) {
	launcher, err := filepath.EvalSymlinks(t.Program("codex"))
	t.check(err)
	native, _ := filepath.Glob(filepath.Join(launcher, "../../../codex-linux-*/vendor/*/bin/codex")) // the pattern is well formed
	if len(native) != 1 {
		t.Fatalf("found %q as the native program of %s", native, launcher)
	}
	t.check(t.Link("codex", native[0]))
}

// withCrush adds Crush if it is on the PATH. Its npm package holds no program, so it is not pinned with the agents.
func withCrush(others []contender) []contender {
	program, err := exec.LookPath("crush")
	if err != nil {
		fmt.Print("Crush is left out, as it is not on the PATH.\n\n")
		return others
	}
	return append(others, contender{"Crush", agents.Builtin, []string{"crush"}, func(t *trial) {
		settings := fmt.Sprintf(`{
			"providers": {"mock": {"type": "openai-compat", "base_url": "%s/v1", "api_key": %q,
				"models": [{"id": %q, "name": "mock", "context_window": 1000000, "default_max_tokens": 100000}]}},
			"models": {"large": {"provider": "mock", "model": %[3]q}, "small": {"provider": "mock", "model": %[3]q}}
		}`, t.model.URL, agents.Key, modelserver.Model)
		t.check(os.WriteFile(filepath.Join(t.Home, "crush.json"), []byte(settings), 0o600))
		t.Env = append(t.Env, "CRUSH_GLOBAL_CONFIG="+t.Home,
			"CRUSH_DISABLE_DEFAULT_PROVIDERS=1", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE=1", "CRUSH_DISABLE_METRICS=1")
		t.check(t.Link("crush", program))
	}})
}
