// Package strictbackend is a backend that knows only the part of version 1 that
// has been confirmed against upstream, and refuses every other field, method and
// capability. It is written against raw JSON and shares no code with our server.
//
// It answers a prompt with "MODEL heard: PROMPT", except for those named below.
package strictbackend

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Prompts with an effect of their own.
const (
	Hang     = "hang"     // begins an answer with HangText and never ends the run
	Surprise = "surprise" // also sends SurpriseEvent, which no client knows
	Fail     = "fail"     // ends the run as failed
	Ask      = "ask"      // sends AskEvent, and answers "allowed" or "declined" once it is told

	HangText      = "Thinking it over"
	SurpriseEvent = "activity.started"
	AskEvent      = "tool.waiting"
)

// The models of the provider "local". It starts on the first.
const (
	Model      = "small"
	OtherModel = "large"
)

// PromptBytes is the longest prompt that it takes.
const PromptBytes = 16384

const (
	protocol   = "magi-code.local-agent"
	frameBytes = 65536
	argument   = "strict-backend"
)

var capabilities = []string{
	"initialize", "status", "shutdown", "session.create", "session.open", "session.list",
	"model.catalog", "selection.set", "history.page", "turn.start", "turn.cancel", "approval.answer",
}

// Command is a value for --backend that runs this test binary as the backend.
// TestMain must call Main.
func Command() string {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return "'" + self + "' " + argument
}

// Main serves and exits if the process was started by Command, and else returns.
func Main() {
	if len(os.Args) == 2 && os.Args[1] == argument {
		Serve(os.Stdin, os.Stdout)
		os.Exit(0)
	}
}

// Serve answers requests until shutdown or the end of in.
func Serve(in io.Reader, out io.Writer) {
	b := &backend{
		out: json.NewEncoder(out), instance: uuid.NewString(), used: map[string]bool{},
		model: Model, selectionRevision: uuid.NewString(), catalogRevision: uuid.NewString(),
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, frameBytes)
	for !b.stopping && lines.Scan() {
		b.handle(lines.Bytes())
	}
}

// object is JSON written out by hand, so that no mistake in our types is shared.
type object = map[string]any

type backend struct {
	out      *json.Encoder
	instance string
	seq      int
	used     map[string]bool

	initialized, stopping              bool
	session, run, approval             any // an id, or nil
	model                              string
	selectionRevision, catalogRevision string
	then                               func() // what follows the reply
}

func strictly(data []byte, v any) bool {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	return bytes.HasPrefix(data, []byte("{")) && d.Decode(v) == nil
}

func (b *backend) write(frame object) {
	b.seq++
	frame["protocol"], frame["version"], frame["instance_id"], frame["seq"] = protocol, 1, b.instance, b.seq
	_ = b.out.Encode(frame) // a client that has gone also closes our input
}

func (b *backend) handle(line []byte) {
	var r struct {
		Protocol, ID, Method string
		Version              int
		Params               json.RawMessage
	}
	var result object
	code := "invalid_request"
	if strictly(line, &r) && r.Protocol == protocol && r.Version == 1 && r.ID != "" && !b.used[r.ID] &&
		b.initialized != (r.Method == "initialize") {
		result, code = b.call(r.Method, r.Params)
	}
	b.used[r.ID] = true
	if result == nil {
		b.write(object{"type": "response", "id": r.ID, "error": object{"code": code}})
		return
	}
	b.write(object{"type": "response", "id": r.ID, "result": result})
	if b.then != nil {
		b.then()
		b.then = nil
	}
}

// call returns a result, or else an error code.
func (b *backend) call(method string, params []byte) (object, string) {
	empty := strictly(params, &struct{}{})
	switch {
	case !slices.Contains(capabilities, method):
		return nil, "unknown_method"
	case method == "initialize":
		return b.initialize(params)
	case method == "status" && empty:
		return b.status(), ""
	case method == "shutdown" && empty:
		b.stopping = true
		return object{"state": "stopping"}, ""
	case method == "approval.answer":
		return b.approve(params)
	case b.run != nil && method != "turn.cancel":
		return nil, "busy"
	case method == "session.create" && empty:
		b.session, b.selectionRevision = uuid.NewString(), uuid.NewString()
		return object{"session_id": b.session, "revision": uuid.NewString(), "durable": false, "notices": []string{}}, ""
	case method == "model.catalog" && empty:
		return b.catalog(), ""
	case method == "selection.set":
		return b.choose(params)
	case method == "turn.start":
		return b.start(params)
	}
	return nil, "invalid_params" // nobody knows what the other methods take
}

func (b *backend) initialize(params []byte) (object, string) {
	var p struct {
		Required []string `json:"required_capabilities"`
	}
	if !strictly(params, &p) || p.Required == nil {
		return nil, "invalid_params"
	}
	if slices.ContainsFunc(p.Required, func(name string) bool { return !slices.Contains(capabilities, name) }) {
		return nil, "unsupported_capability"
	}
	b.initialized = true
	limits := object{
		"frame_bytes": frameBytes, "json_depth": 32, "id_bytes": 64, "pending_responses": 32, "requests_per_child": 4096,
		"output_deadline_ms": 2000, "prompt_bytes": PromptBytes, "content_chunk_bytes": 16384,
	}
	return object{"capabilities": capabilities, "limits": limits, "status": b.status()}, ""
}

