package agentproto

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Server is the server's end of a connection. It checks envelopes, numbers
// frames and enforces the limits of the transport; the methods are its user's.
//
// One goroutine reads requests until its input ends. Replies and events may be
// sent from any goroutine.
type Server struct {
	requests chan *Request
	closed   chan struct{}
	closing  sync.Once

	mu          sync.Mutex
	out         io.Writer
	instanceID  string
	seq         int64
	initialized bool
	extended    bool
	err         error // the first failure to write
}

// Request is one request. Every request must be given to [Server.Reply] once.
type Request struct {
	Method string
	Params json.RawMessage
	// Refusal is set if the frame itself was at fault. Such a request is still
	// delivered, so that replies keep their order.
	Refusal *Error

	id       *string
	answered chan struct{} // for initialize only
}

// Decode reads the params into the method's struct, strictly.
func (r *Request) Decode(params any) error {
	if !bytes.HasPrefix(r.Params, []byte("{")) {
		return Errorf(CodeInvalidParams, "params must be an object")
	}
	if err := decodeStrict(r.Params, params); err != nil {
		return Errorf(CodeInvalidParams, "params of %s: %v", r.Method, err)
	}
	return nil
}

// NewServer starts reading requests from in.
func NewServer(in io.Reader, out io.Writer) *Server {
	s := &Server{
		requests:   make(chan *Request, PlainLimits().PendingResponses),
		closed:     make(chan struct{}),
		out:        out,
		instanceID: uuid.NewString(),
	}
	go s.read(bufio.NewReaderSize(in, readBufferBytes))
	return s
}

// Requests delivers requests in order, and is closed at the end of the input.
func (s *Server) Requests() <-chan *Request { return s.requests }

// Close lets the reader end without its requests being taken. A reader that is
// blocked ends when its input is closed.
func (s *Server) Close() { s.closing.Do(func() { close(s.closed) }) }

