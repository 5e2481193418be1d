package agentproto

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

const (
	protocolName    = "magi-code.local-agent"
	protocolVersion = 1

	typeResponse = "response"
	typeEvent    = "event"

	// readBufferBytes matches the capacity of a pipe, so one read drains it.
	readBufferBytes = 64 << 10
)

type requestFrame struct {
	Protocol string          `json:"protocol"`
	Version  int             `json:"version"`
	ID       string          `json:"id"`
	Method   string          `json:"method"`
	Params   json.RawMessage `json:"params"`
}

// serverFrame is a response or an event. ID is raw because a response to a
// frame that could not be read has "id": null, and an event has no id at all.
type serverFrame struct {
	Protocol   string          `json:"protocol"`
	Version    int             `json:"version"`
	Type       string          `json:"type"`
	InstanceID string          `json:"instance_id"`
	Seq        int64           `json:"seq"`
	ID         json.RawMessage `json:"id,omitempty"`
	Result     json.RawMessage `json:"result,omitempty"`
	Error      *Error          `json:"error,omitempty"`
	Event      string          `json:"event,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
}

var errLineTooLong = errors.New("frame too large")

// readLine returns the next line without its LF, valid until the next call.
// A line of more than limit bytes is skipped as it arrives, never held whole.
func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	size := 0
	for {
		piece, err := r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !more && (!errors.Is(err, io.EOF) || size+len(piece) == 0) {
			return nil, err
		}
		piece = bytes.TrimSuffix(piece, []byte("\n"))
		size += len(piece)
		switch {
		case size > limit && more:
			line = nil
		case size > limit:
			return nil, errLineTooLong
		case more:
			line = append(line, piece...)
		case line == nil:
			return piece, nil
		default:
			return append(line, piece...), nil
		}
	}
}

// depth returns how deeply the objects and arrays of a JSON text nest.
func depth(text []byte) int {
	deepest, level, inString := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}

// decodeStrict is json.Unmarshal that refuses unknown fields.
func decodeStrict(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
