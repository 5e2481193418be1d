package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

const (
	testSecret  = "whsec_b25seSBhIHNlY3JldCBmb3IgdGhlc2UgdGVzdHM="
	otherSecret = "whsec_YW5vdGhlciBzZWNyZXQgZm9yIHRoZXNlIHRlc3Rz"
)

func newCaller(t *testing.T) *door {
	t.Helper()
	t.Parallel()
	d := &door{Magi: magitest.New(t, agents.Builtin), t: t, token: testToken}
	d.Setenv("MAGI_HTTP_TOKEN", testToken)
	d.Setenv(SecretVariable, testSecret)
	d.start()
	return d
}

// delivery is a request that a receiver got, and the way to answer it.
type delivery struct {
	*http.Request
	body   string
	answer chan<- int
}

func (got delivery) id() string { return got.Header.Get(standardwebhooks.HeaderWebhookID) }

// receiver is a service on loopback. It hangs on each request until the test answers.
type receiver struct {
	*httptest.Server
	t      *testing.T
	secret string
	got    chan delivery
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t, secret: testSecret, got: make(chan delivery, 100)}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		answer := make(chan int, 1)
		r.got <- delivery{request, string(body), answer}
		select {
		case status := <-answer:
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = w.Write(body) // an echo, which must not be stored
		case <-request.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(r.Close)
	return r
}

// next returns the next delivery, which the specification's own library must accept.
func (r *receiver) next() delivery {
	r.t.Helper()
	select {
	case got := <-r.got:
		verifier, err := standardwebhooks.NewWebhook(r.secret)
		must(r.t, err)
		must(r.t, verifier.Verify([]byte(got.body), got.Header))
		return got
	case <-time.After(magitest.Patience):
		r.t.Fatal("no callback came")
		return delivery{}
	}
}

// notifying configures notify, and returns whether it has run.
func (d *door) notifying() func() bool {
	mark := filepath.Join(d.Root, "notified")
	d.WriteConfig(fmt.Sprintf(`notify = ["sh", "-c", "touch %s"]`, mark))
	return func() bool {
		_, err := os.Stat(mark)
		return err == nil
	}
}

func calling(url string) string { return fmt.Sprintf(`{"prompt":"hi","callback_url":%q}`, url) }

func (d *door) postCalling(url string, header ...string) (path string) {
	d.t.Helper()
	return d.post(calling(url), append(header, "Prefer", "respond-async")...).want(http.StatusAccepted).path()
}

// callback waits until a stream's callback has had so many attempts.
func (d *door) callback(path string, attempts int) (state callback) {
	d.t.Helper()
	d.Eventually(fmt.Sprint("attempt ", attempts), func() bool {
		state = callback{}
		must(d.t, json.Unmarshal([]byte(d.get(path+"/callback").want(http.StatusOK).text()), &state))
		return state.Attempts >= attempts
	})
	return state
}

func TestTheResultIsDeliveredOnceTheReceiverRecovers(t *testing.T) {
	d, service := newCaller(t), newReceiver(t)
	notified := d.notifying()
	gate := d.held()
	url := strings.Replace(service.URL, "://", "://ana:s3cret@", 1) + "/hook?job=7"
	path := d.postCalling(url, key, "k")
	equal(t, d.postCalling(url, key, "k"), path)
	d.post(calling(service.URL), key, "k").refused(http.StatusUnprocessableEntity, codeKeyReused)
	waiting := d.callback(path, 0)
	if waiting.State != callbackPending || waiting.Attempts != 0 || strings.Contains(waiting.URL, "s3cret") {
		t.Errorf("while the run is open: %+v", waiting)
	}
	gate.Open()

	first := service.next()
	d.Eventually("the notification", notified)
	result, body := d.result(path)
	equal(t, result.Result, wholeAnswer)
	name, password, _ := first.BasicAuth()
	equal(t, []string{first.body, first.id(), first.Method, first.RequestURI, first.Header.Get("Content-Type"), name, password},
		[]string{body, waiting.WebhookID, "POST", "/hook?job=7", "application/json", "ana", "s3cret"})
	equal(t, "/stream/"+first.Header.Get(streamHeader), path)
	first.answer <- http.StatusTemporaryRedirect
	if failed := d.callback(path, 1); failed.State != callbackPending || failed.LastStatus != 307 || failed.NextAttemptAt.IsZero() {
		t.Errorf("after a redirect: %+v", failed)
	}

	second := service.next()
	equal(t, []string{second.body, second.id(), second.RequestURI}, []string{body, first.id(), first.RequestURI})
	second.answer <- http.StatusNoContent
	if done := d.callback(path, 2); done.State != callbackDelivered || done.LastError != "" || !done.NextAttemptAt.IsZero() {
		t.Errorf("after a success: %+v", done)
	}

	// Neither a restart nor a repeated POST delivers it again, ahead of a later one.
	d.stop(syscall.SIGTERM)
	d.start()
	d.postCalling(url, key, "k")
	d.Model.Script(ms.Error(400, `{"error":{"message":"No."}}`))
	later := d.postCalling(url)
	third := service.next()
	result, body = d.result(later)
	if third.id() == first.id() || third.body != body || !result.IsError {
		t.Errorf("the next delivery is %s: %s", third.id(), third.body)
	}
	third.answer <- http.StatusGone
	equal(t, d.callback(later, 1).State, callbackFailed)
	d.hear(`(gave up on the callback)`)
}

