package modelserver

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Dialect names the API that a request came in.
type Dialect string

// The APIs that the server speaks.
const (
	Anthropic  Dialect = "anthropic"
	Chat       Dialect = "chat"
	Responses  Dialect = "responses"
	Gemini     Dialect = "gemini"
	OllamaChat Dialect = "ollama"
)

// Role says who wrote a message.
type Role string

// The roles. A tool's result has RoleTool in every dialect.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Request is what an agent asked of the model, in no particular dialect.
type Request struct {
	Dialect  Dialect
	Model    string
	Effort   string // empty if the request names none
	Messages []Message
	Header   http.Header
	Body     []byte

	tools     []offeredTool
	streaming bool
	encrypts  bool // it asks for encrypted reasoning
}

// Message is one part of the conversation. Content that is made of several blocks becomes several messages.
type Message struct {
	Role  Role
	Text  string
	Image *Image
	Call  string // the name of the tool that an assistant's message calls; Text holds the arguments
}

// Image is a picture sent to the model.
type Image struct {
	MediaType string
	Data      []byte
}

func (m Message) String() string { return fmt.Sprintf("%s %.300q", m.Role, m.Text) }

// Last returns the newest message that is not from the system.
func (r Request) Last() Message {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role != RoleSystem {
			return m
		}
	}
	return Message{}
}

// Text joins the messages of the given roles, or all messages if no role is given.
func (r Request) Text(roles ...Role) string {
	var text strings.Builder
	for _, m := range r.Messages {
		if len(roles) == 0 || slices.Contains(roles, m.Role) {
			text.WriteString(m.Text + "\n")
		}
	}
	return text.String()
}

// Count says how often text occurs in the whole conversation.
func (r Request) Count(text string) int { return strings.Count(r.Text(), text) }

// Fresh returns the request cut down to what came after the model last spoke.
func (r Request) Fresh() Request {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == RoleAssistant {
			r.Messages = r.Messages[i+1:]
			break
		}
	}
	return r
}

// ToolResults returns the text of every tool result, oldest first.
func (r Request) ToolResults() []string {
	var results []string
	for _, m := range r.Messages {
		if m.Role == RoleTool && m.Image == nil {
			results = append(results, m.Text)
		}
	}
	return results
}

// Images returns every image, oldest first.
func (r Request) Images() []Image {
	var images []Image
	for _, m := range r.Messages {
		if m.Image != nil {
			images = append(images, *m.Image)
		}
	}
	return images
}

// Tools returns the names of the tools on offer.
func (r Request) Tools() []string {
	names := make([]string, len(r.tools))
	for i, tool := range r.tools {
		names[i] = tool.name
	}
	return names
}

// content is a message's content in the three APIs where it is a string or a list of blocks.
type content []block

type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content content         `json:"content"`
	Source  struct {
		MediaType string `json:"media_type"`
		Data      []byte `json:"data"`
	} `json:"source"`
	ImageURL imageURL `json:"image_url"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) messages(role Role) []Message {
	if role == "developer" {
		role = RoleSystem
	}
	var messages []Message
	for _, b := range c {
		switch b.Type {
		case "text", "input_text", "output_text":
			messages = append(messages, Message{Role: role, Text: b.Text})
		case "image":
			messages = append(messages, Message{Role: role, Image: &Image{b.Source.MediaType, b.Source.Data}})
		case "image_url", "input_image":
			messages = append(messages, Message{Role: role, Image: (*Image)(&b.ImageURL)})
		case "tool_use":
			messages = append(messages, Message{Role: role, Call: b.Name, Text: string(b.Input)})
		case "tool_result":
			messages = append(messages, b.Content.toolResult()...)
		}
	}
	return messages
}

// toolResult is one message with all of the text, even if there is none, and then any images.
func (c content) toolResult() []Message {
	result := []Message{{Role: RoleTool}}
	for _, m := range c.messages(RoleTool) {
		if m.Image != nil {
			result = append(result, m)
		}
		result[0].Text += m.Text
	}
	return result
}

// imageURL is a data URL, bare or as {"url": ...}.
type imageURL Image

func (i *imageURL) UnmarshalJSON(data []byte) (err error) {
	var wrapped struct {
		URL string `json:"url"`
	}
	if data[0] == '"' {
		err = json.Unmarshal(data, &wrapped.URL)
	} else {
		err = json.Unmarshal(data, &wrapped)
	}
	if err != nil {
		return err
	}
	mediaType, encoded, ok := strings.Cut(strings.TrimPrefix(wrapped.URL, "data:"), ";base64,")
	if !ok {
		return fmt.Errorf("image %.40q is not a base64 data URL", wrapped.URL)
	}
	i.MediaType = mediaType
	i.Data, err = base64.StdEncoding.DecodeString(encoded)
	return err
}
