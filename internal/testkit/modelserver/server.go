// Package modelserver is a scripted model on loopback. It speaks Anthropic Messages, OpenAI Chat
// Completions, OpenAI Responses, Gemini and Ollama, so that one script drives every real agent.
//
// It is strict: a request that the script does not expect, or a reply that nobody asked for, is an
// error from Close. Requests that agents make for themselves (titles, token counts, routing) are
// answered apart from the script. Imitate adds what one real vendor refuses.
//
// Goroutines: one serves the listener, and net/http runs one per connection. Close ends them all.
package modelserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// waitLimit bounds Wait. It is long because real agents start slowly on a busy machine.
	waitLimit = 2 * time.Minute
	// headerLimit bounds a client that connects and says nothing.
	headerLimit = time.Minute
)

// The models that GET /v1/models lists, unless SetModels replaces them.
const (
	Model      = "m1"
	OtherModel = "m2"
)

// TB is the part of testing.TB that this package uses.
type TB interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Server is a scripted model.
type Server struct {
	// URL is the server's root, such as http://127.0.0.1:4321, with no /v1.
	URL string

	http    *http.Server
	serving sync.WaitGroup // the listener and every open connection

	mu       sync.Mutex
	script   []Reply
	handler  func(Request) Reply
	models   []string
	refusing bool
	vendor   Vendor
	refusals []string
	streamed []string // the clients' addresses, if the vendor hangs up
	requests []Request
	arrived  chan struct{} // closed and replaced when requests grows
	problems []error
}

// Start serves replies, in order, until the test ends, and fails it on whatever Close reports.
func Start(tb TB, replies ...Reply) *Server {
	tb.Helper()
	s, err := Listen("127.0.0.1:0")
	if err != nil {
		tb.Fatalf("%v", err)
	}
	s.Script(replies...)
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Errorf("model server: %v", err)
		}
	})
	return s
}

// Listen starts a server with an empty script, for use outside a test.
func Listen(addr string) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("start the model server: %w", err)
	}
	s := &Server{
		URL:     "http://" + listener.Addr().String(),
		models:  []string{Model, OtherModel},
		arrived: make(chan struct{}),
	}
	s.http = &http.Server{Handler: s.routes(), ReadHeaderTimeout: headerLimit, ConnState: s.countConnections}
	s.serving.Go(func() { _ = s.http.Serve(listener) }) // returns only on Close
	return s, nil
}

func (s *Server) countConnections(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.serving.Add(1)
	case http.StateClosed:
		s.serving.Done()
	default:
	}
}

// Script appends replies. Each answers one request.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

// Handle has handler answer whenever the scripted replies have run out. It may be called concurrently.
func (s *Server) Handle(handler func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// SetModels replaces what GET /v1/models lists.
func (s *Server) SetModels(ids ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.models = ids
}

// RefuseKeys makes GET /v1/models, and an empty request for a completion, answer 401.
func (s *Server) RefuseKeys() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusing = true
}

// Requests returns the requests so far, oldest first, without the agents' side requests.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await returns the request with the given index, counted from 0, once it has arrived.
func (s *Server) Await(ctx context.Context, index int) (Request, error) {
	for {
		s.mu.Lock()
		requests, arrived := s.requests, s.arrived
		s.mu.Unlock()
		if index < len(requests) {
			return requests[index], nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return Request{}, fmt.Errorf("wait for model request %d (%d came): %w", index, len(requests), ctx.Err())
		}
	}
}

// Wait is Await for a test, which it fails if the request never comes.
func (s *Server) Wait(tb TB, index int) Request {
	tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	request, err := s.Await(ctx, index)
	if err != nil {
		tb.Fatalf("%v", err)
	}
	return request
}

// Close stops the server, and reports every departure from the script.
func (s *Server) Close() error {
	err := s.http.Close()
	s.serving.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.script) > 0 {
		s.problems = append(s.problems, fmt.Errorf("%d scripted replies were never asked for, after %d requests", len(s.script), len(s.requests)))
	}
	problems := s.problems
	s.script, s.problems = nil, nil
	return errors.Join(err, errors.Join(problems...))
}

