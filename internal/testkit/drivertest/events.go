package drivertest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"magi/agentproto"
	"magi/internal/agent"
)

// Events collects what a driver emits, and prints it if the test fails.
type Events struct {
	tb   testing.TB
	read int // by Next
	// skipped, if set, gets the events that Next passes over.
	skipped func(agentproto.Payload)

	mu    sync.Mutex
	all   []agentproto.Payload
	grown chan struct{} // closed and replaced
}

// NewEvents returns an empty collection.
func NewEvents(tb testing.TB) *Events {
	tb.Helper()
	e := &Events{tb: tb, grown: make(chan struct{})}
	tb.Cleanup(func() {
		const mostShown = 40
		if all := Seen[agentproto.Payload](e); tb.Failed() {
			for _, event := range all[max(0, len(all)-mostShown):] {
				tb.Logf("%s %.240q", event.EventName(), fmt.Sprintf("%+v", event))
			}
		}
	})
	return e
}

// Emit is an agent.Options.Emit.
func (e *Events) Emit(event agentproto.Payload) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.all = append(e.all, event)
	close(e.grown)
	e.grown = make(chan struct{})
}

// Next reads on to the next event of type T that passes every filter.
func Next[T agentproto.Payload](e *Events, filters ...func(T) bool) T {
	e.tb.Helper()
	for deadline := time.After(patience); ; {
		e.mu.Lock()
		unread, grown := e.all[e.read:], e.grown
		e.mu.Unlock()
		for _, event := range unread {
			e.read++
			if found, ok := match(event, filters); ok {
				return found
			}
			if e.skipped != nil {
				e.skipped(event)
			}
		}
		select {
		case <-grown:
		case <-deadline:
			e.tb.Fatalf("gave up waiting for a %T", *new(T))
		}
	}
}

func match[T agentproto.Payload](event agentproto.Payload, filters []func(T) bool) (T, bool) {
	found, ok := event.(T)
	return found, ok && !slices.ContainsFunc(filters, func(passes func(T) bool) bool { return !passes(found) })
}

// Seen returns all events of type T so far.
func Seen[T agentproto.Payload](e *Events) []T {
	e.mu.Lock()
	defer e.mu.Unlock()
	var found []T
	for _, event := range e.all {
		if event, ok := event.(T); ok {
			found = append(found, event)
		}
	}
	return found
}

// Texts returns the messages of one kind, as the events leave them.
func (e *Events) Texts(kind agentproto.MessageKind) []string {
	var order []string
	parts := map[string][]string{}
	set := func(id string, of agentproto.MessageKind, text []string) {
		if _, known := parts[id]; !known && of == kind {
			order = append(order, id)
		}
		parts[id] = text
	}
	for _, event := range Seen[agentproto.Payload](e) {
		switch m := event.(type) {
		case agentproto.MessageDelta:
			set(m.MessageID, m.Kind, append(parts[m.MessageID], m.Text))
		case agentproto.MessageReconcile:
			set(m.MessageID, m.Kind, []string{m.Text})
		}
	}
	var texts []string
	for _, id := range order {
		if text := strings.Join(parts[id], ""); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Tools returns the calls, as the events leave them.
func (e *Events) Tools() []agentproto.Tool {
	var tools []agentproto.Tool
	for _, tool := range Seen[agentproto.Tool](e) {
		if i := slices.IndexFunc(tools, func(t agentproto.Tool) bool { return t.ToolID == tool.ToolID }); i >= 0 {
			tools[i] = tool
		} else {
			tools = append(tools, tool)
		}
	}
	return tools
}

// Taken returns the ids of the messages that were taken.
func (e *Events) Taken() (ids []string) {
	for _, taken := range Seen[agent.Taken](e) {
		ids = append(ids, taken.MessageID)
	}
	return ids
}

// TaskOutput returns a task's output so far.
func (e *Events) TaskOutput(id string) string {
	var text strings.Builder
	for _, output := range Seen[agent.TaskOutput](e) {
		if output.TaskID == id {
			text.WriteString(output.Text)
		}
	}
	return text.String()
}

// Spent returns the sum of the usage, with the latest readings.
func (e *Events) Spent() agentproto.Usage {
	var state agentproto.State
	for _, usage := range Seen[agentproto.Usage](e) {
		state.Apply(agentproto.Event{Data: usage})
	}
	return state.Usage
}

// Equal fails the test if got is not want. Amounts may differ by rounding.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
