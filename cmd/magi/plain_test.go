package main_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// plainClient speaks version 1 as raw JSON, so that it sees every key and null.
type plainClient struct {
	t     *testing.T
	stdin io.WriteCloser
	lines *bufio.Scanner
	wait  func() error

	requests, frames int
	session          string
}

// object is a JSON object whose values are still text.
type object map[string]json.RawMessage

func (o object) at(path ...string) object {
	for _, key := range path {
		var inner object
		_ = json.Unmarshal(o[key], &inner)
		o = inner
	}
	return o
}

func (o object) text(key string) (text string) {
	_ = json.Unmarshal(o[key], &text)
	return text
}

var uuidPattern, hashPattern = regexp.MustCompile(`^"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"$`), regexp.MustCompile(`^"[0-9a-f]{64}"$`)

// String gives the keys in order, with ids replaced by their kind.
func (o object) String() string {
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(o)) {
		value := hashPattern.ReplaceAllString(uuidPattern.ReplaceAllString(string(o[key]), "UUID"), "HASH")
		if strings.HasPrefix(value, "{") {
			value = o.at(key).String()
		}
		fields = append(fields, key+":"+value)
	}
	return "{" + strings.Join(fields, " ") + "}"
}

func startPlain(t *testing.T, m *magitest.Magi) *plainClient {
	cmd := m.Command("serve", "--stdio")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stdin.Close(); _ = cmd.Wait() })
	// The scanner's own limit is frame_bytes, so a longer frame fails the test.
	return &plainClient{t: t, stdin: stdin, lines: bufio.NewScanner(stdout), wait: cmd.Wait}
}

// attachPlain returns an initialized client with a new session.
func attachPlain(t *testing.T, m *magitest.Magi) *plainClient {
	c := startPlain(t, m)
	c.call("initialize", `{"required_capabilities":[]}`)
	c.session = c.call("session.create", `{}`).text("session_id")
	return c
}

// send sends a request, in whose params $S is the session's id.
func (c *plainClient) send(method, params string) {
	c.requests++
	fmt.Fprintf(c.stdin, `{"protocol":"magi-code.local-agent","version":1,"id":"r%d","method":%q,"params":%s}`+"\n",
		c.requests, method, strings.ReplaceAll(params, "$S", `"session_id":"`+c.session+`"`))
}

// read returns the next frame, less the part of the envelope that it has checked.
func (c *plainClient) read() (frame object) {
	c.t.Helper()
	if !c.lines.Scan() || json.Unmarshal(c.lines.Bytes(), &frame) != nil {
		c.t.Fatalf("no frame: %v %q", c.lines.Err(), c.lines.Text())
	}
	c.frames++
	if frame.text("protocol") != "magi-code.local-agent" || string(frame["version"]) != "1" ||
		string(frame["seq"]) != fmt.Sprint(c.frames) || !uuidPattern.Match(frame["instance_id"]) {
		c.t.Fatalf("frame %d is %s", c.frames, c.lines.Text())
	}
	maps.DeleteFunc(frame, func(key string, _ json.RawMessage) bool {
		return slices.Contains([]string{"protocol", "version", "seq", "instance_id"}, key)
	})
	return frame
}

func (c *plainClient) reply(method, params string) object {
	c.t.Helper()
	c.send(method, params)
	for {
		if frame := c.read(); frame.text("id") == fmt.Sprint("r", c.requests) {
			return frame
		}
	}
}

func (c *plainClient) call(method, params string) object {
	c.t.Helper()
	frame := c.reply(method, params)
	if frame["error"] != nil {
		c.t.Fatalf("%s: %s", method, frame)
	}
	return frame.at("result")
}

func (c *plainClient) until(event string) object {
	c.t.Helper()
	for {
		if frame := c.read(); frame.text("event") == event {
			return frame.at("data")
		}
	}
}

func (c *plainClient) want(got object, want string) {
	c.t.Helper()
	if got.String() != want {
		c.t.Errorf("\n got %s\nwant %s", got, want)
	}
}

// selection returns the params of a selection.set that is right in every way.
func (c *plainClient) selection(model, effort string) string {
	catalog := c.call("model.catalog", `{}`).text("revision")
	selection := c.call("status", `{}`).at("selection").text("revision")
	return fmt.Sprintf(`{$S,"selection_revision":%q,"catalog_revision":%q,"provider":"openai","model":%q,"effort":%s}`, selection, catalog, model, effort)
}

