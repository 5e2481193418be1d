package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"time"
	"unicode/utf8"

	"magi/agentproto"
)

const (
	// maxBodyBytes fits the largest prompt with every byte escaped.
	maxBodyBytes = 13 << 20
	// A larger body is still read up to maxDrainBytes, and dropped: most clients look
	// for a reply only once they have sent it all, and would see a broken pipe.
	maxDrainBytes = 64 << 20
	// A client that takes longer than writeTimeout over writeBytes has stopped reading.
	writeTimeout = 30 * time.Second
	writeBytes   = 64 << 10
	// keepAlive is shorter than the silence after which proxies drop a connection.
	keepAlive = 15 * time.Second

	streamHeader = "X-Stream-Id"
)

// The gateway's own codes, beside the protocol's.
const (
	codeUnauthorized agentproto.Code = "unauthorized"
	codeWrongMethod  agentproto.Code = "method_not_allowed"
	codeNotOwner     agentproto.Code = "not_owner"
	codeKeyReused    agentproto.Code = "idempotency_key_reused"
	codeTooSlow      agentproto.Code = "too_slow"
	codeUnavailable  agentproto.Code = "unavailable"
)

var errNoStream error = &agentproto.Error{
	Code:    agentproto.CodeNotFound,
	Message: "no such stream: use the X-Stream-Id of a POST /stream whose session has not been deleted",
}

func invalid(format string, args ...any) error {
	return agentproto.Errorf(agentproto.CodeInvalidParams, format, args...)
}

func statusOf(code agentproto.Code) int {
	switch code {
	case agentproto.CodeInvalidJSON, agentproto.CodeInvalidParams, agentproto.CodeUnknownModel, agentproto.CodeUnknownEffort:
		return http.StatusBadRequest
	case codeUnauthorized:
		return http.StatusUnauthorized
	case agentproto.CodeUntrusted:
		return http.StatusForbidden
	case agentproto.CodeNotFound, agentproto.CodeUnknownSession:
		return http.StatusNotFound
	case codeWrongMethod:
		return http.StatusMethodNotAllowed
	case codeTooSlow:
		return http.StatusRequestTimeout
	case agentproto.CodeBusy, codeNotOwner:
		return http.StatusConflict
	case agentproto.CodeLimitExceeded:
		return http.StatusRequestEntityTooLarge
	case codeKeyReused:
		return http.StatusUnprocessableEntity
	case agentproto.CodeProviderUnavailable, codeUnavailable:
		return http.StatusServiceUnavailable
	case agentproto.CodeStorageFailed:
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}

// readJSON reads a body that is one object, with no field that v lacks.
func readJSON(w http.ResponseWriter, r *http.Request, v any) error {
	tooLarge := agentproto.Errorf(agentproto.CodeLimitExceeded, "the body is over %d MiB: send less", maxBodyBytes>>20)
	if r.ContentLength > maxBodyBytes {
		if r.ContentLength <= maxDrainBytes && r.Header.Get("Expect") == "" {
			_, _ = io.Copy(io.Discard, r.Body) // refused either way
		}
		return tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return agentproto.Errorf(codeTooSlow, "the body did not arrive within %v: send it again", requestTimeout)
	}
	if err == nil {
		err = decodeStrictly(body, v)
	}
	if err != nil {
		return agentproto.Errorf(agentproto.CodeInvalidJSON, "send the body as one JSON object, in UTF-8: %v", err)
	}
	return nil
}

func decodeStrictly(body []byte, v any) error {
	if !utf8.Valid(body) {
		return errors.New("it is in another encoding") // the decoder would change the prompt silently
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // its own words are Go's names
		return fmt.Errorf("%s is a JSON %s, which is the wrong type", cmp.Or(wrong.Field, "it"), wrong.Value)
	}
	if err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the object")
	}
	return nil
}

// refusal is the body of an error, and the data of an error event.
type refusal struct {
	Error agentproto.Error `json:"error"`
}

func refusalOf(err error) refusal {
	return refusal{agentproto.Error{Code: cmp.Or(agentproto.CodeOf(err), agentproto.CodeFailed), Message: err.Error()}}
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, context.Canceled) { // if anybody is still listening, it is the gateway that is leaving
		err = agentproto.Errorf(codeUnavailable, "the gateway is shutting down: try again")
	}
	body := refusalOf(err)
	slog.Debug("refused a request", "route", r.Pattern, "code", body.Error.Code)
	_ = writeJSON(w, statusOf(body.Error.Code), body) // two strings always encode
}

func writeJSON(w http.ResponseWriter, status int, v any) error {
	body, err := json.Marshal(v)
	if err == nil {
		writeBody(w, status, body)
	}
	return err
}

func writeBody(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	w.WriteHeader(status)
	_ = send(w, body) // the client has gone
}

// send writes and flushes, and gives up on a client that has stopped reading.
func send(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	for piece := range slices.Chunk(data, writeBytes) {
		if err := control.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
			return err
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return control.Flush()
}

// frame is an event as it is sent: the same bytes from the log and from Redis.
type frame struct {
	pos  int64
	name string
	data []byte // JSON, so on one line
}

func frameOf(event agentproto.Event) (frame, error) {
	text, err := json.Marshal(event)
	if err != nil {
		return frame{}, err
	}
	var named struct{ Data json.RawMessage }
	err = json.Unmarshal(text, &named)
	return frame{pos: event.Pos, name: event.Data.EventName(), data: named.Data}, err
}

// ends reports whether a batch holds the last event of its stream.
func ends(frames []frame) bool {
	return len(frames) > 0 && frames[len(frames)-1].name == agentproto.RunFinished{}.EventName()
}

// writeEvents answers with a stream's events past a position, until its run ends.
func writeEvents(w http.ResponseWriter, r *http.Request, id string, stream source, after int64) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set(streamHeader, id)
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold the events back
	if send(w, nil) != nil || r.Method == http.MethodHead {
		return
	}
	err := stream.follow(r.Context(), after, func(frames []frame) error {
		var text []byte
		for _, f := range frames {
			text = fmt.Appendf(text, "id: %d\nevent: %s\ndata: %s\n\n", f.pos, f.name, f.data)
		}
		if len(frames) == 0 {
			text = []byte(": keep-alive\n\n")
		}
		return send(w, text)
	})
	if err != nil && r.Context().Err() == nil {
		data, _ := json.Marshal(refusalOf(err)) // two strings always encode
		_ = send(w, fmt.Appendf(nil, "event: error\ndata: %s\n\n", data))
	}
}
