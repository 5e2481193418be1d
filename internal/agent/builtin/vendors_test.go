package builtin

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"magi/agentproto"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func imitating(t *testing.T, vendor ms.Vendor, replies ...ms.Reply) *harness {
	h := newHarness(t, replies...)
	h.model.Imitate(vendor)
	h.model.SetModels(ms.ToollessModel, ms.Model, ms.OtherModel, ms.PlainModel)
	return h
}

func (h *harness) notices() (texts []string) {
	for _, notice := range dt.Seen[agentproto.Notice](h.Events) {
		texts = append(texts, notice.Text)
	}
	return texts
}

// One conversation has what breaks a careless client: reasoning, two calls at once, an
// interrupt in a call and one in an answer, an image, a restart and another model.
func TestEveryVendorTakesAConversation(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		vendor  ms.Vendor
		dialect ms.Dialect
		// sentBack must be in the request that follows the calls.
		sentBack string
		window   int64
		// refusals is how many the client needs, in two starts and for two models, to find the form.
		refusals int
	}{
		"OpenAI":     {ms.OpenAI(), ms.Responses, `"encrypted_content":"encrypted:m1:`, 0, 6},
		"DeepSeek":   {ms.DeepSeek(), ms.Chat, `"reasoning_content":"let me see"`, 0, 1},
		"OpenRouter": {ms.OpenRouter(), ms.Chat, `"text":"let me see"`, ms.VendorWindow, 0},
		"Mistral":    {ms.Mistral(), ms.Chat, `"thinking":[{"type":"text","text":"let me see"}]`, ms.VendorWindow, 3},
		"Gemini":     {ms.GeminiCompatible(), ms.Chat, `"thought_signature"`, 0, 0},
		"llama.cpp":  {ms.LlamaCpp(), ms.Chat, `"reasoning_content":"let me see"`, ms.VendorWindow, 0},
		"Ollama":     {ms.Ollama(), ms.OllamaChat, `"thinking":"let me see"`, 32768, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := imitating(t, tc.vendor,
				ms.Calls(ms.Read("a"), ms.Read("b")).Thinking("let ", "me see"), ms.Text("both read").Thinking("so"),
				ms.Calls(ms.Write("c", "c")).Thinking("now"),
				ms.Text("half", " more").HeldAt(ms.NewGate(), 1),
				ms.Text("a picture"), ms.Text("the end"))
			h.file("a", "text of a")
			h.file("b", "text of b")
			h.opts.Settings.Effort = "high"
			h.completes("first")
			if r := h.request(1); !slices.Equal(r.ToolResults(), []string{"text of a", "text of b"}) || r.Dialect != tc.dialect || r.Effort != "high" {
				t.Errorf("results %q in %s with the effort %q", r.ToolResults(), r.Dialect, r.Effort)
			}
			h.contains(string(h.request(1).Body), tc.sentBack)
			if said := last[agentproto.MessageReconcile](h).Text; said != "both read" || last[agentproto.Usage](h).ContextWindow != tc.window {
				t.Errorf("the answer is %q, with %+v", said, last[agentproto.Usage](h))
			}

			h.send("second")
			dt.Next[agentproto.Approval](h.Events)
			h.must(h.Interrupt(t.Context()))
			h.ends(agentproto.Cancelled)
			h.stop()
			h.send("third")
			dt.Next[agentproto.MessageDelta](h.Events)
			h.must(h.Interrupt(t.Context()))
			h.ends(agentproto.Cancelled)
			h.send("fourth", h.file("a.png", "\x89PNG\r\n\x1a\n"))
			h.ends(agentproto.Completed)
			h.opts.Settings.Model = ms.OtherModel
			h.completes("fifth")

			final := h.request(5)
			h.contains(final.Text(), "first", "text of b", "both read", "second", "third", "half", "fourth", "a picture", "fifth")
			if len(final.Images()) != 1 || len(h.model.Refusals()) != tc.refusals || len(h.notices()) > 0 {
				t.Errorf("%d images, notices %q, refusals %q", len(final.Images()), h.notices(), h.model.Refusals())
			}
		})
	}
}

func TestResponsesStoreNothingAndTakeNoReasoning(t *testing.T) {
	t.Parallel()
	h := imitating(t, ms.OpenAI(), ms.Text("ok"))
	h.spec.API, h.opts.Settings.Effort = "responses", "none"
	h.completes("go")
	h.contains(string(h.request(0).Body), `"store":false`, `"reasoning":{"effort":"none"}`, `"strict":false`)
	if refusals := h.model.Refusals(); len(refusals) > 0 {
		t.Errorf("refusals: %q", refusals)
	}
}

func TestOpenAIThroughChatCompletionsAlone(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"chat", ""} {
		h := imitating(t, ms.OpenAI(), ms.Text("ok"))
		h.spec.API, h.opts.Settings.Effort = api, "high"
		h.behind(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/v1/responses" {
				http.NotFound(w, r)
			}
			return r.URL.Path == "/v1/responses"
		})
		h.completes("go")
		h.contains(strings.Join(h.notices(), "\n"), "without reasoning")
	}
}

