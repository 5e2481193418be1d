package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestWorkGoesOnWithoutItsClient(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		gate := ms.NewGate()
		m.Model.Script(
			ms.Text("The first words", " and the rest.").HeldAt(gate, 1).ThenCalls(ms.Shell("touch made")),
			ms.Text("Made it."), ms.Text("The queued answer."))
		s := m.Session()
		s.Prompt("go")
		s.PromptWith("afterwards", agentproto.TurnOptions{Queue: true})
		<-gate.Reached()
		_ = s.Close()
		if result := m.Run("result", s.ID); result.Code != 3 || result.Stdout != "" {
			t.Errorf("while it runs: %+v", result)
		}
		gate.Open()
		if result := m.Run("result", s.ID, "--wait"); result.Code != 3 || list(t, m)[0].State != agentproto.Waiting {
			t.Errorf("while it asks: %+v", result)
		}

		// Two clients come, and the first answer wins.
		one, other := m.Reopen(s.ID), m.Reopen(s.ID)
		approval := one.State.Approvals[0]
		one.Decide(approval, agentproto.Allow)
		_, err := agentproto.ApprovalAnswer.Call(m.Context(), other.Client, agentproto.ApprovalAnswerParams{
			SessionID: s.ID, ApprovalID: approval.ApprovalID, Answer: agentproto.Answer{Decision: agentproto.Decline},
		})
		if agentproto.CodeOf(err) != agentproto.CodeNotFound {
			t.Errorf("the second answer: %v", err)
		}
		if got := other.Completed(); got != "Made it." {
			t.Errorf("the answer is %q", got)
		}
		m.ReadFile("made")
		for range 2 {
			if got := m.Output("result", s.ID, "--wait"); got != "The queued answer.\n" {
				t.Errorf("result: %q", got)
			}
		}
		wantNoGapOrRepeat(t, other)
	})
}

func wantNoGapOrRepeat(t *testing.T, s *magitest.Client) {
	t.Helper()
	var pos int64
	for _, event := range s.Events {
		if event.Pos == 0 {
			continue
		}
		if pos++; event.Pos != pos {
			t.Fatalf("event %d came in place of %d", event.Pos, pos)
		}
	}
}

func TestAClientThatStopsReadingSlowsNobody(t *testing.T) {
	m := onBuiltin(t)
	s := m.Session()
	stalled := m.Command("serve", "--stdio")
	stdin, _ := stalled.StdinPipe()
	stdout, _ := stalled.StdoutPipe()
	if err := stalled.Start(); err != nil {
		t.Fatal(err)
	}
	const frame = `{"protocol":"magi-code.local-agent","version":1,"id":%q,"method":%[1]q,"params":%s}` + "\n"
	fmt.Fprintf(stdin, frame, "initialize", `{"required_capabilities":["magi.host"]}`)
	fmt.Fprintf(stdin, frame, "session.open", `{"session_id":"`+s.ID+`","host":{"after":0}}`)

	answer := strings.Repeat("far more than a pipe holds. ", 20_000)
	m.Model.Script(ms.Text(ms.Split(answer, 1000)...))
	if s.Turn("go") != answer {
		t.Error("the answer differs")
	}
	_ = stdin.Close()
	_, _ = io.Copy(io.Discard, stdout)
	_ = stalled.Wait()
}

func TestACrashClosesApprovalsAndHoldsTheQueue(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		m.Model.Script(ms.Calls(ms.Shell("touch made")))
		s := m.Session()
		s.Prompt("count the zebras")
		s.Asked()
		s.PromptWith("afterwards", agentproto.TurnOptions{Queue: true})
		_ = s.Close()
		crash(t, m, s.ID)
		if session := list(t, m)[0]; session.State != agentproto.Idle {
			t.Errorf("ls says %+v of a session with no host", session)
		}

		s = m.Reopen(s.ID)
		resolved := magitest.Seen[agentproto.ApprovalResolved](s)
		if len(resolved) != 1 || resolved[0].Decision != agentproto.Abandoned || !s.State.QueueHeld || s.State.Activity() != agentproto.Idle {
			t.Fatalf("after the crash: %+v, %+v", resolved, s.State)
		}
		m.Model.Script(ms.Text("Released."))
		magitest.Call(s, agentproto.QueueRelease, agentproto.SessionParams{SessionID: s.ID})
		s.Completed()
		wantOnce(t, lastRequest(m), "afterwards")
		wantContains(t, lastRequest(m).Text(ms.RoleUser), "count the zebras")
	})
}