func TestACallbackSurvivesItsGateway(t *testing.T) {
	d, service := newCaller(t), newReceiver(t)
	gate := d.held()
	path := d.postCalling(service.URL)
	d.stop(syscall.SIGKILL)
	gate.Open()
	d.Restart() // the run ends, and its host exits, with no gateway up

	d.Unsetenv(SecretVariable)
	d.start()
	d.hear(`(callbacks still to deliver)`)
	d.stop(syscall.SIGTERM)

	d.Setenv(SecretVariable, testSecret)
	d.start()
	first := service.next()
	d.stop(syscall.SIGKILL) // in the middle of the attempt

	d.Setenv(SecretVariable, otherSecret)
	service.secret = otherSecret
	d.start()
	second := service.next()
	result, body := d.result(path)
	equal(t, []string{result.Result, first.body, second.body, second.id()}, []string{wholeAnswer, body, body, first.id()})
	second.answer <- http.StatusOK
	equal(t, d.callback(path, 1).State, callbackDelivered)
}

func TestAGatewayTakesOverOnlyFromOneThatDied(t *testing.T) {
	d, service := newCaller(t), newReceiver(t)
	d.Model.Script(ms.Text("One."), ms.Text("Two."))
	d.postCalling(service.URL + "/first")
	hanging := service.next()
	sibling := d.in(t)
	sibling.start()
	sibling.postCalling(service.URL + "/second")
	next := service.next()
	equal(t, next.RequestURI, "/second")
	next.answer <- http.StatusOK

	d.stop(syscall.SIGKILL)
	equal(t, service.next().id(), hanging.id())
}

func TestACrashedHostIsCalledBackAsFailed(t *testing.T) {
	d, service := newCaller(t), newReceiver(t)
	gate := d.held()
	d.postCalling(service.URL)
	<-gate.Reached()
	must(t, syscall.Kill(d.HostPids()[0], syscall.SIGKILL))
	var result runResult
	must(t, json.Unmarshal([]byte(service.next().body), &result))
	equal(t, result.Failure.Class, agentproto.FailureInterrupted)
}

func TestSlowReceiversHoldUpNoOther(t *testing.T) {
	d, service := newCaller(t), newReceiver(t)
	d.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Done.") })
	var hanging []delivery
	for range 2 * maxReaders {
		d.postCalling(service.URL + "/slow")
		hanging = append(hanging, service.next())
	}
	path := d.postCalling(service.URL + "/quick")
	for got := service.next(); ; got = service.next() { // on a busy machine, a retry may come first
		if got.RequestURI == "/quick" {
			got.answer <- http.StatusOK
			break
		}
	}
	equal(t, d.callback(path, 1).State, callbackDelivered)
	must(t, hanging[len(hanging)-1].Context().Err())
}

func TestADeletedSessionIsNotCalledBackAndLeavesNoText(t *testing.T) {
	d, service := newCaller(t), newReceiver(t)
	const text = "the vault opens with zebra42"
	d.Model.Script(ms.Text(text))
	path := d.postCalling(service.URL)
	first := service.next()
	result, _ := d.result(path)
	d.Output("rm", result.SessionID)
	first.answer <- http.StatusInternalServerError
	d.get(path+"/callback").refused(http.StatusNotFound, agentproto.CodeNotFound)

	x, err := openIndex(t.Context(), filepath.Join(d.State, "http"))
	must(t, err)
	defer x.close()
	d.Eventually("the callback to be forgotten", func() bool {
		pending, err := x.pendingCallbacks(t.Context())
		return err == nil && len(pending) == 0
	})
	equal(t, len(service.got), 0)
	must(t, filepath.WalkDir(d.State, func(file string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(file); strings.Contains(string(content), "zebra42") {
			t.Errorf("%s has the answer", file)
		}
		return nil
	}))
}

