package modelapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// stallTimeout is how long a server may say nothing. A local model can take
	// minutes over a long prompt before its first byte.
	stallTimeout = 10 * time.Minute
	// lingerTimeout is how long the end of the body is awaited after the end of
	// the reply, for the sake of reusing the connection.
	lingerTimeout = 50 * time.Millisecond
	// maxDocumentBytes is several times OpenRouter's list of models.
	maxDocumentBytes = 16 << 20
	// minSecretBytes keeps a placeholder key, such as "none", from being blanked out of messages.
	minSecretBytes = 8
)

var (
	errStalled = fmt.Errorf("it sent nothing for %v", stallTimeout)
	errWebPage = errors.New("the endpoint answered with a web page: check its base URL, which usually ends in /v1")
)

// transport is HTTP with a key.
type transport struct {
	key    string
	client http.Client
}

func newTransport(key string) *transport {
	return &transport{key: key, client: http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}}
}

// stream posts body and passes the answer to read as it arrives.
func (t *transport) stream(ctx context.Context, address *url.URL, body any, read func(r io.Reader, contentType string) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()

	response, err := t.do(ctx, address, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if isWebPage(response) {
		return errWebPage
	}
	err = read(watched{response.Body, watchdog}, response.Header.Get("Content-Type"))
	if cut, ok := errors.AsType[*ConnectionError](err); ok {
		cut.Host = address.Host
	}
	if err != nil {
		return err
	}
	watchdog.Reset(lingerTimeout)
	_, _ = io.Copy(io.Discard, response.Body)
	return nil
}

// fetch decodes the answer to a GET, or to a POST if there is a body.
func (t *transport) fetch(ctx context.Context, address *url.URL, body, answer any) error {
	response, err := t.do(ctx, address, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if isWebPage(response) {
		return errWebPage
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(answer); err != nil {
		return fmt.Errorf("read the answer to %s: %w", address.Path, err)
	}
	return nil
}

func isWebPage(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
}

// do returns a response of status 200. It sends a GET if body is nil.
func (t *transport) do(ctx context.Context, address *url.URL, body any) (*http.Response, error) {
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
		method, data = http.MethodPost, encoded
	}
	response, reused, err := t.try(ctx, method, address, data)
	if err != nil && reused && ctx.Err() == nil {
		// The server had closed it meanwhile, as llama.cpp does after every stream.
		t.client.CloseIdleConnections()
		response, _, err = t.try(ctx, method, address, data)
	}
	if err != nil {
		return nil, &ConnectionError{Host: address.Host, Err: withoutURL(err)}
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes)) // the status stands without it
	refusal := newAPIError(t.redact(string(text)))
	refusal.Status, refusal.Header = response.StatusCode, response.Header
	return nil, refusal
}

// try sends a request once, and reports whether it went over an old connection.
func (t *transport) try(ctx context.Context, method string, address *url.URL, body []byte) (*http.Response, bool, error) {
	var reused atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(conn httptrace.GotConnInfo) { reused.Store(conn.Reused) }})
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, false, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "magi")
	if t.key != "" {
		request.Header.Set("Authorization", "Bearer "+t.key)
	}
	response, err := t.client.Do(request)
	return response, reused.Load(), err
}

// withoutURL drops the address from an error, since its query may hold a key.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// redact removes the key from what a server said: some echo the one they refuse.
func (t *transport) redact(text string) string {
	if len(t.key) < minSecretBytes {
		return text
	}
	return strings.NewReplacer(t.key, "[key]", strings.ReplaceAll(t.key, "/", `\/`), "[key]").Replace(text)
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