func TestAPlainTurnFrameByFrame(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Script(ms.Text("Hel", "lo").Thinking("unseen"))
	c := startPlain(t, m)
	selection := func(model, effort string) string {
		return fmt.Sprintf(`{effective_effort:%[2]q effort_support:"supported" model:%[1]q permitted_efforts:["default","none","minimal","low","medium","high","xhigh","max"] `+
			`provider:"openai" requested_effort:%[2]q revision:UUID}`, model, effort)
	}
	status := func(model, effort, session string) string {
		return fmt.Sprintf(`{context_id:HASH model:%q provider:"openai" readiness:"ready" run_id:null selection:%s session_id:%s state:"idle"}`,
			model, selection(model, effort), session)
	}

	hello := c.call("initialize", `{"required_capabilities":["status","turn.start"]}`)
	c.want(hello.at("status"), status("m1", "default", "null"))
	if len(hello) != 3 || len(hello.at("limits")) != 30 || string(hello["capabilities"]) != `["initialize","status","shutdown","session.create",`+
		`"session.open","session.list","model.catalog","selection.set","history.page","turn.start","turn.cancel","approval.answer"]` {
		t.Errorf("initialize: %s", hello)
	}
	created := c.call("session.create", `{}`)
	c.want(created, `{durable:false notices:[] revision:UUID session_id:UUID}`)
	c.session = created.text("session_id")

	catalog := c.call("model.catalog", `{}`)
	var choices []object
	_ = json.Unmarshal(catalog["choices"], &choices)
	delete(catalog, "choices")
	c.want(catalog, `{complete:true next_cursor:null notices:[] revision:UUID source:"cache_only"}`)
	c.want(choices[len(choices)-1], `{availability:"available" effort_support:"supported" model:"m2" model_name:null `+
		`permitted_efforts:["default","none","minimal","low","medium","high","xhigh","max"] provider:"openai" provider_name:"OpenAI" selection_id:HASH}`)
	if c.call("status", `{}`).at("selection").text("revision") == hello.at("status", "selection").text("revision") {
		t.Error("session.create did not change the selection's revision")
	}
	c.want(c.call("selection.set", c.selection("m2", `{"mode":"set","level":"high"}`)), `{catalog_revision:UUID durable:true `+
		`history_revision:UUID notices:[] scope:"session" selection:`+selection("m2", "high")+` session_id:UUID}`)

	again := c.selection("m1", `{"mode":"default"}`)
	c.send("turn.start", `{$S,"prompt":"Say hello."}`)
	c.send("selection.set", again)
	c.send("model.catalog", `{}`)
	const ids = `run_id:UUID session_id:UUID`
	for _, want := range []string{
		fmt.Sprintf(`{id:"r%d" result:{accepted:true run_id:UUID} type:"response"}`, c.requests-2),
		fmt.Sprintf(`{error:{code:"busy"} id:"r%d" type:"response"}`, c.requests-1),
		fmt.Sprintf(`{error:{code:"busy"} id:"r%d" type:"response"}`, c.requests),
		`{data:{durable:true message_id:UUID revision:UUID ` + ids + `} event:"input.persisted" type:"event"}`,
		`{data:{message_id:UUID part:0 ` + ids + ` text:"Hel"} event:"message.delta" type:"event"}`,
		`{data:{message_id:UUID part:1 ` + ids + ` text:"lo"} event:"message.delta" type:"event"}`,
		`{data:{last_part:true message_id:UUID part:0 partial:true ` + ids + ` text:"Hello"} event:"message.reconcile" type:"event"}`,
		`{data:{last_part:true message_id:UUID part:0 partial:false ` + ids + ` text:"Hello"} event:"message.reconcile" type:"event"}`,
		`{data:{error_code:null outcome:"completed" persistence:"durable" revision:UUID ` + ids + `} event:"run.finished" type:"event"}`,
	} {
		c.want(c.read(), want)
	}
	c.want(c.call("status", `{}`), status("m2", "high", "UUID"))
	c.want(c.call("shutdown", `{}`), `{state:"stopping"}`)
	if c.lines.Scan() || c.wait() != nil {
		t.Errorf("after shutdown: %q", c.lines.Text())
	}

	// The selection is the session's, in another process too.
	m.Restart()
	m.Model.Script(ms.Text("Again"))
	id := c.session
	c = attachPlain(t, m)
	c.session = id
	c.want(c.call("session.open", `{$S}`), `{durable:true notices:[] revision:UUID session_id:UUID}`)
	c.call("turn.start", `{$S,"prompt":"Once more."}`)
	c.until("run.finished")
	for _, request := range m.Model.Requests() {
		if request.Model != "m2" || request.Effort != "high" {
			t.Errorf("the model server got %s at %q", request.Model, request.Effort)
		}
	}
}

