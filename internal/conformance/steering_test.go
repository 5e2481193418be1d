package conformance

import (
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

const (
	laterMessage = "Make it blue."
	laterAnswer  = "It is blue now."
)

// answerLaterMessage has the model answer laterMessage whenever it is new, however the agent fits it in.
func (c *trial) answerLaterMessage() {
	c.Model.Handle(func(r ms.Request) ms.Reply {
		if r.Fresh().Count(laterMessage) > 0 {
			return ms.Text(laterAnswer)
		}
		return ms.Text("Nothing more.")
	})
}

// steer sends laterMessage during a turn, and waits until the agent has it or it is seen to be queued.
func (c *trial) steer(s *magitest.Client) {
	c.Helper()
	if c.traits.Steer && c.standIn != nil {
		sent, release := c.standIn.HoldAfter(laterMessage)
		defer release()
		s.Prompt(laterMessage)
		c.await("the steer to reach the agent", sent)
		return
	}
	s.Prompt(laterMessage)
	magitest.Next[agentproto.InputQueued](s)
}

func (c *trial) await(what string, done <-chan struct{}) {
	c.Helper()
	select {
	case <-done:
	case <-c.Context().Done():
		c.Fatalf("gave up waiting for %s", what)
	}
}

// wantAnsweredOnce waits for the answer to laterMessage, and returns the event that took it in.
func (c *trial) wantAnsweredOnce(s *magitest.Client) agentproto.InputPersisted {
	c.Helper()
	s.Sees(laterAnswer)
	s.Until("the work to end", func(s agentproto.State) bool { return s.Run == nil && len(s.Queue) == 0 })
	equal(c, "the outcome", s.State.LastRun.Outcome, agentproto.Completed)
	equal(c, "the next answer", s.Turn("Anything else?"), "Nothing more.")

	equal(c, "how often it was answered", strings.Count(strings.Join(s.Texts(agentproto.KindAnswer), "\n"), laterAnswer), 1)
	c.wantHeardOnce(laterMessage, laterAnswer)
	taken := slices.DeleteFunc(magitest.Seen[agentproto.InputPersisted](s), func(m agentproto.InputPersisted) bool { return m.Text != laterMessage })
	if len(taken) != 1 {
		c.Fatalf("the message is in the transcript %d times", len(taken))
	}
	return taken[0]
}

func steerDuringText(c *trial) {
	gate := ms.NewGate()
	c.script(ms.Text("Painting it ", "red.").HeldAt(gate, 1))
	c.answerLaterMessage()
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Paint it.")
	s.Sees("Painting it")
	c.steer(s)
	c.open(gate)
	c.wantAnsweredOnce(s)
}

func steerDuringCommand(c *trial) {
	w := c.waiter()
	c.script(ms.Calls(w.call()))
	c.answerLaterMessage()
	s := c.session(agentproto.ModeAuto)
	s.Prompt("Paint it.")
	w.started(s)
	c.steer(s)
	w.end()

	equal(c, "whether the message joined the running turn", c.wantAnsweredOnce(s).Steered, c.traits.Steer)
	equal(c, "the command's state", c.onlyTool(s, agentproto.ToolCommand).State, agentproto.WorkCompleted)
}

func queue(c *trial) {
	gate := ms.NewGate()
	c.script(ms.Text("Painting it ", "red.").HeldAt(gate, 1))
	c.answerLaterMessage()
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Paint it.")
	s.Sees("Painting it")
	s.PromptWith(laterMessage, agentproto.TurnOptions{Queue: true})
	magitest.Next[agentproto.InputQueued](s)
	c.open(gate)

	equal(c, "the first answer", s.Completed(), "Painting it red.")
	equal(c, "whether the message joined the running turn", c.wantAnsweredOnce(s).Steered, false)
}

// The interrupt comes when the agent has been sent the prompt, and has not yet said a word about it.
func interruptAtTheStart(c *trial) {
	const abandoned, next = "Take your time.", "Are you there?"
	c.Model.Handle(func(r ms.Request) ms.Reply {
		if r.Count(next) > 0 {
			return ms.Text("Still here.")
		}
		return ms.Text("Too late.").HeldAt(ms.NewGate(), 0)
	})
	s := c.session(agentproto.ModeAsk)
	if c.standIn == nil {
		s.Prompt(abandoned)
		s.Interrupt()
	} else {
		sent, release := c.standIn.HoldAfter(abandoned)
		defer release()
		s.Prompt(abandoned)
		c.await("the prompt to reach the agent", sent)
		s.Interrupt()
		release()
	}
	s.Finished(agentproto.Cancelled)

	equal(c, "the next answer", s.Turn(next), "Still here.")
	equal(c, "the runs", len(magitest.Seen[agentproto.RunStarted](s)), 2)
}

func interruptText(c *trial) {
	c.script(ms.Text("The first part, ", "never sent.").HeldAt(ms.NewGate(), 1), ms.Text("Still here."))
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Say something.")
	s.Sees("The first part,")
	s.Interrupt()
	s.Finished(agentproto.Cancelled)

	s.Turn("Are you there?")
	equal(c, "the messages", s.Texts(agentproto.KindAnswer), []string{"The first part, ", "Still here."})
}

func interruptCommand(c *trial) {
	w := c.waiter()
	c.script(ms.Calls(w.call()), ms.Text("Still here."))
	s := c.session(agentproto.ModeAuto)
	s.Prompt("Run it.")
	w.started(s)
	s.Interrupt()
	s.Finished(agentproto.Cancelled)

	equal(c, "the call's state", c.onlyTool(s, agentproto.ToolCommand).State, agentproto.WorkStopped)
	if c.live {
		c.Eventually("the command to die", w.gone)
	}
	equal(c, "the next answer", s.Turn("Are you there?"), "Still here.")
	equal(c, "the tasks", s.State.RunningTasks(), nil)
}
