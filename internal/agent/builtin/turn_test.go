package builtin

import (
	"context"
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
	prompt := []agentproto.Message{{Text: strings.Repeat("word ", 1000)}}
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

func (echo) Window(context.Context, string) int64 { return 0 }

func (echo) Complete(context.Context, chat.Request, func(chat.Delta)) (chat.Reply, error) {
	return chat.Reply{Message: say(strings.Repeat("word ", 1000))}, nil
}
