package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestHandOffAndBack(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		second := addSecond(t, m, "")
		server := newSleeper()
		m.Model.Script(ms.Calls(ms.Shell("echo $((6*7))zebras")), ms.Calls(ms.BackgroundShell(string(server))), ms.Text("Answer alpha."))
		s := autoSession(m)
		s.Turn("request alpha")
		task := taskFor(s, string(server))

		second.Script(ms.Text("Answer beta."))
		s.Choose("second", "", "")
		s.Turn("request beta")
		wantOnce(t, second.Wait(t, 0), "request alpha", "42zebras", "Answer alpha.", "request beta")
		handoff := magitest.Seen[agentproto.Handoff](s)
		if len(handoff) != 1 || handoff[0].From != m.Agent.Provider || handoff[0].To != "second" || !strings.Contains(handoff[0].Brief, "request alpha") {
			t.Errorf("the transcript has %+v", handoff)
		}
		if !server.alive() {
			t.Error("the switch killed a task")
		}
		magitest.Call(s, agentproto.TaskKill, agentproto.TaskParams{SessionID: s.ID, TaskID: task.TaskID})
		ended(s, task)

		// Its own session has the first turn, so it is told only of the second.
		m.Restart()
		m.Model.Script(ms.Text("Answer gamma."))
		if result := run(m, "--session", s.ID, "request gamma"); result.Stdout != "Answer gamma.\n" {
			t.Fatalf("%+v", result)
		}
		wantOnce(t, lastRequest(m), "request alpha", "Answer alpha.", "request beta", "Answer beta.", "request gamma")
		wantContains(t, lastRequest(m).Text(ms.RoleAssistant), "Answer alpha.")
	})
}

func TestHandOffToEveryAgentWhileLimited(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		second := addSecond(t, m, "")
		second.Script(limited(m, time.Hour))
		s := m.Connect()
		s.Create()
		s.Choose("second", "", "")
		s.Prompt("count the zebras")
		magitest.Next[agentproto.Limit](s)
		m.Model.Script(ms.Text("Taken over."))
		s.Choose(m.Agent.Provider, m.Agent.Model, "")
		if got := s.Completed(); got != "Taken over." {
			t.Errorf("the answer is %q", got)
		}
		wantOnce(t, lastRequest(m), "count the zebras")
	})
}

func TestAPromptTriedAgainReachesTheModelOnce(t *testing.T) {
	m := onBuiltin(t)
	s := m.Session()
	move := func(from, to string) {
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	move(m.Dir, m.Dir+"-away") // so that no agent can start
	for _, prompt := range []string{"count the zebras", "count the zebras", "and the lions", "and the lions"} {
		s.Prompt(prompt)
		s.Finished(agentproto.Failed)
	}
	move(m.Dir+"-away", m.Dir)
	m.Model.Script(ms.Text("Three."))
	s.Turn("and the lions")
	wantOnce(t, lastRequest(m), "count the zebras", "and the lions")
}
