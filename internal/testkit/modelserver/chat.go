package modelserver

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// chat is OpenAI's Chat Completions API, which the built-in agent and OpenCode speak.
type chat struct{}

func (chat) parse(_ *http.Request, body []byte) (Request, error) {
	type function struct {
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
			Schema    schema `json:"parameters"`
		} `json:"function"`
	}
	var in struct {
		Model    string `json:"model"`
		Stream   bool   `json:"stream"`
		Effort   string `json:"reasoning_effort"`
		Messages []struct {
			Role    Role       `json:"role"`
			Content content    `json:"content"`
			Calls   []function `json:"tool_calls"`
		} `json:"messages"`
		Tools []function `json:"tools"`
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	r := Request{Dialect: Chat, Model: in.Model, Effort: in.Effort, streaming: in.Stream}
	for _, m := range in.Messages {
		if m.Role == RoleTool {
			r.Messages = append(r.Messages, m.Content.toolResult()...)
			continue
		}
		r.Messages = append(r.Messages, m.Content.messages(m.Role)...)
		for _, c := range m.Calls {
			r.Messages = append(r.Messages, Message{Role: m.Role, Call: c.Function.Name, Text: c.Function.Arguments})
		}
	}
	for _, t := range in.Tools {
		r.tools = append(r.tools, offeredTool{name: t.Function.Name, schema: t.Function.Schema})
	}
	return r, nil
}

// OpenCode asks for a title. A request for a summary has no tools either, and is the script's to answer.
func (chat) aside(r Request) (Reply, bool) {
	if len(r.tools) > 0 {
		return Reply{}, false
	}
	system := r.Text(RoleSystem)
	titling := []string{"You name conversations", "title generator", "generate a short title"}
	return Text("A title"), slices.ContainsFunc(titling, func(phrase string) bool { return strings.Contains(system, phrase) })
}

func (chat) answer(out *stream, r Request, reply Reply, calls []toolCall) {
	id, tokens, stop := newID("chatcmpl"), reply.tokens(), "stop"
	if len(calls) > 0 {
		stop = "tool_calls"
	}
	stop = reply.endOr(stop)
	usage := object{
		"prompt_tokens": tokens.Input, "completion_tokens": tokens.Output, "total_tokens": tokens.Input + tokens.Output,
		"prompt_tokens_details": object{"cached_tokens": tokens.Cached},
	}
	if reply.cost > 0 {
		usage["cost"] = reply.cost
	}
	if !r.streaming {
		whole := make([]object, len(calls))
		for i, c := range calls {
			whole[i] = chatCall(i, c, c.input)
		}
		message := object{"role": "assistant", "content": reply.text(), "tool_calls": whole}
		writeJSON(out.w, object{
			"id": id, "object": "chat.completion", "model": r.Model, "usage": usage,
			"choices": []object{{"index": 0, "message": message, "finish_reason": stop}},
		})
		return
	}

	send := func(frame object) {
		frame["id"], frame["object"], frame["model"], frame["created"] = id, "chat.completion.chunk", r.Model, 0
		out.data(frame)
	}
	delta := func(d object) { send(object{"choices": []object{{"index": 0, "delta": d, "finish_reason": nil}}}) }
	delta(object{"role": "assistant"})
	for _, d := range out.vendor.thinkingDeltas(reply.reasoning) {
		delta(d)
	}
	if !out.text(func(chunk string) { delta(object{"content": chunk}) }) {
		return
	}
	for _, d := range out.vendor.callDeltas(calls) {
		delta(d)
	}
	send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": stop}}})
	send(object{"choices": []object{}, "usage": usage})
	out.send("data: [DONE]")
}

func chatCall(index int, c toolCall, arguments string) object {
	return object{"index": index, "id": c.id, "type": "function", "function": object{"name": c.name, "arguments": arguments}}
}

func (v Vendor) thinkingDeltas(chunks []string) (deltas []object) {
	if v.thinking != nil {
		return v.thinking(chunks)
	}
	for _, chunk := range chunks {
		deltas = append(deltas, object{"reasoning_content": chunk})
	}
	return deltas
}

func (v Vendor) callDeltas(calls []toolCall) (deltas []object) {
	if v.calling != nil {
		return v.calling(calls)
	}
	for i, c := range calls {
		deltas = append(deltas,
			object{"tool_calls": []object{chatCall(i, c, "")}},
			object{"tool_calls": []object{{"index": i, "function": object{"arguments": c.input}}}})
	}
	return deltas
}