// behind puts a gateway before the model, which passes on what handle has not answered.
func (h *harness) behind(handle func(http.ResponseWriter, *http.Request) bool) {
	target, err := url.Parse(h.model.URL)
	h.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !handle(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	h.Cleanup(func() {
		h.stop()
		gateway.Close()
	})
	h.spec.BaseURL = gateway.URL + "/v1"
}

func TestAnEffortThatIsNotTakenIsLeftOutAndSaidOnce(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		vendor ms.Vendor
		api    string
	}{"chat": {ms.OpenAI(), ""}, "responses": {ms.OpenAI(), "responses"}, "listed": {ms.OpenRouter(), ""}, "Ollama": {ms.Ollama(), ""}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := imitating(t, tc.vendor, ms.Text("a"), ms.Text("b"), ms.Text("c"))
			h.spec.API, h.opts.Settings.Model, h.opts.Settings.Effort = tc.api, ms.PlainModel, "high"
			h.completes("first")
			refusals := len(h.model.Refusals())
			h.completes("second")
			if len(h.model.Refusals()) != refusals {
				t.Errorf("the effort was tried again: %q", h.model.Refusals())
			}
			h.stop()
			h.completes("third")
			if want := []string{`plain does not take the effort "high", so it is left out.`}; !slices.Equal(h.notices(), want) || h.request(2).Effort != "" {
				t.Errorf("notices %q, effort %q", h.notices(), h.request(2).Effort)
			}
		})
	}
}

func TestCostAndCaching(t *testing.T) {
	t.Parallel()
	h := imitating(t, ms.OpenRouter(), ms.Text("a").Costing(0.25), ms.Text("b"))
	h.completes("first")
	if usage := last[agentproto.Usage](h); usage.CostUSD != 0.25 || strings.Contains(string(h.request(0).Body), "cache_control") {
		t.Errorf("usage %+v for %s", usage, h.request(0).Body)
	}
	h.opts.Settings.Model = "anthropic/claude"
	h.completes("second")
	h.contains(string(h.request(1).Body), `"cache_control":{"type":"ephemeral"}`)
}

func TestOllamasContextFitsTheRequestAndTheMemory(t *testing.T) {
	t.Parallel()
	h := imitating(t, ms.Ollama(), ms.Text("a"), ms.Text("b"))
	h.opts.Settings.Model = ms.HeavyModel
	h.completes("small")
	if window := last[agentproto.Usage](h).ContextWindow; window != 16384 {
		t.Errorf("with little memory, the window is %d", window)
	}
	h.contains(strings.Join(h.notices(), "\n"), "only 16384 tokens")

	h.stop()
	h.opts.Resume, h.opts.Settings.Model = "", ms.Model
	h.completes(strings.Repeat("word", 40_000))
	if window := last[agentproto.Usage](h).ContextWindow; window != 65536 {
		t.Errorf("for a long prompt, the window is %d", window)
	}
}

func TestAModelWithoutToolsSaysSo(t *testing.T) {
	t.Parallel()
	h := imitating(t, ms.Ollama())
	h.opts.Settings.Model = ms.ToollessModel
	h.send("go")
	h.contains(h.ends(agentproto.Failed).Advice, "can call tools")
}

func TestAListThatStallsHoldsUpNoRequest(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("ok"))
	h.behind(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/v1/models" {
			<-r.Context().Done()
		}
		return r.URL.Path == "/v1/models"
	})
	h.completes("go")
}

func TestOnlyAKnownEndIsASuccess(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ api, reason, want string }{
		{"chat", "model_length", "output limit"},
		{"chat", "MALFORMED_FUNCTION_CALL", "MALFORMED_FUNCTION_CALL"},
		{"chat", "content_filter", "content filter"},
		{"responses", "max_output_tokens", "output limit"},
		{"responses", "something_new", "something_new"},
	} {
		h := newHarness(t, ms.Text("part").ThenCalls(ms.Shell("touch never")).Ending(tc.reason))
		h.spec.API = tc.api
		h.send("go")
		h.contains(h.ends(agentproto.Failed).Message, tc.want)
		if !last[agentproto.MessageReconcile](h).Partial || len(dt.Seen[agentproto.Tool](h.Events)) > 0 {
			t.Errorf("%s: the answer passed as whole", tc.reason)
		}
	}
}

func TestWhatAnSDKWouldRetryIsWaitedOut(t *testing.T) {
	t.Parallel()
	inStream := func(data string) ms.Reply { return ms.Text("part").Interjecting(data) }
	for name, tc := range map[string]struct {
		reply ms.Reply
		waits bool
	}{
		"500":             {ms.Error(500, `{"error":{"message":"The server had an error."}}`), true},
		"408":             {ms.Error(408, ""), true},
		"409":             {ms.Error(409, ""), true},
		"520":             {ms.Error(520, "<title>Unknown error</title>"), true},
		"in a stream":     {inStream(`{"error":{"type":"server_error","message":"Sorry."}}`), true},
		"told not to":     {ms.Error(500, "No.", "X-Should-Retry", "false"), false},
		"400":             {ms.Error(400, `{"error":{"message":"No."}}`), false},
		"refused in part": {inStream(`{"error":{"type":"invalid_request_error","message":"No."}}`), false},
	} {
		h := newHarness(t, tc.reply)
		h.send("go")
		if f := h.ends(agentproto.Failed); (f.Class == agentproto.FailureOverloaded) != tc.waits {
			t.Errorf("%s: %+v", name, f)
		}
	}
}
