package conformance

import (
	"os"
	"path/filepath"
	"strings"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

const (
	firstPrompt = "The password is swordfish."
	firstAnswer = "I will remember that."
	lastWords   = "fatal: out of patience"
)

// begin starts a session that has had one turn.
func (c *trial) begin() *magitest.Client {
	c.Helper()
	c.script(ms.Text(firstAnswer))
	s := c.session(agentproto.ModeAsk)
	s.Turn(firstPrompt)
	return s
}

// wantRemembered runs a turn, in which the model must have the first one.
func (c *trial) wantRemembered(s *magitest.Client) {
	c.Helper()
	c.script(ms.Text("I remember."))
	equal(c, "the answer", s.Turn("What was it?"), "I remember.")
	c.wantHeardOnce(firstPrompt, firstAnswer, "What was it?")
}

func resume(c *trial) {
	s := c.reopen(c.begin(), func() {})
	c.wantRemembered(s)

	equal(c, "the messages", s.Texts(agentproto.KindAnswer), []string{firstAnswer, "I remember."})
	equal(c, "the briefs", magitest.Seen[agentproto.Handoff](s), nil)
	if c.live {
		c.contains("the model's own words", c.lastRequest().Text(ms.RoleAssistant), firstAnswer)
	}
}

func sessionLost(c *trial) {
	s := c.reopen(c.begin(), c.forgetSessions)
	c.wantRemembered(s)
	c.script(ms.Text("Still here."))
	s.Turn("Are you there?")

	c.wantHeardOnce(firstPrompt)
	if briefs := magitest.Seen[agentproto.Handoff](s); len(briefs) != 1 {
		c.Errorf("the loss is shown %d times, want once", len(briefs))
	}
}

// forgetSessions deletes all that the agent has stored. The built-in agent stores it among magi's state.
func (c *trial) forgetSessions() {
	histories, err := filepath.Glob(filepath.Join(c.State, "sessions", "*", "*", "*", "history-*"))
	c.check(err)
	for _, path := range histories {
		c.check(os.Remove(path))
	}
	c.check(os.RemoveAll(c.Home))
	c.check(os.Mkdir(c.Home, 0o700))
	c.check(c.Configure(c.subject.Agent, c.Model.URL))
}

// breakDown runs a turn in which the agent fails after its first words. A program does so by fault. The
// built-in agent is no program, so what breaks for it is the model's stream, by streamFault.
func (c *trial) breakDown(fault func(), streamFault func(ms.Reply) ms.Reply) {
	c.Helper()
	s := c.begin()
	reply := ms.Text("The first part, ")
	if c.standIn == nil {
		c.script(streamFault(reply))
	} else {
		c.script(reply.HeldAt(ms.NewGate(), 1))
		c.standIn.Complain(lastWords)
	}
	s.PromptWith("Say something.", agentproto.TurnOptions{Policy: agentproto.Policy{NoWait: true}})
	s.Sees("The first part,")
	if c.standIn != nil {
		fault()
	}

	failure := s.Finished(agentproto.Failed).Failure
	if failure == nil || failure.Message == "" {
		c.Fatalf("the run failed with %+v", failure)
	}
	if c.standIn != nil {
		c.contains("the failure", failure.Message, lastWords)
	}
	c.wantRemembered(s)
	c.wantHeardOnce("Say something.")
}

func crash(c *trial) { c.breakDown(func() { c.standIn.Crash() }, ms.Reply.CutShort) }

func garbage(c *trial) {
	const nonsense = `{"half a frame": [\o/`
	c.breakDown(
		func() { c.standIn.Say("garbage", nonsense) },
		func(r ms.Reply) ms.Reply { return r.Interjecting(nonsense) },
	)
}

func unknownFrames(c *trial) {
	gate := ms.NewGate()
	reply := ms.Text("The first part, ", "and the rest.").HeldAt(gate, 1).ThenCalls(ms.Shell(appendLine))
	s := c.session(agentproto.ModeAsk)
	if c.standIn == nil {
		reply = reply.Interjecting(c.subject.unknownFrames...)
	} else {
		c.standIn.AddUnknownFields()
	}
	c.script(reply, ms.Text("Done."))
	s.Prompt("Say something.")
	s.Sees("The first part,")
	if c.standIn != nil {
		c.standIn.Say("unknown frames", c.subject.unknownFrames...)
	}
	c.open(gate)
	s.Decide(c.askedToRun(s), agentproto.Allow)
	s.Completed()

	equal(c, "the messages", s.Texts(agentproto.KindAnswer), []string{"The first part, and the rest.", "Done."})
	equal(c, "the call's state", c.onlyTool(s, agentproto.ToolCommand).State, agentproto.WorkCompleted)
	for _, notice := range magitest.Seen[agentproto.Notice](s) {
		if strings.Contains(notice.Text, "novel") {
			c.Errorf("an unknown frame is shown: %s", notice.Text)
		}
	}
}
