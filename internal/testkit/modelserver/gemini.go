package modelserver

import (
	"encoding/json"
	"net/http"
	"strings"
)

// gemini is Google's generateContent API, which Gemini CLI speaks.
type gemini struct{}

type geminiContent struct {
	Role  string `json:"role"`
	Parts []struct {
		Text    string `json:"text"`
		Thought bool   `json:"thought"`
		Image   *struct {
			MediaType string `json:"mimeType"`
			Data      []byte `json:"data"`
		} `json:"inlineData"`
		Call *struct {
			Name string          `json:"name"`
			Args json.RawMessage `json:"args"`
		} `json:"functionCall"`
		Result *struct {
			Response struct {
				Output string `json:"output"`
				Error  string `json:"error"`
			} `json:"response"`
		} `json:"functionResponse"`
	} `json:"parts"`
}

func (c geminiContent) messages(role Role) []Message {
	if c.Role == "model" {
		role = RoleAssistant
	}
	var messages []Message
	for _, p := range c.Parts {
		switch {
		case p.Image != nil:
			messages = append(messages, Message{Role: role, Image: &Image{p.Image.MediaType, p.Image.Data}})
		case p.Call != nil:
			messages = append(messages, Message{Role: role, Call: p.Call.Name, Text: string(p.Call.Args)})
		case p.Result != nil:
			messages = append(messages, Message{Role: RoleTool, Text: p.Result.Response.Output + p.Result.Response.Error})
		case !p.Thought:
			messages = append(messages, Message{Role: role, Text: p.Text})
		}
	}
	return messages
}

func (gemini) parse(request *http.Request, body []byte) (Request, error) {
	var in struct {
		System   geminiContent   `json:"systemInstruction"`
		Contents []geminiContent `json:"contents"`
		Config   struct {
			Thinking struct {
				Level string `json:"thinkingLevel"`
			} `json:"thinkingConfig"`
		} `json:"generationConfig"`
		Tools []struct {
			Functions []struct {
				Name   string `json:"name"`
				Schema schema `json:"parametersJsonSchema"`
			} `json:"functionDeclarations"`
		} `json:"tools"`
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	model, method, _ := strings.Cut(request.PathValue("call"), ":")
	r := Request{
		Dialect: Gemini, Model: model, Effort: strings.ToLower(in.Config.Thinking.Level),
		Messages: in.System.messages(RoleSystem), streaming: method == "streamGenerateContent",
	}
	for _, c := range in.Contents {
		r.Messages = append(r.Messages, c.messages(RoleUser)...)
	}
	for _, group := range in.Tools {
		for _, f := range group.Functions {
			r.tools = append(r.tools, offeredTool{name: f.Name, schema: f.Schema})
		}
	}
	return r, nil
}

// Gemini CLI streams the conversation and nothing else. One object answers all that it asks on the
// side: which model to route to, and who speaks next.
func (gemini) aside(r Request) (Reply, bool) {
	return Text(`{"complexity_reasoning":"simple","complexity_score":1,"reasoning":"simple","model_choice":"flash","next_speaker":"user"}`), !r.streaming
}

func (gemini) answer(out *stream, r Request, reply Reply, calls []toolCall) {
	id := newID("resp")
	frame := func(last bool, parts ...object) object {
		candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
		f := object{"responseId": id, "modelVersion": r.Model, "candidates": []object{candidate}}
		if last {
			tokens := reply.tokens()
			candidate["finishReason"] = "STOP"
			f["usageMetadata"] = object{
				"promptTokenCount": tokens.Input, "cachedContentTokenCount": tokens.Cached,
				"candidatesTokenCount": tokens.Output, "totalTokenCount": tokens.Input + tokens.Output,
			}
		}
		return f
	}
	if !r.streaming {
		writeJSON(out.w, frame(true, object{"text": reply.text()}))
		return
	}
	if len(reply.reasoning) > 0 {
		// This API sends each thought whole.
		out.data(frame(false, object{"text": reply.thought(), "thought": true}))
	}
	if !out.text(func(chunk string) { out.data(frame(false, object{"text": chunk})) }) {
		return
	}
	var parts []object
	for _, c := range calls {
		parts = append(parts, object{"functionCall": object{"id": c.id, "name": c.name, "args": json.RawMessage(c.input)}})
	}
	if len(parts) == 0 {
		parts = []object{{"text": ""}}
	}
	out.data(frame(true, parts...))
}
