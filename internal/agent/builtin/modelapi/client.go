// Package modelapi is the client of a model endpoint, in three APIs: Chat
// Completions, Responses and Ollama's own.
//
// No vendor has a switch. A request goes out in the form that suits every known
// server, and a server that refuses a part of it gets it again without that
// part; see form. Waiting out a failure is left to the caller.
//
// One goroutine, which Close waits for, lists the models in the background.
// Everything else is for one goroutine at a time.
package modelapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"sync"

	"magi/internal/agent/builtin/chat"
)

// API names a way to talk to a model.
type API string

// The APIs.
const (
	Completions API = "chat"
	Responses   API = "responses"
	Ollama      API = "ollama"
)

// Config describes an endpoint.
type Config struct {
	// Base is the address up to /chat/completions, as ParseBase returns it.
	Base *url.URL
	// Key may be empty.
	Key string
	// API is empty to find it out.
	API API
	// Window, if set, outranks the context window that the endpoint reports.
	Window int64
	// OllamaWindow is the context that the person gives Ollama's models elsewhere, if any.
	OllamaWindow int64
	// Notify is told when a request got through only with less than was asked for.
	Notify func(text string)
}

// Client talks to one endpoint. Its errors never hold the key.
type Client struct {
	config Config
	http   *transport
	// api is the first to try. It is empty until the endpoint has been reached.
	api     API
	listing *listing
	forms   map[string]form // by model: the last that got through
}

// NewClient returns a client, and sends nothing.
func NewClient(config Config) *Client {
	c := &Client{config: config, http: newTransport(config.Key), api: config.API, forms: map[string]form{}}
	if c.api == "" && prefersResponses(config.Base) {
		c.api = Responses
	}
	return c
}

// Close ends the client's work and lets go of its connections.
func (c *Client) Close() {
	c.listing.stop()
	c.http.client.CloseIdleConnections()
}

// Complete streams the next message to onDelta and returns it whole. A refusal
// is an *APIError, and a stream that ends early a *ConnectionError.
func (c *Client) Complete(ctx context.Context, request chat.Request, onDelta func(chat.Delta)) (chat.Reply, error) {
	f, err := c.formOf(ctx, request.Model)
	if err != nil {
		return chat.Reply{}, err
	}
	if request.Effort != f.wantedEffort {
		f.wantedEffort, f.effort = request.Effort, request.Effort
		if request.Effort != "" && !c.describe(ctx, request.Model).takesEffort(request.Effort) {
			f.effort = ""
		}
	}
	// A form is kept only once it has got through, since a refusal can be misread.
	keepForm := sync.OnceFunc(func() {
		for _, text := range f.shortfalls(c.forms[request.Model], request.Model) {
			c.config.Notify(text)
		}
		c.forms[request.Model] = f
	})
	for {
		b := &replyBuilder{redact: c.http.redact, onDelta: func(delta chat.Delta) {
			keepForm()
			onDelta(delta)
		}}
		err := c.send(ctx, f, request, b)
		if refusal, ok := errors.AsType[*APIError](err); ok && b.size == 0 && f.adapt(refusal, request) {
			continue
		}
		if err != nil {
			return chat.Reply{}, err
		}
		keepForm()
		return b.reply(f.api, request.Model), nil
	}
}

// Window returns the size of a model's context in tokens, or 0 if it is not known.
func (c *Client) Window(ctx context.Context, model string) int64 {
	f, _ := c.formOf(ctx, model) // the next request reports the error
	if window := cmp.Or(f.window, c.config.Window); window > 0 {
		return window
	}
	return c.describe(ctx, model).Window
}

// formOf returns the form in which to try a model first.
func (c *Client) formOf(ctx context.Context, model string) (form, error) {
	if f, ok := c.forms[model]; ok {
		return f, nil
	}
	if err := c.findAPI(ctx); err != nil {
		return form{}, err
	}
	f := form{api: c.api, apiSettled: c.config.API != "", caches: strings.Contains(model, "anthropic/")}
	if c.api == Ollama {
		var err error
		if f.window, f.largestWindow, err = c.ollamaWindow(ctx, model); err != nil {
			return form{}, err
		}
	}
	if c.api != Ollama && !prefersResponses(c.config.Base) { // OpenAI's list has only names
		c.startListing()
	}
	c.forms[model] = f
	return f, nil
}

func (c *Client) findAPI(ctx context.Context) error {
	if c.api != "" {
		return nil
	}
	isOllama, err := c.isOllama(ctx)
	switch {
	case err != nil:
		return err
	case isOllama:
		c.api = Ollama
	default:
		c.api = Completions
	}
	return nil
}

func (c *Client) send(ctx context.Context, f form, request chat.Request, b *replyBuilder) error {
	var address *url.URL
	var body any
	var read func(*replyBuilder, io.Reader, string) error
	switch f.api {
	case Responses:
		address, body, read = c.config.Base.JoinPath("responses"), f.responsesRequest(request), readResponse
	case Ollama:
		address, body, read = c.ollamaURL("api/chat"), f.ollamaRequest(request), readOllamaReply
	default:
		address, body, read = c.config.Base.JoinPath("chat/completions"), f.completionsRequest(request), readCompletion
	}
	return c.http.stream(ctx, address, body, func(r io.Reader, contentType string) error { return read(b, r, contentType) })
}
