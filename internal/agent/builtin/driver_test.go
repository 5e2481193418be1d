package builtin

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
)

func TestProbe(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/models":
			_, _ = io.WriteString(w, `{"data":[{"id":"old","created":1},{"id":"text-embedding-3","created":3},{"id":"new","created":2}]}`)
		case "/empty/v1/models":
			_, _ = io.WriteString(w, `{"data":null}`)
		case "/locked/models":
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	dead := httptest.NewServer(nil)
	dead.Close()
	url, host := server.URL, server.Listener.Addr().String()
	with := func(name string, env ...string) agent.Spec { return agent.Spec{Name: name, Env: env} }

	for name, tc := range map[string]struct {
		spec         agent.Spec
		availability agentproto.Availability
		models, fix  string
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
		"key not exported": {agent.Spec{Name: "gw", BaseURL: url, APIKeyEnv: "GW_KEY"}, agentproto.LoggedOut, "", "GW_KEY"},
	} {
		p := New(tc.spec).Probe(t.Context(), nil, "")
		var ids []string
		for _, m := range p.Models {
			ids = append(ids, m.ID)
		}
		if p.Availability != tc.availability || strings.Join(ids, " ") != tc.models || !strings.Contains(p.Fix, tc.fix) || strings.Contains(p.Problem, testKey) {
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
