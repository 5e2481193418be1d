package modelapi

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// usualWindow holds a coding task, and fits the memory of most machines that
	// run the model at all. Ollama's own default is as low as leastWindow.
	usualWindow = 32 << 10
	leastWindow = 4 << 10
	// greetTimeout is ample for a server nearby to say what it is.
	greetTimeout = 2 * time.Second
	// showsAtOnce bounds the requests for the details of installed models.
	showsAtOnce = 4
)

var outOfMemory = []string{"more system memory", "out of memory", "unable to allocate", "failed to allocate", "cannot be allocated"}

// ollamaURL returns an address of Ollama's own API, which lies beside /v1.
func (c *Client) ollamaURL(path string) *url.URL {
	root := *c.config.Base
	root.Path = strings.TrimSuffix(root.Path, "/v1")
	return root.JoinPath(path)
}

// isOllama asks a server nearby whether it is Ollama, whose compatible route
// would drop the start of a conversation in silence.
func (c *Client) isOllama(ctx context.Context) (bool, error) {
	if c.config.Base.Scheme != "http" {
		return false, nil
	}
	brief, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	response, err := c.http.do(brief, c.ollamaURL("/"), nil)
	if Unreachable(err) || ctx.Err() != nil { // it may yet turn out to be
		return false, cmp.Or(err, ctx.Err())
	}
	if err != nil {
		return false, nil
	}
	defer response.Body.Close()
	const greeting = "Ollama is running"
	text, _ := io.ReadAll(io.LimitReader(response.Body, int64(len(greeting))+1)) // less is no greeting
	return strings.HasPrefix(string(text), greeting), nil
}

type ollamaModel struct {
	Capabilities []string                   `json:"capabilities"`
	Parameters   string                     `json:"parameters"`
	Info         map[string]json.RawMessage `json:"model_info"`
	RemoteHost   string                     `json:"remote_host"`
}

func (c *Client) ollamaShow(ctx context.Context, model string) (shown ollamaModel, err error) {
	err = c.http.fetch(ctx, c.ollamaURL("api/show"), struct {
		Model string `json:"model"`
	}{model}, &shown)
	return shown, err
}

// trainedWindow is the most that Ollama gives the model, or 0 if it does not say.
func (m ollamaModel) trainedWindow() (window int64) {
	var architecture string
	lenient(m.Info["general.architecture"], &architecture)
	lenient(m.Info[architecture+".context_length"], &window)
	return window
}

// ownWindow is the num_ctx of the model's Modelfile, or 0.
func (m ollamaModel) ownWindow() int64 {
	words := strings.Fields(m.Parameters)
	i := slices.Index(words, "num_ctx")
	if i < 0 || i+1 == len(words) {
		return 0
	}
	window, _ := strconv.ParseInt(words[i+1], 10, 64) // 0 if it is no number
	return window
}

// ollamaWindow chooses the context to ask for, and the largest to grow to.
func (c *Client) ollamaWindow(ctx context.Context, model string) (window, largest int64, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, stallTimeout, errStalled)
	defer cancel()
	shown, err := c.ollamaShow(ctx, model)
	if err != nil {
		return 0, 0, err
	}
	trained := shown.trainedWindow()
	switch {
	case c.config.Window > 0:
		window = min(c.config.Window, cmp.Or(trained, c.config.Window))
		return window, window, nil
	case trained > 0 && (shown.RemoteHost != "" || strings.HasSuffix(model, "cloud")): // costs no memory here
		return trained, trained, nil
	}
	window = max(usualWindow, shown.ownWindow(), c.config.OllamaWindow, c.loadedWindow(ctx, model))
	largest = cmp.Or(trained, window)
	return min(window, largest), largest, nil
}

// loadedWindow is the context with which a model is running now, or 0. Asking for
// the same spares a reload.
func (c *Client) loadedWindow(ctx context.Context, model string) int64 {
	var running struct {
		Models []struct {
			Name   string `json:"name"`
			Window int64  `json:"context_length"`
		} `json:"models"`
	}
	_ = c.http.fetch(ctx, c.ollamaURL("api/ps"), nil, &running) // the usual window serves without it
	for _, m := range running.Models {
		if m.Name == model || m.Name == model+":latest" {
			return m.Window
		}
	}
	return 0
}

// adaptWindow grows the context for a request that does not fit, and shrinks it
// for a machine that is short of memory.
func (f *form) adaptWindow(refusal *APIError) bool {
	switch {
	case refusal.Mentions(outOfMemory...) && f.window > leastWindow:
		f.window = max(f.window/2, leastWindow)
		f.largestWindow, f.shortOfMemory = f.window, true
	case refusal.Mentions("exceeds the context length", "exceeds the available context") && f.window < f.largestWindow:
		f.window = min(2*f.window, f.largestWindow)
	default:
		return false
	}
	return true
}

// addOllamaDetails marks the models that cannot call tools, which Ollama's list does not.
func (c *Client) addOllamaDetails(ctx context.Context, models []Model) {
	var group errgroup.Group
	group.SetLimit(showsAtOnce)
	for i, m := range models {
		group.Go(func() error {
			shown, err := c.ollamaShow(ctx, m.ID)
			models[i].NoTools = len(shown.Capabilities) > 0 && !slices.Contains(shown.Capabilities, "tools")
			return err
		})
	}
	_ = group.Wait() // a model of which nothing is known stays on offer
}
