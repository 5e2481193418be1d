package modelserver

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

const (
	// OllamaMemory is the largest context that the imitated Ollama has memory for.
	OllamaMemory = 70_000

	ollamaTrained = 131_072
	// HeavyModel has memory for a quarter of that.
	HeavyModel = "heavy"
)

// Ollama has its own API. It refuses a request that would have lost its start in
// silence, and counts four bytes as a token.
func Ollama() Vendor {
	refuse := func(status int, message string) *failure {
		return Error(status, encode(object{"error": message})).failure
	}
	return Vendor{isOllama: true, refuse: func(r Request, in sent) *failure {
		switch {
		case r.Dialect != OllamaChat || in.Truncate == nil || *in.Truncate:
			return refuse(http.StatusBadRequest, "the real Ollama would drop what does not fit")
		case r.Model == ToollessModel && len(r.tools) > 0:
			return refuse(http.StatusBadRequest, r.Model+" does not support tools")
		case r.Model == PlainModel && in.Think != nil && in.Think != false:
			return refuse(http.StatusBadRequest, `"`+r.Model+`" does not support thinking`)
		case in.Options.Window > OllamaMemory, r.Model == HeavyModel && in.Options.Window > OllamaMemory/4:
			return refuse(http.StatusInternalServerError, "model requires more system memory (9.1 GiB) than is available (7.0 GiB)")
		case len(r.Text())/4 > in.Options.Window:
			return refuse(http.StatusBadRequest, "the input length exceeds the context length")
		}
		return nil
	}}
}

func (s *Server) routeOllama(mux *http.ServeMux) {
	handle := func(pattern string, handler http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if !s.imitated().isOllama {
				s.notFound(w, r)
				return
			}
			handler(w, r)
		})
	}
	handle("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Ollama is running") })
	handle("POST /api/chat", s.speak(ollama{}))
	handle("POST /api/show", func(w http.ResponseWriter, r *http.Request) {
		var in struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&in) // then it is a model like any other
		capabilities := []string{"completion"}
		if in.Model != ToollessModel {
			capabilities = append(capabilities, "tools")
		}
		writeJSON(w, object{"capabilities": capabilities, "model_info": object{"general.architecture": "llama", "llama.context_length": ollamaTrained}})
	})
}

// ollama is Ollama's own API.
type ollama struct{}

func (ollama) parse(_ *http.Request, body []byte) (Request, error) {
	type function struct {
		Function struct {
			Name       string
			Arguments  json.RawMessage
			Parameters schema
		}
	}
	var in struct {
		Model    string
		Think    json.RawMessage
		Messages []struct {
			Role    Role
			Content string
			Images  [][]byte
			Calls   []function `json:"tool_calls"`
		}
		Tools []function
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	r := Request{Dialect: OllamaChat, Model: in.Model, Effort: strings.Trim(string(in.Think), `"`), streaming: true}
	for _, m := range in.Messages {
		r.Messages = append(r.Messages, Message{Role: m.Role, Text: m.Content})
		for _, data := range m.Images {
			r.Messages = append(r.Messages, Message{Role: m.Role, Image: &Image{http.DetectContentType(data), data}})
		}
		for _, c := range m.Calls {
			r.Messages = append(r.Messages, Message{Role: m.Role, Call: c.Function.Name, Text: string(c.Function.Arguments)})
		}
	}
	for _, t := range in.Tools {
		r.tools = append(r.tools, offeredTool{name: t.Function.Name, schema: t.Function.Parameters})
	}
	return r, nil
}

func (ollama) aside(Request) (Reply, bool) { return Reply{}, false }

func (ollama) answer(out *stream, _ Request, reply Reply, calls []toolCall) {
	out.w.Header().Set("Content-Type", "application/x-ndjson")
	send := func(frame object) {
		_, _ = io.WriteString(out.w, encode(frame)+"\n")
		_ = http.NewResponseController(out.w).Flush()
	}
	for _, chunk := range reply.reasoning {
		send(object{"message": object{"thinking": chunk}})
	}
	if !out.text(func(chunk string) { send(object{"message": object{"content": chunk}}) }) {
		return
	}
	for _, c := range calls {
		send(object{"message": object{"tool_calls": []object{{"function": object{"name": c.name, "arguments": json.RawMessage(c.input)}}}}})
	}
	send(object{"done": true, "done_reason": reply.endOr("stop"), "prompt_eval_count": reply.tokens().Input, "eval_count": reply.tokens().Output})
}
