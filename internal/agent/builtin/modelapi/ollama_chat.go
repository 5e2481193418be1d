package modelapi

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"magi/internal/agent/builtin/chat"
)

type ollamaRequest struct {
	Model    string            `json:"model"`
	Messages []ollamaMessage   `json:"messages"`
	Tools    []completionsTool `json:"tools,omitempty"`
	// Think is an effort, or false.
	Think   any `json:"think,omitempty"`
	Options struct {
		Window int64 `json:"num_ctx,omitempty"`
	} `json:"options"`
	// Both are false, so that what does not fit is refused, not dropped in silence.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

type ollamaMessage struct {
	Role    chat.Role `json:"role"`
	Content string    `json:"content"`
	// Images are in base64.
	Images   []string     `json:"images,omitempty"`
	Calls    []ollamaCall `json:"tool_calls,omitempty"`
	CallID   string       `json:"tool_call_id,omitempty"`
	ToolName string       `json:"tool_name,omitempty"`
	ollamaEcho
}

// ollamaEcho is all that goes back with a message.
type ollamaEcho struct {
	Thinking string `json:"thinking,omitempty"`
}

type ollamaCall struct {
	ID       string `json:"id,omitempty"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

func (f form) ollamaRequest(request chat.Request) ollamaRequest {
	out := ollamaRequest{Model: request.Model, Tools: completionsTools(request.Tools)}
	out.Options.Window = f.window
	switch f.effort {
	case "":
	case noEffort:
		out.Think = false
	default:
		out.Think = f.effort
	}
	toolNames := map[string]string{} // by call id
	for _, m := range joinUserRuns(request.Messages) {
		message := ollamaMessage{Role: m.Role, Content: m.Text, CallID: m.CallID, ToolName: toolNames[m.CallID]}
		message.ollamaEcho = echoOf[ollamaEcho](f, request.Model, m)
		for _, url := range m.Images {
			_, encoded, _ := strings.Cut(url, ";base64,")
			message.Images = append(message.Images, encoded)
		}
		for _, call := range m.Calls {
			c := ollamaCall{ID: call.ID}
			c.Function.Name, c.Function.Arguments = call.Name, json.RawMessage(argumentsOf(call))
			message.Calls = append(message.Calls, c)
			toolNames[call.ID] = call.Name
		}
		out.Messages = append(out.Messages, message)
	}
	return out
}

// readOllamaReply reads a stream of JSON lines.
func readOllamaReply(b *replyBuilder, body io.Reader, _ string) error {
	var thinking strings.Builder
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		var in struct {
			Message ollamaMessage   `json:"message"`
			Error   json.RawMessage `json:"error"`
			Done    bool            `json:"done"`
			Reason  string          `json:"done_reason"`
			Input   int64           `json:"prompt_eval_count"`
			Output  int64           `json:"eval_count"`
		}
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if err := b.decode(line, &in); err != nil {
			if lines.Scan() || line[0] != '{' {
				return err
			}
			break // half a line, at the end
		}
		if present(in.Error) {
			return b.refusal(line)
		}
		thinking.WriteString(in.Message.Thinking)
		b.add(chat.Delta{Text: in.Message.Content, Reasoning: in.Message.Thinking})
		for _, call := range in.Message.Calls {
			b.addCall(chat.Call{ID: call.ID, Name: call.Function.Name, Arguments: string(call.Function.Arguments)})
		}
		if err := b.checkSize(); err != nil {
			return err
		}
		if in.Done {
			b.usage = chat.Usage{Input: in.Input, Output: in.Output}
			if len(b.calls) > 0 {
				b.echo = ollamaEcho{Thinking: thinking.String()}
			}
			return b.end(in.Reason)
		}
	}
	return cmp.Or[error](cutShort(lines.Err()), &ConnectionError{Err: errCutShort})
}
