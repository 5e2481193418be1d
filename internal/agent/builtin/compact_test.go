package builtin

import (
	"slices"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

const tooLongBody = `{"error":{"message":"This model's maximum context length is 8192 tokens.","code":"context_length_exceeded"}}`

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
	h := newHarness(t, ms.Text(strings.Repeat("old ", 1000)), tooLong, tooLong, ms.Text("first half"), ms.Text("the gist"), ms.Text("done"))
	h.completes("first")
	h.completes("second")
	whole, start := h.request(2).Last().Text, h.request(3).Last().Text
	if _, rest, _ := strings.Cut(h.request(4).Last().Text, "first half\n\n"); len(start) > len(whole)*2/3 || start+rest != whole {
		t.Errorf("a refused transcript of %d bytes was sent as %d and %d", len(whole), len(start), len(rest))
	}
	h.contains(h.request(5).Last().Text, "the gist", "second")
}

func TestCompactionWhenTheAnswerRunsOutOfRoom(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("old answer"), ms.Text("cut").Ending("length").WithUsage(ms.Usage{Input: 7000, Output: 3000}), ms.Text("the gist"), ms.Text("whole"))
	h.spec.ContextWindow = 10_000
	h.completes("first")
	h.completes("second")
	h.contains(h.request(3).Last().Text, "the gist", "second")
}

func TestAResultFitsASmallWindow(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Read("f"), ms.Shell("cat f")), ms.Text("done"))
	h.spec.ContextWindow = 4096
	h.file("f", strings.Repeat("line\n", 10_000))
	h.completes("go")
	results := h.request(1).ToolResults()
	h.contains(results[0], "goes on at offset 820")
	if len(results[1]) > 4096+2*noteBytes {
		t.Errorf("a command's result has %d bytes", len(results[1]))
	}
}

func TestCompactCommand(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("old answer"), ms.Error(429, "Slow down."), ms.Text("the gist"), ms.Text("ok"))
	h.completes("/compact")
	h.completes("/compacting is a word")
	h.send("/compact keep the names")
	h.ends(agentproto.Failed)
	if slices.Contains(dt.Seen[agent.Taken](h.Events), agent.Taken{MessageID: "m3"}) {
		t.Error("the host would not send the command again after the limit")
	}
	h.completes("/compact keep the names")
	h.contains(h.request(2).Text(), "keep the names", "is a word", "old answer")
	h.stop()
	h.completes("next")
	if r := h.request(3); r.Count("old answer")+r.Count("/compact") > 0 || r.Count("the gist") != 1 {
		t.Errorf("after /compact: %v", r.Messages[1:])
	}
	if want := []string{"There is nothing to compact yet.", "The conversation was compacted."}; !slices.Equal(h.notices(), want) {
		t.Errorf("notices = %q", h.notices())
	}
}

func TestCompactInMidTurnKeepsTheWorkGoing(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Write("f", "x")), ms.Text("the gist"), ms.Text("done"))
	turn := h.send("the task")
	h.request(0)
	h.must(h.Steer(t.Context(), turn, agentproto.Message{MessageID: "s", Text: "/compact"}))
	h.allow()
	h.ends(agentproto.Completed)
	h.contains(h.request(2).Last().Text, "the gist", "the task")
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
