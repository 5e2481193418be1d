package agentproto

import (
	"errors"
	"io"
	"net"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// serve connects a client to a server that has magi.host, and passes other requests to handle.
func serve(t *testing.T, handle func(*Server, net.Conn, *Request)) *Client {
	t.Helper()
	near, far := net.Pipe()
	go func() {
		_, _ = io.WriteString(far, "Welcome to the remote machine!\n")
		server := NewServer(far, far)
		for r := range server.Requests() {
			if r.Method == string(Initialize) {
				_ = server.Reply(r, InitializeResult{Host: &HostInfo{Limits: HostLimits{FrameBytes: 1000}}}, nil)
			} else {
				handle(server, far, r)
			}
		}
	}()
	c, err := Connect(t.Context(), near)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestEveryEventSurvivesTheWire(t *testing.T) {
	var sent []Event
	for name := range decoders {
		sent = append(sent, Event{SessionID: "s", RunID: "r", Pos: 7, At: time.Unix(1, 0).UTC(), Data: DecodePayload(name, []byte("{}"))})
		// A payload's fields share an object with the header's.
		for _, field := range reflect.VisibleFields(reflect.TypeOf(sent[len(sent)-1].Data)) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key == "session_id" || key == "run_id" || key == "log_seq" || key == "at" {
				t.Errorf("%s has the header's key %s", name, key)
			}
		}
	}
	c := serve(t, func(server *Server, _ net.Conn, r *Request) {
		_ = server.Emit(sent...)
		_ = server.Reply(r, nil, Errorf(CodeBusy, "not now"))
	})
	if _, err := GetStatus.Call(t.Context(), c, Empty{}); CodeOf(err) != CodeBusy || err.Error() != "not now" {
		t.Errorf("the refusal is %v", err)
	}
	if got, err := c.Next(t.Context()); err != nil || !cmp.Equal(got, sent) {
		t.Errorf("%v\n%s", err, cmp.Diff(sent, got))
	}
}

func TestWhatCannotBeReadIsUnknown(t *testing.T) {
	for name, data := range map[string]string{"later.invented": `{}`, "message.delta": `{"text":7}`} {
		if got, ok := DecodePayload(name, []byte(data)).(Unknown); !ok || got.EventName() != name {
			t.Errorf("%s is %+v", name, got)
		}
	}
}

func TestEventsOutliveTheirBackend(t *testing.T) {
	c := serve(t, func(server *Server, conn net.Conn, _ *Request) {
		_ = server.Emit(Event{Data: Notice{Text: "last words"}})
		_, _ = io.WriteString(conn, "garbage\n")
	})
	if _, err := TurnStart.Call(t.Context(), c, TurnStartParams{Prompt: strings.Repeat("x", 1000)}); CodeOf(err) != CodeFrameTooLarge {
		t.Errorf("an oversized request: %v", err)
	}
	_, err := GetStatus.Call(t.Context(), c, Empty{})
	events, _ := c.Next(t.Context())
	if _, next := c.Next(t.Context()); !errors.Is(err, ErrDisconnected) || !errors.Is(next, ErrDisconnected) || len(events) != 1 {
		t.Errorf("the call: %v; events %+v, then %v", err, events, next)
	}
}

func TestSpawnReportsWhyTheBackendDied(t *testing.T) {
	_, err := Spawn(t.Context(), exec.Command("/bin/sh", "-c", "echo no route to host >&2; exit 255"))
	if !errors.Is(err, ErrDisconnected) || !strings.HasSuffix(err.Error(), "no route to host") {
		t.Errorf("the error is %v", err)
	}
}

func TestACopyOfAStateIsASnapshot(t *testing.T) {
	var state State
	apply := func(payloads ...Payload) {
		for _, data := range payloads {
			state.Apply(Event{Pos: state.Pos + 1, RunID: "r", Data: data})
		}
	}
	fill := []Payload{
		RunStarted{}, InputQueued{Message: Message{MessageID: "q"}}, Task{TaskID: "t", State: WorkRunning},
		Approval{ApprovalID: "a", Kind: AskCommand, Subject: "ls", Grant: "run ls"},
		AgentSynced{Provider: "p"}, Usage{CostUSD: 1, Windows: []UsageWindow{{Name: "5h"}}},
	}
	apply(fill...)
	want := state
	state = State{}
	apply(fill...)
	kept := state

	apply(Checkpoint{Before: "c"}, InputPersisted{Message: Message{MessageID: "q"}}, Task{TaskID: "t", State: WorkCompleted},
		ApprovalResolved{ApprovalID: "a", Answer: Answer{Decision: AllowSession}}, AgentSynced{Provider: "p", Binding: Binding{Seen: 1}},
		Usage{CostUSD: 1, Windows: []UsageWindow{{Name: "5h", UsedPercent: 9}}}, RunFinished{Outcome: Completed})
	state.Apply(Event{Pos: 1, Data: Usage{CostUSD: 1}}) // a replay
	if diff := cmp.Diff(want, kept); diff != "" || state.Usage.CostUSD != 2 || state.Activity() != Idle || len(state.Grants) != 1 {
		t.Errorf("the state is %+v; the copy changed:\n%s", state, diff)
	}
}

func TestFinishedTasksAreForgottenAndRunningOnesNever(t *testing.T) {
	var state State
	state.Apply(Event{Data: Task{TaskID: "server", State: WorkRunning}})
	for i := range 100 {
		state.Apply(Event{Data: Task{TaskID: string(rune('A' + i)), State: WorkCompleted}})
	}
	if len(state.Tasks) != keptFinishedTasks+1 || state.Tasks[0].TaskID != "server" {
		t.Errorf("the tasks are %+v", state.Tasks)
	}
}
