package agents

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// TerminalFlags keep an agent's own terminal from installing or joining a background server, which would outlive it.
func (a Agent) TerminalFlags() []string {
	return map[string][]string{Codex.Name: {"--no-daemon"}, OpenCode.Name: {"--standalone"}}[a.Name]
}

// SkipWelcome answers beforehand what an agent's own terminal asks a new user.
func (s *Sandbox) SkipWelcome(a Agent) error {
	switch a.Name {
	case Claude.Name:
		const keySuffix = 20 // by which it remembers that a key may be used
		settings := fmt.Sprintf(`{"hasCompletedOnboarding": true, "theme": "dark",
			"customApiKeyResponses": {"approved": [%q]}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, Key[len(Key)-keySuffix:], s.Dir)
		return os.WriteFile(filepath.Join(s.Home, ".claude.json"), []byte(settings), 0o600)
	case Codex.Name:
		path := filepath.Join(s.Home, ".codex", "config.toml")
		settings, err := os.ReadFile(path)
		settings = fmt.Appendf(settings, `
[projects.%q]
trust_level = "trusted"

[notice.model_migrations] # the offer of a newer model has been seen
%q = "gpt-6-sol"
`, s.Dir, a.Model)
		return errors.Join(err, os.WriteFile(path, settings, 0o600))
	}
	return nil
}
