package modelserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Vendor is how one real endpoint departs from the plain API: what it refuses,
// and the shapes in which it answers. The zero value takes anything.
type Vendor struct {
	// refuse returns the error for a request that the vendor does not take, or nil.
	refuse func(Request, sent) *failure
	// describe adds to a model's entry in the list.
	describe func(id string, entry object)
	// thinking and calling return the deltas of a Chat Completions stream.
	thinking func(chunks []string) []object
	calling  func(calls []toolCall) []object
	// hangsUp closes the connection after a stream, having offered to keep it.
	hangsUp  bool
	isOllama bool
}

// What the vendors' models are like. PlainModel does not reason, and ToollessModel calls no tools.
const (
	PlainModel    = "plain"
	ToollessModel = "toolless"
	// VendorWindow is the context window of those that report one.
	VendorWindow = 40_000

	signature = "c2lnbmVk"
)

// Imitate makes the server as strict as a vendor. A request that it refuses uses
// no reply, and is not among Requests.
func (s *Server) Imitate(vendor Vendor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vendor = vendor
}

// Refusals returns the errors that the vendor has given, oldest first.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) imitated() Vendor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.vendor
}

// refusal returns the vendor's error for a request, if it has one.
func (s *Server) refusal(vendor Vendor, request Request) *failure {
	if vendor.refuse == nil {
		return nil
	}
	var in sent
	if err := json.Unmarshal(request.Body, &in); err != nil {
		return badRequest("%v", err)
	}
	f := vendor.refuse(request, in)
	if f != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refusals = append(s.refusals, f.body)
	}
	return f
}

// sent is the part of a request's body that vendors are strict about.
type sent struct {
	Messages []struct {
		Role             Role
		ReasoningContent string `json:"reasoning_content"`
		Reasoning        string
		Details          []struct{ Text, Signature string } `json:"reasoning_details"`
		Calls            []struct {
			Extra json.RawMessage `json:"extra_content"`
		} `json:"tool_calls"`
	}
	StreamOptions json.RawMessage `json:"stream_options"`

	Input []struct {
		Type, ID  string
		Summary   []json.RawMessage
		Encrypted string `json:"encrypted_content"`
	}
	Reasoning struct{ Summary string }
	Include   []string
	Store     *bool

	Think    any
	Truncate *bool
	Options  struct {
		Window int `json:"num_ctx"`
	}
}

func badRequest(format string, args ...any) *failure {
	return Error(http.StatusBadRequest, encode(object{"error": object{"type": "invalid_request_error", "message": fmt.Sprintf(format, args...)}})).failure
}

// OpenAI has current models, which call tools on Chat Completions only with no
// reasoning, and an organisation that may not see summaries.
func OpenAI() Vendor {
	return Vendor{refuse: func(r Request, in sent) *failure {
		switch {
		case r.Model == PlainModel && r.Effort != "":
			return badRequest("Unsupported parameter: 'reasoning.effort' is not supported with this model.")
		case r.Dialect == Chat && r.Model != PlainModel && len(r.tools) > 0 && r.Effort != "none":
			return badRequest("Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. "+
				"To use function tools, use /v1/responses or set reasoning_effort to 'none'.", r.Model)
		case r.Dialect == Chat:
			return nil
		case r.Model == PlainModel && len(in.Include) > 0:
			return badRequest("Encrypted content is not supported with this model.")
		case in.Reasoning.Summary != "":
			return badRequest("Your organization must be verified to generate reasoning summaries.")
		}
		for i, item := range in.Input {
			switch {
			case item.Type == "reasoning" && item.Summary == nil:
				return badRequest("Missing required parameter: 'input[%d].summary'.", i)
			case item.ID != "" && item.Encrypted == "" && in.Store != nil && !*in.Store:
				return badRequest("Item with id '%s' not found. Items are not persisted when `store` is set to false.", item.ID)
			case item.Encrypted != "" && item.Encrypted != encrypt(r.Model, item.ID):
				return badRequest("The encrypted content for item %s could not be verified.", item.ID)
			}
		}
		return nil
	}}
}

func encrypt(model, id string) string { return "encrypted:" + model + ":" + id }

// DeepSeek wants its reasoning back with every message of the model's.
func DeepSeek() Vendor {
	return Vendor{refuse: func(r Request, in sent) *failure {
		for _, m := range in.Messages {
			if len(r.tools) > 0 && m.Role == RoleAssistant && m.ReasoningContent == "" {
				return badRequest("The `reasoning_content` in the thinking mode must be passed back to the API.")
			}
		}
		return nil
	}}
}