func (b *backend) status() object {
	return object{
		"state": "idle", "readiness": "ready", "context_id": strings.Repeat("c", 64), "provider": "local",
		"model": b.model, "session_id": b.session, "run_id": b.run, "selection": b.selection(),
	}
}

func (b *backend) selection() object {
	return object{
		"provider": "local", "model": b.model, "revision": b.selectionRevision, "requested_effort": "default",
		"effective_effort": nil, "effort_support": "unknown", "permitted_efforts": []string{"default"},
	}
}

func (b *backend) catalog() object {
	choice := func(id, provider, model, availability string) object {
		return object{
			"selection_id": strings.Repeat(id, 64), "provider": provider, "provider_name": nil, "model": model, "model_name": nil,
			"availability": availability, "effort_support": "unknown", "permitted_efforts": []string{"default"},
		}
	}
	return object{
		"choices": []object{
			choice("1", "local", OtherModel, "available"),
			choice("2", "local", Model, "available"),
			choice("3", "remote", "locked", "authentication_unavailable"),
		},
		"revision": b.catalogRevision, "complete": true, "next_cursor": nil, "source": "cache_only", "notices": []string{},
	}
}

func (b *backend) choose(params []byte) (object, string) {
	var p struct {
		Session         string `json:"session_id"`
		Selection       string `json:"selection_revision"`
		Catalog         string `json:"catalog_revision"`
		Provider, Model string
		Effort          *struct{ Mode string }
	}
	if !strictly(params, &p) || p.Session != b.session || p.Selection != b.selectionRevision || p.Catalog != b.catalogRevision ||
		p.Provider != "local" || p.Model != Model && p.Model != OtherModel || p.Effort != nil && p.Effort.Mode != "default" {
		return nil, "invalid_params"
	}
	b.model, b.selectionRevision = p.Model, uuid.NewString()
	return object{
		"session_id": b.session, "selection": b.selection(), "catalog_revision": b.catalogRevision,
		"history_revision": uuid.NewString(), "scope": "session", "durable": true, "notices": []string{},
	}, ""
}

func (b *backend) start(params []byte) (object, string) {
	var p struct {
		Session string `json:"session_id"`
		Prompt  string
	}
	if !strictly(params, &p) || p.Session != b.session || p.Prompt == "" || len(p.Prompt) > PromptBytes {
		return nil, "invalid_params"
	}
	b.run, b.then = uuid.NewString(), func() {
		b.emit("input.persisted", object{"message_id": uuid.NewString(), "revision": uuid.NewString(), "durable": true})
		b.answer(p.Prompt)
	}
	return object{"accepted": true, "run_id": b.run}, ""
}

func (b *backend) approve(params []byte) (object, string) {
	var p struct {
		Session  string `json:"session_id"`
		Run      string `json:"run_id"`
		Approval string `json:"approval_id"`
		Allow    *bool
	}
	if !strictly(params, &p) || p.Session != b.session || p.Run != b.run || p.Approval != b.approval || p.Allow == nil {
		return nil, "invalid_params"
	}
	b.approval, b.then = nil, func() {
		b.emit("tool.decided", object{"approval_id": p.Approval})
		b.answer(map[bool]string{true: "allowed", false: "declined"}[*p.Allow])
	}
	return object{"accepted": true}, ""
}

func (b *backend) emit(event string, data object) {
	data["session_id"], data["run_id"] = b.session, b.run
	b.write(object{"type": "event", "event": event, "data": data})
}

func (b *backend) answer(prompt string) {
	message := uuid.NewString()
	end := object{"outcome": "completed", "error_code": nil, "persistence": "durable", "revision": uuid.NewString()}
	switch prompt {
	case Hang:
		b.emit("message.delta", object{"message_id": message, "part": 0, "text": HangText})
		return
	case Ask:
		b.approval = uuid.NewString()
		b.emit(AskEvent, object{"approval_id": b.approval, "tool": "shell", "input": object{"line": "make clean"}})
		return
	case Surprise:
		b.emit(SurpriseEvent, object{"activity": object{"kind": "unheard of"}})
	case Fail:
		end["outcome"], end["error_code"] = "failed", "provider_error"
	}
	if prompt != Fail {
		head := b.model + " heard: "
		b.emit("message.delta", object{"message_id": message, "part": 0, "text": head})
		b.emit("message.delta", object{"message_id": message, "part": 1, "text": prompt})
		for _, partial := range []bool{true, false} {
			b.emit("message.reconcile", object{"message_id": message, "part": 0, "last_part": false, "partial": partial, "text": head})
			b.emit("message.reconcile", object{"message_id": message, "part": 1, "last_part": true, "partial": partial, "text": prompt})
		}
	}
	b.emit("run.finished", end)
	b.run = nil
}
