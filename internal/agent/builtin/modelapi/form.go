package modelapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"magi/internal/agent/builtin/chat"
)

const noEffort = "none"

// form is how requests are put to one model. Servers do not report what they
// take, so it is learnt from their refusals.
type form struct {
	api API
	// apiSettled is set if the API was configured, or the other has been found missing.
	apiSettled bool
	// effort is sent when wantedEffort is asked for.
	wantedEffort, effort string

	// caches asks for prompt caching, which Anthropic's models do only on request.
	caches bool
	// padsReasoning gives every message of the model's some reasoning, as DeepSeek demands.
	padsReasoning bool
	// The optional parts of a request that the server has refused.
	noEcho, noUsage, noSummary, noEncryption bool

	// window is the context that Ollama is asked for, and can grow to largestWindow.
	window, largestWindow int64
	shortOfMemory         bool
}

// adapt changes the form to meet a refusal, and reports whether it could. No
// change is made twice, so trying again ends.
func (f *form) adapt(refusal *APIError, request chat.Request) bool {
	switch refusal.Status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusTooManyRequests:
		return false
	}
	// A model's name may well have "thinking" in it.
	said := &APIError{Status: refusal.Status, Body: strings.ReplaceAll(refusal.Body, request.Model, "")}
	if f.api == Ollama && f.adaptWindow(said) {
		return true
	}
	return said.Status <= http.StatusNotImplemented && (f.adaptEcho(said) || f.adaptAPI(said) || f.adaptOptions(said))
}

func (f *form) adaptEcho(refusal *APIError) bool {
	switch {
	case refusal.Mentions("reasoning_content") && refusal.Mentions("passed back", "missing"):
		return enable(&f.padsReasoning)
	case refusal.Mentions("encrypted content is not supported", `"include"`, "'include'"):
		return f.api == Responses && enable(&f.noEncryption)
	case refusal.Mentions("encrypted", "signature", "'rs_", "reasoning_content", "reasoning_details", "reasoning input", "property 'reasoning'"):
		return enable(&f.noEcho)
	}
	return false
}

func (f *form) adaptAPI(refusal *APIError) bool {
	missing := slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, refusal.Status)
	switch {
	case f.apiSettled:
		return false
	case f.api == Completions && refusal.Mentions("/responses", "responses api", "not a chat model"):
		f.api = Responses
	case f.api == Responses && (missing || refusal.Mentions("operation is unsupported", "model not supported", "responses api")):
		f.api, f.apiSettled = Completions, true
	default:
		return false
	}
	return true
}

func (f *form) adaptOptions(refusal *APIError) bool {
	aboutEffort := refusal.Mentions("effort", "reasoning", "think")
	switch {
	case f.api == Responses && (refusal.Mentions("summar") || aboutEffort && f.effort == ""):
		return enable(&f.noSummary)
	case refusal.Mentions("stream_options"):
		return enable(&f.noUsage)
	case refusal.Mentions("cache_control") && f.caches:
		f.caches = false
	case refusal.Mentions("effort to 'none'"): // OpenAI's price for tools on Chat Completions
		changed := f.effort != noEffort
		f.effort = noEffort
		return changed
	case aboutEffort && f.effort != "" && f.effort == f.wantedEffort:
		f.effort = ""
	default:
		return false
	}
	return true
}

// enable sets a flag, and reports whether that changed it.
func enable(flag *bool) bool {
	changed := !*flag
	*flag = true
	return changed
}

// shortfalls describes what the person does not get in this form, and did in the last.
func (f form) shortfalls(last form, model string) (texts []string) {
	switch {
	case f.effort == f.wantedEffort, f.effort == last.effort && f.wantedEffort == last.wantedEffort:
	case f.effort == noEffort:
		texts = append(texts, model+" runs without reasoning, because on Chat Completions it calls tools only so.")
	default:
		texts = append(texts, fmt.Sprintf("%s does not take the effort %q, so it is left out.", model, f.wantedEffort))
	}
	if f.shortOfMemory && f.window < last.window {
		texts = append(texts, fmt.Sprintf("Ollama has memory for a context of only %d tokens with %s.", f.window, model))
	}
	return texts
}

// echoOf decodes what the server wants back with a message. It is for the same
// model only: another would refuse the signature, or the field.
func echoOf[Data any](f form, model string, m chat.Message) (data Data) {
	if !f.noEcho && m.Echo.API == string(f.api) && (m.Echo.Model == model || m.Echo.Model == "") {
		lenient(m.Echo.Data, &data)
	}
	return data
}

// argumentsOf returns a call's arguments as a JSON object. Servers that parse
// them would refuse the conversation for good over a model's slip.
func argumentsOf(call chat.Call) string {
	if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
		return "{}"
	}
	return call.Arguments
}

// joinUserRuns merges neighbouring user messages, since the chat templates of
// many local models insist that the roles take turns.
func joinUserRuns(messages []chat.Message) []chat.Message {
	joined := make([]chat.Message, 0, len(messages))
	for _, m := range messages {
		if n := len(joined); n > 0 && m.Role == chat.User && joined[n-1].Role == chat.User {
			joined[n-1].Text += "\n\n" + m.Text
			joined[n-1].Images = slices.Concat(joined[n-1].Images, m.Images)
			continue
		}
		joined = append(joined, m)
	}
	return joined
}
