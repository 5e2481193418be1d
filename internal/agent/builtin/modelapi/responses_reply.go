package modelapi

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"magi/internal/agent/builtin/chat"
)

type responsesEvent struct {
	Type     string          `json:"type"`
	Delta    json.RawMessage `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response responseBody    `json:"response"`
	Error    json.RawMessage `json:"error"`
}

type responseBody struct {
	Status     string            `json:"status"`
	Output     []json.RawMessage `json:"output"`
	Error      json.RawMessage   `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int64 `json:"input_tokens"`
		Output  int64 `json:"output_tokens"`
		Details struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"input_tokens_details"`
		Cost dollars `json:"cost"`
	} `json:"usage"`
}

// response assembles a reply from its events.
type response struct {
	*replyBuilder
	responsesEcho
	items int // how many have come whole
	// inMessage is set once the text of the next whole item has begun to stream.
	inMessage, reasoned bool
}

func readResponse(b *replyBuilder, body io.Reader, contentType string) error {
	r := &response{replyBuilder: b}
	for data, err := range b.frames(body, contentType) {
		if err != nil {
			return err
		}
		if string(data) == "[DONE]" {
			break
		}
		var event responsesEvent
		if isWhole(contentType) {
			event.Type = "response.completed"
			err = b.decode(data, &event.Response)
		} else {
			err = b.decode(data, &event)
		}
		switch {
		case err != nil:
			return err
		case event.Type == "error", present(event.Error), isWhole(contentType) && event.Response.Status == "":
			return b.refusal(data)
		case event.Type == "response.completed", event.Type == "response.incomplete", event.Type == "response.failed":
			return r.close(event)
		}
		r.take(event)
		if err := b.checkSize(); err != nil {
			return err
		}
	}
	return &ConnectionError{Err: errCutShort}
}

func (r *response) take(event responsesEvent) {
	var delta string
	lenient(event.Delta, &delta)
	switch event.Type {
	case "response.output_text.delta", "response.refusal.delta":
		r.addText(delta)
	case "response.reasoning_summary_part.added":
		if r.reasoned {
			r.add(chat.Delta{Reasoning: "\n\n"})
		}
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		r.reasoned = true
		r.add(chat.Delta{Reasoning: delta})
	case "response.function_call_arguments.delta":
		r.size += len(delta)
	case "response.output_item.done":
		r.addItem(event.Item)
	}
}

func (r *response) addText(text string) {
	if !r.inMessage && r.text.Len() > 0 {
		text = "\n\n" + text
	}
	r.inMessage = true
	r.add(chat.Delta{Text: text})
}

func (r *response) addItem(data []byte) {
	r.items++
	var message messageItem
	lenient(data, &message)
	switch message.Type {
	case "message":
		if !r.inMessage {
			for _, part := range message.Content {
				r.addText(part.Text + part.Refusal)
			}
		}
		r.inMessage, r.Phase = false, message.Phase
	case "function_call":
		var call callItem
		lenient(data, &call)
		r.addCall(chat.Call{ID: call.CallID, Name: call.Name, Arguments: call.Arguments})
	case "reasoning":
		var item reasoningItem
		lenient(data, &item)
		item.Summary = append([]json.RawMessage{}, item.Summary...) // required, if empty
		// With neither, it only names something that the vendor has not stored.
		if item.Encrypted != "" || len(item.Content) > 0 {
			r.Reasoning = append(r.Reasoning, item)
			r.size += len(data)
		}
	}
}

func (r *response) close(event responsesEvent) error {
	body := event.Response
	if present(body.Error) {
		return r.refusal(body.Error)
	}
	if r.items == 0 {
		for _, item := range body.Output {
			r.addItem(item)
		}
	}
	if err := r.checkSize(); err != nil {
		return err
	}
	r.echo = r.responsesEcho
	r.usage = chat.Usage{Input: body.Usage.Input, Cached: body.Usage.Details.Cached, Output: body.Usage.Output, CostUSD: float64(body.Usage.Cost)}
	return r.end(cmp.Or(body.Incomplete.Reason, body.Status, strings.TrimPrefix(event.Type, "response.")))
}
