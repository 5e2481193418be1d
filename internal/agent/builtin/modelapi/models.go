package modelapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	// listPatience is how long work waits for the list of models, which some
	// servers never send though they chat well.
	listPatience = 2 * time.Second
	// listTimeout is how long the list may still arrive in the background.
	listTimeout = time.Minute
)

// Model is what an endpoint reports of a model. The zero value knows nothing.
type Model struct {
	ID string
	// Window is the size of its context in tokens.
	Window int64
	// NoTools is set if it is known not to call tools, or not to chat at all.
	NoTools bool

	noReasoning bool
	efforts     []string
}

func (m Model) takesEffort(effort string) bool {
	return !m.noReasoning && (len(m.efforts) == 0 || effort == noEffort || slices.Contains(m.efforts, effort))
}

// listedModel has each fact under the names that servers give it.
type listedModel struct {
	ID      string  `json:"id"`
	Created float64 `json:"created"`

	ContextLength    int64 `json:"context_length"`     // OpenRouter, Together
	ContextWindow    int64 `json:"context_window"`     // Groq
	MaxContextLength int64 `json:"max_context_length"` // Mistral
	MaxModelLength   int64 `json:"max_model_len"`      // vLLM
	Meta             struct {
		Window int64 `json:"n_ctx"` // llama.cpp
	} `json:"meta"`

	Parameters []string `json:"supported_parameters"` // OpenRouter
	Reasoning  struct {
		Efforts []string `json:"supported_efforts"`
	} `json:"reasoning"`
	Capabilities struct { // Mistral
		Chat  *bool `json:"completion_chat"`
		Tools *bool `json:"function_calling"`
	} `json:"capabilities"`
}

func (l listedModel) model() Model {
	denied := func(capability *bool) bool { return capability != nil && !*capability }
	lacks := func(parameter string) bool { return l.Parameters != nil && !slices.Contains(l.Parameters, parameter) }
	return Model{
		ID:          l.ID,
		Window:      cmp.Or(l.Meta.Window, l.ContextLength, l.ContextWindow, l.MaxContextLength, l.MaxModelLength),
		NoTools:     lacks("tools") || denied(l.Capabilities.Chat) || denied(l.Capabilities.Tools),
		noReasoning: lacks("reasoning") && lacks("reasoning_effort"),
		efforts:     l.Reasoning.Efforts,
	}
}

// Models lists the endpoint's models, newest first.
func (c *Client) Models(ctx context.Context) ([]Model, error) {
	if err := c.findAPI(ctx); err != nil {
		return nil, err
	}
	if c.api != Ollama {
		return c.list(ctx)
	}
	models, err := c.http.list(ctx, c.ollamaURL("v1/models"))
	c.addOllamaDetails(ctx, models)
	return models, err
}

func (c *Client) list(ctx context.Context) ([]Model, error) {
	return c.http.list(ctx, c.config.Base.JoinPath("models"))
}

func (t *transport) list(ctx context.Context, address *url.URL) ([]Model, error) {
	var document json.RawMessage
	if err := t.fetch(ctx, address, nil, &document); err != nil {
		return nil, err
	}
	var list struct {
		Data []listedModel `json:"data"`
	}
	lenient(document, &list)
	lenient(document, &list.Data) // a bare array
	slices.SortStableFunc(list.Data, func(a, b listedModel) int { return cmp.Compare(b.Created, a.Created) })
	var models []Model
	for _, listed := range list.Data {
		if listed.ID != "" {
			models = append(models, listed.model())
		}
	}
	return models, nil
}

// KeyOpensChat reports whether a key that may not list the models gets past the
// door to them. Its request is empty, so no model runs.
func (c *Client) KeyOpensChat(ctx context.Context) bool {
	err := c.http.fetch(ctx, c.config.Base.JoinPath("chat/completions"), struct{}{}, new(json.RawMessage))
	refusal, ok := errors.AsType[*APIError](err)
	return !ok || refusal.Status != http.StatusUnauthorized && refusal.Status != http.StatusForbidden
}

// listing is the list of models, fetched beside the first request.
type listing struct {
	cancel   context.CancelFunc
	deadline time.Time // of patience
	done     chan struct{}
	models   []Model // set before done is closed
}

func (c *Client) startListing() {
	if c.listing != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	l := &listing{cancel: cancel, deadline: time.Now().Add(listPatience), done: make(chan struct{})}
	c.listing = l
	go func() {
		defer close(l.done)
		l.models, _ = c.list(ctx) // without it, nothing is known of any model
	}()
}

func (l *listing) stop() {
	if l != nil {
		l.cancel()
		<-l.done
	}
}

// describe returns what the list says of a model, if the list has come in time.
func (c *Client) describe(ctx context.Context, id string) Model {
	l := c.listing
	if l == nil {
		return Model{}
	}
	ctx, cancel := context.WithDeadline(ctx, l.deadline)
	defer cancel()
	select {
	case <-l.done:
	case <-ctx.Done():
	}
	select {
	case <-l.done:
	default:
		return Model{}
	}
	if i := slices.IndexFunc(l.models, func(m Model) bool { return m.ID == id }); i >= 0 {
		return l.models[i]
	}
	if len(l.models) == 1 { // llama.cpp serves its one model under any name
		return l.models[0]
	}
	return Model{}
}
