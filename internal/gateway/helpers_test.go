package gateway

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tmaxmax/go-sse"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
)

const testToken = "token-for-tests"

func TestMain(m *testing.M) {
	magitest.RunMany()
	os.Exit(m.Run())
}

// door is the built binary, serving HTTP on loopback.
type door struct {
	*magitest.Magi
	t          *testing.T
	flags      []string
	url, token string
	cmd        *exec.Cmd
	said       string // its stderr
}

func newDoor(t *testing.T, flags ...string) *door {
	t.Helper()
	d := &door{Magi: magitest.New(t, agents.Builtin), t: t, flags: flags, token: testToken}
	d.Setenv("MAGI_HTTP_TOKEN", testToken)
	d.start()
	return d
}

func (d *door) start() {
	d.t.Helper()
	stderr, err := os.CreateTemp(d.Root, "stderr")
	must(d.t, err)
	defer stderr.Close()
	cmd := d.Command(append([]string{"serve", "--http", "127.0.0.1:0"}, d.flags...)...)
	cmd.Stderr, d.cmd, d.said = stderr, cmd, stderr.Name()
	must(d.t, cmd.Start())
	d.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	d.url = d.hear(`(http://127\.0\.0\.1:\d+)\n`)
}

// hear waits for the gateway to print something, and returns the pattern's group.
func (d *door) hear(pattern string) string {
	d.t.Helper()
	var found [][]byte
	d.Eventually("the gateway to print "+pattern, func() bool {
		said, _ := os.ReadFile(d.said)
		found = regexp.MustCompile(pattern).FindSubmatch(said)
		return found != nil
	})
	return string(found[1])
}

// stop ends the gateway, which must exit cleanly unless it is killed.
func (d *door) stop(signal syscall.Signal) {
	d.t.Helper()
	must(d.t, d.cmd.Process.Signal(signal))
	if err := d.cmd.Wait(); signal != syscall.SIGKILL {
		must(d.t, err)
	}
}

// reply is a response whose body is still to be read.
type reply struct {
	*http.Response
	t    *testing.T
	next func() (sse.Event, error, bool)
}

// request sends header as names and values in turn.
func (d *door) request(method, path, body string, header ...string) *reply {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.Context(), method, d.url+path, strings.NewReader(body))
	must(d.t, err)
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+d.token)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := new(http.Transport).RoundTrip(request)
	must(d.t, err)
	next, stop := iter.Pull2(sse.Read(bufio.NewReader(response.Body), &sse.ReadConfig{MaxEventSize: 64 << 20}))
	d.t.Cleanup(func() {
		_ = response.Body.Close()
		stop()
	})
	return &reply{response, d.t, next}
}

func (d *door) post(body string, header ...string) *reply {
	d.t.Helper()
	return d.request(http.MethodPost, "/stream", body, header...)
}

func (d *door) get(path string, header ...string) *reply {
	d.t.Helper()
	return d.request(http.MethodGet, path, "", header...)
}

// result waits for a stream's result, and returns it with its bytes.
func (d *door) result(path string) (result runResult, body string) {
	d.t.Helper()
	d.Eventually("the result", func() bool {
		r := d.get(path + "/result")
		body = r.text()
		return r.StatusCode == http.StatusOK
	})
	must(d.t, json.Unmarshal([]byte(body), &result))
	return result, body
}

// path is where the reply's stream is.
func (r *reply) path() string { return "/stream/" + r.Header.Get("X-Stream-Id") }

func (r *reply) text() string {
	r.t.Helper()
	body, err := io.ReadAll(r.Body)
	must(r.t, err)
	return string(body)
}

func (r *reply) want(status int) *reply {
	r.t.Helper()
	if r.StatusCode != status {
		r.t.Fatalf("got %s, want %d: %.500s", r.Status, status, r.text())
	}
	return r
}

func (r *reply) refused(status int, code agentproto.Code) {
	r.t.Helper()
	var body refusal
	must(r.t, json.Unmarshal([]byte(r.want(status).text()), &body))
	if body.Error.Code != code || body.Error.Message == "" {
		r.t.Errorf("got %+v, want %s with a message", body.Error, code)
	}
}

// until reads events up to the first with this name or, given "", to the stream's end.
func (r *reply) until(name string) []sse.Event {
	r.t.Helper()
	r.want(http.StatusOK)
	var events []sse.Event
	for {
		event, err, more := r.next()
		must(r.t, err)
		if !more && name != "" {
			r.t.Fatalf("the stream ended without %s: %v", name, events)
		}
		if !more {
			return events
		}
		if events = append(events, event); event.Type == name {
			return events
		}
	}
}

func (r *reply) rest() []sse.Event {
	r.t.Helper()
	return r.until("")
}

func last(events []sse.Event) sse.Event { return events[len(events)-1] }

func payload(event sse.Event) agentproto.Payload {
	return agentproto.DecodePayload(event.Type, []byte(event.Data))
}

// streamed joins the deltas.
func streamed(events []sse.Event) string {
	var text strings.Builder
	for _, event := range events {
		if delta, ok := payload(event).(agentproto.MessageDelta); ok {
			text.WriteString(delta.Text)
		}
	}
	return text.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// together runs n copies of f at once, as subtests so that each may fail.
func together(t *testing.T, n int, f func(t *testing.T, i int)) {
	t.Helper()
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { t.Run("", func(t *testing.T) { f(t, i) }) })
	}
	group.Wait()
}

// in is the same gateway, for use in a subtest.
func (d *door) in(t *testing.T) *door {
	t.Helper()
	sub := *d
	sub.t = t
	return &sub
}
