package modelapi

import (
	"cmp"
	"encoding/json"
	"slices"

	"magi/internal/agent/builtin/chat"
)

const (
	functionType = "function"
	// bridge stands between a tool's result and a user's message, which Mistral's
	// models do not take in a row.
	bridge = "(A message came before I could go on.)"
	// noReasoning pads a message. Some servers take an empty text for a missing one.
	noReasoning = " "
)

type completionsRequest struct {
	Model         string               `json:"model"`
	Effort        string               `json:"reasoning_effort,omitempty"`
	Messages      []completionsMessage `json:"messages"`
	Tools         []completionsTool    `json:"tools,omitempty"`
	Stream        bool                 `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	CacheControl struct {
		Type string `json:"type"`
	} `json:"cache_control,omitzero"`
}

type completionsTool struct {
	Type     string       `json:"type"`
	Function functionSpec `json:"function"`
}

type functionSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

type completionsMessage struct {
	Role chat.Role `json:"role"`
	// Content is a string, which every server takes, or else a []contentPart.
	Content any               `json:"content"`
	Calls   []completionsCall `json:"tool_calls,omitempty"`
	CallID  string            `json:"tool_call_id,omitempty"`
	reasoningFields
}

type completionsCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	// Extra carries Gemini's thought signature.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type contentPart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	// Thinking is Mistral's reasoning.
	Thinking  content `json:"thinking,omitempty"`
	Signature string  `json:"signature,omitempty"`
}

// reasoningFields are a model's reasoning, under whichever name its server uses.
// Some servers demand it back, and others refuse the name that is not theirs.
type reasoningFields struct {
	ReasoningContent string            `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	Details          []reasoningDetail `json:"reasoning_details,omitempty"`
}

// completionsEcho is all that goes back with a message.
type completionsEcho struct {
	reasoningFields
	Thinking *contentPart `json:"thinking,omitempty"`
	// Extras has the Extra of each call, if any has one.
	Extras []json.RawMessage `json:"extras,omitempty"`
}

// CompletionsEcho packs a message's reasoning, and the extra_content of each of
// its calls, as the Chat Completions client wants them back.
func CompletionsEcho(reasoningContent, reasoning string, extras []json.RawMessage) chat.Echo {
	echo := completionsEcho{reasoningFields: reasoningFields{ReasoningContent: reasoningContent, Reasoning: reasoning}}
	if slices.ContainsFunc(extras, present) {
		echo.Extras = extras
	}
	return newEcho(Completions, "", echo)
}

func (f form) completionsRequest(request chat.Request) completionsRequest {
	out := completionsRequest{Model: request.Model, Effort: f.effort, Tools: completionsTools(request.Tools), Stream: true}
	out.StreamOptions.IncludeUsage = !f.noUsage
	if f.caches {
		out.CacheControl.Type = "ephemeral"
	}
	var previous chat.Role
	for _, m := range joinUserRuns(request.Messages) {
		if previous == chat.Tool && m.Role == chat.User {
			out.Messages = append(out.Messages, completionsMessage{Role: chat.Assistant, Content: bridge})
		}
		echo := echoOf[completionsEcho](f, request.Model, m)
		if m.Echo.Model != request.Model { // Gemini's models take each other's signatures, and demand one
			echo.Extras = echoOf[completionsEcho](f, m.Echo.Model, m).Extras
		}
		out.Messages = append(out.Messages, newCompletionsMessage(m, echo))
		previous = m.Role
	}
	if f.padsReasoning || slices.ContainsFunc(out.Messages, func(m completionsMessage) bool { return m.ReasoningContent != "" }) {
		for i, m := range out.Messages {
			if m.Role == chat.Assistant {
				out.Messages[i].ReasoningContent = cmp.Or(m.ReasoningContent, noReasoning)
			}
		}
	}
	return out
}

func completionsTools(specs []chat.ToolSpec) (tools []completionsTool) {
	for _, spec := range specs {
		tools = append(tools, completionsTool{Type: functionType, Function: functionSpec(spec)})
	}
	return tools
}

func newCompletionsMessage(m chat.Message, echo completionsEcho) completionsMessage {
	out := completionsMessage{Role: m.Role, Content: m.Text, CallID: m.CallID, reasoningFields: echo.reasoningFields}
	for i, call := range m.Calls {
		c := completionsCall{ID: call.ID, Type: functionType}
		c.Function.Name, c.Function.Arguments = call.Name, arguments(argumentsOf(call))
		if i < len(echo.Extras) && present(echo.Extras[i]) {
			c.Extra = echo.Extras[i]
		}
		out.Calls = append(out.Calls, c)
	}
	if len(m.Images) == 0 && echo.Thinking == nil {
		return out
	}
	var parts []contentPart
	if echo.Thinking != nil {
		parts = append(parts, *echo.Thinking)
	}
	if m.Text != "" {
		parts = append(parts, contentPart{Type: "text", Text: m.Text})
	}
	for _, url := range m.Images {
		part := contentPart{Type: "image_url"}
		part.Image.URL = url
		parts = append(parts, part)
	}
	out.Content = parts
	return out
}
