//go:build agents

package opencode

import (
	"os"
	"path/filepath"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/agents"
)

func TestVersion1IsProbed(t *testing.T) {
	r := newRig(t, agents.OpenCode1)
	provider := r.Probe()
	if provider.Availability != agentproto.Available || provider.Problem != "" || provider.Version != testedVersion1 ||
		provider.DefaultModel != agents.OpenCode1.Model || len(provider.Models) != 2 {
		t.Errorf("the probe found %+v", provider)
	}
}

func TestVersion1WithNoProviderIsLoggedOut(t *testing.T) {
	r := newRig(t, agents.OpenCode1)
	r.Check(os.WriteFile(filepath.Join(r.Home, ".config", "opencode", "opencode.json"), []byte(`{"enabled_providers":["none"]}`), 0o600))
	if provider := r.Probe(); provider.Availability != agentproto.LoggedOut || provider.Fix == "" {
		t.Errorf("the probe found %+v", provider)
	}
}
