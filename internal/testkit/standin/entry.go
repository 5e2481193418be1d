package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// kind is what an entry records.
type kind string

// From magi.
const (
	start   kind = "start"   // JSON is the arguments; Text is sessionRole or probeRole
	stdin   kind = "stdin"   // a line
	request kind = "request" // Text is the method and the path
	hangup  kind = "hangup"  // the end of stdin or a signal, whichever came first
)

// From the agent.
const (
	stdout   kind = "stdout"   // a line
	stderr   kind = "stderr"   // a line
	listen   kind = "listen"   // the line that gives the address of its HTTP server
	response kind = "response" // Code is the status
	stream   kind = "stream"   // a response that goes on as server-sent events
	event    kind = "event"
	end      kind = "end" // of a stream
	exit     kind = "exit"
)

// From the test.
const mark kind = "mark"

const (
	sessionRole = "session"
	probeRole   = "probe"
	// finishMark is where StandIn.Finish was called.
	finishMark = "finish"
	// idPlaceholder takes the place of a request's id within a frame.
	idPlaceholder = `"$ID"`
)

// An entry is one line of a recording. What was said is in JSON if it was JSON, and else in Text.
type entry struct {
	Kind kind `json:"kind"`
	// ID pairs one of magi's requests with the agent's reply.
	ID   string          `json:"id,omitempty"`
	Code int             `json:"code,omitempty"`
	Text string          `json:"text,omitempty"`
	JSON json.RawMessage `json:"json,omitempty"`

	// http is the request itself, for a relay to pass on.
	http *http.Request
}

func newEntry(k kind, said []byte) entry {
	var compact bytes.Buffer
	if json.Compact(&compact, said) != nil {
		return entry{Kind: k, Text: strings.TrimSuffix(string(said), "\n")}
	}
	e := entry{Kind: k, JSON: compact.Bytes()}
	if k == stdin || k == stdout {
		e.liftID()
	}
	return e
}

// liftID moves the id out of a request of magi's, or out of the reply to one. It knows JSON-RPC and
// Claude Code's control requests. Ids are counters, which two requests that race would swap.
func (e *entry) liftID() {
	var frame struct {
		ID        json.RawMessage `json:"id"`
		Method    string          `json:"method"`
		RequestID json.RawMessage `json:"request_id"`
		Response  struct {
			RequestID json.RawMessage `json:"request_id"`
		} `json:"response"`
	}
	_ = json.Unmarshal(e.JSON, &frame) // a frame of another shape has no id
	key, id := `"request_id":`, frame.Response.RequestID
	if e.Kind == stdin {
		id = frame.RequestID
	}
	if frame.ID != nil && (frame.Method != "") == (e.Kind == stdin) {
		key, id = `"id":`, frame.ID
	}
	if id == nil {
		return
	}
	for _, next := range []string{",", "}"} {
		if whole := []byte(key + string(id) + next); bytes.Contains(e.JSON, whole) {
			e.ID, e.JSON = string(id), bytes.Replace(e.JSON, whole, []byte(key+idPlaceholder+next), 1)
			return
		}
	}
}

// said returns the line or body as it goes on the wire.
func (e entry) said() []byte {
	if e.JSON == nil {
		return []byte(e.Text)
	}
	return bytes.Replace(e.JSON, []byte(idPlaceholder), []byte(e.ID), 1)
}

func (e entry) content() string { return strings.TrimSpace(e.Text + " " + string(e.JSON)) }

func (e entry) String() string { return string(e.Kind) + " " + e.content() }

func (e entry) fromMagi() bool {
	return e.Kind == start || e.Kind == stdin || e.Kind == request || e.Kind == hangup
}

// rewritten returns e with change applied to what was said.
func (e entry) rewritten(change func(string) string) entry {
	e.Text = change(e.Text)
	if e.JSON != nil {
		e.JSON = json.RawMessage(change(string(e.JSON)))
	}
	return e
}

// A track is the recording of one process. It begins with its start.
type track []entry

func (t track) probe() bool   { return t[0].Text == probeRole }
func (t track) session() bool { return !t.probe() }

func load(file string) ([]track, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%w: make the recording with `task test:record`", err)
	}
	var tracks []track
	for line := range bytes.Lines(data) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if e.Kind == start {
			tracks = append(tracks, nil)
		}
		if len(tracks) == 0 {
			return nil, fmt.Errorf("%s does not begin with the start of a process", file)
		}
		tracks[len(tracks)-1] = append(tracks[len(tracks)-1], e)
	}
	return tracks, nil
}

func save(file string, tracks []track) error {
	var out bytes.Buffer
	lines := json.NewEncoder(&out)
	lines.SetEscapeHTML(false)
	for _, t := range tracks {
		for _, e := range t {
			if err := lines.Encode(e); err != nil {
				return err
			}
		}
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	return os.WriteFile(file, out.Bytes(), 0o600)
}
