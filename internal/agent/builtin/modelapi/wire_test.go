package modelapi

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"magi/internal/agent/builtin/chat"
)

const eventStream = "text/event-stream"

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

var readers = map[API]func(*replyBuilder, io.Reader, string) error{Completions: readCompletion, Responses: readResponse, Ollama: readOllamaReply}

func decode(api API, body, contentType string) (chat.Reply, string, error) {
	var streamed strings.Builder
	b := &replyBuilder{redact: func(s string) string { return s }, onDelta: func(d chat.Delta) { streamed.WriteString(d.Text) }}
	err := readers[api](b, strings.NewReader(body), contentType)
	return b.reply(api, "m"), streamed.String(), err
}

func call(id, name, arguments string) chat.Call {
	return chat.Call{ID: id, Name: name, Arguments: arguments}
}

func echo(api API, data string) chat.Echo {
	return chat.Echo{API: string(api), Model: "m", Data: json.RawMessage(data)}
}

var replies = map[string]struct {
	api               API
	body, contentType string
	want              chat.Message
}{
	"comments, nulls, unknown events, no [DONE]": {
		Completions, ": alive\r\n\r\nevent: ping\ndata: 1\n\n" + events(delta(`"content":null,"new":1`), delta(`"content":"a"`), finish("stop")), eventStream,
		chat.Message{Text: "a"},
	},
	"interleaved calls": {
		Completions, events(delta(`"reasoning":"hm"`),
			delta(`"tool_calls":[{"index":0,"id":"x","function":{"name":"read","arguments":"{\"a\""}},{"index":1,"id":"y","function":{"name":"ls"}}]`),
			delta(`"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]`), "[DONE]"), eventStream,
		chat.Message{Echo: echo(Completions, `{"reasoning":"hm"}`), Calls: []chat.Call{call("x", "read", `{"a":1}`), call("y", "ls", "{}")}},
	},
	"calls with one index": {
		Completions, events(delta(`"tool_calls":[{"id":"x","function":{"name":"a","arguments":"1"}}]`),
			delta(`"tool_calls":[{"id":"y","function":{"name":"a","arguments":{"b":2}}}]`), finish("stop")), eventStream,
		chat.Message{Calls: []chat.Call{call("x", "a", "1"), call("y", "a", `{"b":2}`)}},
	},
	"a name in every piece": {
		Completions, events(delta(`"tool_calls":[{"id":"x","function":{"name":"a","arguments":"{\"b\":"}}]`),
			delta(`"tool_calls":[{"function":{"name":"a","arguments":"{}}"}}]`), delta(`"tool_calls":[{"function":{"name":"a"}}]`), "[DONE]"), eventStream,
		chat.Message{Calls: []chat.Call{call("x", "a", `{"b":{}}`)}},
	},
	"blocks of reasoning": {
		Completions, events(delta(`"reasoning_details":[{"type":"s","index":0,"summary":"a"}]`), delta(`"reasoning_details":[{"type":"s","index":0,"summary":"b"}]`),
			delta(`"reasoning_details":[{"type":"e","index":0,"data":"x"},{"type":"e","index":0,"data":"y"}]`), "[DONE]"), eventStream,
		chat.Message{Echo: echo(Completions,
			`{"reasoning_details":[{"type":"s","index":0,"summary":"ab"},{"type":"e","index":0,"data":"x"},{"type":"e","index":0,"data":"y"}]}`)},
	},
	"a long event": {
		Completions, events(delta(`"content":"`+strings.Repeat("x", 70_000)+`"`), finish("stop")), eventStream, chat.Message{Text: strings.Repeat("x", 70_000)},
	},
	"a cost that is no number": {Completions, events(delta(`"content":"a"`), `{"usage":{"cost":{"total":1}}}`, "[DONE]"), eventStream, chat.Message{Text: "a"}},
	"not streamed": {
		Completions, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]}`, "application/json; charset=utf-8", chat.Message{Text: "a"},
	},
	"two messages, and reasoning that was not stored": {
		Responses, events(`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":null}}`,
			`{"type":"response.output_text.delta","delta":"a"}`,
			`{"type":"response.output_item.done","item":{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"a"}]}}`,
			`{"type":"response.output_item.done","item":{"type":"message","phase":"final_answer","content":[{"type":"output_text","text":"b"}]}}`,
			`{"type":"response.completed","response":{"status":"completed","error":null}}`), eventStream,
		chat.Message{Text: "a\n\nb", Echo: echo(Responses, `{"phase":"final_answer"}`)},
	},
	"a response that is not streamed": {
		Responses, `{"status":"completed","output":[{"type":"reasoning","id":"r","encrypted_content":"e"},` +
			`{"type":"function_call","id":"fc","call_id":"x","name":"a","arguments":"{}"}]}`, "application/json",
		chat.Message{
			Calls: []chat.Call{call("x", "a", "{}")},
			Echo:  echo(Responses, `{"reasoning":[{"type":"reasoning","id":"r","summary":[],"encrypted_content":"e"}]}`),
		},
	},
	"lines": {
		Ollama, `{"message":{"thinking":"hm"}}` + "\n" + `{"message":{"tool_calls":[{"id":"x","function":{"name":"a","arguments":{"b":1}}}]},"done":true}`, "",
		chat.Message{Calls: []chat.Call{call("x", "a", `{"b":1}`)}, Echo: echo(Ollama, `{"thinking":"hm"}`)},
	},
}