func TestPlainRefusals(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	c := startPlain(t, m)
	refused := func(method, params string, code agentproto.Code) {
		t.Helper()
		c.want(c.reply(method, params).at("error"), fmt.Sprintf(`{code:%q}`, code))
	}
	refused("initialize", `{"required_capabilities":["tool.cards"]}`, agentproto.CodeUnsupportedCapability)
	refused("initialize", `{"required_capabilities":[`+strings.Repeat(`"status",`, 16)+`"status"]}`, agentproto.CodeInvalidParams)
	refused("status", `{}`, agentproto.CodeNotInitialized)
	c.call("initialize", `{"required_capabilities":[]}`)
	c.session = c.call("session.create", `{}`).text("session_id")

	const nobody = "00000000-0000-4000-8000-000000000000"
	good := c.selection("m1", `{"mode":"keep"}`)
	stale := func(key string) string {
		return regexp.MustCompile(key+`":"[^"]*`).ReplaceAllString(good, key+`":"`+nobody)
	}
	refused("selection.set", stale("selection_revision"), agentproto.CodeStaleRevision)
	refused("selection.set", stale("catalog_revision"), agentproto.CodeStaleRevision)
	refused("selection.set", c.selection("m9", `{"mode":"keep"}`), agentproto.CodeUnknownModel)
	refused("selection.set", c.selection("m1", `{"mode":"set","level":"heroic"}`), agentproto.CodeUnknownEffort)
	refused("selection.set", c.selection("m1", `{"mode":"set"}`), agentproto.CodeInvalidParams)
	c.call("selection.set", good)
	refused("selection.set", good, agentproto.CodeStaleRevision)

	refused("session.teleport", `{}`, agentproto.CodeUnknownMethod)
	refused("turn.interrupt", `{$S}`, agentproto.CodeUnsupportedCapability)
	refused("status", `{"verbose":true}`, agentproto.CodeInvalidParams)
	refused("status", `null`, agentproto.CodeInvalidParams)
	refused("turn.start", `{$S,"prompt":"hi","host":{}}`, agentproto.CodeInvalidParams)
	refused("turn.start", `{$S,"prompt":7}`, agentproto.CodeInvalidParams)
	refused("turn.start", `{"prompt":"hi"}`, agentproto.CodeInvalidParams)
	refused("turn.start", `{$S,"prompt":"`+strings.Repeat("x", 16385)+`"}`, agentproto.CodeLimitExceeded)
	refused("session.open", `{"session_id":"`+nobody+`"}`, agentproto.CodeUnknownSession)
	refused("session.list", `{"cursor":"?"}`, agentproto.CodeInvalidParams)
	refused("history.page", `{$S,"revision":"`+nobody+`"}`, agentproto.CodeStaleRevision)
	refused("turn.cancel", `{$S,"run_id":"`+nobody+`"}`, agentproto.CodeNotFound)
	refused("approval.answer", `{$S,"approval_id":"a","decision":"allow"}`, agentproto.CodeNotFound)

	m.Model.Script(ms.Text("Unharmed"))
	c.call("turn.start", `{$S,"prompt":"`+strings.Repeat("x", 16384)+`"}`)
	if outcome := c.until("run.finished").text("outcome"); outcome != "completed" {
		t.Errorf("after all that, a run is %s", outcome)
	}
}

