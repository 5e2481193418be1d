package modelserver

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// responses is OpenAI's Responses API, which Codex speaks.
type responses struct{}

type responsesTool struct {
	Type   string          `json:"type"`
	Name   string          `json:"name"`
	Schema schema          `json:"parameters"`
	Tools  []responsesTool `json:"tools"` // of a namespace
}

func (responses) parse(_ *http.Request, body []byte) (Request, error) {
	var in struct {
		Model     string `json:"model"`
		Reasoning struct {
			Effort string `json:"effort"`
		} `json:"reasoning"`
		Instructions content `json:"instructions"`
		Input        []struct {
			Type      string          `json:"type"`
			Role      Role            `json:"role"`
			Content   content         `json:"content"`
			Name      string          `json:"name"`
			Arguments json.RawMessage `json:"arguments"`
			Input     string          `json:"input"`
			Output    content         `json:"output"`
			Tools     []responsesTool `json:"tools"` // those that a search found, or that come late
		} `json:"input"`
		Tools   []responsesTool `json:"tools"`
		Include []string        `json:"include"`
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	r := Request{Dialect: Responses, Model: in.Model, Effort: in.Reasoning.Effort, streaming: true}
	r.encrypts = slices.Contains(in.Include, "reasoning.encrypted_content")
	r.Messages = in.Instructions.messages(RoleSystem)
	for _, item := range in.Input {
		in.Tools = append(in.Tools, item.Tools...)
		switch item.Type {
		case "message", "":
			r.Messages = append(r.Messages, item.Content.messages(item.Role)...)
		case "function_call":
			call := Message{Role: RoleAssistant, Call: item.Name}
			if err := json.Unmarshal(item.Arguments, &call.Text); err != nil {
				return Request{}, err
			}
			r.Messages = append(r.Messages, call)
		case "custom_tool_call":
			r.Messages = append(r.Messages, Message{Role: RoleAssistant, Call: item.Name, Text: item.Input})
		case "function_call_output", "custom_tool_call_output":
			r.Messages = append(r.Messages, item.Output.toolResult()...)
		}
	}
	for _, t := range in.Tools {
		for _, inner := range t.Tools {
			r.tools = append(r.tools, offeredTool{name: inner.Name, namespace: t.Name, schema: inner.Schema})
		}
		if t.Type == "function" || t.Type == "custom" {
			r.tools = append(r.tools, offeredTool{name: t.Name, schema: t.Schema})
		}
	}
	return r, nil
}

// Codex's own interface asks for a title.
func (responses) aside(r Request) (Reply, bool) {
	return Text(`{"title": "A title"}`), strings.HasPrefix(r.Last().Text, "Generate a concise, single-line task title")
}

func (responses) answer(out *stream, r Request, reply Reply, calls []toolCall) {
	id, index := newID("resp"), 0
	added := func(item object) {
		out.event("response.output_item.added", object{"output_index": index, "item": item})
	}
	done := func(item object) {
		out.event("response.output_item.done", object{"output_index": index, "item": item})
		index++
	}
	out.event("response.created", object{"response": object{"id": id}})

	if len(reply.reasoning) > 0 {
		item := object{"type": "reasoning", "id": newID("rs"), "summary": []object{}}
		added(item)
		out.event("response.reasoning_summary_part.added", object{"item_id": item["id"], "summary_index": 0})
		for _, chunk := range reply.reasoning {
			out.event("response.reasoning_summary_text.delta", object{"item_id": item["id"], "summary_index": 0, "delta": chunk})
		}
		item["summary"] = []object{{"type": "summary_text", "text": reply.thought()}}
		if r.encrypts && out.vendor.refuse != nil {
			item["encrypted_content"] = encrypt(r.Model, item["id"].(string))
		}
		done(item)
	}

	message := object{"type": "message", "id": newID("msg"), "role": "assistant", "content": []object{}}
	if len(reply.chunks) > 0 {
		added(message)
	}
	if !out.text(func(chunk string) {
		out.event("response.output_text.delta", object{"item_id": message["id"], "content_index": 0, "delta": chunk})
	}) {
		return
	}
	if len(reply.chunks) > 0 {
		message["content"] = []object{{"type": "output_text", "text": reply.text()}}
		done(message)
	}

	for _, c := range calls {
		item := object{"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.input}
		if c.freeform {
			item = object{"type": "custom_tool_call", "call_id": c.id, "name": c.name, "input": c.input}
		}
		if c.namespace != "" {
			item["namespace"] = c.namespace
		}
		added(item)
		done(item)
	}
	tokens := reply.tokens()
	end, response := "response.completed", object{"id": id, "usage": object{
		"input_tokens": tokens.Input, "input_tokens_details": object{"cached_tokens": tokens.Cached},
		"output_tokens": tokens.Output, "output_tokens_details": object{"reasoning_tokens": 0},
		"total_tokens": tokens.Input + tokens.Output,
	}}
	if reply.end != "" {
		end, response["incomplete_details"] = "response.incomplete", object{"reason": reply.end}
	}
	out.event(end, object{"response": response})
}
