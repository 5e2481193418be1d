package builtin

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	ms "magi/internal/testkit/modelserver"
)

func TestProbe(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/models":
			_, _ = io.WriteString(w, `{"data":[{"id":"old","created":1},{"id":"text-embedding-3","created":3},{"id":"new","created":2}]}`)
		case "/empty/v1/models":
			_, _ = io.WriteString(w, `{"data":null}`)
		case "/bare/models":
			_, _ = io.WriteString(w, `[{"id":"tooled","supported_parameters":["tools"]},{"id":"newest","created":1,"supported_parameters":[]}]`)
		case "/stalled/models":
			<-r.Context().Done()
		case "/scoped/chat/completions":
			http.Error(w, "a model is required", http.StatusBadRequest)
		case "/locked/models", "/locked/chat/completions", "/scoped/models":
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	selfSigned := httptest.NewUnstartedServer(nil)
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	defer selfSigned.Close()
	ollama := ms.Start(t)
	ollama.Imitate(ms.Ollama())
	ollama.SetModels(ms.ToollessModel, ms.Model)
	dead := httptest.NewServer(nil)
	dead.Close()
	url, host := server.URL, server.Listener.Addr().String()
	with := func(name string, env ...string) agent.Spec { return agent.Spec{Name: name, Env: env} }

	for name, tc := range map[string]struct {
		spec         agent.Spec
		availability agentproto.Availability
		models       string
		says         string // in the problem or the fix
	}{
		"openai unset":     {with(OpenAI), agentproto.LoggedOut, "", "OPENAI_API_KEY"},
		"openai, no key":   {with(OpenAI, "OPENAI_BASE_URL="+url+"/v1/"), agentproto.Available, "new old", ""},
		"pasted whole URL": {with(OpenAI, "OPENAI_BASE_URL= "+url+"/v1/chat/completions\r"), agentproto.Available, "new old", ""},
		"wrong key":        {with(OpenAI, "OPENAI_BASE_URL="+url+"/locked", "OPENAI_API_KEY="+testKey+"\n"), agentproto.LoggedOut, "", "OPENAI_API_KEY"},
		"key as address":   {with(OpenAI, "OPENAI_BASE_URL="+testKey), agentproto.Broken, "", "OPENAI_BASE_URL"},
		"ollama absent":    {with(Ollama), agentproto.NotInstalled, "", "ollama.com"},
		"ollama":           {with(Ollama, "OLLAMA_HOST="+host), agentproto.Available, "new old", ""},
		"ollama empty":     {with(Ollama, "OLLAMA_HOST="+host+"/empty"), agentproto.Broken, "", "ollama pull"},
		"ollama down":      {with(Ollama, "OLLAMA_HOST="+dead.URL), agentproto.Broken, "", "ollama serve"},
		"cannot list":      {agent.Spec{Name: "gw", BaseURL: url}, agentproto.Available, "", "gw/MODEL"},
		"configured":       {agent.Spec{Name: "gw", BaseURL: url, Models: []string{"mine"}}, agentproto.Available, "mine", ""},
		"ollama's tools":   {with(Ollama, "OLLAMA_HOST="+ollama.URL), agentproto.Available, ms.Model, ""},
		"bare list":        {agent.Spec{Name: "gw", BaseURL: url + "/bare"}, agentproto.Available, "tooled", ""},
		"able one first":   {agent.Spec{Name: "gw", BaseURL: url + "/bare", Models: []string{"newest", "tooled"}}, agentproto.Available, "tooled newest", ""},
		"list stalls":      {agent.Spec{Name: "gw", BaseURL: url + "/stalled", Models: []string{"mine"}}, agentproto.Available, "mine", ""},
		"key only chats":   {agent.Spec{Name: "gw", BaseURL: url + "/scoped"}, agentproto.Available, "", "HTTP 401"},
		"list refused":     {agent.Spec{Name: "gw", BaseURL: url + "/scoped", Models: []string{"mine"}}, agentproto.Available, "mine", "HTTP 401"},
		"bad certificate":  {agent.Spec{Name: "gw", BaseURL: selfSigned.URL, Models: []string{"mine"}}, agentproto.Broken, "mine", "x509"},
		"not https":        {agent.Spec{Name: "gw", BaseURL: "https://" + host}, agentproto.Broken, "", "http://"},
		"key not exported": {agent.Spec{Name: "gw", BaseURL: url, APIKeyEnv: "GW_KEY"}, agentproto.LoggedOut, "", "GW_KEY"},
	} {
		p := New(tc.spec).Probe(t.Context(), nil, "")
		var ids []string
		for _, m := range p.Models {
			ids = append(ids, m.ID)
		}
		if p.Availability != tc.availability || strings.Join(ids, " ") != tc.models || !strings.Contains(p.Problem+p.Fix, tc.says) || strings.Contains(p.Problem, testKey) {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestOllamaURL(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"":                       "http://127.0.0.1:11434/v1",
		":8080":                  "http://127.0.0.1:8080/v1",
		"0.0.0.0":                "http://0.0.0.0:11434/v1",
		`"box"`:                  "http://box:11434/v1",
		"::1":                    "http://[::1]:11434/v1",
		"[::1]:99":               "http://[::1]:99/v1",
		"http://box:11434/v1/":   "http://box:11434/v1",
		"https://box.test/llama": "https://box.test/llama/v1",
	} {
		if got := ollamaURL(value); got != want {
			t.Errorf("%q gives %s, want %s", value, got, want)
		}
	}
}
