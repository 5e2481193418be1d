package builtin

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

const tooLongBody = `{"error":{"message":"This model's maximum context length is 8192 tokens.","code":"context_length_exceeded"}}`

func TestTurnStreamsAndReportsUsage(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("Hel", "lo").Thinking("hm").WithUsage(ms.Usage{Input: 100, Cached: 40, Output: 7}))
	h.file(".git/HEAD", "")
	h.file("AGENTS.md", "\uFEFFouter rule\r\n")
	h.opts.Cwd = filepath.Dir(h.file("sub/AGENTS.md", "inner rule"))
	h.opts.Settings.Effort = "high"
	h.completes("hi")

	got := dt.Seen[agentproto.MessageReconcile](h.Events)
	if len(got) != 2 || got[0].Kind != agentproto.KindReasoning || got[0].Text != "hm" || got[1].Text != "Hello" || got[1].Partial {
		t.Errorf("messages = %+v", got)
	}
	if u := last[agentproto.Usage](h); u.InputTokens != 100 || u.CachedTokens != 40 || u.OutputTokens != 7 || u.ContextTokens != 107 {
		t.Errorf("usage = %+v", u)
	}
	request := h.request(0)
	if request.Effort != "high" || request.Header.Get("Authorization") != "Bearer "+testKey {
		t.Errorf("effort %q, header %v", request.Effort, request.Header)
	}
	_, afterOuter, _ := strings.Cut(request.Text(ms.RoleSystem), "\nouter rule\n")
	h.contains(afterOuter, "inner rule")
}

func TestSteeringAndWithdrawing(t *testing.T) {
	t.Parallel()
	gate := ms.NewGate()
	h := newHarness(t, ms.Text("a", "b").HeldAt(gate, 1), ms.Text("c"))
	turn := h.send("first")
	dt.Next[agentproto.MessageDelta](h.Events)
	for id, turn := range map[string]string{"kept": turn, "regretted": turn, "stale": "another turn"} {
		h.must(h.Steer(t.Context(), turn, agentproto.Message{MessageID: id, Text: id}))
	}
	if !h.Withdraw(t.Context(), "regretted") {
		t.Error("could not withdraw in time")
	}
	gate.Open()
	h.ends(agentproto.Completed)
	if got := h.request(1).Fresh().Text(ms.RoleUser); strings.TrimSpace(got) != "kept" || h.Withdraw(t.Context(), "kept") {
		t.Errorf("the model was steered with %q", got)
	}
	if got := dt.Seen[agent.Taken](h.Events); !slices.Equal(got, []agent.Taken{{MessageID: "m1"}, {MessageID: "kept"}}) {
		t.Errorf("taken = %v", got)
	}
}

func TestInterruptKeepsThePartialAnswerAndDropsTheSteer(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("half", " more").HeldAt(ms.NewGate(), 1), ms.Text("ok"))
	turn := h.send("first")
	dt.Next[agentproto.MessageDelta](h.Events)
	h.must(h.Steer(t.Context(), turn, agentproto.Message{MessageID: "s", Text: "untaken"}))
	h.must(h.Interrupt(t.Context()))
	h.ends(agentproto.Cancelled)
	h.completes("second")
	if r := h.request(1); r.Count("untaken") != 0 || strings.TrimSpace(r.Text(ms.RoleAssistant)) != "half" {
		t.Errorf("history = %v", r.Messages[1:])
	}
}

func TestFailuresAreClassedAndResumable(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		reply ms.Reply
		class agentproto.FailureClass
		reset time.Duration
	}{
		"cut short":   {ms.Text("fragment").CutShort(), agentproto.FailureConnection, 0},
		"retry after": {ms.Error(429, `{"error":{"message":"Rate limit. Try again in 5s."}}`, "Retry-After", "3600"), agentproto.FailureUsageLimit, time.Hour},
		"billing":     {ms.Error(429, `{"error":{"message":"No.","code":"insufficient_quota"}}`, "Retry-After", "9"), agentproto.FailureBilling, 0},
		"echoed key":  {ms.Error(401, `{"error":{"message":"Incorrect API key provided: `+testKey+`"}}`), agentproto.FailureAuth, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHarness(t, tc.reply, ms.Text("whole"))
			h.send("the prompt")
			f := h.ends(agentproto.Failed)
			if f.Class != tc.class || strings.Contains(f.Message, testKey) || len(h.model.Requests()) != 1 {
				t.Errorf("failure = %+v after %d requests", f, len(h.model.Requests()))
			}
			if f.ResetAt.IsZero() != (tc.reset == 0) || tc.reset != 0 && (time.Until(f.ResetAt)-tc.reset).Abs() > time.Minute {
				t.Errorf("reset at %v, want in %v", f.ResetAt, tc.reset)
			}
			h.stop()
			h.completes("")
			if r := h.request(1); len(r.Messages) != 2 || r.Last().Text != "the prompt" {
				t.Errorf("resumed with %v", r.Messages[1:])
			}
		})
	}
}

