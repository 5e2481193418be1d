package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// These always use the macOS strategy. MAGI_TEST_PLATFORM=darwin has all the others use it too.

// Claude Code and OpenCode give each command a process session, and macOS hides sleep's environment.
// So the shell is all that leads to it, and here it waits to have been seen. BenchmarkTracing
// measures how often one that does not wait is.
func TestOnMacOSABackgroundedCommandIsATaskAndIsStopped(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		m.AsOnMacOS()
		unsandbox(m)
		s, orphan := autoSession(m), newSleeper()
		records := config.Home{StateDir: m.State}.SessionDir(s.ID) + "/keeper-*"
		m.WriteFile("launch.sh", fmt.Sprintf(`until grep -qs "\"$$\":" %s; do sleep 0.05; done; nohup %s >/dev/null 2>&1 &`, records, orphan))
		m.Model.Script(ms.Calls(ms.Shell("sh launch.sh")), ms.Text("Launched."))
		s.Turn("launch it")
		if m.Agent.Name != agents.Gemini.Name && m.Agent.Name != agents.Codex.Name { // they end what a command leaves
			taskFor(s, string(orphan))
		}
		wantContains(t, m.Run("stop", s.ID).Stderr, "Stopped all that magi could trace.")
		wantGone(t, orphan)
	})
}

func TestOnMacOSAHostOutlastsItsBinary(t *testing.T) {
	m := onBuiltin(t)
	m.AsOnMacOS()
	testReplacedBinary(t, m)
	m.Restart()
	if copies, _ := filepath.Glob(config.Home{StateDir: m.State}.SessionDir("*") + "/magi"); len(copies) > 0 {
		t.Errorf("the host left its binary behind: %v", copies)
	}
}

// BenchmarkTracing measures how many of the commands that an agent backgrounds with a bare & the
// macOS strategy ends, when their shell exits at once and their environment is hidden.
func BenchmarkTracing(b *testing.B) {
	for _, agent := range testedAgents() {
		b.Run(agent.Name, func(b *testing.B) {
			m := magitest.New(b, agent)
			m.AsOnMacOS()
			unsandbox(m)
			s := autoSession(m)
			var all []string
			for b.Loop() {
				all = append(all, string(newSleeper()))
				m.Model.Script(ms.Calls(ms.Shell(all[len(all)-1]+" >/dev/null 2>&1 &")), ms.Text("Launched."))
				run := s.Prompt("launch it")
				over := func(state agentproto.State) bool { return state.LastRun != nil && state.LastRun.RunID == run.RunID }
				state := s.Until("a question or the end", func(state agentproto.State) bool { return over(state) || len(state.Approvals) > 0 })
				if !over(state) { // Claude Code may ask about the &
					s.Decide(state.Approvals[0], agentproto.Allow)
					s.Until("the end", over)
				}
			}
			s.Stop()
			magitest.Next[agentproto.StopFinished](s)
			missed := 0
			for _, p := range magitest.Processes() {
				if slices.Contains(all, p.Command) {
					missed++
					process, _ := os.FindProcess(p.Pid) // never fails on Unix
					_ = process.Kill()
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*float64(b.N-missed)/float64(b.N), "%-ended")
		})
	}
}