func TestReplies(t *testing.T) {
	for name, tc := range replies {
		reply, _, err := decode(tc.api, tc.body, tc.contentType)
		tc.want.Role = chat.Assistant
		if diff := cmp.Diff(tc.want, reply.Message); err != nil || diff != "" || reply.Finish != chat.Done {
			t.Errorf("%s: %v, %q\n%s", name, err, reply.Finish, diff)
		}
	}
}

func TestAStreamCutAnywhereIsAnError(t *testing.T) {
	for api, whole := range map[API]string{
		Completions: events(delta(`"content":"a"`), finish("stop")),
		Responses:   events(`{"type":"response.output_text.delta","delta":"a"}`, `{"type":"response.completed"}`),
		Ollama:      `{"message":{"content":"a"}}` + "\n" + `{"done":true}` + "\n",
	} {
		for size := range len(whole) - 1 {
			_, _, err := decode(api, whole[:size], eventStream)
			if _, ok := errors.AsType[*ConnectionError](err); !ok {
				t.Errorf("%q: %v", whole[:size], err)
			}
		}
	}
}

func TestErrorsInsideAStream(t *testing.T) {
	for _, tc := range []struct {
		api        API
		body, want string
	}{
		{Completions, events(delta(`"content":"a"`), `{"error":{"message":"slow down","code":429}}`), "HTTP 429: slow down"},
		{Completions, events(`{"error":"out of memory"}`), "out of memory"},
		{Completions, events(`{"object":"error","message":"too long"}`), "too long"},
		{Completions, events(`[{"error":{"code":503,"message":"busy"}}]`), "HTTP 503: busy"},
		{Completions, events(`{"choices":[{"finish_reason":"error","error":{"code":502,"message":"gone"}}]}`), "HTTP 502: gone"},
		{Completions, events(finish("insufficient_system_resource")), "a server error ended the answer: insufficient_system_resource"},
		{Completions, "event: error\ndata: broke\n\n", "broke"},
		{Completions, events("garbage"), `the endpoint sent something that is not a model's reply: "garbage"`},
		{Responses, events(`{"type":"error","code":"server_error","message":"broke"}`), "broke"},
		{Responses, events(`{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"broke"}}}`), "broke"},
		{Ollama, `{"error":"the runner stopped"}`, "the runner stopped"},
	} {
		if _, _, err := decode(tc.api, tc.body, eventStream); err == nil || err.Error() != tc.want {
			t.Errorf("%q: %v, want %s", tc.body, err, tc.want)
		}
	}
}

