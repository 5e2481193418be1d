package chat

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const eventStream = "text/event-stream"

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

const finished = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func decode(body, contentType string) (Reply, string, error) {
	var streamed strings.Builder
	d := decoder{redact: func(s string) string { return s }, onDelta: func(d Delta) { streamed.WriteString(d.Text) }}
	err := d.read(strings.NewReader(body), contentType)
	return d.reply(), streamed.String(), err
}

func call(id, name, arguments string) Call { return Call{ID: id, Function: Function{name, arguments}} }

var replies = map[string]struct {
	body, contentType string
	want              Message
}{
	"comments, nulls, unknown events, no [DONE]": {
		": alive\r\n\r\nevent: ping\ndata: 1\n\n" + events(delta(`"content":null,"new":1`), delta(`"content":"a"`), finished), eventStream,
		Message{Text: "a"},
	},
	"interleaved calls": {
		events(delta(`"reasoning":"hm"`),
			delta(`"tool_calls":[{"index":0,"id":"x","function":{"name":"read","arguments":"{\"a\""}},{"index":1,"id":"y","function":{"name":"ls"}}]`),
			delta(`"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]`), "[DONE]"), eventStream,
		Message{Thought: Thought{Reasoning: "hm"}, Calls: []Call{call("x", "read", `{"a":1}`), call("y", "ls", "{}")}},
	},
	"calls with one index": {
		events(delta(`"tool_calls":[{"id":"x","function":{"name":"a","arguments":"1"}}]`),
			delta(`"tool_calls":[{"id":"y","function":{"name":"b","arguments":"2"}}]`), finished), eventStream,
		Message{Calls: []Call{call("x", "a", "1"), call("y", "b", "2")}},
	},
	"a long event": {events(delta(`"content":"`+strings.Repeat("x", 70_000)+`"`), finished), eventStream, Message{Text: strings.Repeat("x", 70_000)}},
	"not streamed": {`{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]}`, "application/json; charset=utf-8", Message{Text: "a"}},
}

func TestReplies(t *testing.T) {
	for name, tc := range replies {
		reply, _, err := decode(tc.body, tc.contentType)
		tc.want.Role = Assistant
		if diff := cmp.Diff(tc.want, reply.Message); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAStreamCutAnywhereIsAnError(t *testing.T) {
	whole := events(delta(`"content":"a"`), finished)
	for size := range len(whole) - 1 {
		_, _, err := decode(whole[:size], eventStream)
		if _, ok := errors.AsType[*ConnectionError](err); !ok {
			t.Errorf("%q: %v", whole[:size], err)
		}
	}
}

func TestErrorsInsideAStream(t *testing.T) {
	for body, want := range map[string]string{
		events(delta(`"content":"a"`), `{"error":{"message":"slow down","code":429}}`): "HTTP 429: slow down",
		events(`{"error":"out of memory"}`):                                            "out of memory",
		events(`{"object":"error","message":"too long"}`):                              "too long",
		"event: error\ndata: broke\n\n":                                                "broke",
		events("garbage"):                                                              "not a chat completion",
	} {
		if _, _, err := decode(body, eventStream); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", body, err, want)
		}
	}
}

func TestRequestSuitsStrictServers(t *testing.T) {
	got, err := json.Marshal(Request{Messages: []Message{
		{Role: User, Text: "a"},
		{Role: User, Text: "b"},
		{Role: Assistant, Calls: []Call{call("x", "read", `{"pa`)}, Thought: Thought{ReasoningContent: "hm"}},
	}}.wire().Messages)
	want := `[{"role":"user","content":"a\n\nb"},{"role":"assistant","content":"",` +
		`"tool_calls":[{"id":"x","type":"function","function":{"name":"read","arguments":"{}"}}],"reasoning_content":"hm"}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, tc := range replies {
		f.Add(tc.body[:min(len(tc.body), 1000)], tc.contentType)
	}
	f.Fuzz(func(t *testing.T, body, contentType string) {
		reply, streamed, _ := decode(body, contentType)
		if reply.Text != streamed {
			t.Errorf("streamed %q, but the reply is %q", streamed, reply.Text)
		}
		if _, err := json.Marshal(Request{Messages: []Message{reply.Message}}.wire()); err != nil {
			t.Errorf("the reply cannot be sent back: %v", err)
		}
	})
}
