package opencode

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"magi/internal/agent"
	"magi/internal/proc"
)

const (
	// deathGrace is how long after a broken connection the server's exit may be seen.
	deathGrace = 2 * time.Second
	// retryDelay keeps a request or a stream that fails at once from spinning.
	retryDelay = 100 * time.Millisecond
	// startAttempts bounds the starts of a server whose database is really broken.
	startAttempts = 4
	// maxErrorBytes is as much of a refusal as is worth reading.
	maxErrorBytes = 64 << 10
)

// server is a private `opencode serve`, which lives until its stdin is closed.
type server struct {
	process  *proc.Process
	client   *http.Client
	url      string
	password string
	dir      string
	drained  chan struct{}
}

// startServer tries again if the database was in the way. Of several servers that create or
// migrate it at once, as when one lists conversations and another is to work, all but one may die.
func startServer(ctx context.Context, spec agent.Spec, group *proc.Group, dir string, env ...string) (*server, error) {
	for attempt := 1; ; attempt++ {
		s, err := launch(ctx, spec, group, dir, env)
		if err == nil || attempt == startAttempts || !strings.Contains(err.Error(), "SQLiteError") {
			return s, err
		}
	}
}

func launch(ctx context.Context, spec agent.Spec, group *proc.Group, dir string, env []string) (*server, error) {
	s := &server{
		client:   &http.Client{Transport: &http.Transport{}}, // unlike the default one, it uses no proxy
		password: rand.Text(),
		dir:      dir,
		drained:  make(chan struct{}),
	}
	args := []string{"serve", "--stdio", "--hostname", "127.0.0.1", "--port", "0"}
	var err error
	s.process, err = group.Start(spec.Run(dir, args, slices.Concat(env, []string{"OPENCODE_PASSWORD=" + s.password})...))
	if err != nil {
		return nil, err
	}
	address := make(chan string, 1)
	go s.announce(address)
	select {
	case s.url = <-address:
		return s, nil
	case <-s.process.Done():
		err = s.exitError()
	case <-ctx.Done():
		err = fmt.Errorf("wait for opencode to start: %w", context.Cause(ctx))
	}
	s.close(ctx)
	return nil, err
}

// announce passes on the address that the server prints, and then reads on so
// that it never blocks. The rest is lines of its log.
func (s *server) announce(address chan<- string) {
	defer close(s.drained)
	for lines := bufio.NewScanner(s.process.Stdout); lines.Scan(); {
		var ready struct {
			URL string `json:"url"`
		}
		if json.Unmarshal(lines.Bytes(), &ready) == nil && ready.URL != "" {
			address <- ready.URL
			break
		}
	}
	_, _ = io.Copy(io.Discard, s.process.Stdout)
}

func (s *server) exitError() error { return agent.ExitError("opencode", s.process) }

// close lets the server exit, which ends its commands and calls no model.
func (s *server) close(ctx context.Context) {
	s.client.CloseIdleConnections()
	_ = s.process.Stdin.Close()
	select {
	case <-s.process.Done():
	case <-ctx.Done():
		s.process.Kill()
	}
	_ = s.process.Stdout.Close() // a command that outlives the server may hold it open
	<-s.drained
}

// refusal is an answer other than success.
type refusal struct {
	status  int
	Message string `json:"message"`
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("opencode answered %d %s: %s", r.status, http.StatusText(r.status), r.Message), ": ")
}

func refusedWith(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

// request returns the body of a successful answer. Bodies can hold the person's
// API keys, so they are decoded into types that lack those, and are never quoted.
func (s *server) request(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, &payload)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth("opencode", s.password)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		refused := &refusal{status: response.StatusCode}
		_ = json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(refused) // the status alone will do
		return nil, refused
	}
	return response.Body, nil
}

// explain prefers the server's last words to the broken connection that they caused.
func (s *server) explain(ctx context.Context, err error) error {
	select {
	case <-s.process.Done():
		return s.exitError()
	case <-ctx.Done():
	case <-time.After(deathGrace):
	}
	return fmt.Errorf("reach opencode's server: %w", err)
}

// call makes a request, and decodes the answer into reply unless that is nil.
func (s *server) call(ctx context.Context, method, path string, body, reply any) error {
	answer, err := s.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if reply != nil {
		if err := json.NewDecoder(answer).Decode(reply); err != nil {
			return fmt.Errorf("read opencode's answer to %s %s: %w", method, path, err)
		}
	}
	_, _ = io.Copy(io.Discard, answer) // so that the connection is used again
	return nil
}

func (s *server) post(ctx context.Context, path string, body any) error {
	return s.call(ctx, http.MethodPost, path, body, nil)
}

// remove deletes something, which may be gone already.
func (s *server) remove(ctx context.Context, path string) error {
	if err := s.call(ctx, http.MethodDelete, path, nil, nil); !refusedWith(err, http.StatusNotFound) {
		return err
	}
	return nil
}

// ask makes a request whose answer is wrapped in "data".
func ask[T any](ctx context.Context, s *server, method, path string, body any) (T, error) {
	var reply struct {
		Data T `json:"data"`
	}
	err := s.call(ctx, method, path, body, &reply)
	return reply.Data, err
}

// get asks again while the server is loading the folder's plugins, for which it
// waits only a few seconds at a time.
func get[T any](ctx context.Context, s *server, path string) (T, error) {
	for {
		data, err := ask[T](ctx, s, http.MethodGet, path, nil)
		if !refusedWith(err, http.StatusServiceUnavailable) {
			return data, err
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
			return data, err
		}
	}
}

// readPages passes on each entry of a list while each returns true. The last page has a cursor too, so only an empty one ends it.
func readPages[T any](ctx context.Context, s *server, path string, query url.Values, each func(T) bool) error {
	for {
		var raw json.RawMessage
		if err := s.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &raw); err != nil {
			return err
		}
		page := agent.Decode[struct {
			Data   []T
			Cursor struct{ Next string }
		}](raw)
		for _, entry := range page.Data {
			if !each(entry) {
				return nil
			}
		}
		if len(page.Data) == 0 || page.Cursor.Next == "" {
			return nil
		}
		query = url.Values{"cursor": {page.Cursor.Next}}
	}
}

// here names the folder to a route that serves many. Asked about the wrong
// folder, such a route does nothing and reports success.
func (s *server) here(path string) string {
	return path + "?" + url.Values{"location[directory]": {s.dir}}.Encode()
}

func sessionPath(id string, rest ...string) string {
	return strings.Join(append([]string{"/api/session", url.PathEscape(id)}, rest...), "/")
}
