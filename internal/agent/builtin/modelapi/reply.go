package modelapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/tmaxmax/go-sse"

	"magi/internal/agent/builtin/chat"
)

const (
	// maxReplyBytes is far beyond any model's output limit. It stops a server that never ends.
	maxReplyBytes = 32 << 20
	// maxCalls does the same for tool calls in one reply.
	maxCalls = 256
)

var (
	errCutShort = errors.New("the stream ended before the answer did")
	errEndless  = fmt.Errorf("the reply is over %d MB or %d tool calls, so the model is probably looping", maxReplyBytes>>20, maxCalls)
)

// replyBuilder assembles a reply, whichever API it comes in.
type replyBuilder struct {
	onDelta func(chat.Delta)
	redact  func(string) string

	text   strings.Builder
	calls  []chat.Call
	echo   any // is stored as JSON, unless that is empty
	size   int // of all that the model has written
	finish chat.Finish
	usage  chat.Usage
}

func (b *replyBuilder) add(delta chat.Delta) {
	if delta != (chat.Delta{}) {
		b.text.WriteString(delta.Text)
		b.size += len(delta.Text) + len(delta.Reasoning)
		b.onDelta(delta)
	}
}

func (b *replyBuilder) addCall(call chat.Call) {
	b.calls = append(b.calls, call)
	b.size += len(call.Name) + len(call.Arguments)
}

func (b *replyBuilder) checkSize() error {
	if b.size > maxReplyBytes || len(b.calls) > maxCalls {
		return errEndless
	}
	return nil
}

func (b *replyBuilder) refusal(data []byte) error { return newAPIError(b.redact(string(data))) }

func (b *replyBuilder) decode(data []byte, frame any) error {
	if err := json.Unmarshal(data, frame); err != nil {
		return fmt.Errorf("the endpoint sent something that is not a model's reply: %.120q", b.redact(string(data)))
	}
	return nil
}

// frames yields the data of each server-sent event, or the one document of a
// server that does not stream. A failure to read is a *ConnectionError.
func (b *replyBuilder) frames(body io.Reader, contentType string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if isWhole(contentType) {
			data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes))
			yield(data, cutShort(err))
			return
		}
		for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxReplyBytes}) {
			data := []byte(strings.TrimSpace(event.Data))
			isReply := event.Type == "" || event.Type == "message" || strings.HasPrefix(event.Type, "response.")
			switch {
			case err != nil:
				yield(nil, cutShort(err))
				return
			case event.Type == "error":
				yield(nil, b.refusal(data))
				return
			case isReply && len(data) > 0 && !yield(data, nil):
				return
			}
		}
	}
}

func isWhole(contentType string) bool { return strings.HasPrefix(contentType, "application/json") }

func cutShort(err error) error {
	if err == nil {
		return nil
	}
	return &ConnectionError{Err: fmt.Errorf("%w: %w", errCutShort, err)}
}

// end records the server's word for why the reply ended. A fault of the
// server's own is an error.
func (b *replyBuilder) end(reason string) error {
	switch strings.ToLower(reason) {
	case "", "stop", "tool_calls", "tool_call", "tool_use", "function_call", "end_turn", "stop_sequence", "eos", "eos_token", "completed":
		b.finish = chat.Done
	case "length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded":
		b.finish = chat.Length
	case "content_filter", "safety", "sensitive":
		b.finish = chat.Filtered
	case "insufficient_system_resource", "network_error":
		return newAPIError("a server error ended the answer: " + reason)
	default:
		b.finish = chat.Finish(reason)
	}
	return nil
}

func (b *replyBuilder) reply(api API, model string) chat.Reply {
	message := chat.Message{Role: chat.Assistant, Text: b.text.String(), Echo: newEcho(api, model, b.echo)}
	used := map[string]bool{"": true}
	for _, call := range b.calls {
		if used[call.ID] {
			call.ID = chat.NewCallID()
		}
		used[call.ID] = true
		call.Arguments = cmp.Or(call.Arguments, "{}")
		message.Calls = append(message.Calls, call)
	}
	return chat.Reply{Message: message, Finish: b.finish, Usage: b.usage}
}

func newEcho(api API, model string, value any) chat.Echo {
	data, err := json.Marshal(value)
	if err != nil || !present(data) || string(data) == "{}" {
		return chat.Echo{}
	}
	return chat.Echo{API: string(api), Model: model, Data: data}
}
