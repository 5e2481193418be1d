package gateway

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"magi/agentproto"
	"magi/internal/proc"
	ms "magi/internal/testkit/modelserver"
)

const (
	hello = `{"prompt":"hello"}`
	key   = "Idempotency-Key"
)

// held scripts an answer that stops after "Half " until the gate opens.
func (d *door) held() *ms.Gate {
	gate := ms.NewGate()
	d.Model.Script(ms.Text("Half ", "and\n\nthe ", "rest é.").HeldAt(gate, 1))
	return gate
}

const wholeAnswer = "Half and\n\nthe rest é."

func TestAnswerOutlivesClientAndGateway(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	gate := d.held()
	post := d.post(hello, key, "k")
	equal(t, post.Header.Get("Content-Type"), "text/event-stream")
	seen, path := post.until("message.delta"), post.path()
	must(t, post.Body.Close())
	equal(t, d.get(path+"/result").want(http.StatusAccepted).text(), `{"status":"running"}`)

	d.stop(syscall.SIGKILL)
	d.start()
	resumed := d.get(path, "Last-Event-ID", last(seen).LastEventID)
	gate.Open()
	all := slices.Concat(seen, resumed.rest())
	equal(t, streamed(all), wholeAnswer)
	equal(t, []string{all[0].Type, last(all).Type}, []string{"run.started", "run.finished"})
	result, body := d.result(path)
	equal(t, result, runResult{
		Status: agentproto.Completed, Result: wholeAnswer, ToolCalls: []toolCall{},
		DurationMS: result.DurationMS, SessionID: result.SessionID, RunID: result.RunID,
	})
	equal(t, strings.TrimSpace(d.Output("result", result.SessionID)), wholeAnswer)

	d.stop(syscall.SIGTERM)
	d.Restart()
	d.start()
	equal(t, d.get(path+"/result").text(), body)
	equal(t, d.get(path).rest(), all)
	equal(t, d.post(hello, key, "k").rest(), all)
	equal(t, d.get(path, "Last-Event-ID", last(all).LastEventID).rest(), nil)
	equal(t, d.HostPids(), nil)

	d.Output("rm", result.SessionID)
	d.get(path).refused(http.StatusNotFound, agentproto.CodeNotFound)
	d.get(path+"/result").refused(http.StatusNotFound, agentproto.CodeNotFound)
	d.Model.Script(ms.Text("Anew."))
	equal(t, streamed(d.post(`{"prompt":"other"}`, key, "k").rest()), "Anew.")
}

// db opens the gateway's index.
func (d *door) db() *sql.DB {
	d.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(d.State, "http", "streams.db")+"?_pragma=busy_timeout(60000)")
	must(d.t, err)
	d.t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestRecordsWithoutARunArePruned(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	d.Model.Script(ms.Text("Deleted."), ms.Text("Kept."))
	deleted, _ := d.result(d.post(hello).path())
	kept := d.post(hello).path()
	_, body := d.result(kept)
	d.Output("rm", deleted.SessionID)
	d.stop(syscall.SIGTERM)

	// These are what a gateway leaves if it dies just after sending a prompt, or just before.
	db := d.db()
	_, err := db.Exec(`UPDATE streams SET run_id = '' WHERE session_id != ?`, deleted.SessionID)
	must(t, err)
	_, err = db.Exec(`INSERT INTO streams (id, request, session_id, run_id) VALUES ('unsent', '', 'never stored', '')`)
	must(t, err)
	d.start()
	d.Eventually("one whole record to be left", func() bool {
		var rows, whole int
		must(t, db.QueryRow(`SELECT count(*), count(nullif(run_id, '')) FROM streams`).Scan(&rows, &whole))
		return rows == 1 && whole == 1
	})
	equal(t, d.get(kept+"/result").text(), body)
}

func TestRetriesStartOneRun(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	d.post(`{"prompt":"hello","model":"nobody"}`, key, "k").refused(http.StatusBadRequest, agentproto.CodeUnknownModel)
	d.Model.Script(ms.Text("Once."))
	paths := make([]string, 4)
	together(t, len(paths), func(t *testing.T, i int) {
		post := d.in(t).post(hello, key, "k")
		paths[i] = post.path()
		equal(t, streamed(post.rest()), "Once.")
	})
	equal(t, len(slices.Compact(paths)), 1)
	d.post(`{"prompt":"other"}`, key, "k").refused(http.StatusUnprocessableEntity, codeKeyReused)

	// This is what a gateway leaves if it dies just after sending the prompt.
	_, err := d.db().Exec("UPDATE streams SET run_id = ''")
	must(t, err)
	equal(t, streamed(d.post(hello, key, "k").rest()), "Once.")
	equal(t, len(d.Model.Requests()), 1)
}

