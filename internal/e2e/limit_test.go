package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestALimitIsACountdownWithinOneRun(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		m.Model.Script(limited(m, time.Hour))
		s := m.Session()
		started := s.Prompt("count the zebras")
		limit := magitest.Next[agentproto.Limit](s)
		if left := time.Until(limit.ResetAt); limit.Class != agentproto.FailureUsageLimit || left < 55*time.Minute ||
			left > time.Hour+time.Minute || !limit.ResumeAt.After(limit.ResetAt) {
			t.Fatalf("the limit is %+v", limit)
		}
		if session := list(t, m)[0]; session.State != agentproto.Limited || session.ResetAt == nil || session.Unarmed {
			t.Errorf("ls says %+v", session)
		}
		if m.Connect().Provider(m.Agent.Provider).LimitedUntil.IsZero() {
			t.Error("another client's picker does not show the limit")
		}
		// So long a wait is not worth an agent.
		host := hostPid(t, m, s.ID)
		m.Eventually("the agent to be let go", func() bool {
			return !slices.ContainsFunc(magitest.Processes(), func(p magitest.Process) bool { return p.Parent == host })
		})

		s.Prompt("and this too")
		m.Model.Script(ms.Text("At last."))
		resume(s)
		if got := s.Completed(); got != "At last." || s.State.LastRun.RunID != started.RunID {
			t.Errorf("the run %+v says %q", s.State.LastRun, got)
		}
		wantOnce(t, lastRequest(m), "count the zebras", "and this too")
		if !s.Provider(m.Agent.Provider).LimitedUntil.IsZero() {
			t.Error("the provider is still marked")
		}
	})
}

func TestTheHostResumesWithNoClient(t *testing.T) {
	m := onBuiltin(t)
	m.WriteConfig(fmt.Sprintf(`notify = ["sh", "-c", 'echo "$MAGI_EVENT $0" >>%s']`, m.Path("notified")))
	gate := ms.NewGate()
	m.Model.Script(limited(m, time.Second).HeldAt(gate, 0), ms.Text("Resumed."))
	id := detach(m, "$(touch pwned) count the zebras")
	gate.Open()
	m.Restart() // which waits for the host to finish and exit
	if got := m.Output("result", id); got != "Resumed.\n" {
		t.Errorf("result: %q", got)
	}
	wantOnce(t, lastRequest(m), "count the zebras")
	wantContains(t, m.ReadFile("notified"), "finished magi completed: $(touch pwned) count the zebras")
}

func TestRunExits75OrWaits(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		m.Model.Script(limited(m, time.Hour))
		result := run(m, "hello")
		if result.Code != 75 || result.Stdout != "" {
			t.Fatalf("%+v", result)
		}
		wantContains(t, result.Stderr, "rate-limited", "resets at")
		m.Restart() // no resume was scheduled, so the host exits
		if state := list(t, m)[0].State; state != agentproto.Idle {
			t.Errorf("the session is %s", state)
		}

		m.Model.Script(limited(m, time.Second), ms.Text("Patient."))
		if result := run(m, "--wait", "hello again"); result.Code != 0 || result.Stdout != "Patient.\n" {
			t.Errorf("%+v", result)
		}
	})
}

func TestInterruptAndStopCancelTheResume(t *testing.T) {
	m := onBuiltin(t)
	s := m.Session()
	for _, cancel := range []func(){s.Interrupt, func() { s.Stop() }} {
		m.Model.Script(limited(m, time.Hour))
		s.Prompt("go")
		magitest.Next[agentproto.Limit](s)
		cancel()
		s.Finished(agentproto.Cancelled)
	}
	m.Restart()
	if state := m.Reopen(s.ID).State; state.Activity() != agentproto.Idle {
		t.Errorf("the session is %s", state.Activity())
	}
}

func TestAutoResumeCanBeTurnedOff(t *testing.T) {
	m := onBuiltin(t)
	m.WriteConfig("auto_resume = false")
	m.Model.Script(limited(m, time.Second))
	id := detach(m, "go")
	m.Restart()
	if result := m.Run("result", id, "--wait"); result.Code != 3 {
		t.Errorf("%+v", result)
	}
	m.Model.Script(ms.Text("Now."))
	s := m.Reopen(id)
	resume(s)
	s.Completed()
}

