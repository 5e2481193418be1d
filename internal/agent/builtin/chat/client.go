package chat

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// stallTimeout is how long a server may say nothing. A local model can take
	// minutes over a long prompt before its first byte.
	stallTimeout = 10 * time.Minute
	// lingerTimeout is how long the end of the body is awaited after the end of
	// the reply, for the sake of reusing the connection.
	lingerTimeout = 2 * readInterval
	// maxErrorBytes holds any real error, and cuts a gateway's web page short.
	maxErrorBytes = 4 << 10
	// maxListBytes is several times OpenRouter's list of models.
	maxListBytes = 16 << 20
	// minSecretBytes keeps a placeholder key, such as "none", from being blanked out of messages.
	minSecretBytes = 8
)

var errStalled = fmt.Errorf("it sent nothing for %v", stallTimeout)

// APIError is a refusal by the server. Status is 0 if it came inside a stream
// and named none.
type APIError struct {
	Status int
	Header http.Header
	// Message is for a person. Body is all that the server said, codes included.
	Message, Body string
}

func (e *APIError) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, cmp.Or(e.Message, http.StatusText(e.Status)))
}

// ConnectionError is a request that got no whole reply.
type ConnectionError struct {
	Host string
	Err  error
}

func (e *ConnectionError) Error() string {
	return fmt.Sprintf("the connection to %s failed: %v", e.Host, e.Err)
}

func (e *ConnectionError) Unwrap() error { return e.Err }

// Client talks to one endpoint. Its errors never hold the key.
type Client struct {
	base *url.URL
	key  string
	http http.Client
}

// NewClient returns a client for the API under base. The key may be empty.
func NewClient(base *url.URL, key string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = paceReads(transport.DialContext)
	return &Client{base: base, key: key, http: http.Client{Transport: transport}}
}

// Close lets go of the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Models lists the ids of the endpoint's models, newest first.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	response, err := c.do(ctx, http.MethodGet, "models", nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	type model struct {
		ID      string  `json:"id"`
		Created float64 `json:"created"`
	}
	var list struct {
		Data []model `json:"data"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxListBytes)).Decode(&list); err != nil {
		return nil, fmt.Errorf("read the list of models: %w", err)
	}
	slices.SortStableFunc(list.Data, func(a, b model) int { return cmp.Compare(b.Created, a.Created) })
	var ids []string
	for _, m := range list.Data {
		if m.ID != "" {
			ids = append(ids, m.ID)
		}
	}
	return ids, nil
}

// Complete streams the next message to onDelta and returns it whole. A stream
// that ends early is a *ConnectionError.
func (c *Client) Complete(ctx context.Context, request Request, onDelta func(Delta)) (Reply, error) {
	body, err := json.Marshal(request.wire())
	if err != nil {
		return Reply{}, fmt.Errorf("encode the request: %w", err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()

	response, err := c.do(ctx, http.MethodPost, "chat/completions", body)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	d := decoder{onDelta: onDelta, redact: c.redact}
	err = d.read(watched{response.Body, watchdog}, response.Header.Get("Content-Type"))
	if cut, ok := errors.AsType[*ConnectionError](err); ok {
		cut.Host = c.base.Host
	}
	if err != nil {
		return Reply{}, err
	}
	watchdog.Reset(lingerTimeout)
	_, _ = io.Copy(io.Discard, response.Body)
	return d.reply(), nil
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "magi")
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, &ConnectionError{Host: c.base.Host, Err: withoutURL(err)}
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	// Read beyond the cut, so that a key that lies across it is still recognised.
	text, _ := io.ReadAll(io.LimitReader(response.Body, int64(maxErrorBytes+len(c.key))))
	refusal := newAPIError(c.redact(string(text)))
	refusal.Status, refusal.Header = response.StatusCode, response.Header
	return nil, refusal
}

// withoutURL drops the address from an error, since its query may hold a key.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// redact removes the key from what a server said: some echo the one they refuse.
func (c *Client) redact(text string) string {
	if len(c.key) < minSecretBytes {
		return text
	}
	return strings.NewReplacer(c.key, "[key]", strings.ReplaceAll(c.key, "/", `\/`), "[key]").Replace(text)
}

// newAPIError finds the message in the shapes that servers give their errors.
func newAPIError(body string) *APIError {
	var outer struct {
		Error           json.RawMessage
		Message, Detail string
	}
	var inner struct {
		Message string
		Code    int
	}
	// Each fills in what it can, and leaves what has another type.
	_ = json.Unmarshal([]byte(body), &outer)
	_ = json.Unmarshal(outer.Error, &inner)
	_ = json.Unmarshal(outer.Error, &inner.Message)

	cut := func(s string) string {
		return strings.TrimSpace(strings.ToValidUTF8(s[:min(len(s), maxErrorBytes)], ""))
	}
	refusal := &APIError{Message: cut(cmp.Or(inner.Message, outer.Message, outer.Detail, body)), Body: cut(body)}
	if http.StatusText(inner.Code) != "" {
		refusal.Status = inner.Code
	}
	return refusal
}

// watched puts the watchdog off whenever bytes arrive, keep-alive comments too.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(stallTimeout)
	return w.body.Read(p)
}