// Reply answers a request: with refusal if that is not nil, else with result.
// An [InitializeResult] admits the client, to magi.host if it has Host.
func (s *Server) Reply(r *Request, result any, refusal error) error {
	if r.answered != nil {
		defer close(r.answered)
	}
	frame := serverFrame{Type: typeResponse}
	frame.ID, _ = json.Marshal(r.id) // a string or null
	if refusal == nil {
		frame.Result, refusal = json.Marshal(result)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if refusal != nil {
		frame.Error = &Error{Code: CodeOf(refusal)}
		if frame.Error.Code == "" {
			frame.Error.Code = CodeFailed
		}
		if s.extended {
			frame.Error.Message = refusal.Error()
		}
	} else if info, ok := result.(InitializeResult); ok {
		s.initialized, s.extended = true, info.Host != nil
	}
	return s.write(frame)
}

// Emit sends events in one write.
func (s *Server) Emit(events ...Event) error {
	frames := make([]serverFrame, len(events))
	for i, event := range events {
		data, err := event.data()
		if err != nil {
			return err
		}
		frames[i] = serverFrame{Type: typeEvent, Event: event.Data.EventName(), Data: data}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(frames...)
}

func (s *Server) write(frames ...serverFrame) error {
	if s.err != nil || len(frames) == 0 {
		return s.err
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, frame := range frames {
		s.seq++
		frame.Protocol, frame.Version, frame.InstanceID, frame.Seq = protocolName, protocolVersion, s.instanceID, s.seq
		if s.err = encoder.Encode(frame); s.err != nil {
			return s.err
		}
	}
	if s.extended {
		_, s.err = s.out.Write(lines.Bytes())
		return s.err
	}
	for line := range bytes.Lines(lines.Bytes()) {
		if s.err = writeInTime(s.out, line); s.err != nil {
			break
		}
	}
	return s.err
}

// writeInTime gives up on a plain client that has stopped reading. An inherited
// pipe takes no deadline, so the write is left to end with the connection.
func writeInTime(out io.Writer, line []byte) error {
	written := make(chan error, 1)
	go func() {
		_, err := out.Write(line)
		written <- err
	}()
	deadline := time.Duration(PlainLimits().OutputDeadlineMS) * time.Millisecond
	select {
	case err := <-written:
		return err
	case <-time.After(deadline):
		return fmt.Errorf("the client read nothing for %v", deadline)
	}
}

func (s *Server) read(in *bufio.Reader) {
	defer close(s.requests)
	gate := gate{seen: map[string]bool{}}
	for {
		limit := PlainLimits().FrameBytes - len("\n")
		if gate.extended {
			limit = ExtendedLimits().FrameBytes
		}
		var request *Request
		switch line, err := readLine(in, limit); {
		case errors.Is(err, errLineTooLong):
			request = &Request{Refusal: Errorf(CodeFrameTooLarge, "a frame may take %d bytes", limit)}
		case err != nil:
			return
		case len(bytes.TrimSpace(line)) == 0:
			continue
		default:
			request = gate.admit(line)
		}
		select {
		case s.requests <- request:
		case <-s.closed:
			return
		}
		if request.answered == nil {
			continue
		}
		// How the next frame is judged depends on the answer to initialize.
		select {
		case <-request.answered:
		case <-s.closed:
			return
		}
		s.mu.Lock()
		gate.initialized, gate.extended = s.initialized, s.extended
		s.mu.Unlock()
	}
}

// gate judges envelopes.
type gate struct {
	initialized, extended bool
	seen                  map[string]bool
	order                 []string // the ids in seen, oldest first
}

func (g *gate) admit(line []byte) *Request {
	limits := PlainLimits()
	if depth(line) > limits.JSONDepth {
		return &Request{Refusal: Errorf(CodeJSONTooDeep, "JSON may nest %d deep", limits.JSONDepth)}
	}
	if !utf8.Valid(line) || !json.Valid(line) {
		return &Request{Refusal: Errorf(CodeInvalidJSON, "the frame is not JSON in UTF-8")}
	}
	// Decoding goes on past a bad field, so the id is known even then.
	var frame requestFrame
	malformed := decodeStrict(line, &frame)
	if frame.ID == "" || len(frame.ID) > limits.IDBytes {
		return &Request{Refusal: Errorf(CodeInvalidRequest, "id must be a string of 1 to %d bytes", limits.IDBytes)}
	}

	request := &Request{Method: frame.Method, Params: frame.Params, id: &frame.ID}
	switch spent := g.spend(frame.ID); {
	case spent != nil:
		request.Refusal = spent
	case frame.Protocol != protocolName || frame.Version != protocolVersion:
		request.Refusal = Errorf(CodeUnsupportedVersion, "this is %s, version %d", protocolName, protocolVersion)
	case malformed != nil || frame.Method == "":
		request.Refusal = Errorf(CodeInvalidRequest, "a request has protocol, version, id, method and params")
	case frame.Method != string(Initialize):
		if !g.initialized {
			request.Refusal = Errorf(CodeNotInitialized, "send initialize first")
		}
	case g.initialized:
		request.Refusal = Errorf(CodeAlreadyInitialized, "initialize was already answered")
	default:
		request.answered = make(chan struct{})
	}
	return request
}

// spend uses up an id. A plain client has only so many; with magi.host the
// oldest are forgotten instead.
func (g *gate) spend(id string) *Error {
	if g.seen[id] {
		return Errorf(CodeDuplicateID, "id %q was already used", id)
	}
	if most := PlainLimits().RequestsPerChild; len(g.order) >= most {
		if !g.extended {
			return Errorf(CodeLimitExceeded, "a backend answers %d requests", most)
		}
		delete(g.seen, g.order[0])
		g.order = g.order[1:]
	}
	g.seen[id] = true
	g.order = append(g.order, id)
	return nil
}
