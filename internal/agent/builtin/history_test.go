package builtin

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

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
	for size := slices.Index(whole, '\n') + 1; size <= len(whole); size += 7 {
		h.must(os.WriteFile(path, whole[:size], 0o600))
		cut := reopen()
		cut.answerOpenCalls()
		cut.add(userMessage("next"))
		cut.file.close()
		again := reopen()
		again.file.close()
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
}

func TestAHistoryWithNothingToReadIsLost(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{"zeroed": "\x00\x00\n", "empty": "", "half": `{"mess`, "later": `{"version":99,"messages":[{}]}` + "\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{name, "absent"} {
			if _, err := openHistory(dir, name); !errors.Is(err, agent.ErrSessionLost) {
				t.Errorf("opening %s: %v", name, err)
			}
		}
	}
}

func TestTheFirstReleasesHistoryGoesOn(t *testing.T) {
	t.Parallel()
	const stored = `{"messages":[{"role":"user","text":"old prompt"}]}
{"messages":[{"role":"assistant","calls":[{"id":"x","type":"","function":{"name":"read","arguments":"{\"path\":\"f\"}"},"extra_content":{"signed":1}}],"reasoning_content":"hm"}],"tokens":30}
{"messages":[{"role":"tool","text":"old result","call_id":"x"}]}
{"messages":[{"role":"assistant","text":"old answer"}],"tokens":50}
`
	h := imitating(t, ms.DeepSeek(), ms.Text("new answer"), ms.Text("ok"))
	h.opts.Resume = "history-old.jsonl"
	h.must(os.WriteFile(filepath.Join(h.opts.Dir, h.opts.Resume), []byte(stored), 0o600))
	h.completes("new prompt")
	h.stop()
	h.completes("again")
	h.contains(string(h.request(1).Body), "old prompt", "old result", "old answer", "new answer",
		`"tool_calls":[{"id":"x","type":"function","function":{"name":"read","arguments":"{\"path\":\"f\"}"},"extra_content":{"signed":1}}],"reasoning_content":"hm"`)
}

func TestAHistoryThatCannotBeWrittenWaitsInMemory(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	kept, err := openHistory(h.opts.Dir, "")
	h.must(err)
	kept.add(userMessage("saved"))
	writable := kept.file.file
	kept.file.file, err = os.Open(writable.Name())
	h.must(err)
	kept.add(userMessage("waits"))
	if _, err := openHistory(h.opts.Dir, kept.file.name); !errors.Is(err, agent.ErrSessionLost) || len(kept.messages) != 2 {
		t.Errorf("with %d messages in memory, the file that is behind opens with %v", len(kept.messages), err)
	}
	h.must(kept.file.file.Close())
	kept.file.file = writable
	kept.file.close()
	again, err := openHistory(h.opts.Dir, kept.file.name)
	h.must(err)
	defer again.file.close()
	if len(again.messages) != 2 || again.file.mark() != kept.file.mark() {
		t.Errorf("once there is room, the file has %v", again.messages)
	}
}

func TestAMessageSentAgainIsAddedOnce(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Error(400, "No."), ms.Text("ok"))
	h.send("the prompt")
	h.ends(agentproto.Failed)
	h.stop()
	h.turns--
	h.completes("the prompt")
	if count := h.request(1).Count("the prompt"); count != 1 || len(dt.Seen[agent.Taken](h.Events)) != 2 {
		t.Errorf("the prompt is there %d times, and taken as %v", count, dt.Seen[agent.Taken](h.Events))
	}
}
