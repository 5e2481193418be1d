package modelserver

import (
	"bufio"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	chatPath = "/v1/chat/completions"
	hello    = `{"stream":true,"messages":[{"role":"user","content":"hello"}]}`
)

// One conversation in each API: a prompt with an image, a call, and its result.
var conversations = []struct {
	dialect         Dialect
	path, body, end string
}{
	{Anthropic, "/v1/messages?beta=true", `{"model":"m","stream":true,"output_config":{"effort":"low"},"system":"rules","messages":[
		{"role":"user","content":[{"type":"text","text":"look"},{"type":"image","source":{"media_type":"image/png","data":"cG5n"}}]},
		{"role":"assistant","content":[{"type":"tool_use","name":"shell","input":{}}],"output_config":{"effort":"high"}},
		{"role":"user","content":[{"type":"tool_result","content":"out"}]}],
		"tools":[{"name":"shell","input_schema":{"properties":{"cmd":{}}}}]}`, "message_stop"},
	{Chat, chatPath, `{"model":"m","stream":true,"reasoning_effort":"high","messages":[{"role":"system","content":"rules"},
		{"role":"user","content":[{"type":"text","text":"look"},{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}}]},
		{"role":"assistant","content":null,"tool_calls":[{"function":{"name":"shell","arguments":"{}"}}]},{"role":"tool","content":"out"}],
		"tools":[{"function":{"name":"shell","parameters":{"properties":{"cmd":{}}}}}]}`, "[DONE]"},
	{Responses, "/v1/responses", `{"model":"m","reasoning":{"effort":"high"},"input":[{"type":"message","role":"developer","content":"rules"},
		{"type":"message","role":"user","content":[{"type":"input_text","text":"look"},{"type":"input_image","image_url":"data:image/png;base64,cG5n"}]},
		{"type":"function_call","name":"shell","arguments":"{}"},{"type":"function_call_output","output":"out"}],
		"tools":[{"type":"namespace","name":"n","tools":[{"name":"shell","parameters":{"properties":{"cmd":{}}}}]}]}`, "response.completed"},
	{Gemini, "/v1beta/models/m:streamGenerateContent", `{"generationConfig":{"thinkingConfig":{"thinkingLevel":"HIGH"}},
		"systemInstruction":{"role":"user","parts":[{"text":"rules"}]},"contents":[
		{"role":"user","parts":[{"text":"look"},{"inlineData":{"mimeType":"image/png","data":"cG5n"}}]},
		{"role":"model","parts":[{"functionCall":{"name":"shell","args":{}}}]},{"role":"user","parts":[{"functionResponse":{"response":{"output":"out"}}}]}],
		"tools":[{"functionDeclarations":[{"name":"shell","parametersJsonSchema":{"properties":{"cmd":{}}}}]}]}`, "STOP"},
}

func TestEveryDialectReadsAndAnswersAlike(t *testing.T) {
	want := []Message{
		{Role: RoleSystem, Text: "rules"},
		{Role: RoleUser, Text: "look"},
		{Role: RoleUser, Image: &Image{"image/png", []byte("png")}},
		{Role: RoleAssistant, Call: "shell", Text: "{}"},
		{Role: RoleTool, Text: "out"},
	}
	for _, c := range conversations {
		t.Run(string(c.dialect), func(t *testing.T) {
			reply := Text("first", "second").Thinking("musing").ThenCalls(Shell("uptime"))
			s := Start(t, reply, reply.CutShort())

			whole := read(t, post(t, s, c.path, c.body))
			rest := whole
			for _, part := range []string{"musing", "first", "second", "cmd", "uptime", c.end} {
				var found bool
				if _, rest, found = strings.Cut(rest, part); !found {
					t.Fatalf("%q is missing or out of order in:\n%s", part, whole)
				}
			}
			if cut := read(t, post(t, s, c.path, c.body)); !strings.Contains(cut, "second") || strings.Contains(cut, c.end) {
				t.Errorf("a stream cut short:\n%s", cut)
			}

			got := s.Wait(t, 0)
			if got.Dialect != c.dialect || got.Model != "m" || got.Effort != "high" {
				t.Errorf("dialect %q, model %q, effort %q", got.Dialect, got.Model, got.Effort)
			}
			if diff := cmp.Diff(want, got.Messages); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDeparturesFromTheScriptAreReported(t *testing.T) {
	for want, c := range map[string]struct {
		script []Reply
		path   string
	}{
		"unexpected request 0": {nil, chatPath},
		"never asked for":      {[]Reply{Text("a"), Text("b")}, chatPath},
		"the agent offers []":  {[]Reply{Calls(Shell("ls"))}, chatPath},
		"unexpected POST /v2":  {nil, "/v2"},
	} {
		s, err := Listen("127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		s.Script(c.script...)
		read(t, post(t, s, c.path, hello))
		if err := s.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Close() = %v, want %q", err, want)
		}
	}
}

func TestSideRequestsLeaveTheScriptAlone(t *testing.T) {
	s := Start(t)
	for path, body := range map[string]string{
		"/v1/messages":                     `{"max_tokens":1}`,
		"/v1/messages/count_tokens":        `{}`,
		"/v1beta/models/m:generateContent": `{}`,
		"/v1beta/models/m:countTokens":     `{}`,
		chatPath:                           `{"messages":[{"role":"system","content":"You name conversations"}]}`,
	} {
		if answer := read(t, post(t, s, path, body)); !strings.HasPrefix(answer, "{") {
			t.Errorf("%s: %s", path, answer)
		}
	}
	if got := s.Requests(); len(got) > 0 {
		t.Errorf("recorded %v", got)
	}
}

func TestAGateHoldsTheRestOfAReply(t *testing.T) {
	gate := NewGate()
	s := Start(t, Text("before", "after").HeldAt(gate, 1), Text("never").HeldAt(NewGate(), 1))
	lines := bufio.NewReader(post(t, s, chatPath, hello))
	<-gate.Reached()
	for line := ""; !strings.Contains(line, "before"); {
		line, _ = lines.ReadString('\n')
	}
	if held, _ := lines.Peek(lines.Buffered()); strings.Contains(string(held), "after") {
		t.Error("the gate let a chunk through")
	}
	gate.Open()
	if rest := read(t, lines); !strings.Contains(rest, "after") {
		t.Errorf("after the gate: %s", rest)
	}
	post(t, s, chatPath, hello) // Close must end this one
}

func TestAHandlerAnswersAfterTheScript(t *testing.T) {
	s := Start(t, Text("scripted"))
	s.Handle(func(r Request) Reply { return Error(http.StatusTooManyRequests, r.Last().Text, "Retry-After", "7") })
	read(t, post(t, s, chatPath, hello))

	response, err := http.Post(s.URL+chatPath, "application/json", strings.NewReader(hello))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body := read(t, response.Body); response.StatusCode != http.StatusTooManyRequests || response.Header.Get("Retry-After") != "7" || body != "hello" {
		t.Errorf("%s %v %s", response.Status, response.Header, body)
	}
}

func TestSplitKeepsCharactersWhole(t *testing.T) {
	if got, want := Split("aé世界!", 2), []string{"aé", "世界", "!"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func post(t *testing.T, s *Server, path, body string) io.Reader {
	t.Helper()
	response, err := http.Post(s.URL+path, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response.Body
}

func read(t *testing.T, r io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
