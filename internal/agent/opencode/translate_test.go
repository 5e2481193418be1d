package opencode

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
)

// translate applies events, one a line. The first session that is not empty is
// the conversation's. Since no host sends them, all its turns seem to wake.
func translate(lines []byte) (payloads []agentproto.Payload, t *translator, following int) {
	t = newTranslator("/box/project", func(p agentproto.Payload) { payloads = append(payloads, p) }, func(string, func(string)) func() {
		following++
		return func() { following-- }
	})
	for line := range bytes.Lines(lines) {
		e, ok := decodeEvent(line)
		if ok && t.main == "" && e.Type == inboxEnqueued && e.Data.SessionID != "" {
			t.bind(e.Data.SessionID)
		}
		if ok {
			t.apply(e)
		}
	}
	return payloads, t, following
}

// story tells the payloads in short, with the subjects of calls in place of their ids.
func story(payloads []agentproto.Payload) []string {
	subjects := map[string]string{}
	var lines []string
	tell := func(parts ...any) { lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(parts...)), " ")) }
	for _, payload := range payloads {
		switch p := payload.(type) {
		case agent.Woke:
			tell("turn", p.Reason)
		case agent.TurnEnded:
			tell("turn", p.Outcome)
		case agentproto.MessageReconcile:
			tell("says", p.Text)
		case agentproto.Tool:
			subjects[p.ToolID] = p.Subject
			tell(subjects[p.ParentID], "calls", p.Kind, p.Subject, p.State, p.Output)
		case agentproto.ToolOutput:
			tell(subjects[p.ToolID], "prints", p.Text)
		case agentproto.Task:
			tell("task", p.Kind, subjects[p.ToolID], p.State)
		case agent.TaskOutput:
			tell("task prints", p.Text)
		case agentproto.Approval:
			tell(p.TaskID, "asks", p.Kind, p.Subject)
		case agent.Check:
			tell(p.Call.TaskID, "asks", p.Call.Kind, p.Call.Subject)
		case agentproto.Retry:
			tell("retries", p.Attempt, "in", time.Until(p.RetryAt).Round(time.Minute), p.Reason)
		case agentproto.Todos:
			tell("todos", p.Items)
		}
	}
	return lines
}

const backgroundCommand = "echo waiting; until [ -e go ]; do sleep 0.05; done; echo finished; exit 4"

// Each story lists lines that must come in that order. Sessions that run side by side leave the rest open.
var stories = map[string][]string{
	"background_shell": {
		"turn", "asks command " + backgroundCommand, "task shell " + backgroundCommand + " running",
		"calls command " + backgroundCommand + " background", "turn cancelled",
		"task shell " + backgroundCommand + " failed", "turn " + backgroundCommand + " ended", "says It ended.", "turn completed",
	},
	"foreground_subagent": {
		"turn", "calls subagent Count running", "Count calls command echo 12 running", "asks command echo 12",
		"Count calls command echo 12 completed 12", "Count prints Twelve sheep.", "calls subagent Count completed Twelve sheep.",
		"says It says twelve.", "turn completed",
	},
	"background_subagent": {
		"turn", "task subagent Count running", "calls subagent Count background", "turn completed",
		"task-2 asks command echo 12", "Count calls command echo 12 completed 12", "task prints Twelve sheep.",
		"task subagent Count completed", "turn Count ended", "says Noted.", "turn completed",
	},
	"retries": {
		"turn", "retries 2 in 0s Rate limited", "says Once.", "turn completed",
		"turn", "retries 2 in 0s Rate limited", "retries 3 in 0s Rate limited", "turn failed",
	},
	"todos": {"turn", "todos [{Shear done} {Spin active} {Knit pending}]", "says Done.", "turn completed"},
}

func TestRecordedEvents(t *testing.T) {
	for name, want := range stories {
		t.Run(name, func(t *testing.T) {
			payloads, translator, following := translate(dt.Frames(t, name))
			rest := story(payloads)
			for _, line := range want {
				i := slices.Index(rest, line)
				if i < 0 {
					t.Fatalf("%q is missing or out of order in:\n%s", line, strings.Join(story(payloads), "\n"))
				}
				rest = rest[i+1:]
			}
			dt.Equal(t, "what follows the story", rest, nil)
			dt.Equal(t, "the followers, calls, shells, approvals and notices left",
				[]int{following, len(translator.calls), len(translator.shells), len(translator.approvals), len(translator.awaited)}, []int{0, 0, 0, 0, 0})
		})
	}
}

