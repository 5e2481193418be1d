//go:build !agents

package e2e

import (
	"os"
	"testing"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
)

func testedAgents() []agents.Agent { return []agents.Agent{agents.Builtin} }

func TestMain(m *testing.M) {
	magitest.RunMany()
	os.Exit(m.Run())
}

func delegatingAgents() []agents.Agent { return testedAgents() }
