package modelapi

import (
	"encoding/json"

	"magi/internal/agent/builtin/chat"
)

type responsesRequest struct {
	Model        string `json:"model"`
	Instructions string `json:"instructions,omitempty"`
	// Input holds messageItem, reasoningItem, callItem and resultItem.
	Input     []any           `json:"input"`
	Tools     []responsesTool `json:"tools,omitempty"`
	Reasoning struct {
		Effort  string `json:"effort,omitempty"`
		Summary string `json:"summary,omitempty"`
	} `json:"reasoning,omitzero"`
	Include []string `json:"include,omitempty"`
	// Store is false, so the vendor keeps nothing, and items go back without their ids.
	Store  bool `json:"store"`
	Stream bool `json:"stream"`
}

type responsesTool struct {
	Type string `json:"type"`
	functionSpec
	// Strict is false, because it defaults to making every argument required.
	Strict bool `json:"strict"`
}

type messageItem struct {
	Type    string     `json:"type"`
	Role    chat.Role  `json:"role"`
	Content []itemPart `json:"content"`
	Phase   string     `json:"phase,omitempty"`
}

type itemPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Refusal  string `json:"refusal,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

type reasoningItem struct {
	Type      string            `json:"type"`
	ID        string            `json:"id,omitempty"`
	Summary   []json.RawMessage `json:"summary"`
	Encrypted string            `json:"encrypted_content,omitempty"`
	// Content is the reasoning of a server that does not encrypt it.
	Content []itemPart `json:"content,omitempty"`
}

type callItem struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type resultItem struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output string `json:"output"`
}

// responsesEcho is all that goes back with a message.
type responsesEcho struct {
	Reasoning []reasoningItem `json:"reasoning,omitempty"`
	// Phase tells a remark on the way from the final answer.
	Phase string `json:"phase,omitempty"`
}

func (f form) responsesRequest(request chat.Request) responsesRequest {
	out := responsesRequest{Model: request.Model, Stream: true}
	out.Reasoning.Effort = f.effort
	if !f.noSummary && f.effort != noEffort {
		out.Reasoning.Summary = "auto"
	}
	if !f.noEncryption {
		out.Include = []string{"reasoning.encrypted_content"}
	}
	for _, spec := range request.Tools {
		out.Tools = append(out.Tools, responsesTool{Type: functionType, functionSpec: functionSpec(spec)})
	}
	for _, m := range joinUserRuns(request.Messages) {
		switch m.Role {
		case chat.System:
			out.Instructions = m.Text
		case chat.User:
			out.Input = append(out.Input, userItem(m))
		case chat.Assistant:
			out.Input = append(out.Input, assistantItems(m, echoOf[responsesEcho](f, request.Model, m))...)
		case chat.Tool:
			out.Input = append(out.Input, resultItem{Type: "function_call_output", CallID: m.CallID, Output: m.Text})
		}
	}
	return out
}

func userItem(m chat.Message) messageItem {
	item := messageItem{Type: "message", Role: chat.User}
	if m.Text != "" {
		item.Content = append(item.Content, itemPart{Type: "input_text", Text: m.Text})
	}
	for _, url := range m.Images {
		item.Content = append(item.Content, itemPart{Type: "input_image", ImageURL: url, Detail: "auto"})
	}
	return item
}

func assistantItems(m chat.Message, echo responsesEcho) (items []any) {
	for _, item := range echo.Reasoning {
		items = append(items, item)
	}
	if m.Text != "" {
		items = append(items, messageItem{Type: "message", Role: chat.Assistant, Content: []itemPart{{Type: "output_text", Text: m.Text}}, Phase: echo.Phase})
	}
	for _, call := range m.Calls {
		items = append(items, callItem{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: argumentsOf(call)})
	}
	return items
}