func TestAKeyThatIsUsedAgainAfterADeletionHasANewCallback(t *testing.T) {
	d, service := newCaller(t), newReceiver(t)
	d.Model.Script(ms.Text("Old."), ms.Text("New."))
	path := d.postCalling(service.URL, key, "k")
	old := service.next()
	result, _ := d.result(path)
	d.Output("rm", result.SessionID)
	equal(t, d.postCalling(service.URL, key, "k"), path)
	next := service.next()
	if next.id() == old.id() || !strings.Contains(next.body, "New.") || old.Context().Err() != nil {
		t.Errorf("%s is %s, and the old attempt: %v", next.id(), next.body, old.Context().Err())
	}
	old.answer <- http.StatusOK
	next.answer <- http.StatusGone
	equal(t, d.callback(path, 1).State, callbackFailed)
}

func TestCallbacksThatCannotBeMadeAreRefused(t *testing.T) {
	d := newCaller(t)
	for _, url := range []string{
		"hook", "/hook", "127.0.0.1:1/hook", "ftp://127.0.0.1/", "file:///hook", "http://", "http:///hook", "http://127.0.0.1:99999/",
		"http://127.0.0.1:1/a b", "http://127.0.0.1:1/?a b", "http://127.0.0.1:1/\r\nX:1", "http://127.0.0.1:1/" + strings.Repeat("x", maxURLBytes),
	} {
		d.post(calling(url)).refused(http.StatusBadRequest, agentproto.CodeInvalidParams)
	}
	d.stop(syscall.SIGTERM)

	d.Setenv(SecretVariable, "whsec_not base64")
	if got := d.Run("serve", "--http", "127.0.0.1:0"); got.Code != 2 || !strings.Contains(got.Stderr, SecretVariable) || strings.Contains(got.Stderr, "not base64") {
		t.Errorf("with a bad secret: %+v", got)
	}
	d.Unsetenv(SecretVariable)
	d.start()
	if said := d.post(calling("http://127.0.0.1:1/")).want(http.StatusBadRequest).text(); !strings.Contains(said, SecretVariable) {
		t.Errorf("the cause is not named: %s", said)
	}
	equal(t, d.Output("ls", "--json"), "")

	d.Model.Script(ms.Text("Hello."))
	plain := d.post(hello)
	plain.rest()
	d.get(plain.path()+"/callback").refused(http.StatusNotFound, agentproto.CodeNotFound)
}

func TestRetriesGrowForADay(t *testing.T) {
	t.Parallel()
	for _, asked := range []time.Duration{0, 1000 * time.Hour} {
		began := time.Now()
		var waits []time.Duration
		now := began
		for c := (callback{State: callbackPending}); ; now = c.NextAttemptAt {
			c = c.after(attempt{status: 503, problem: "busy", retryAfter: asked}, now)
			if c.State == callbackFailed {
				break
			}
			waits = append(waits, c.NextAttemptAt.Sub(now))
		}
		if total := now.Sub(began); waits[0] >= 10*time.Second || !slices.IsSorted(waits) || total < 24*time.Hour || total > 48*time.Hour {
			t.Errorf("asked to wait %v, the waits are %v", asked, waits)
		}
	}
	equal(t, retryAfter("120"), 2*time.Minute)
	equal(t, retryAfter(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)).Round(time.Minute), time.Hour)
	equal(t, retryAfter("soon"), 0)
}

func TestAFailedAttemptNamesItsCause(t *testing.T) {
	t.Parallel()
	secret, err := ParseSecret(testSecret)
	must(t, err)
	var reached atomic.Bool
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	babbling := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = conn.Write(append(body, "\r\n\r\n"...))
			_ = conn.Close()
		}
	}))
	defer babbling.Close()
	for url, cause := range map[string]string{untrusted.URL: "certificate", babbling.URL: "did not answer in HTTP"} {
		if got := secret.post(t.Context(), callback{URL: url}, []byte("zebra")); !strings.Contains(got.problem, cause) || strings.Contains(got.problem, "zebra") {
			t.Errorf("want %q: %+v", cause, got)
		}
	}
	equal(t, reached.Load(), false)
}

// The clock is a fake one, and the receiver a pipe that never answers.
func TestAnAttemptHasATimeLimit(t *testing.T) {
	defer func(usual *http.Transport) { callbackTransport = usual }(callbackTransport)
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer theirs.Close()
		callbackTransport = callbackTransport.Clone()
		callbackTransport.DialContext = func(context.Context, string, string) (net.Conn, error) { return ours, nil }
		got := new(Secret).post(t.Context(), callback{URL: "http://127.0.0.1:1/"}, nil)
		equal(t, got.problem, "the receiver did not answer within 15s")
		equal(t, time.Since(got.at), attemptTimeout)
	})
}
