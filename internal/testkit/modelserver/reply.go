package modelserver

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Reply is the model's answer to one request, in no particular dialect. It is sent in the order
// reasoning, text, tool calls. Its methods return a changed copy.
type Reply struct {
	reasoning []string
	chunks    []string
	calls     []Call
	usage     *Usage
	pace      time.Duration
	gate      *Gate
	gateAfter int
	cut       bool
	end       string
	cost      float64
	extra     []string
	failure   *failure
}

// Usage counts the tokens of one request. Input includes Cached.
type Usage struct{ Input, Cached, Output int }

var defaultUsage = Usage{Input: 20, Output: 10}

// Text is an answer, streamed in the given chunks.
func Text(chunks ...string) Reply { return Reply{chunks: chunks} }

// Calls is a reply that only calls tools.
func Calls(calls ...Call) Reply { return Reply{calls: calls} }

// Error is an HTTP error with a JSON body. Header holds names and values in turn.
func Error(status int, body string, header ...string) Reply {
	f := &failure{status: status, body: body, header: http.Header{"Content-Type": {"application/json"}}}
	setPairs(f.header, header)
	return Reply{failure: f}
}

// Split cuts text into chunks of size characters, for Text.
func Split(text string, size int) []string {
	var chunks []string
	start, count := 0, 0
	for i := range text {
		if count == size {
			chunks = append(chunks, text[start:i])
			start, count = i, 0
		}
		count++
	}
	return append(chunks, text[start:])
}

// Thinking puts reasoning, streamed in the given chunks, before the answer.
func (r Reply) Thinking(chunks ...string) Reply { r.reasoning = chunks; return r }

// ThenCalls puts tool calls after the text.
func (r Reply) ThenCalls(calls ...Call) Reply { r.calls = calls; return r }

// WithUsage sets the token counts that the reply reports.
func (r Reply) WithUsage(usage Usage) Reply { r.usage = &usage; return r }

// Paced sends one chunk of text per interval.
func (r Reply) Paced(interval time.Duration) Reply { r.pace = interval; return r }

// HeldAt waits for gate once the given number of text chunks is sent. With 0 it waits before the
// status line, so that an Error can be held too. The wait also ends if the agent hangs up.
func (r Reply) HeldAt(gate *Gate, afterChunks int) Reply {
	r.gate, r.gateAfter = gate, afterChunks
	return r
}

// CutShort ends the stream after the text, without the frames that finish an answer.
func (r Reply) CutShort() Reply { r.cut = true; return r }

// Ending gives the reason for the end, in Chat Completions, Responses and Ollama's API.
func (r Reply) Ending(reason string) Reply { r.end = reason; return r }

// Costing adds a cost in dollars to the usage of Chat Completions.
func (r Reply) Costing(dollars float64) Reply { r.cost = dollars; return r }

// Interjecting sends events with the given data, which need not be JSON, after the text.
func (r Reply) Interjecting(data ...string) Reply { r.extra = data; return r }

func (r Reply) text() string    { return strings.Join(r.chunks, "") }
func (r Reply) thought() string { return strings.Join(r.reasoning, "") }

func (r Reply) endOr(usual string) string { return cmp.Or(r.end, usual) }

func (r Reply) tokens() Usage {
	if r.usage == nil {
		return defaultUsage
	}
	return *r.usage
}

// Gate holds a reply until the test opens it.
type Gate struct {
	open, reached       chan struct{}
	openOnce, reachOnce sync.Once
}

// NewGate returns a shut gate.
func NewGate() *Gate { return &Gate{open: make(chan struct{}), reached: make(chan struct{})} }

// Open lets the reply go on. It may be called at any time, and more than once.
func (g *Gate) Open() { g.openOnce.Do(func() { close(g.open) }) }

// Reached is closed once a reply has come to the gate.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

type failure struct {
	status int
	header http.Header
	body   string
}

func (f *failure) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), f.header)
	w.WriteHeader(f.status)
	_, _ = io.WriteString(w, f.body) // an agent that has hung up needs no answer
}

func setPairs(header http.Header, pairs []string) {
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
}
