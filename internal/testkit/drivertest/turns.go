package drivertest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/modelserver"
)

// Script scripts the model, which a replay never asks.
func (c *Trial) Script(replies ...modelserver.Reply) {
	if agents.Live {
		c.Model.Script(replies...)
	}
}

func (c *Trial) turnID() string { return "turn-" + strconv.Itoa(c.turns) }

// Begin begins a turn, and returns its id. Each message has its text for an id.
// With none, it continues a turn that failed.
func (c *Trial) Begin(texts ...string) string {
	c.t.Helper()
	if c.Agent == nil {
		c.Check(c.Start())
	}
	c.turns++
	turn := agent.Turn{ID: c.turnID(), Preface: c.Preface, Settings: c.Settings}
	for _, text := range texts {
		turn.Messages = append(turn.Messages, agentproto.Message{MessageID: text, Text: text})
	}
	c.Preface = ""
	c.Check(c.Send(c.Context(), turn))
	return turn.ID
}

// Prompt scripts the model and begins a turn.
func (c *Trial) Prompt(text string, replies ...modelserver.Reply) string {
	c.t.Helper()
	c.Script(replies...)
	return c.Begin(text)
}

// Turn runs a turn to its completion.
func (c *Trial) Turn(text string, replies ...modelserver.Reply) {
	c.t.Helper()
	id := c.Prompt(text, replies...)
	Equal(c.t, "the turn that ended", c.Finish(agentproto.Completed).TurnID, id)
}

// Continue runs a turn with no message to its completion.
func (c *Trial) Continue(replies ...modelserver.Reply) {
	c.t.Helper()
	c.Script(replies...)
	c.Begin()
	c.Finish(agentproto.Completed)
}

// Say steers the latest turn that was begun.
func (c *Trial) Say(text string) {
	c.t.Helper()
	c.Check(c.Steer(c.Context(), c.turnID(), agentproto.Message{MessageID: text, Text: text}))
}

// Await is Next, but allows all that is asked on the way.
func Await[T agentproto.Payload](c *Trial, filters ...func(T) bool) T {
	c.t.Helper()
	for {
		event := Next[agentproto.Payload](c.Events)
		if approval, ok := event.(agentproto.Approval); ok {
			c.Allow(approval)
		}
		c.letThrough(event)
		if found, ok := match(event, filters); ok {
			return found
		}
		if exited, ok := event.(agent.Exited); ok {
			c.t.Fatal(exited.Err)
		}
	}
}

// letThrough answers a Check as a gate that objects to nothing, and leaves an agent with checks of its own to ask.
// To give another answer, read the Check with Next.
func (c *Trial) letThrough(event agentproto.Payload) {
	c.t.Helper()
	check, ok := event.(agent.Check)
	if !ok || c.Agent == nil {
		return
	}
	answer := agentproto.Answer{Decision: agentproto.Allow}
	if check.Guard == permission.OwnChecks {
		answer.Decision = agent.Defer
	}
	c.Check(c.Answer(c.Context(), check.Call.ApprovalID, answer))
}

// Finish allows all that is asked until a turn ends, which must have the given outcome.
func (c *Trial) Finish(want agentproto.Outcome) agent.TurnEnded {
	c.t.Helper()
	end := Await[agent.TurnEnded](c)
	woke := slices.ContainsFunc(Seen[agent.Woke](c.Events), func(w agent.Woke) bool { return w.TurnID == end.TurnID })
	if end.Outcome != want || end.TurnID != c.turnID() && !woke {
		c.t.Fatalf("%s is %s (%+v), want %s %s", end.TurnID, end.Outcome, end.Failure, c.turnID(), want)
	}
	return end
}

// Cancel interrupts the turn, and waits for its end.
func (c *Trial) Cancel() {
	c.t.Helper()
	c.Check(c.Interrupt(c.Context()))
	c.Finish(agentproto.Cancelled)
}

// Allow allows what is asked.
func (c *Trial) Allow(approval agentproto.Approval) {
	c.t.Helper()
	c.Check(c.Answer(c.Context(), approval.ApprovalID, agentproto.Answer{Decision: agentproto.Allow}))
}

// AllowNext allows the next thing that is asked, and returns it.
func (c *Trial) AllowNext() agentproto.Approval {
	c.t.Helper()
	return Await[agentproto.Approval](c)
}

// Decline declines what is asked.
func (c *Trial) Decline(approval agentproto.Approval, reason string) {
	c.t.Helper()
	c.Check(c.Answer(c.Context(), approval.ApprovalID, agentproto.Answer{Decision: agentproto.Decline, Reason: reason}))
}

// Reach waits until a reply of the model's has come to the gate.
func (c *Trial) Reach(gate *modelserver.Gate) {
	c.t.Helper()
	select {
	case <-gate.Reached():
	case <-time.After(patience):
		c.t.Fatal("gave up waiting for the model to be asked")
	}
}

// WantHeard checks how often the model's latest request has a text, unless this is a replay.
func (c *Trial) WantHeard(text string, times int) {
	c.t.Helper()
	if agents.Live {
		Equal(c.t, fmt.Sprintf("how often the model has %.80q", text), c.LastRequest().Count(text), times)
	}
}

// Fork has two turns, and a third in a fork that leaves the second out. A mark that the agent lacks must be a lost session.
func (c *Trial) Fork() {
	c.t.Helper()
	c.Turn("Count to one.", modelserver.Calls(modelserver.Shell("echo $((6*7))zebras")), modelserver.Text("That is one."))
	c.Turn("Count to two.", modelserver.Text("That is two."))
	c.Stop()
	c.ForkAt = "99999999-6f0c-4a55-8a53-6f4c1d6c7a11"
	if err := c.Start(); !errors.Is(err, agent.ErrSessionLost) {
		c.t.Errorf("a fork at an unknown mark: %v", err)
	}
	c.Stop()
	c.ForkAt = Seen[agent.TurnEnded](c.Events)[0].Mark
	c.Turn("Count to three.", modelserver.Text("That is three."))
	for text, times := range map[string]int{"Count to one.": 1, "42zebras": 1, "That is one.": 1, "to two.": 0, "is two.": 0} {
		c.WantHeard(text, times)
	}
	Equal(c.t, "the output tokens", c.Spent().OutputTokens, 40)
}
