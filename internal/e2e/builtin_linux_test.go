//go:build !agents

package e2e

import "magi/internal/testkit/agents"

func testedAgents() []agents.Agent { return []agents.Agent{agents.Builtin} }
