package agents

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"
)

// binVariable names a folder of agents to use instead of those that Install caches. OpenCode's
// version 1 is looked for there as opencode1.
const binVariable = "MAGI_TEST_AGENTS"

// pin is an agent's package, from its makers, at the version that magi is tested with.
type pin struct {
	pkg, version string
	// needsScript is set where the package's install script puts its binary in place.
	needsScript bool
}

var pins = map[string]pin{
	Claude.Name:    {"@anthropic-ai/claude-code", "2.1.358", true},
	Codex.Name:     {"@openai/codex", "0.177.3", false},
	OpenCode.Name:  {"@opencode/cli", "2.2.5", true},
	Gemini.Name:    {"@google/gemini-cli", "0.72.0", false},
	"copilot":      {"@github/copilot", "1.0.102", false},
	Qwen.Name:      {"@qwen-code/qwen-code", "0.24.4", false},
	OpenCode1.Name: {"opencode-ai", "1.19.5", true},
}

// Version is the version of the agent that magi is tested with.
func (a Agent) Version() string { return pins[a.Name].version }

// Path returns the installed program. It never looks on PATH, where a person's own agent may be.
func (a Agent) Path() (string, error) {
	prefix, err := a.prefix()
	if err != nil {
		return "", err
	}
	path := filepath.Join(prefix, "node_modules", ".bin", a.Program)
	if dir := os.Getenv(binVariable); dir != "" {
		path = filepath.Join(dir, a.Name)
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed: run `go run ./tools/installagents`, or set %s to a folder that has it: %w", a.Name, binVariable, err)
	}
	return path, nil
}

// prefix is the agent's own npm project, as two of the packages install a program of the same name.
func (a Agent) prefix() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "magi-test-agents", a.Name+"-"+a.Version()), err
}

// Install fetches the agent's pinned npm package into the user's cache folder, unless it is there
// already or binVariable is set. npm's output goes to log.
func (a Agent) Install(ctx context.Context, log io.Writer) error {
	p, pinned := pins[a.Name]
	if !pinned {
		return nil
	}
	if os.Getenv(binVariable) != "" {
		_, err := a.Path()
		return err
	}
	prefix, err := a.prefix()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(prefix, 0o750); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(prefix, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	manifest, err := p.manifest()
	if err != nil {
		return err
	}
	// The stamp is written last, so an install that was cut short is done again.
	stamp := filepath.Join(prefix, "installed")
	if done, err := os.ReadFile(stamp); err == nil && bytes.Equal(done, manifest) {
		return nil
	}
	if err := os.WriteFile(filepath.Join(prefix, "package.json"), manifest, 0o600); err != nil {
		return err
	}
	npm := exec.CommandContext(ctx, "npm", "install", "--no-audit", "--no-fund", "--no-package-lock")
	if !p.needsScript {
		npm.Args = append(npm.Args, "--ignore-scripts")
	}
	npm.Dir, npm.Stdout, npm.Stderr = prefix, log, log
	if err := npm.Run(); err != nil {
		return fmt.Errorf("npm install %s@%s: %w", p.pkg, p.version, err)
	}
	return os.WriteFile(stamp, manifest, 0o600)
}

// manifest is the package.json. Its allowScripts is how npm 11 is told which install scripts may run.
func (p pin) manifest() ([]byte, error) {
	return json.Marshal(struct {
		Private      bool              `json:"private"`
		Dependencies map[string]string `json:"dependencies"`
		AllowScripts map[string]bool   `json:"allowScripts"`
	}{true, map[string]string{p.pkg: p.version}, map[string]bool{p.pkg: p.needsScript}})
}
