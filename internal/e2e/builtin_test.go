//go:build !agents

package e2e

import (
	"flag"
	"os"
	"testing"

	"magi/internal/testkit/agents"
)

func testedAgents() []agents.Agent { return []agents.Agent{agents.Builtin} }

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	os.Exit(m.Run())
}

func delegatingAgents() []agents.Agent { return testedAgents() }
