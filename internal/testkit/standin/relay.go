package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// drainGrace bounds the wait for the last output of a program whose children keep its pipes open.
const drainGrace = 2 * time.Second

// A recorder casts the real program.
type recorder struct {
	standIn *StandIn

	mu     sync.Mutex
	relays []*relay
}

func (r *recorder) play(p *process, start entry) (agent, error) {
	relay := &relay{p: p, client: &http.Client{Transport: &http.Transport{}}}
	relay.write(start)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.relays = append(r.relays, relay)
	p.running.Go(relay.readProgram)
	return relay, nil
}

func (r *recorder) mark(name string, then ...entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, relay := range r.relays {
		relay.mark(name, then)
	}
}

// A relay passes entries between magi and the real program. It writes each down before passing it on, so
// that no effect is recorded before its cause.
type relay struct {
	p      *process
	client *http.Client

	// saying keeps the order in which entries reach magi the same as in the track. It is apart from mu so
	// that magi can be heard while it is slow to listen.
	saying sync.Mutex

	mu       sync.Mutex
	track    track
	over     bool
	upstream string // the real program's HTTP server
	streamID string // the request that opened its event stream
}

func (r *relay) write(e entry) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over {
		return false
	}
	r.over = e.Kind == exit
	if e.Kind == stream {
		r.streamID = e.ID
	}
	r.track = append(r.track, e.rewritten(r.p.names.generalize))
	return true
}

func (r *relay) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.over = true
	r.client.CloseIdleConnections()
}

func (r *relay) say(e entry) {
	r.saying.Lock()
	defer r.saying.Unlock()
	if r.write(e) {
		r.p.emit(e)
	}
}

// repeat passes on something that the real program said.
func (r *relay) repeat(e entry) {
	s := r.p.standIn
	s.awaitRelease(r.p.gone)
	s.mu.Lock()
	novel := s.novel
	s.mu.Unlock()
	if novel && e.JSON != nil {
		e.JSON = withUnknownFields(e.JSON)
	}
	r.say(e)
}

func (r *relay) mark(name string, then []entry) {
	r.mu.Lock()
	probe, streamID := r.track.probe(), r.streamID
	r.mu.Unlock()
	if probe || !r.write(entry{Kind: mark, Text: name}) {
		return
	}
	for _, e := range then {
		if e.Kind == stdout && streamID != "" {
			e = newEntry(event, e.said())
			e.ID = streamID
		}
		r.say(e)
	}
}

func (r *relay) receive(e entry) {
	r.write(e)
	switch e.Kind {
	case stdin:
		_, _ = fmt.Fprintf(r.p.real[0], "%s\n", e.said()) // if the program is gone, its exit says so
	case request:
		if err := r.forward(e); err != nil && e.http.Context().Err() == nil {
			r.repeat(entry{Kind: response, ID: e.ID, Code: http.StatusBadGateway, Text: "the server is gone"})
		}
	default:
	}
}

func (r *relay) readProgram() {
	var reading sync.WaitGroup
	reading.Go(func() { eachLine(r.p.real[1], r.readStdout) })
	reading.Go(func() { eachLine(r.p.real[2], func(line []byte) { r.repeat(newEntry(stderr, line)) }) })
	defer reading.Wait()
	select {
	case code := <-r.p.exited:
		for _, pipe := range r.p.real[1:] {
			_ = pipe.SetReadDeadline(time.Now().Add(drainGrace)) // fails only if the pipe is closed
		}
		reading.Wait()
		r.repeat(entry{Kind: exit, Code: code})
	case <-r.p.gone:
	}
}

func (r *relay) readStdout(line []byte) {
	var address struct {
		URL string `json:"url"`
	}
	if json.Unmarshal(line, &address) != nil || !strings.HasPrefix(address.URL, "http://127.0.0.1:") {
		r.repeat(newEntry(stdout, line))
		return
	}
	r.mu.Lock()
	r.upstream = address.URL
	r.mu.Unlock()
	r.repeat(entry{Kind: listen})
}

func (r *relay) forward(e entry) error {
	r.mu.Lock()
	url := r.upstream + e.http.RequestURI
	r.mu.Unlock()
	out, err := http.NewRequestWithContext(e.http.Context(), e.http.Method, url, bytes.NewReader(e.JSON))
	if err != nil {
		return err
	}
	out.Header = e.http.Header.Clone()
	out.Header.Del("Accept-Encoding") // leaves it to the transport, which also decodes
	in, err := r.client.Do(out)
	if err != nil {
		return err
	}
	defer in.Body.Close()

	reply := func(k kind, code int, said []byte) {
		answer := newEntry(k, said)
		answer.ID, answer.Code = e.ID, code
		r.repeat(answer)
	}
	if !strings.HasPrefix(in.Header.Get("Content-Type"), "text/event-stream") {
		body, err := io.ReadAll(in.Body)
		if err == nil {
			reply(response, in.StatusCode, body)
		}
		return err
	}
	reply(stream, 0, nil)
	eachLine(in.Body, func(line []byte) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			reply(event, 0, data)
		}
	})
	if e.http.Context().Err() == nil {
		reply(end, 0, nil)
	}
	return nil
}

// envelopes are the keys under which the agents nest the parts of a frame.
var envelopes = []string{"params", "result", "data", "update", "item", "event", "message", "request", "response"}

// withUnknownFields adds a field to frame, and to the envelopes in it.
func withUnknownFields(frame json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(frame, &fields) != nil || fields == nil {
		return frame
	}
	for key, value := range fields {
		if slices.Contains(envelopes, key) {
			fields[key] = withUnknownFields(value)
		}
	}
	fields["novel"] = json.RawMessage(`[{"a":1}]`)
	changed, _ := json.Marshal(fields) // they came from JSON
	return changed
}
