package e2e

import (
	"os"
	"path/filepath"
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
	obstacle := filepath.Join(m.State, "sessions", s.ID, "agents")
	check(t, os.WriteFile(obstacle, nil, 0o600)) // so that no agent can start
	for _, prompt := range []string{"count the zebras", "count the zebras", "and the lions", "and the lions"} {
		s.Prompt(prompt)
		s.Finished(agentproto.Failed)
	}
	check(t, os.Remove(obstacle))
	m.Model.Script(ms.Text("Three."))
	s.Turn("and the lions")
	wantOnce(t, lastRequest(m), "count the zebras", "and the lions")
}

func TestARewoundAgentKeepsItsOwnHistoryIfItCanFork(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		s := m.Session()
		forks := s.Provider(m.Agent.Provider).Traits.Forks
		// turn checks which earlier turns the model is sent, and that their answers are its own words.
		turn := func(name string, kept []string, gone ...string) {
			t.Helper()
			m.Model.Script(ms.Text("Answer " + name + "."))
			s.Turn("request " + name)
			request := lastRequest(m)
			for _, earlier := range kept {
				wantOnce(t, request, "request "+earlier, "Answer "+earlier+".")
				if forks {
					wantContains(t, request.Text(ms.RoleAssistant), "Answer "+earlier+".")
				}
			}
			for _, earlier := range gone {
				if request.Count("request "+earlier)+request.Count("Answer "+earlier+".") > 0 {
					t.Errorf("%s was rewound, but was sent with %s", earlier, name)
				}
			}
		}
		rewind := func(flags ...string) { m.Output(append([]string{"rewind", s.ID, "--yes"}, flags...)...) }

		turn("alpha", nil)
		turn("beta", []string{"alpha"})
		rewind("--conversation")
		turn("gamma", []string{"alpha"}, "beta")
		rewind("--conversation", "--to", "1")
		rewind("--undo")
		m.Restart()
		s = m.Reopen(s.ID)
		turn("delta", []string{"alpha", "gamma"}, "beta")
		rewind("--conversation", "--to", "2")
		turn("epsilon", []string{"alpha"}, "beta", "gamma", "delta")
		if notices := magitest.Seen[agentproto.Notice](s); forks && len(notices) > 0 {
			t.Errorf("there were notices: %+v", notices)
		}
	})
}
