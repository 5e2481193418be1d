package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/proc"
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
	// listTimeout keeps a silent endpoint from holding up the catalog.
	listTimeout = 10 * time.Second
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
func (e endpoint) connect() (*chat.Client, *agentproto.Failure) {
	base, ok := parseBaseURL(e.address)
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
	default:
		return chat.NewClient(base, key), nil
	}
}

func (e endpoint) Probe(ctx context.Context, _ *proc.Group, _ string) agentproto.Provider {
	isOllama := e.spec.Name == Ollama && e.spec.BaseURL == ""
	if isOllama && e.spec.Getenv(e.source) == "" && e.spec.Program() == "" {
		return e.spec.Missing(e.title, "install it from https://ollama.com, or set OLLAMA_HOST")
	}
	p := agentproto.Provider{Name: e.title, Availability: agentproto.Available, AnyModel: true, Traits: traits}
	unready := func(availability agentproto.Availability, problem, fix string) agentproto.Provider {
		p.Availability, p.Problem, p.Fix = availability, problem, fix
		return p
	}
	client, missing := e.connect()
	switch {
	case missing != nil && missing.Class == agentproto.FailureAuth:
		return unready(agentproto.LoggedOut, missing.Message, missing.Advice)
	case missing != nil:
		return unready(agentproto.Broken, missing.Message, missing.Advice)
	}
	defer client.Close()

	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	listed, err := client.Models(ctx)
	p.Models = e.models(listed)
	if len(p.Models) > 0 {
		p.DefaultModel = p.Models[0].ID
	}
	refusal, _ := errors.AsType[*chat.APIError](err)
	dial, _ := errors.AsType[*net.OpError](err)
	switch unreachable := dial != nil && dial.Op == "dial"; {
	case refusal != nil && refusal.Status == http.StatusUnauthorized:
		return unready(agentproto.LoggedOut, err.Error(), e.keyFix())
	case unreachable && isOllama:
		return unready(agentproto.Broken, err.Error(), "ollama serve")
	case unreachable:
		return unready(agentproto.Broken, err.Error(), "start the server, or check "+e.source)
	case len(p.Models) > 0:
		return p
	case err == nil && isOllama:
		return unready(agentproto.Broken, "it has no models", "ollama pull MODEL")
	default:
		return unready(agentproto.Available, "it lists no models", "magi -m "+e.spec.Name+"/MODEL")
	}
}

// models are those of the config, or else the listed ones that can chat.
func (e endpoint) models(listed []string) []agentproto.Model {
	ids, efforts := e.spec.Models, e.spec.Efforts
	if len(ids) == 0 {
		ids = slices.DeleteFunc(listed, cannotChat)
	}
	if len(efforts) == 0 {
		efforts = []string{"low", "medium", "high"} // no endpoint reports its own
	}
	models := make([]agentproto.Model, len(ids))
	for i, id := range ids {
		models[i] = agentproto.Model{ID: id, Efforts: efforts}
	}
	return models
}

// cannotChat goes by the name, since a list does not say what a model is for.
func cannotChat(id string) bool {
	words := strings.FieldsFunc(strings.ToLower(id), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(strings.Fields("audio dall embed embedding image moderation realtime rerank sora transcribe tts whisper"), word)
	})
}

func (e endpoint) Start(_ context.Context, opts agent.Options) (agent.Agent, error) {
	client, missing := e.connect()
	if missing != nil {
		return nil, &agent.FailureError{Failure: *missing}
	}
	return start(remote{client, e}, e.spec, opts)
}

func parseBaseURL(address string) (*url.URL, bool) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, false
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions")
	return base, true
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
