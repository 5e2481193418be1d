package builtin

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/modelapi"
)

// The providers that need no configuration.
const (
	OpenAI = "openai"
	Ollama = "ollama"
	Demo   = "demo"
)

const (
	openAIURL  = "https://api.openai.com/v1"
	ollamaPort = "11434"
)

var traits = agentproto.Traits{Steer: true, Images: true, LiveOutput: true, ExitCodes: true, TasksWake: true, Forks: true}

// New returns the driver for spec.BaseURL or, without one, for the provider
// that spec.Name names: OpenAI, Ollama or Demo.
func New(spec agent.Spec) agent.Driver {
	e := endpoint{spec: spec, title: spec.Name, address: spec.BaseURL, source: "base_url in config.toml"}
	if spec.Name == OpenAI {
		e.spec.APIKeyEnv = cmp.Or(spec.APIKeyEnv, "OPENAI_API_KEY")
	}
	switch {
	case spec.BaseURL != "":
	case spec.Name == Demo:
		return demo{spec}
	case spec.Name == OpenAI:
		e.title, e.source = "OpenAI", "OPENAI_BASE_URL"
		e.address = cmp.Or(strings.TrimSpace(spec.Getenv(e.source)), openAIURL)
	case spec.Name == Ollama:
		e.title, e.source = "Ollama", "OLLAMA_HOST"
		e.address = ollamaURL(spec.Getenv(e.source))
		e.spec.Command = cmp.Or(spec.Command, "ollama")
		e.spec.API = cmp.Or(spec.API, string(modelapi.Ollama))
	}
	return e
}

// endpoint drives a model behind a URL.
type endpoint struct {
	spec    agent.Spec
	title   string
	address string
	source  string // where the person sets the address
}

func (endpoint) ProjectConfig(string) []string { return nil }

func (e endpoint) isLocalOllama() bool { return e.spec.Name == Ollama && e.spec.BaseURL == "" }

func (e endpoint) key() string {
	if e.spec.APIKeyEnv == "" {
		return ""
	}
	return strings.TrimSpace(e.spec.Getenv(e.spec.APIKeyEnv))
}

func (e endpoint) keyFix() string {
	if e.spec.APIKeyEnv == "" {
		return "set api_key_env for " + e.spec.Name + " in config.toml"
	}
	return "export " + e.spec.APIKeyEnv + "=YOUR_KEY"
}

// connect makes a client, or says what is missing. It sends nothing.
func (e endpoint) connect(notify func(string)) (*modelapi.Client, *agentproto.Failure) {
	base, ok := modelapi.ParseBase(e.address)
	if !ok { // not quoted, since it may be a key in the wrong place
		return nil, &agentproto.Failure{
			Class: agentproto.FailureOther, Message: e.source + " is not an http or https address",
			Advice: "set " + e.source + " to an address such as http://localhost:8080/v1",
		}
	}
	// A server that OPENAI_BASE_URL names may well need no key.
	needsKey := e.address == openAIURL || e.spec.APIKeyEnv != "" && e.spec.Name != OpenAI
	switch key := e.key(); {
	case key == "" && needsKey:
		return nil, &agentproto.Failure{Class: agentproto.FailureAuth, Message: cmp.Or(e.spec.APIKeyEnv, "a key") + " is not set", Advice: e.keyFix()}
	case strings.ContainsFunc(key, unicode.IsControl):
		return nil, &agentproto.Failure{Class: agentproto.FailureAuth, Message: e.spec.APIKeyEnv + " has more than one line", Advice: e.keyFix()}
	}
	ollamaWindow, _ := strconv.ParseInt(e.spec.Getenv("OLLAMA_CONTEXT_LENGTH"), 10, 64) // 0 if it is no number
	return modelapi.NewClient(modelapi.Config{
		Base: base, Key: e.key(), API: modelapi.API(e.spec.API),
		Window: e.spec.ContextWindow, OllamaWindow: ollamaWindow, Notify: notify,
	}), nil
}

func (e endpoint) Start(_ context.Context, opts agent.Options) (agent.Agent, error) {
	client, missing := e.connect(func(text string) { warnOnce(opts, text) })
	if missing != nil {
		return nil, &agent.FailureError{Failure: *missing}
	}
	return start(remote{client, e}, e.spec, opts)
}

// ollamaURL reads OLLAMA_HOST as Ollama does: every part is optional, and the
// port is Ollama's own unless a scheme is given.
func ollamaURL(value string) string {
	value = strings.Trim(strings.TrimSpace(value), `"'`)
	scheme, rest, hasScheme := strings.Cut(value, "://")
	if !hasScheme {
		scheme, rest = "http", value
	}
	authority, path, _ := strings.Cut(rest, "/")
	if !hasScheme {
		host, port, err := net.SplitHostPort(authority)
		if err != nil {
			host = strings.Trim(authority, "[]")
		}
		authority = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), cmp.Or(port, ollamaPort))
	}
	path = strings.TrimSuffix(strings.TrimRight("/"+path, "/"), "/v1")
	return fmt.Sprintf("%s://%s%s/v1", scheme, authority, path)
}