// A dialect is one vendor's API.
type dialect interface {
	parse(r *http.Request, body []byte) (Request, error)
	// aside returns the reply to a request that the agent makes for itself, outside the conversation.
	aside(Request) (Reply, bool)
	answer(*stream, Request, Reply, []toolCall)
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.speak(anthropic{}))
	mux.Handle("POST /v1/chat/completions", s.speak(chat{}))
	mux.Handle("POST /v1/responses", s.speak(responses{}))
	mux.HandleFunc("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.PathValue("call"), ":countTokens") {
			writeJSON(w, object{"totalTokens": defaultUsage.Input})
			return
		}
		s.speak(gemini{})(w, r)
	})
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, object{"input_tokens": defaultUsage.Input})
	})
	mux.HandleFunc("GET /v1/models", s.listModels)
	s.routeOllama(mux)
	mux.HandleFunc("/", s.notFound)
	return mux
}

// notFound lets agents probe for optional features with GET and HEAD.
func (s *Server) notFound(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		s.report(fmt.Errorf("unexpected POST %s", r.URL.Path))
	}
	http.NotFound(w, r)
}

// refusesKey answers 401 if it is to, and reports whether it did.
func (s *Server) refusesKey(w http.ResponseWriter) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusing {
		Error(http.StatusUnauthorized, `{"error":{"code":"invalid_api_key","message":"Incorrect API key provided."}}`).failure.write(w)
	}
	return s.refusing
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request) {
	if s.refusesKey(w) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	data := make([]object, len(s.models))
	for i, id := range s.models {
		data[i] = object{"id": id, "object": "model"}
		if s.vendor.describe != nil {
			s.vendor.describe(id, data[i])
		}
	}
	writeJSON(w, object{"object": "list", "data": data})
}

func (s *Server) speak(d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the agent gave up, as it does when interrupted
		}
		if string(body) == "{}" && s.refusesKey(w) {
			return
		}
		request, err := d.parse(r, body)
		if err != nil {
			s.report(fmt.Errorf("read %s: %w", r.URL.Path, err))
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request.Header, request.Body = r.Header, body
		vendor := s.imitated()
		if refusal := s.refusal(vendor, request); refusal != nil {
			refusal.write(w)
			return
		}
		if vendor.hangsUp && s.hasStreamed(r) {
			panic(http.ErrAbortHandler) // the latest that a client can find the connection closed
		}
		reply, aside := d.aside(request)
		if !aside {
			reply = s.next(request)
		}
		calls, err := resolve(reply.calls, request)
		if err != nil {
			reply = s.refuse(err)
		}
		out := &stream{ctx: r.Context(), w: w, reply: reply, vendor: vendor}
		if !out.hold(0) {
			return
		}
		if reply.failure != nil {
			reply.failure.write(w)
			return
		}
		d.answer(out, request, reply, calls)
	}
}

// hasStreamed reports whether a request comes on a connection that has had a reply.
func (s *Server) hasStreamed(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.streamed, r.RemoteAddr); i >= 0 {
		s.streamed = slices.Delete(s.streamed, i, i+1)
		return true
	}
	s.streamed = append(s.streamed, r.RemoteAddr)
	return false
}

// next records request and picks its reply.
func (s *Server) next(request Request) Reply {
	s.mu.Lock()
	index := len(s.requests)
	s.requests = append(s.requests, request)
	close(s.arrived)
	s.arrived = make(chan struct{})
	handler := s.handler
	if len(s.script) > 0 {
		reply := s.script[0]
		s.script = s.script[1:]
		handler = func(Request) Reply { return reply }
	}
	s.mu.Unlock()
	if handler == nil {
		return s.refuse(fmt.Errorf("unexpected request %d, ending in %s", index, request.Last()))
	}
	return handler(request)
}

// refuse reports err and ends the turn with an answer, because agents retry an HTTP error for minutes.
func (s *Server) refuse(err error) Reply {
	s.report(err)
	return Text("The model's script has no reply to this.")
}

func (s *Server) report(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.problems = append(s.problems, err)
}