func TestARefusedImageDoesNotSpoilTheConversation(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Error(400, `{"error":"this model does not support image input"}`), ms.Text("ok"))
	h.send("look", h.file("a.png", "\x89PNG\r\n\x1a\n"))
	h.contains(h.ends(agentproto.Failed).Advice, "left out")
	h.completes("never mind")
	if first := h.request(0).Images(); len(first) != 1 || first[0].MediaType != "image/png" || len(h.request(1).Images()) != 0 {
		t.Errorf("images: %v, then %v", first, h.request(1).Images())
	}
}

func TestCompactionByReportedUsage(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("old answer"), ms.Calls(ms.Shell("echo found")).WithUsage(ms.Usage{Input: 9000, Output: 5}),
		ms.Text("the gist"), ms.Text("done"), ms.Text("again"))
	h.spec.ContextWindow = 10_000
	h.completes("old prompt")
	h.completes("open prompt")
	h.contains(h.request(2).Text(ms.RoleUser), "old prompt", "old answer", "found")
	h.stop()
	h.completes("later")
	for _, r := range []ms.Request{h.request(3), h.request(4)} {
		if r.Count("the gist") != 1 || r.Count("open prompt") != 1 || r.Count("old prompt") != 0 {
			t.Errorf("after compaction: %v", r.Messages[1:])
		}
	}
}

func TestCompactionOnAContextError(t *testing.T) {
	t.Parallel()
	tooLong := ms.Error(400, tooLongBody)
	h := newHarness(t, ms.Text(strings.Repeat("old ", 1000)), tooLong, tooLong, ms.Text("the gist"), ms.Text("done"))
	h.completes("first")
	h.completes("second")
	if whole, half := len(h.request(2).Last().Text), len(h.request(3).Last().Text); half > whole*2/3 {
		t.Errorf("a refused transcript of %d bytes was cut to %d", whole, half)
	}
	h.contains(h.request(4).Last().Text, "the gist", "second")
}

func TestAnOversizedPromptFailsOnlyItsOwnTurn(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Error(400, tooLongBody), ms.Text("ok"))
	h.send(strings.Repeat("x", 100_000))
	if f := h.ends(agentproto.Failed); f.Class != agentproto.FailureContext {
		t.Errorf("failure = %+v", f)
	}
	h.completes("something small")
	if size := len(h.request(1).Text(ms.RoleUser)); size > 2*oversizeBytes {
		t.Errorf("the next request has %d bytes", size)
	}
}

// A kill can leave any prefix of the file.
func TestHistoryIsValidWhereverItIsCut(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Read("a"), ms.Read("b")), ms.Text("done"))
	h.completes("go")
	h.stop()
	path := filepath.Join(h.opts.Dir, h.opts.Resume)
	whole, err := os.ReadFile(path)
	h.must(err)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("mode = %v", info.Mode())
	}
	reopen := func() *history {
		opened, err := openHistory(h.opts.Dir, h.opts.Resume)
		h.must(err)
		return opened
	}
	for size := 0; size <= len(whole); size += 7 {
		h.must(os.WriteFile(path, whole[:size], 0o600))
		cut := reopen()
		h.must(errors.Join(cut.settle(), cut.add(userMessage("next")), cut.file.Close()))
		again := reopen()
		h.must(again.file.Close())
		var calls, results []string
		for _, m := range again.messages {
			for _, call := range m.Calls {
				calls = append(calls, call.ID)
			}
			if m.CallID != "" {
				results = append(results, m.CallID)
			}
		}
		if !slices.Equal(calls, results) || len(again.messages) <= strings.Count(string(whole[:size]), "\n") {
			t.Fatalf("cut at %d: %+v", size, again.messages)
		}
	}

	h.must(os.WriteFile(path, []byte("\x00\x00\n"), 0o600))
	for _, name := range []string{h.opts.Resume, "absent.jsonl"} {
		if _, err := openHistory(h.opts.Dir, name); !errors.Is(err, agent.ErrSessionLost) {
			t.Errorf("opening %s: %v", name, err)
		}
	}
}

// BenchmarkTurns reports the heap after many turns, which compaction keeps flat.
func BenchmarkTurns(b *testing.B) {
	h := newHarness(b)
	ended := make(chan agent.TurnEnded)
	h.opts.Emit = func(event agentproto.Payload) {
		if end, ok := event.(agent.TurnEnded); ok {
			ended <- end
		}
	}
	l, err := start(echo{}, agent.Spec{}, h.opts)
	h.must(err)
	defer l.Close(b.Context())
	prompt := []agentproto.Message{{MessageID: "m", Text: strings.Repeat("word ", 1000)}}
	for b.Loop() {
		h.must(l.Send(b.Context(), agent.Turn{ID: "t", Messages: prompt}))
		if end := <-ended; end.Failure != nil {
			b.Fatal(end.Failure)
		}
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapAlloc)/(1<<20), "heap-MB")
}

type echo struct{}

func (echo) Close() {}

func (echo) Complete(context.Context, chat.Request, func(chat.Delta)) (chat.Reply, error) {
	return chat.Reply{Message: say(strings.Repeat("word ", 1000))}, nil
}
