package modelserver

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// anthropic is the Messages API, which Claude Code speaks.
type anthropic struct{}

func (anthropic) parse(_ *http.Request, body []byte) (Request, error) {
	type outputConfig struct {
		Effort string `json:"effort"`
	}
	var in struct {
		Model    string       `json:"model"`
		Stream   bool         `json:"stream"`
		System   content      `json:"system"`
		Output   outputConfig `json:"output_config"`
		Messages []struct {
			Role    Role         `json:"role"`
			Content content      `json:"content"`
			Output  outputConfig `json:"output_config"`
		} `json:"messages"`
		Tools []struct {
			Name   string `json:"name"`
			Schema schema `json:"input_schema"`
		} `json:"tools"`
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	r := Request{Dialect: Anthropic, Model: in.Model, Effort: in.Output.Effort, streaming: in.Stream}
	r.Messages = in.System.messages(RoleSystem)
	for _, m := range in.Messages {
		r.Messages = append(r.Messages, m.Content.messages(m.Role)...)
		r.Effort = cmp.Or(m.Output.Effort, r.Effort) // a message can change it from there on
	}
	for _, t := range in.Tools {
		r.tools = append(r.tools, offeredTool{name: t.Name, schema: t.Schema})
	}
	return r, nil
}

// Claude Code offers no tools when it checks a model's name or asks for a title.
func (anthropic) aside(r Request) (Reply, bool) { return Text("A title"), len(r.tools) == 0 }

func (a anthropic) answer(out *stream, r Request, reply Reply, calls []toolCall) {
	tokens, stop := reply.tokens(), "end_turn"
	if len(calls) > 0 {
		stop = "tool_use"
	}
	usage := object{
		"input_tokens": tokens.Input - tokens.Cached, "cache_read_input_tokens": tokens.Cached,
		"cache_creation_input_tokens": 0, "output_tokens": tokens.Output,
	}
	message := object{"id": newID("msg"), "type": "message", "role": "assistant", "model": r.Model, "content": []object{}, "usage": usage}
	if !r.streaming {
		message["content"], message["stop_reason"] = a.wholeContent(reply, calls), stop
		writeJSON(out.w, message)
		return
	}
	out.event("message_start", object{"message": message})
	if a.streamContent(out, reply, calls) {
		out.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage})
		out.event("message_stop", object{})
	}
}

func (anthropic) wholeContent(reply Reply, calls []toolCall) []object {
	blocks := []object{}
	if len(reply.chunks) > 0 {
		blocks = append(blocks, object{"type": "text", "text": reply.text()})
	}
	for _, c := range calls {
		blocks = append(blocks, object{"type": "tool_use", "id": c.id, "name": c.name, "input": json.RawMessage(c.input)})
	}
	return blocks
}

func (anthropic) streamContent(out *stream, reply Reply, calls []toolCall) (finished bool) {
	index := 0
	start := func(block object) { out.event("content_block_start", object{"index": index, "content_block": block}) }
	delta := func(kind, key, value string) {
		out.event("content_block_delta", object{"index": index, "delta": object{"type": kind, key: value}})
	}
	stop := func() {
		out.event("content_block_stop", object{"index": index})
		index++
	}
	if len(reply.reasoning) > 0 {
		start(object{"type": "thinking", "thinking": "", "signature": ""})
		for _, chunk := range reply.reasoning {
			delta("thinking_delta", "thinking", chunk)
		}
		delta("signature_delta", "signature", "c2lnbmVk")
		stop()
	}
	if len(reply.chunks) > 0 {
		start(object{"type": "text", "text": ""})
	}
	if !out.text(func(chunk string) { delta("text_delta", "text", chunk) }) {
		return false
	}
	if len(reply.chunks) > 0 {
		stop()
	}
	for _, c := range calls {
		start(object{"type": "tool_use", "id": c.id, "name": c.name, "input": object{}})
		delta("input_json_delta", "partial_json", c.input)
		stop()
	}
	return true
}