func TestAShellThatEndsBeforeItsCall(t *testing.T) {
	lines := slices.Collect(bytes.Lines(dt.Frames(t, "background_shell")))
	find := func(kind eventType) int {
		return slices.IndexFunc(lines, func(line []byte) bool { return bytes.Contains(line, []byte(`"`+kind+`"`)) })
	}
	call := find(toolSucceeded)
	payloads, _, following := translate(slices.Concat(bytes.Join(lines[:call], nil), lines[find(shellExited)], lines[call]))
	events := dt.NewEvents(t)
	for _, payload := range payloads {
		events.Emit(payload)
	}
	tasks := dt.Seen[agentproto.Task](events)
	if len(tasks) != 2 || tasks[1].State != agentproto.WorkFailed || following != 0 {
		t.Errorf("the task went %+v, with %d followers left", tasks, following)
	}
}

func TestAShellThatAnInterruptMisses(t *testing.T) {
	const (
		call = `{"type":"session.inbox.enqueued","data":{"sessionID":"s"}}
{"type":"session.tool.input.started","data":{"sessionID":"s","id":"c","name":"shell"}}
{"type":"session.tool.called","data":{"sessionID":"s","id":"c","input":{"command":"sleep 9"}}}
`
		interrupt = `{"type":"session.tool.failed","data":{"sessionID":"s","id":"c","error":{"type":"aborted"}}}
{"type":"session.execution.interrupted","data":{"sessionID":"s"}}
`
		created = `{"type":"shell.created","data":{"info":{"id":"sh","metadata":{"sessionID":"s"}}}}
`
		background = `{"type":"session.tool.success","data":{"sessionID":"s","id":"c","metadata":{"status":"running","shellID":"sh"}}}
`
	)
	for events, want := range map[string][]string{
		call + interrupt + created:                     {"sh"},
		call + created + interrupt:                     {"sh"},
		call + interrupt + call + created:              nil,
		call + created + background + call + interrupt: nil,
	} {
		_, translator, _ := translate([]byte(events))
		dt.Equal(t, "the strays after\n"+events, translator.strays, want)
	}
}

func TestAnEarlierExecutionDoesNotEndTheTurn(t *testing.T) {
	var payloads []agentproto.Payload
	tr := newTranslator("/", func(p agentproto.Payload) { payloads = append(payloads, p) }, nil)
	tr.bind("s")
	tr.begin("turn").pending["inbox"] = "message"
	for _, kind := range []eventType{executionInterrupted, inboxEnqueued, executionStarted, inboxDelivered, executionSucceeded} {
		tr.apply(event{Type: kind, Data: eventData{SessionID: "s", InboxID: "inbox"}})
	}
	dt.Equal(t, "the payloads", payloads, []agentproto.Payload{
		agent.Taken{MessageID: "message"}, agent.TurnEnded{TurnID: "turn", Outcome: agentproto.Completed},
	})
}

func FuzzTranslate(f *testing.F) {
	for name := range stories {
		f.Add(dt.Frames(f, name))
	}
	f.Add([]byte(`{"type":"session.inbox.enqueued","data":{"sessionID":"a"}}
{"type":"session.created","data":{"sessionID":"b","parentID":"a"}}
{"type":"session.created","data":{"sessionID":"a","parentID":"b"}}
{"type":"session.retry.scheduled","data":{"sessionID":"b","at":"soon"}}
{"type":"permission.asked","data":{"sessionID":"b","action":"edit","metadata":{"files":[{"patch":"@@"}]}}}
{"type":"form.created","data":{"form":{"fields":[{"type":"boolean"},{"hidden":true}]}}}
{"type":"session.execution.failed","data":{"sessionID":"a"}}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		payloads, translator, following := translate(lines)
		open := ""
		for _, payload := range payloads {
			switch p := payload.(type) {
			case agent.Woke:
				dt.Equal(t, "the turn that is open when another begins", open, "")
				open = p.TurnID
			case agent.TurnEnded:
				dt.Equal(t, "the turn that ends", p.TurnID, open)
				dt.Equal(t, "whether it has a failure", p.Failure != nil, p.Outcome == agentproto.Failed)
				open = ""
			}
		}
		for _, c := range translator.calls {
			if c.stop != nil {
				following--
			}
		}
		for _, sh := range translator.shells {
			if sh.stop != nil {
				following--
			}
		}
		dt.Equal(t, "the followers that nothing could stop", following, 0)
	})
}
