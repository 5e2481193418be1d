// Package chat is a client for OpenAI's Chat Completions API, as OpenAI,
// Ollama, llama.cpp, vLLM and OpenRouter speak it. It never retries.
package chat

import (
	"encoding/json"
	"slices"
)

// Role says who wrote a message.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. Its JSON is the form that is stored.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Images are data URLs.
	Images []string `json:"images,omitempty"`
	Calls  []Call   `json:"calls,omitempty"`
	// CallID names the call that a Tool message answers.
	CallID string `json:"call_id,omitempty"`
	Thought
}

// Thought is a model's reasoning, under whichever name its server uses. Some
// servers demand it back with the tool calls that it led to, and others refuse
// the name that is not theirs.
type Thought struct {
	ReasoningContent string `json:"reasoning_content,omitempty"`
	Reasoning        string `json:"reasoning,omitempty"`
}

// Call is a model's request to use a tool.
type Call struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
	// Extra carries Gemini's thought signature, which it wants back.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// Function names a tool. Arguments is JSON, if the model got it right.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// ToolSpec offers a tool. Parameters is a JSON Schema.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

// Request asks for the next message. Effort may be empty.
type Request struct {
	Model, Effort string
	Messages      []Message
	Tools         []ToolSpec
}

// Delta is more of a reply.
type Delta struct{ Text, Reasoning string }

// Reply is a model's whole message.
type Reply struct {
	Message
	// Finish is the server's finish_reason, such as "stop" or "length".
	Finish string
	Usage  Usage
}

// Usage counts tokens. Input includes Cached. All are zero if the server does not say.
type Usage struct{ Input, Cached, Output int64 }

type wireRequest struct {
	Model         string        `json:"model"`
	Effort        string        `json:"reasoning_effort,omitempty"`
	Messages      []wireMessage `json:"messages"`
	Tools         []wireTool    `json:"tools,omitempty"`
	Stream        bool          `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type wireTool struct {
	Type     string   `json:"type"`
	Function ToolSpec `json:"function"`
}

type wireMessage struct {
	Role Role `json:"role"`
	// Content is a string, which every server takes, or with images a []wirePart.
	Content any    `json:"content"`
	Calls   []Call `json:"tool_calls,omitempty"`
	CallID  string `json:"tool_call_id,omitempty"`
	Thought
}

type wirePart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

const functionType = "function"

func (r Request) wire() wireRequest {
	w := wireRequest{Model: r.Model, Effort: r.Effort, Stream: true}
	w.StreamOptions.IncludeUsage = true
	for _, m := range joinUserRuns(r.Messages) {
		w.Messages = append(w.Messages, m.wire())
	}
	for _, tool := range r.Tools {
		w.Tools = append(w.Tools, wireTool{Type: functionType, Function: tool})
	}
	return w
}

// joinUserRuns merges neighbouring user messages, since the chat templates of
// many local models insist that the roles take turns.
func joinUserRuns(messages []Message) []Message {
	joined := make([]Message, 0, len(messages))
	for _, m := range messages {
		if n := len(joined); n > 0 && m.Role == User && joined[n-1].Role == User {
			joined[n-1].Text += "\n\n" + m.Text
			joined[n-1].Images = slices.Concat(joined[n-1].Images, m.Images)
			continue
		}
		joined = append(joined, m)
	}
	return joined
}

func (m Message) wire() wireMessage {
	w := wireMessage{Role: m.Role, Content: m.Text, CallID: m.CallID, Thought: m.Thought}
	for _, call := range m.Calls {
		call.Type = functionType
		if !json.Valid([]byte(call.Function.Arguments)) {
			call.Function.Arguments = "{}" // servers that parse them would refuse the conversation for good
		}
		w.Calls = append(w.Calls, call)
	}
	if len(m.Images) == 0 {
		return w
	}
	var parts []wirePart
	if m.Text != "" {
		parts = append(parts, wirePart{Type: "text", Text: m.Text})
	}
	for _, url := range m.Images {
		part := wirePart{Type: "image_url"}
		part.Image.URL = url
		parts = append(parts, part)
	}
	w.Content = parts
	return w
}
