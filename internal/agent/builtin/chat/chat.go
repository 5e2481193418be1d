// Package chat is a conversation with a model, in no API's terms. The JSON of
// a Message is the form that is stored.
package chat

import (
	"crypto/rand"
	"encoding/json"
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

// Message is one entry of a conversation.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Images are data URLs.
	Images []string `json:"images,omitempty"`
	Calls  []Call   `json:"calls,omitempty"`
	// CallID names the call that a Tool message answers.
	CallID string `json:"call_id,omitempty"`
	Echo   Echo   `json:"echo,omitzero"`
}

// Echo is what a server wants back with the message that it wrote, such as
// signed reasoning. Only the client of that API reads Data.
type Echo struct {
	API string `json:"api"`
	// Model wrote the message. It is empty if that is not known.
	Model string          `json:"model,omitempty"`
	Data  json.RawMessage `json:"data"`
}

// Call is a model's request to use a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is JSON, if the model got it right.
	Arguments string `json:"arguments"`
}

// NewCallID returns an id for a call that has none.
func NewCallID() string {
	const length = 9 // Mistral takes ids of nine letters and digits only
	return rand.Text()[:length]
}

// ToolSpec offers a tool. Parameters is a JSON Schema.
type ToolSpec struct {
	Name, Description string
	Parameters        json.RawMessage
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
	Finish Finish
	Usage  Usage
}

// Finish says why a reply ended. A value not named here is the server's own
// word, and no success.
type Finish string

// The known ends of a reply.
const (
	Done     Finish = ""
	Length   Finish = "length"
	Filtered Finish = "filtered"
)

// Usage counts tokens. Input includes Cached. What the server does not say is zero.
type Usage struct {
	Input, Cached, Output int64
	CostUSD               float64
}
