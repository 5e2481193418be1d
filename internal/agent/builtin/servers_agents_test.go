//go:build agents

package builtin

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"magi/agentproto"
	dt "magi/internal/testkit/drivertest"
	"magi/internal/testkit/localmodel"
)

// The tiny model takes a token for each byte, so magi's instructions and tools fill a third of this.
const smallWindow = 8192

// onRealServers runs a test for each way to reach them. A window of 0 is the server's default.
func onRealServers(t *testing.T, says string, window int, test func(h *harness)) {
	t.Parallel()
	for _, name := range []string{"llama.cpp", "llama.cpp responses", "ollama"} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			if name == "ollama" {
				h.spec.BaseURL, h.spec.ContextWindow = localmodel.Ollama(t, says)+"/v1", int64(window)
			} else {
				h.spec.BaseURL = localmodel.LlamaCpp(t, says, window) + "/v1"
				_, h.spec.API, _ = strings.Cut(name, " ")
			}
			p := New(h.spec).Probe(t.Context(), nil, "")
			if p.Availability != agentproto.Available || !strings.HasPrefix(p.DefaultModel, localmodel.Model) {
				t.Fatalf("the provider is %+v", p)
			}
			h.opts.Settings.Model = p.DefaultModel
			test(h)
		})
	}
}

func TestRealServersRunALongToolLoop(t *testing.T) {
	const steps = 40
	onRealServers(t, localmodel.Call("shell", `{"command": "echo step >> steps"}`), 0, func(h *harness) {
		h.opts.Settings.Effort = "high"
		h.send("go")
		for range steps {
			h.allow()
		}
		dt.Next[agentproto.Approval](h.Events)
		h.must(h.Interrupt(h.Context()))
		h.ends(agentproto.Cancelled)
		h.holds(filepath.Join(h.opts.Cwd, "steps"), strings.Repeat("step\n", steps))

		// The loop outgrows Ollama's default of 4,096 tokens, and every step must still be there.
		usage := dt.Seen[agentproto.Usage](h.Events)
		for i := 1; i < len(usage); i++ {
			if usage[i].InputTokens <= usage[i-1].InputTokens {
				h.Fatalf("step %d read %d tokens, after %d", i, usage[i].InputTokens, usage[i-1].InputTokens)
			}
		}
		if final := usage[len(usage)-1]; len(usage) != steps+1 || final.InputTokens <= 4096 || final.ContextWindow < 32768 {
			h.Errorf("after %d requests: %+v", len(usage), final)
		}
	})
}

func TestRealServersNeverDropTheStartInSilence(t *testing.T) {
	onRealServers(t, "Noted.", smallWindow, func(h *harness) {
		// The third prompt leaps from below the mark for compacting to past the end of the context.
		sizes := []int{1000, 1000, 4000, 1200, 1200, 1200, 1200, 1200}
		var read int64
		for i, size := range sizes {
			compactions := len(h.notices())
			h.completes(fmt.Sprintf("prompt %d: %s", i, strings.Repeat("x", size)))
			usage := last[agentproto.Usage](h)
			if usage.ContextWindow != smallWindow || usage.InputTokens < read+int64(size) && len(h.notices()) == compactions {
				h.Fatalf("prompt %d: %+v, after %d tokens and with no notice", i, usage, read)
			}
			read = usage.InputTokens
		}
		stored, err := os.ReadFile(filepath.Join(h.opts.Dir, h.opts.Resume))
		h.must(err)
		isOther := func(notice string) bool { return !strings.Contains(notice, "being summarised") }
		if notices := h.notices(); len(notices) < 2 || slices.ContainsFunc(notices, isOther) || !strings.Contains(string(stored), `\nNoted.\n`) {
			h.Errorf("notices %q, with no summary stored", notices)
		}
	})
}