func TestASteerIsAnsweredOnceAfterALimit(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		m.WriteFile("job.sh", "touch started; "+untilExists("go"))
		m.Model.Script(ms.Calls(ms.Shell("sh job.sh")), limited(m, time.Hour))
		s := autoSession(m)
		steers := s.Provider(m.Agent.Provider).Traits.Steer
		s.Prompt("count the zebras")
		m.Eventually("the command", func() bool { _, err := os.Stat(m.Path("started")); return err == nil })
		s.Prompt("the steer")
		m.WriteFile("go", "")
		magitest.Next[agentproto.Limit](s)

		m.Model.Script(ms.Text("Both done."))
		if !steers {
			m.Model.Script(ms.Text("The queued one too."))
		}
		resume(s)
		s.Completed()
		if !steers {
			s.Completed()
		}
		wantOnce(t, lastRequest(m), "count the zebras", "the steer")
	})
}

func TestBillingAndLoginErrorsKeepThePrompt(t *testing.T) {
	m := onBuiltin(t)
	s := m.Session()
	for class, reply := range map[agentproto.FailureClass]ms.Reply{
		agentproto.FailureBilling: ms.Error(429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota, check your plan and billing details."}}`),
		agentproto.FailureAuth:    ms.Error(401, `{"error":{"message":"Incorrect API key provided."}}`),
	} {
		m.Model.Script(reply, ms.Text("Mended."))
		s.Prompt("about " + string(class))
		if end := s.Finished(agentproto.Failed); end.Failure.Class != class || end.Failure.Advice == "" {
			t.Errorf("the failure is %+v", end.Failure)
		}
		resume(s)
		s.Completed()
		wantOnce(t, lastRequest(m), "about "+string(class))
	}
	if limits := magitest.Seen[agentproto.Limit](s); len(limits) > 0 {
		t.Errorf("there was a countdown: %+v", limits)
	}
}

func TestADroppedStreamIsRetriedByTheHost(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Script(ms.Text("Half").CutShort(), ms.Text("Whole."))
	s := m.Session()
	s.Prompt("go")
	if limit := magitest.Next[agentproto.Limit](s); limit.Class != agentproto.FailureConnection {
		t.Errorf("the wait is %+v", limit)
	}
	if got := s.Completed(); got != "Whole." {
		t.Errorf("the answer is %q", got)
	}
}

func TestFallback(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		second := addSecond(t, m, `fallback = ["ollama", "second/m2"]`)
		m.Model.Script(ms.Calls(ms.Shell("echo $((6*7))zebras")), limited(m, time.Hour))
		second.Script(ms.Text("Taken over."))
		s := autoSession(m)
		if got := s.Turn("count the zebras"); got != "Taken over." {
			t.Errorf("the answer is %q", got)
		}
		request := second.Wait(t, 0)
		wantOnce(t, request, "count the zebras", "42zebras")
		notices := magitest.Seen[agentproto.Notice](s)
		if request.Model != "m2" || !slices.ContainsFunc(notices, func(n agentproto.Notice) bool { return strings.Contains(n.Text, "moves to second") }) {
			t.Errorf("model %s, notices %+v", request.Model, notices)
		}
		wantRuns(t, s, 1)
	})
}

func TestWithEveryFallbackLimitedTheEarliestIsAwaited(t *testing.T) {
	m := onBuiltin(t)
	second := addSecond(t, m, `fallback = ["second"]`)
	m.Model.Script(limited(m, time.Hour))
	second.Script(limited(m, 3*time.Hour))
	s := m.Session()
	s.Prompt("count the zebras")
	magitest.Next(s, func(l agentproto.Limit) bool { return l.Provider == "second" })
	limit := magitest.Next(s, func(l agentproto.Limit) bool { return l.Provider == "openai" })
	if time.Until(limit.ResumeAt) > time.Hour+time.Minute {
		t.Errorf("the countdown is %+v", limit)
	}
	m.Model.Script(ms.Text("Back."))
	resume(s)
	s.Completed()
	wantOnce(t, lastRequest(m), "count the zebras")
}