func TestPlainLongTextAndPages(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	var models []string
	for i := range 250 {
		models = append(models, fmt.Sprint("model-", i))
	}
	m.Model.SetModels(models...)
	answer := strings.Repeat("<日本語>\x01🙂", 6000)
	m.Model.Script(ms.Text(answer))
	c := attachPlain(t, m)
	c.call("turn.start", `{$S,"prompt":"go"}`)

	texts := map[string]string{}
	frame := c.read()
	for ; frame.text("event") != "run.finished"; frame = c.read() {
		data := frame.at("data")
		if texts[frame.text("event")+string(data["partial"])] += data.text("text"); len(data["text"]) > 16384 {
			t.Fatalf("a part takes %d bytes", len(data["text"]))
		}
	}
	pages := func(method, params, key string) (all []object) {
		for cursor := ""; ; {
			page := c.call(method, "{"+strings.Trim(params+cursor, ",")+"}")
			var entries []object
			if _ = json.Unmarshal(page[key], &entries); len(page[key]) > 32768 || len(entries) > 100 {
				t.Fatalf("a page of %s has %d entries in %d bytes", method, len(entries), len(page[key]))
			}
			if all, cursor = append(all, entries...), `,"cursor":`+string(page["next_cursor"]); string(page["complete"]) == "true" {
				return all
			}
		}
	}
	for _, entry := range pages("history.page", `$S,"revision":`+string(frame.at("data")["revision"]), "entries") {
		texts[entry.text("role")] += entry.text("text")
	}
	for _, key := range []string{"message.delta", "message.reconciletrue", "message.reconcilefalse", "assistant"} {
		if texts[key] != answer {
			t.Errorf("%s has %d bytes of %d", key, len(texts[key]), len(answer))
		}
	}
	const demo = 1
	if choices := pages("model.catalog", "", "choices"); len(choices) != len(models)+demo || texts["user"] != "go" {
		t.Errorf("%d choices; the prompt is %q", len(choices), texts["user"])
	}
	c.want(pages("session.list", "", "entries")[0], `{session_id:UUID title:"go"}`)
}

func TestPlainApprovalCancelLimitAndEndOfInput(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	c := attachPlain(t, m)
	m.Model.Script(ms.Calls(ms.Shell("touch made")), ms.Text("Made", " it").HeldAt(ms.NewGate(), 1))
	run := c.call("turn.start", `{$S,"prompt":"go"}`).text("run_id")
	approval := c.until("approval.requested").text("approval_id")
	if status := c.call("status", `{}`); status.text("state") != "waiting" || status.text("run_id") != run {
		t.Errorf("the status is %s", status)
	}
	c.call("approval.answer", fmt.Sprintf(`{$S,"run_id":%q,"approval_id":%q,"allow":true}`, run, approval))
	c.until("message.delta")
	m.ReadFile("made")
	c.send("turn.cancel", fmt.Sprintf(`{$S,"run_id":%q}`, run))
	if whole := c.until("message.reconcile"); string(whole["partial"]) != "true" || c.until("run.finished").text("outcome") != "cancelled" {
		t.Errorf("the cancelled run left %s", whole)
	}

	for answer, runs := range map[string]bool{`"allow":false`: false, `"decision":"allow"`: true} {
		m.Model.Script(ms.Calls(ms.Shell("rm made")), ms.Text("Over."))
		m.WriteFile("made", "")
		run = c.call("turn.start", `{$S,"prompt":"go"}`).text("run_id")
		approval = c.until("approval.requested").text("approval_id")
		c.call("approval.answer", fmt.Sprintf(`{$S,"run_id":%q,"approval_id":%q,%s}`, run, approval, answer))
		c.until("run.finished")
		if _, err := os.Stat(m.Path("made")); (err != nil) != runs {
			t.Errorf("after %s: %v", answer, err)
		}
	}

	m.Model.Script(ms.Error(429, `{"error":{"message":"Rate limit reached."}}`, "Retry-After", "1"))
	c.call("turn.start", `{$S,"prompt":"again"}`)
	c.want(c.until("run.finished"), `{error_code:"usage_limit" outcome:"failed" persistence:"durable" revision:UUID run_id:UUID session_id:UUID}`)

	m.Model.Script(ms.Text("Never", " finished").HeldAt(ms.NewGate(), 1))
	c.call("turn.start", `{$S,"prompt":"once more"}`)
	c.until("message.delta")
	_ = c.stdin.Close()
	m.Restart()
	if result := m.Run("result", c.session); result.Code != 130 {
		t.Errorf("after the end of input: %+v", result)
	}
}
