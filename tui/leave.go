package tui

import (
	"cmp"
	"fmt"
	"time"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/text"
)

const (
	// leaveGrace is how long leaving waits for what was just sent. What has not
	// been accepted by then becomes the draft again.
	leaveGrace = 3 * time.Second
	// shortID is enough of a session's id to be unique among millions.
	shortID = 8
)

func (m *model) leave() {
	if s := m.session; s.Outage != nil || s.State.SessionID == "" && !s.InTurn() {
		m.loop.Quit()
		return
	}
	m.session.Flush(m.loop.Quit)
	m.loop.After(leaveGrace, m.loop.Quit)
}

// parting says what goes on, and how to come back to it.
func (m *model) parting(draftKept bool) string {
	s, command := m.session, cmp.Or(m.opts.Command, "magi")
	id := text.Excerpt(s.State.SessionID)
	if !s.Plain() {
		id = id[:min(len(id), shortID)]
	}
	var going string
	switch tasks := len(s.State.RunningTasks()); {
	case s.Plain() && s.InTurn():
		going = "The turn was stopped, since this backend ends with its client.\n"
	case s.State.Activity() == agentproto.Waiting:
		going = "The agent is waiting for your answer.\n"
	case s.State.Limit != nil && !s.State.Limit.ResumeAt.IsZero():
		going = "The work resumes by itself " + text.Clock(s.State.Limit.ResumeAt, time.Now()) + ".\n"
	case s.State.Limit != nil:
		going = "The work is waiting to be resumed.\n"
	case s.InTurn():
		going = "The work goes on.\n"
	case tasks > 0:
		going = plaintext.Count(tasks, "task") + " still running.\n"
	}
	back := fmt.Sprintf("%sCome back with: %s attach %s\n", going, command, id)
	switch {
	case s.Pending() && !s.Plain():
		return back + fmt.Sprintf("Stop it with:   %s stop %s\n", command, id)
	case going != "", s.Begun():
		return back
	case m.draft.Empty(), !draftKept:
		return ""
	case id == "":
		return "Your draft is kept. Next time, Up brings it back.\n"
	}
	return "Your draft is kept. Come back with: " + command + "\n"
}
