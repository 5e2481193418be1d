//go:build agents

package e2e

import (
	"path/filepath"
	"testing"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
)

func TestTypingForAnACPAgentReadsTheFilesAndKeepsNothing(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Gemini)
	initRepo(m)
	s := m.Session()
	magitest.Call(s, agentproto.TurnPrepare, agentproto.SessionParams{SessionID: s.ID})
	cached := func() bool {
		indexes, _ := filepath.Glob(filepath.Join(config.Home{StateDir: m.State}.CheckpointDir(), "*/trees/*/index"))
		return len(indexes) > 0
	}
	m.Eventually("the files to be read", cached)
	m.Restart()
	if result := m.Run("export", s.ID); result.Code == 0 || cached() {
		t.Errorf("the session or its copy of the files is left: %+v", result)
	}
}
