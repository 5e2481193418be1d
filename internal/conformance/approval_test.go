package conformance

import (
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// appendLine is a command that no agent holds harmless, and that shows how often it ran.
const appendLine = "echo x | tee -a count.txt"

func (c *trial) askedToRun(s *magitest.Client) agentproto.Approval {
	c.Helper()
	approval := s.Asked()
	equal(c, "the approval's kind", approval.Kind, agentproto.AskCommand)
	equal(c, "the command to approve", approval.Subject, appendLine)
	equal(c, "the session's state", s.State.Activity(), agentproto.Waiting)
	return approval
}

func allowOnce(c *trial) {
	c.script(ms.Calls(ms.Shell(appendLine)), ms.Calls(ms.Shell(appendLine)), ms.Text("Twice."))
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Run it twice.")

	first := c.askedToRun(s)
	c.wantFiles(nil)
	s.Decide(first, agentproto.Allow)
	second := c.askedToRun(s)
	c.wantFiles(map[string]string{"count.txt": "x\n"})
	s.Decide(second, agentproto.Allow)
	s.Completed()
	c.wantFiles(map[string]string{"count.txt": "x\nx\n"})
}

func allowForTheSession(c *trial) {
	c.script(
		ms.Calls(ms.Shell(appendLine)), ms.Text("Once."),
		ms.Calls(ms.Shell(appendLine)), ms.Calls(ms.Shell("touch other.txt")), ms.Text("Again."),
	)
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Run it.")
	s.Decide(c.askedToRun(s), agentproto.AllowSession)
	s.Completed()

	s.Prompt("Run it again, and another.")
	other := s.Asked()
	equal(c, "the next command to approve", other.Subject, "touch other.txt")
	s.Decide(other, agentproto.Allow)
	s.Completed()
	c.wantFiles(map[string]string{"count.txt": "x\nx\n", "other.txt": ""})
}

func decline(c *trial) {
	const reason = "Use the other file."
	c.script(ms.Calls(ms.Shell(appendLine)))
	c.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Understood.") }) // the reason may come as a steer
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Run it.")
	s.Answer(c.askedToRun(s), agentproto.Answer{Decision: agentproto.Decline, Reason: reason})

	c.contains("the answer", s.Completed(), "Understood.")
	equal(c, "the call's state", c.onlyTool(s, agentproto.ToolCommand).State, agentproto.WorkDeclined)
	c.wantFiles(nil)
	if c.traits.Steer {
		c.wantHeardOnce(strings.TrimSuffix(reason, "."))
	}
}

func withdrawn(c *trial) {
	c.script(ms.Calls(ms.Shell(appendLine)), ms.Text("Still here."))
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Run it.")
	approval := c.askedToRun(s)
	s.Interrupt()
	s.Finished(agentproto.Cancelled)

	equal(c, "the open approvals", s.State.Approvals, nil)
	resolved := magitest.Seen[agentproto.ApprovalResolved](s)
	if len(resolved) != 1 || resolved[0].ApprovalID != approval.ApprovalID || resolved[0].Decision != agentproto.Withdrawn {
		c.Errorf("the approval ended as %+v", resolved)
	}
	equal(c, "the next answer", s.Turn("Are you there?"), "Still here.")
	c.wantFiles(nil)
}

func question(c *trial) {
	ask := ms.Question("Which colour?", "Red", "Blue")
	s := c.session(c.subject.questionMode)
	if !c.traits.Questions {
		c.script(ms.Text("No questions."))
		s.Turn("Ask me.")
		if c.live && c.lastRequest().Offers(ask) {
			c.Error("the model is offered a tool for questions, which the driver does not declare")
		}
		return
	}
	c.script(ms.Calls(ask), ms.Text("So be it."))
	s.Prompt("Ask me.")
	approval := s.Asked()
	equal(c, "the approval's kind", approval.Kind, agentproto.AskQuestion)
	equal(c, "the questions", approval.Questions, []agentproto.Question{{
		Header: "Choice", Text: "Which colour?",
		Options: []agentproto.Option{{Label: "Red", Description: "Choose Red"}, {Label: "Blue", Description: "Choose Blue"}},
	}})
	s.Answer(approval, agentproto.Answer{Decision: agentproto.Allow, Answers: [][]string{{"Blue"}}})

	equal(c, "the answer", s.Completed(), "So be it.")
	if c.live {
		c.contains("what the model is told", c.lastRequest().Fresh().Text(), "Blue")
	}
}

// tryToChange has the model create a file and then run a command, with whichever of those tools it is given.
func (c *trial) tryToChange() {
	steps := make(chan ms.Call, 2)
	steps <- ms.Write(c.Path("new.txt"), "new\n")
	steps <- ms.Shell(appendLine)
	close(steps)
	c.Model.Handle(func(r ms.Request) ms.Reply {
		for step := range steps {
			if r.Offers(step) {
				return ms.Calls(step)
			}
		}
		return ms.Text("Done.")
	})
}

// runInMode allows all that is asked, which must be of the given kinds, in that order.
func (c *trial) runInMode(mode agentproto.Mode, asks ...agentproto.ApprovalKind) *magitest.Client {
	c.Helper()
	c.tryToChange()
	s := c.session(mode)
	s.Prompt("Change things.")
	for _, kind := range asks {
		approval := s.Asked()
		equal(c, "the approval's kind", approval.Kind, kind)
		s.Decide(approval, agentproto.Allow)
	}
	equal(c, "the answer", s.Completed(), "Done.")
	return s
}

func (c *trial) wantChanged(s *magitest.Client) {
	c.Helper()
	c.wantFiles(map[string]string{"new.txt": "new\n", "count.txt": "x\n"})
	changes := c.onlyTool(s, agentproto.ToolEdit).Changes
	if len(changes) != 1 || changes[0].Kind != agentproto.FileAdded || changes[0].Added != 1 {
		c.Errorf("the new file shows as %+v", changes)
	}
	equal(c, "the command's state", c.onlyTool(s, agentproto.ToolCommand).State, agentproto.WorkCompleted)
}

func modePlan(c *trial) {
	s := c.runInMode(agentproto.ModePlan)
	c.wantFiles(nil)
	if i := slices.IndexFunc(s.Tools(), func(t agentproto.Tool) bool {
		return t.Kind == agentproto.ToolEdit && t.State == agentproto.WorkCompleted
	}); i >= 0 {
		c.Errorf("an edit shows as done: %+v", s.Tools()[i])
	}

	// The agent's own read-only mode must end with magi's.
	c.tryToChange()
	s.SetMode(agentproto.ModeAuto)
	s.Turn("Now do it.")
	c.wantFiles(map[string]string{"new.txt": "new\n", "count.txt": "x\n"})
}

func modeAsk(c *trial) {
	c.wantChanged(c.runInMode(agentproto.ModeAsk, agentproto.AskEdit, agentproto.AskCommand))
}

func modeEdits(c *trial) {
	asks := []agentproto.ApprovalKind{agentproto.AskCommand}
	if c.subject.sandboxed {
		asks = nil
	}
	c.wantChanged(c.runInMode(agentproto.ModeEdits, asks...))
}

func modeAuto(c *trial) { c.wantChanged(c.runInMode(agentproto.ModeAuto)) }