func TestContinuingASession(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	d.Model.Script(ms.Text("One."))
	post := d.post(hello)
	events := post.rest()
	first, body := d.result(post.path())

	gate := d.held()
	again := fmt.Sprintf(`{"prompt":"again","session_id":%q,"model":"openai/%s","effort":"high"}`, first.SessionID[:8], ms.OtherModel)
	second := d.post(again)
	second.until("message.delta")
	d.post(again).refused(http.StatusConflict, agentproto.CodeBusy)
	d.request(http.MethodDelete, post.path(), "").refused(http.StatusNotFound, agentproto.CodeNotFound)
	gate.Open()

	result, _ := d.result(second.path())
	equal(t, []string{string(result.Status), result.SessionID, result.Result}, []string{"completed", first.SessionID, wholeAnswer})
	request := d.Model.Wait(t, 1)
	equal(t, []string{request.Model, request.Effort, strings.TrimSpace(request.Text(ms.RoleAssistant))}, []string{ms.OtherModel, "high", "One."})
	equal(t, d.get(post.path()).rest(), events)
	equal(t, d.get(post.path()+"/result").text(), body)
}

func TestWaysToCutARunShort(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		body string
		cut  func(*door, *reply)
		want agentproto.Outcome
	}{
		"delete": {hello, func(d *door, post *reply) {
			d.request(http.MethodDelete, post.path(), "").want(http.StatusOK)
			d.get(post.path() + "/result").want(http.StatusOK)
			equal(d.t, last(post.rest()).Type, "run.finished")
		}, agentproto.Cancelled},
		"the client leaves": {`{"prompt":"hi","on_disconnect":"cancel"}`, func(d *door, post *reply) {
			must(d.t, post.Body.Close())
		}, agentproto.Cancelled},
		"the gateway dies": {`{"prompt":"hi","on_disconnect":"cancel"}`, func(d *door, _ *reply) {
			d.stop(syscall.SIGKILL)
			d.start()
		}, agentproto.Cancelled},
		"the host dies": {hello, func(d *door, post *reply) {
			must(d.t, syscall.Kill(d.HostPids()[0], syscall.SIGKILL))
			equal(d.t, last(post.rest()).Type, "run.finished")
		}, agentproto.Failed},
		"the host dies unwatched": {hello, func(d *door, _ *reply) {
			d.stop(syscall.SIGTERM)
			must(d.t, syscall.Kill(d.HostPids()[0], syscall.SIGKILL))
			d.start()
		}, agentproto.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDoor(t)
			d.held()
			post := d.post(c.body)
			post.until("message.delta")
			c.cut(d, post)
			result, _ := d.result(post.path())
			equal(t, []any{result.Status, result.Result, result.IsError}, []any{c.want, "Half ", c.want == agentproto.Failed})
		})
	}
}

func TestApprovalWaitsThroughARestart(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	const command = `echo "token:$MAGI_HTTP_TOKEN" > seen`
	d.Model.Script(ms.Calls(ms.Shell(command)), ms.Text("Done."))
	post := d.post(hello)
	approval := payload(last(post.until("approval.requested"))).(agentproto.Approval)
	d.stop(syscall.SIGTERM)
	d.start()

	answer := func(body string) *reply {
		return d.request(http.MethodPost, post.path()+"/approvals/"+approval.ApprovalID, body)
	}
	answer(`{"decision":"perhaps"}`).refused(http.StatusBadRequest, agentproto.CodeInvalidParams)
	answer(`{"decision":"allow"}`).want(http.StatusOK)
	answer(`{"decision":"decline"}`).refused(http.StatusNotFound, agentproto.CodeNotFound)
	result, _ := d.result(post.path())
	equal(t, result.ToolCalls, []toolCall{{approval.ToolID, agentproto.ToolCommand, "shell", command, agentproto.WorkCompleted, new(0)}})
	equal(t, d.ReadFile("seen"), "token:\n")
	equal(t, d.get(post.path()+"/approvals").text(), `{"approvals":[]}`)
}

func TestDeleteEndsTasksAfterTheRun(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	d.Model.Script(ms.Calls(ms.BackgroundShell("sleep 600")), ms.Text("Started."))
	post := d.post(`{"prompt":"go","mode":"auto"}`)
	_, body := d.result(post.path())
	want := `{"stopped":["sleep 600"],"survivors":[]}`
	if proc.Tracing {
		want = `{"stopped":["sleep 600"],"survivors":[],"inexact":true}`
	}
	equal(t, d.request(http.MethodDelete, post.path(), "").text(), want)
	equal(t, d.get(post.path()+"/result").text(), body)
}

func TestClientThatStopsReadingHoldsUpNobody(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	answer := strings.Repeat("<0123456789>", 100_000) // escaped, and sent twice, this overfills a socket
	d.Model.Script(ms.Text(ms.Split(answer, 50_000)...))
	stalled := d.post(hello)
	if got := streamed(d.get(stalled.path()).rest()); got != answer {
		t.Errorf("got %d bytes of %d", len(got), len(answer))
	}
}

func TestFilesArePrivateAndHoldNoPrompt(t *testing.T) {
	t.Parallel()
	d := newDoor(t)
	d.Model.Script(ms.Text("Hi."))
	d.post(`{"prompt":"a private matter"}`, key, "a private key").rest()
	files, _ := filepath.Glob(filepath.Join(d.State, "http", "streams.db*"))
	if len(files) == 0 {
		t.Fatal("no list of streams")
	}
	for _, name := range files {
		info, err := os.Stat(name)
		must(t, err)
		content, err := os.ReadFile(name)
		must(t, err)
		if info.Mode().Perm() != 0o600 || strings.Contains(string(content), "private") {
			t.Errorf("%s has mode %v, or holds the prompt or the key", name, info.Mode())
		}
	}
}