func TestAResumeIsArmedAgainAfterACrash(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Script(limited(m, time.Hour))
	s := m.Session()
	s.Prompt("go")
	limit := magitest.Next[agentproto.Limit](s)
	_ = s.Close()
	crash(t, m, s.ID)
	if session := list(t, m)[0]; session.State != agentproto.Limited || !session.Unarmed {
		t.Errorf("ls says %+v", session)
	}
	if again := m.Reopen(s.ID).State.Limit; again == nil || !again.ResumeAt.Equal(limit.ResumeAt) || list(t, m)[0].Unarmed {
		t.Errorf("after opening, the limit is %+v", again)
	}
}

// The seed picks after which event each kill comes.
func TestKillsAtRandomPointsLoseNothingShown(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Handle(func(r ms.Request) ms.Reply {
		text := ms.Text(ms.Split(strings.Repeat("word ", 40), 10)...).Paced(2 * time.Millisecond)
		if r.Last().Role == ms.RoleTool {
			return text
		}
		return text.ThenCalls(ms.Shell("echo ran"))
	})
	random := rand.New(rand.NewPCG(1, 2))
	s := autoSession(m)
	var prompts []string
	for round := range 15 {
		pid := hostPid(t, m, s.ID)
		prompts = append(prompts, fmt.Sprintf("prompt %d", round))
		started := s.Prompt(prompts[round])
		over := func(state agentproto.State) bool { return state.LastRun != nil && state.LastRun.RunID == started.RunID }
		until := s.State.Pos + random.Int64N(16)
		s.Until("the point of the kill", func(state agentproto.State) bool { return state.Pos >= until || over(state) })
		signal(t, pid, syscall.SIGKILL)
		s.Until("the run's end", over)
		// Only the new host's answer shows that the backend has joined it.
		m.Eventually("another host", func() bool {
			_, err := agentproto.QueueRelease.Call(m.Context(), s.Client, agentproto.SessionParams{SessionID: s.ID})
			return err == nil && !slices.Contains(m.HostPids(), pid)
		})
	}

	reopened := m.Reopen(s.ID)
	wantNoGapOrRepeat(t, reopened)
	var stored []string
	for _, input := range magitest.Seen[agentproto.InputPersisted](reopened) {
		stored = append(stored, input.Text)
	}
	if !slices.Equal(stored, prompts) || len(magitest.Seen[agentproto.RunFinished](reopened)) != len(prompts) {
		t.Errorf("the log has the prompts %q", stored)
	}
	shown := map[string]string{}
	for _, delta := range magitest.Seen[agentproto.MessageDelta](s) {
		shown[delta.MessageID] += delta.Text
	}
	for _, whole := range magitest.Seen[agentproto.MessageReconcile](reopened) {
		if strings.HasPrefix(whole.Text, shown[whole.MessageID]) {
			delete(shown, whole.MessageID)
		}
	}
	if len(shown) > 0 {
		t.Errorf("text that was shown is lost: %q", shown)
	}
}

func TestTwentySessionsStreamAtOnce(t *testing.T) {
	m := onBuiltin(t)
	const sessions = 20
	gate := ms.NewGate()
	answerTo := func(prompt string) string { return strings.Repeat(prompt+". ", 100) + "End." }
	m.Model.Handle(func(r ms.Request) ms.Reply {
		return ms.Text(ms.Split(answerTo(r.Last().Text), 16)...).Paced(5*time.Millisecond).HeldAt(gate, 1)
	})
	var ids []string
	for i := range sessions {
		ids = append(ids, detach(m, fmt.Sprint("session ", i)))
	}
	m.Model.Wait(t, sessions-1)
	gate.Open()
	for i, id := range ids {
		if got := m.Output("result", id, "--wait"); got != answerTo(fmt.Sprint("session ", i))+"\n" {
			t.Errorf("session %d says %.60q", i, got)
		}
	}
}

func TestAHostThatExitsRacesNoClient(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Script(ms.Text("Once."))
	id := detach(m, "go")
	m.Output("result", id, "--wait")
	c := m.Connect()
	for i := range 40 { // each call joins a host, or starts one, and leaves it
		magitest.Call(c, agentproto.SessionRename, agentproto.RenameParams{SessionID: id, Title: fmt.Sprint("title ", i)})
	}
	if title := list(t, m)[0].Title; title != "title 39" {
		t.Errorf("the title is %q", title)
	}
}