// OpenRouter streams signed reasoning in pieces and wants it back whole. Its list says what each model can do.
func OpenRouter() Vendor {
	return Vendor{
		refuse: func(_ Request, in sent) *failure {
			for _, m := range slices.Backward(in.Messages) {
				if m.Role == RoleUser { // earlier turns are not checked
					break
				}
				if len(m.Calls) > 0 && len(m.Details) == 0 || len(m.Details) > 0 && m.Details[0].Signature != signature+m.Details[0].Text {
					raw := encode(object{"error": object{"message": "messages.1.content.0: Invalid `signature` in `thinking` block"}})
					return Error(http.StatusBadRequest, encode(object{"error": object{"message": "Provider returned error", "metadata": object{"raw": raw}}})).failure
				}
			}
			return nil
		},
		describe: func(id string, entry object) {
			parameters := map[string][]string{PlainModel: {"tools"}, ToollessModel: {"reasoning"}}[id]
			if parameters == nil {
				parameters = []string{"tools", "reasoning"}
			}
			entry["context_length"], entry["supported_parameters"] = VendorWindow, parameters
		},
		thinking: func(chunks []string) (deltas []object) {
			detail := func(field, value string) []object {
				return []object{{"type": "reasoning.text", "index": 0, field: value}}
			}
			for _, chunk := range chunks {
				deltas = append(deltas, object{"reasoning": chunk, "reasoning_details": detail("text", chunk)})
			}
			return append(deltas, object{"reasoning_details": detail("signature", signature+strings.Join(chunks, ""))})
		},
	}
}

// Mistral is strict about the order of roles and about unknown fields, and reasons in parts of the content.
func Mistral() Vendor {
	forbidden := func(field string) *failure {
		detail := []object{{"type": "extra_forbidden", "loc": []string{"body", field}, "msg": "Extra inputs are not permitted"}}
		return Error(http.StatusUnprocessableEntity, encode(object{"object": "error", "message": object{"detail": detail}})).failure
	}
	return Vendor{
		refuse: func(_ Request, in sent) *failure {
			for i, m := range in.Messages {
				if i > 0 && m.Role == RoleUser && in.Messages[i-1].Role == RoleTool {
					return badRequest("Unexpected role 'user' after role 'tool'")
				}
				if m.ReasoningContent+m.Reasoning != "" {
					return forbidden("reasoning_content")
				}
			}
			if in.StreamOptions != nil {
				return forbidden("stream_options")
			}
			return nil
		},
		describe: func(id string, entry object) {
			entry["max_context_length"], entry["capabilities"] = VendorWindow, object{"completion_chat": true, "function_calling": id != ToollessModel}
		},
		thinking: func(chunks []string) (deltas []object) {
			for _, chunk := range chunks {
				deltas = append(deltas, object{"content": []object{{"type": "thinking", "thinking": []object{{"type": "text", "text": chunk}}}}})
			}
			return deltas
		},
	}
}

// GeminiCompatible sends each call whole, with no index and no id, and wants the first one's signature back.
func GeminiCompatible() Vendor {
	return Vendor{
		refuse: func(_ Request, in sent) *failure {
			for _, m := range in.Messages {
				if len(m.Calls) > 0 && !strings.Contains(string(m.Calls[0].Extra), signature) {
					message := "Function call is missing a thought_signature in functionCall parts."
					return Error(http.StatusBadRequest, encode([]object{{"error": object{"code": 400, "message": message}}})).failure
				}
			}
			return nil
		},
		thinking: func([]string) []object { return nil },
		calling: func(calls []toolCall) (deltas []object) {
			for i, c := range calls {
				call := object{"id": "", "type": "function", "function": object{"name": c.name, "arguments": c.input}}
				if i == 0 {
					call["extra_content"] = object{"google": object{"thought_signature": signature}}
				}
				deltas = append(deltas, object{"tool_calls": []object{call}})
			}
			return deltas
		},
	}
}

// LlamaCpp reports its context, and does not keep the connection that it offers to.
func LlamaCpp() Vendor {
	return Vendor{hangsUp: true, describe: func(_ string, entry object) { entry["meta"] = object{"n_ctx": VendorWindow} }}
}