func TestAnErrorNamesItsCause(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"bad block\"}}"}}}`: "Provider returned error: bad block",
		`{"error":{"message":"Provider returned error","metadata":{"raw":"wait a bit"}}}`:                              "Provider returned error: wait a bit",
		`[{"error":{"message":"no such model","status":"NOT_FOUND"}}]`:                                                 "no such model",
		`{"message":{"detail":[{"loc":["body","extra"],"msg":"Not permitted"}]}}`:                                      "Not permitted: extra",
		`{"detail":"Not Found"}`: "Not Found",
		`{"other":1}`:            `{"other":1}`,
		"<html><head><title>Web server is down</title></head></html>": "Web server is down",
	} {
		if got := newAPIError(body).Message; got != want {
			t.Errorf("%s gives %q, want %q", body, got, want)
		}
	}
}

func TestRequestsSuitStrictServers(t *testing.T) {
	request := chat.Request{Model: "m", Messages: []chat.Message{
		{Role: chat.User, Text: "a"},
		{Role: chat.User, Text: "b"},
		{Role: chat.Assistant, Calls: []chat.Call{call("x", "read", `{"pa`)}, Echo: echo(Completions, `{"reasoning_content":"hm"}`)},
		{Role: chat.Tool, CallID: "x", Text: "c"},
		{Role: chat.User, Images: []string{"data:image/png;base64,AA=="}},
	}}
	for want, messages := range map[string]any{
		`[{"role":"user","content":"a\n\nb"},{"role":"assistant","content":"",` +
			`"tool_calls":[{"id":"x","type":"function","function":{"name":"read","arguments":"{}"}}],"reasoning_content":"hm"},` +
			`{"role":"tool","content":"c","tool_call_id":"x"},{"role":"assistant","content":"` + bridge + `","reasoning_content":" "},` +
			`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AA=="}}]}]`: form{api: Completions}.completionsRequest(request).Messages,

		`[{"type":"message","role":"user","content":[{"type":"input_text","text":"a\n\nb"}]},` +
			`{"type":"function_call","call_id":"x","name":"read","arguments":"{}"},{"type":"function_call_output","call_id":"x","output":"c"},` +
			`{"type":"message","role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,AA==","detail":"auto"}]}]`: form{api: Responses}.responsesRequest(request).Input,

		`[{"role":"user","content":"a\n\nb"},{"role":"assistant","content":"","tool_calls":[{"id":"x","function":{"name":"read","arguments":{}}}]},` +
			`{"role":"tool","content":"c","tool_call_id":"x","tool_name":"read"},{"role":"user","content":"","images":["AA=="]}]`: form{api: Ollama}.ollamaRequest(request).Messages,
	} {
		if got, err := json.Marshal(messages); err != nil || string(got) != want {
			t.Errorf("got  %s (%v)\nwant %s", got, err, want)
		}
	}
}

func TestAddresses(t *testing.T) {
	for address, want := range map[string]struct {
		base      string
		responses bool
	}{
		"https://api.openai.com/v1":                    {"https://api.openai.com/v1", true},
		"https://eu.api.openai.com/v1/responses":       {"https://eu.api.openai.com/v1", true},
		"https://mine.openai.azure.com/":               {"https://mine.openai.azure.com/openai/v1", true},
		"https://mine.services.ai.azure.com/openai/v1": {"https://mine.services.ai.azure.com/openai/v1", true},
		"https://api.openai.com.example.test/v1":       {"https://api.openai.com.example.test/v1", false},
		"https://mine.openai.azure.com/openai/deployments/d/chat/completions?api-version=1": {
			"https://mine.openai.azure.com/openai/deployments/d?api-version=1", false,
		},
	} {
		base, _ := ParseBase(address)
		if api := NewClient(Config{Base: base}).api; base.String() != want.base || (api == Responses) != want.responses {
			t.Errorf("%s gives %s and the API %q", address, base, api)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, tc := range replies {
		f.Add(tc.body[:min(len(tc.body), 1000)], tc.contentType)
	}
	f.Fuzz(func(t *testing.T, body, contentType string) {
		for api := range readers {
			reply, streamed, _ := decode(api, body, contentType)
			if reply.Text != streamed {
				t.Errorf("streamed %q, but the reply is %q", streamed, reply.Text)
			}
			in, request := form{api: api}, chat.Request{Model: "m", Messages: []chat.Message{reply.Message}}
			if _, err := json.Marshal([]any{reply.Message, in.completionsRequest(request), in.responsesRequest(request), in.ollamaRequest(request)}); err != nil {
				t.Errorf("the reply cannot be stored or sent back: %v", err)
			}
		}
	})
}
