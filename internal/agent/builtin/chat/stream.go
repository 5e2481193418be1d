package chat

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tmaxmax/go-sse"
)

const (
	// maxReplyBytes is far beyond any model's output limit. It stops a server that never ends.
	maxReplyBytes = 32 << 20
	// maxCalls does the same for tool calls in one reply.
	maxCalls = 256
	// callIDLength suits Mistral, which takes ids of nine letters and digits only.
	callIDLength = 9
)

var (
	errCutShort = errors.New("the stream ended before the answer did")
	errEndless  = fmt.Errorf("the reply is over %d MB or %d tool calls, so the model is probably looping", maxReplyBytes>>20, maxCalls)
)

type chunk struct {
	Choices []struct {
		Delta   fragment `json:"delta"`
		Message fragment `json:"message"` // from a server that does not stream
		Finish  string   `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Input   int64 `json:"prompt_tokens"`
		Output  int64 `json:"completion_tokens"`
		Details struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
	Error  json.RawMessage `json:"error"`
	Object string          `json:"object"` // "error", from vLLM
}

type fragment struct {
	Content string `json:"content"`
	Refusal string `json:"refusal"`
	Calls   []struct {
		Index int `json:"index"`
		Call
	} `json:"tool_calls"`
	Thought
}

type partialCall struct {
	Call
	index     int
	arguments strings.Builder
}

// decoder assembles a reply from its chunks.
type decoder struct {
	onDelta func(Delta)
	redact  func(string) string

	text, reasoningContent, reasoning strings.Builder
	calls                             []*partialCall
	size                              int
	finish                            string
	usage                             Usage
}

func (d *decoder) read(body io.Reader, contentType string) error {
	switch {
	case strings.HasPrefix(contentType, "text/html"):
		return errors.New("the endpoint answered with a web page: check its base URL, which usually ends in /v1")
	case strings.HasPrefix(contentType, "application/json"):
		return d.readWhole(body)
	}
	cause := errCutShort
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxReplyBytes}) {
		if err != nil {
			cause = fmt.Errorf("%w: %w", errCutShort, err)
			break
		}
		switch data := strings.TrimSpace(event.Data); {
		case data == "[DONE]":
			return nil
		case event.Type == "error":
			return newAPIError(d.redact(data))
		case data != "" && (event.Type == "" || event.Type == "message"):
			if err := d.take(data); err != nil {
				return err
			}
		}
	}
	if d.finish != "" { // all that can be missing is the usage
		return nil
	}
	return &ConnectionError{Err: cause}
}

func (d *decoder) readWhole(body io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes))
	if err != nil {
		return &ConnectionError{Err: err}
	}
	if err := d.take(string(data)); err != nil {
		return err
	}
	if d.size == 0 && d.finish == "" {
		return newAPIError(d.redact(string(data)))
	}
	return nil
}

func (d *decoder) take(data string) error {
	var c chunk
	if err := json.Unmarshal([]byte(data), &c); err != nil {
		return fmt.Errorf("the endpoint sent something that is not a chat completion: %.120q", d.redact(data))
	}
	if len(c.Error) > 0 && string(c.Error) != "null" || c.Object == "error" {
		return newAPIError(d.redact(data))
	}
	if c.Usage != nil {
		d.usage = Usage{Input: c.Usage.Input, Cached: c.Usage.Details.Cached, Output: c.Usage.Output}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	d.add(choice.Delta)
	if d.size == 0 {
		for i := range choice.Message.Calls {
			choice.Message.Calls[i].Index = i
		}
		d.add(choice.Message)
	}
	d.finish = cmp.Or(choice.Finish, d.finish)
	if d.size > maxReplyBytes || len(d.calls) > maxCalls {
		return errEndless
	}
	return nil
}

func (d *decoder) add(f fragment) {
	// A server that uses both names sends the same text under each.
	delta := Delta{Text: f.Content + f.Refusal, Reasoning: cmp.Or(f.ReasoningContent, f.Reasoning)}
	d.text.WriteString(delta.Text)
	d.reasoningContent.WriteString(f.ReasoningContent)
	d.reasoning.WriteString(f.Reasoning)
	d.size += len(delta.Text) + len(delta.Reasoning)
	if delta != (Delta{}) {
		d.onDelta(delta)
	}
	for _, piece := range f.Calls {
		call := d.callFor(piece.Index, piece.Call)
		call.ID = cmp.Or(call.ID, piece.ID)
		call.Function.Name = cmp.Or(call.Function.Name, piece.Function.Name)
		call.arguments.WriteString(piece.Function.Arguments)
		if piece.Extra != nil {
			call.Extra = piece.Extra
		}
		d.size += len(piece.Function.Name) + len(piece.Function.Arguments)
	}
}

// callFor finds the call that a piece continues. Some servers give every call
// the index 0, so a name with a new id begins a new one.
func (d *decoder) callFor(index int, piece Call) *partialCall {
	for _, call := range slices.Backward(d.calls) {
		if call.index != index {
			continue
		}
		if piece.Function.Name == "" || piece.ID == "" || piece.ID == call.ID {
			return call
		}
		break
	}
	call := &partialCall{index: index}
	d.calls = append(d.calls, call)
	return call
}

func (d *decoder) reply() Reply {
	message := Message{Role: Assistant, Text: d.text.String()}
	used := map[string]bool{"": true}
	for _, call := range d.calls {
		if used[call.ID] {
			call.ID = NewCallID()
		}
		used[call.ID] = true
		call.Function.Arguments = cmp.Or(call.arguments.String(), "{}")
		message.Calls = append(message.Calls, call.Call)
	}
	if len(message.Calls) > 0 {
		message.Thought = Thought{ReasoningContent: d.reasoningContent.String(), Reasoning: d.reasoning.String()}
	}
	return Reply{Message: message, Finish: d.finish, Usage: d.usage}
}

// NewCallID returns an id for a call that has none.
func NewCallID() string { return rand.Text()[:callIDLength] }
