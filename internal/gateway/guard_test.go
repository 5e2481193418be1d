package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestEveryRouteNeedsTheToken(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	for _, route := range []string{
		"POST /stream", "GET /stream/x", "DELETE /stream/x", "GET /stream/x/result",
		"GET /stream/x/approvals", "POST /stream/x/approvals/y", "OPTIONS /stream", "GET /",
	} {
		method, path, _ := strings.Cut(route, " ")
		for _, authorization := range []string{"", "Bearer", "Bearer wrong", "Basic " + testToken, testToken} {
			r := d.request(method, path, hello, "Authorization", authorization, "Origin", "http://localhost")
			r.refused(http.StatusUnauthorized, codeUnauthorized)
			equal(t, r.Header.Get("Access-Control-Allow-Origin"), "")
		}
	}

	d.stop(syscall.SIGINT)
	d.Unsetenv("MAGI_HTTP_TOKEN")
	d.start()
	d.get("/stream/x").refused(http.StatusUnauthorized, codeUnauthorized)
	d.token = d.hear(`Token: (\S{26,})\n`)
	d.get("/stream/x").refused(http.StatusNotFound, agentproto.CodeNotFound)
}

func TestBadRequestsStartNothing(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	long := func(n int) string { return `{"prompt":"` + strings.Repeat("x", n) + `"}` }
	for body, code := range map[string]agentproto.Code{
		``:                                     agentproto.CodeInvalidJSON,
		`prompt=hi`:                            agentproto.CodeInvalidJSON,
		`{"prompt":7}`:                         agentproto.CodeInvalidJSON,
		`{"promt":"hi"}`:                       agentproto.CodeInvalidJSON,
		hello + hello:                          agentproto.CodeInvalidJSON,
		"{\"prompt\":\"caf\xe9\"}":             agentproto.CodeInvalidJSON,
		`null`:                                 agentproto.CodeInvalidParams,
		`{"prompt":" \n"}`:                     agentproto.CodeInvalidParams,
		`{"prompt":"hi","mode":"wild"}`:        agentproto.CodeInvalidParams,
		`{"prompt":"hi","on_disconnect":"no"}`: agentproto.CodeInvalidParams,
		`{"prompt":"hi","model":"nobody/x"}`:   agentproto.CodeUnknownModel,
		`{"prompt":"hi","effort":"heroic"}`:    agentproto.CodeUnknownEffort,
		`{"prompt":"hi","session_id":"none"}`:  agentproto.CodeUnknownSession,
		long(2<<20 + 1):                        agentproto.CodeLimitExceeded,
	} {
		d.post(body).refused(statusOf(code), code)
	}
	d.post(long(maxBodyBytes)).refused(http.StatusRequestEntityTooLarge, agentproto.CodeLimitExceeded)
	d.post(`{"prompt":"hi","on_disconnect":"cancel"}`, "Prefer", "respond-async").refused(http.StatusBadRequest, agentproto.CodeInvalidParams)
	d.get("/stream/x", "Last-Event-ID", "soon").refused(http.StatusBadRequest, agentproto.CodeInvalidParams)
	d.get("/streams").refused(http.StatusNotFound, agentproto.CodeNotFound)
	put := d.request(http.MethodPut, "/stream/x", "")
	put.refused(http.StatusMethodNotAllowed, codeWrongMethod)
	equal(t, put.Header.Get("Allow"), "DELETE, GET")
	equal(t, d.Output("ls", "--json"), "")

	d.Model.Script(ms.Text("Fine."))
	equal(t, streamed(d.post("\uFEFF"+hello+"\r\n").rest()), "Fine.")
}

func TestSlowBodyIsToldSo(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // as net/http does when a read fails
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/stream", iotest.ErrReader(os.ErrDeadlineExceeded))
	recorder := httptest.NewRecorder()
	handler(new(gateway).postStream).ServeHTTP(recorder, request)
	equal(t, recorder.Code, http.StatusRequestTimeout)
}

func TestCheckAddress(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{"127.0.0.1:80": "127.0.0.1:80", "[::1]:0": "[::1]:0", "localhost:80": "127.0.0.1:80"} {
		got, err := CheckAddress(address, false)
		must(t, err)
		equal(t, got, want)
	}
	for _, address := range []string{":80", "0.0.0.0:80", "[::]:80", "192.0.2.1:80", "localhost.example:80"} {
		if _, err := CheckAddress(address, false); !errors.Is(err, ErrNotLoopback) {
			t.Errorf("%s: got %v", address, err)
		}
		_, err := CheckAddress(address, true)
		must(t, err)
	}
}

func TestMisuseIsRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	m := magitest.New(t)
	for flags, advice := range map[string]string{
		// No such port exists, so nothing would be bound even if the guard failed.
		"--http 0.0.0.0:99999": "--allow-remote",
		"--http 8080":          "127.0.0.1:8080",
		"--http 127.0.0.1:0 --redis http://u:secret@127.0.0.1": "redis://",
		"--stdio --redis redis://127.0.0.1":                    "--http",
	} {
		result := m.Run(append([]string{"serve"}, strings.Fields(flags)...)...)
		if result.Code != 2 || !strings.Contains(result.Stderr, advice) || strings.Contains(result.Stderr, "secret") {
			t.Errorf("%s: %+v", flags, result)
		}
	}
}

func FuzzStartRequest(f *testing.F) {
	for _, seed := range []string{hello, "\uFEFF" + hello, `{"prompt":"\ud800","mode":"auto","on_disconnect":"hold"}`, `[]`, `{}{}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second startRequest
		if decodeStrictly(body, &first) != nil || first.check() != nil {
			return
		}
		// However a client spells its retry, it is known for one.
		respelled, err := json.MarshalIndent(first, "", " ")
		must(t, err)
		must(t, decodeStrictly(respelled, &second))
		equal(t, second.fingerprint(), first.fingerprint())
	})
}
