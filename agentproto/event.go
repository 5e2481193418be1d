package agentproto

import (
	"encoding/json"
	"fmt"
	"time"
)

// Event is something that happened in a session.
type Event struct {
	SessionID string
	// RunID is the run that was open, if any.
	RunID string
	// Pos is the event's position in the session's log, counted from 1. It is
	// 0, like At, for an event that is not logged and for a plain client.
	Pos  int64
	At   time.Time
	Data Payload
	// Raw is the data as a backend sent it, if the event is not logged. A plain
	// backend's may have fields that Data lacks.
	Raw json.RawMessage
}

// Payload is the particulars of an event: one of this package's structs, by value.
type Payload interface {
	EventName() string
}

// Unknown is an event that this version does not know, or cannot read.
type Unknown struct {
	Name string
	Data json.RawMessage
}

// EventName implements [Payload].
func (u Unknown) EventName() string { return u.Name }

// MarshalJSON returns the data as it came.
func (u Unknown) MarshalJSON() ([]byte, error) { return json.Marshal(u.Data) }

// DecodePayload reads the JSON of an event's payload. What it cannot read it
// returns as [Unknown], so that a newer peer never stops an older one.
func DecodePayload(name string, data []byte) Payload {
	if decode, ok := decoders[name]; ok {
		if payload, err := decode(data); err == nil {
			return payload
		}
	}
	return Unknown{Name: name, Data: data}
}

var decoders = map[string]func([]byte) (Payload, error){}

func register[T Payload]() {
	var zero T
	decoders[zero.EventName()] = func(data []byte) (Payload, error) {
		var payload T
		err := json.Unmarshal(data, &payload)
		return payload, err
	}
}

// eventHeader is the part of "data" that all events share.
type eventHeader struct {
	SessionID string    `json:"session_id"`
	RunID     *string   `json:"run_id"`
	Pos       int64     `json:"log_seq,omitempty"`
	At        time.Time `json:"at,omitzero"`
}

// data returns the header and the payload as one JSON object.
func (e Event) data() ([]byte, error) {
	header := eventHeader{SessionID: e.SessionID, Pos: e.Pos, At: e.At}
	if e.RunID != "" {
		header.RunID = &e.RunID
	}
	head, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(e.Data)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", e.Data.EventName(), err)
	}
	if len(body) <= len("{}") || body[0] != '{' {
		return head, nil
	}
	head[len(head)-1] = ','
	return append(head, body[1:]...), nil
}

func decodeEvent(name string, data []byte) Event {
	var header eventHeader
	if err := json.Unmarshal(data, &header); err != nil {
		return Event{Data: Unknown{Name: name, Data: data}}
	}
	event := Event{SessionID: header.SessionID, Pos: header.Pos, At: header.At, Data: DecodePayload(name, data)}
	if header.RunID != nil {
		event.RunID = *header.RunID
	}
	return event
}

type namedEvent struct {
	Event string          `json:"event"`
	Data  json.RawMessage `json:"data"`
}

// MarshalJSON writes {"event": name, "data": {...}}, as in a frame.
func (e Event) MarshalJSON() ([]byte, error) {
	data, err := e.data()
	if err != nil {
		return nil, err
	}
	return json.Marshal(namedEvent{Event: e.Data.EventName(), Data: data})
}

// UnmarshalJSON reads what [Event.MarshalJSON] writes.
func (e *Event) UnmarshalJSON(text []byte) error {
	var named namedEvent
	if err := json.Unmarshal(text, &named); err != nil {
		return err
	}
	*e = decodeEvent(named.Event, named.Data)
	return nil
}
