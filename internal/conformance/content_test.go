package conformance

import (
	"bytes"
	"encoding/base64"
	"image/png"
	"path/filepath"
	"strings"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func textAndReasoning(c *trial) {
	const answer = "The first part, then \"the\" <rest>:\n\tnaïve 世界 🙂"
	gate := ms.NewGate()
	c.script(ms.Text("The first part, ", answer[len("The first part, "):]).Thinking("Let me ", "think.").HeldAt(gate, 1))
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Say something.")
	s.Sees("The first part,") // while the model has sent no more
	c.open(gate)

	equal(c, "the answer", s.Completed(), answer)
	equal(c, "the messages", s.Texts(agentproto.KindAnswer), []string{answer})
	equal(c, "the reasoning", strings.TrimSpace(strings.Join(s.Texts(agentproto.KindReasoning), "|")), "Let me think.")
	c.wantHeardOnce("Say something.")
}

func command(c *trial) {
	const line = "echo out$((6*7)); echo err$((6*7)) >&2; exit 3"
	c.script(ms.Text("Running it.").ThenCalls(ms.Shell(line)), ms.Text("It failed."))
	s := c.session(agentproto.ModeAuto)
	s.Turn("Run it.")

	tool := c.onlyTool(s, agentproto.ToolCommand)
	equal(c, "the command", tool.Subject, line)
	for _, printed := range []string{"out42", "err42"} {
		equal(c, "how often the output has "+printed, strings.Count(tool.Output, printed), 1)
	}
	if c.traits.ExitCodes {
		equal(c, "the exit code", tool.ExitCode, new(3))
		equal(c, "the call's state", tool.State, agentproto.WorkFailed)
	} else if tool.State != agentproto.WorkCompleted && tool.State != agentproto.WorkFailed {
		c.Errorf("the call is %s", tool.State)
	}
	equal(c, "the messages", s.Texts(agentproto.KindAnswer), []string{"Running it.", "It failed."})
	c.wantHeardOnce("out42")
}

func liveOutput(c *trial) {
	s := c.session(agentproto.ModeAuto)
	if !c.traits.LiveOutput {
		c.Skip("the agent reports a command's output only at its end")
	}
	w := c.waiter()
	c.script(ms.Calls(w.call()), ms.Text("It ended."))
	s.Prompt("Run it.")
	w.started(s)
	if c.live || !c.subject.outputOnDisk {
		s.Until("output from the running command", func(agentproto.State) bool {
			return strings.Contains(c.onlyTool(s, agentproto.ToolCommand).Output, "tick")
		})
	}
	w.end()
	s.Completed()

	tool := c.onlyTool(s, agentproto.ToolCommand)
	equal(c, "the call's state", tool.State, agentproto.WorkCompleted)
	equal(c, "how often the output has its last line", strings.Count(tool.Output, "ended"), 1)
}

func fileEdit(c *trial) {
	path := c.WriteFile("notes.txt", "one\ntwo\nthree\n")
	if c.subject.readsFirst {
		c.script(ms.Calls(ms.Read(path)))
	}
	c.script(ms.Calls(ms.Edit(path, "two", "2")), ms.Text("Edited."))
	s := c.session(agentproto.ModeAsk)
	s.Prompt("Edit it.")
	wantChange := func(what string, changes []agentproto.FileChange) {
		c.Helper()
		if len(changes) != 1 {
			c.Fatalf("%s has the changes %+v", what, changes)
		}
		change := changes[0]
		c.contains(what+"'s diff", change.Diff, "@@", "\n-two\n+2\n")
		change.Path, change.Diff = filepath.Base(change.Path), ""
		equal(c, what, change, agentproto.FileChange{Path: "notes.txt", Kind: agentproto.FileModified, Added: 1, Removed: 1})
	}

	approval := s.Asked()
	equal(c, "the approval's kind", approval.Kind, agentproto.AskEdit)
	wantChange("the approval", approval.Changes)
	c.wantFiles(map[string]string{"notes.txt": "one\ntwo\nthree\n"})
	s.Decide(approval, agentproto.Allow)
	s.Completed()

	tool := c.onlyTool(s, agentproto.ToolEdit)
	equal(c, "the call's state", tool.State, agentproto.WorkCompleted)
	wantChange("the call", tool.Changes)
	c.wantFiles(map[string]string{"notes.txt": "one\n2\nthree\n"})
}

func image(c *trial) {
	s := c.session(agentproto.ModeAsk)
	if !c.traits.Images {
		c.Skip("the agent takes no images")
	}
	// A 3 by 2 PNG. It is spelled out because another encoder's bytes would not match the recording.
	content, err := base64.StdEncoding.DecodeString("iVBORw0KGgoAAAANSUhEUgAAAAMAAAACCAIAAAASFvFNAAAADklEQVR4nGNogAEGOAsAWhQJAbISPYcAAAAASUVORK5CYII=")
	c.check(err)
	path := c.WriteFile("picture.png", string(content))
	c.script(ms.Text("A grey box."))
	// The path comes late, since a title cut from the prompt's start would depend on its length.
	prompt := "Look closely, take all the time that you need, and then tell me what there is to be seen in " + path + " here."
	equal(c, "the answer", s.Turn(prompt), "A grey box.")
	equal(c, "the prompt's images", magitest.Seen[agentproto.InputPersisted](s)[0].Images, []string{path})
	if !c.live {
		return
	}
	images := c.lastRequest().Images()
	if len(images) != 1 {
		c.Fatalf("the model got %d images", len(images))
	}
	size, err := png.DecodeConfig(bytes.NewReader(images[0].Data)) // the agent may have encoded it anew
	c.check(err)
	equal(c, "the image's size", [2]int{size.Width, size.Height}, [2]int{3, 2})
}

// Some agents report totals and others amounts, so it takes two turns to see a mistake.
func usage(c *trial) {
	c.script(
		ms.Text("One.").WithUsage(ms.Usage{Input: 1000, Output: 30}),
		ms.Text("Two.").WithUsage(ms.Usage{Input: 2000, Cached: 500, Output: 40}),
	)
	s := c.session(agentproto.ModeAsk)
	s.Turn("Count.")
	first := s.Until("the first usage", func(s agentproto.State) bool { return s.Usage.OutputTokens > 0 }).Usage
	s.Turn("Go on.")
	got := s.Until("the second usage", func(s agentproto.State) bool {
		return s.Usage.OutputTokens > first.OutputTokens && s.Usage.ContextTokens > 0
	}).Usage

	equal(c, "input and output tokens", [2]int64{got.InputTokens, got.OutputTokens}, [2]int64{3000, 70})
	if got.CachedTokens != 0 && got.CachedTokens != 500 { // ACP need not say
		c.Errorf("%d cached tokens, want 500", got.CachedTokens)
	}
	if c.traits.Cost && (first.CostUSD <= 0 || got.CostUSD <= first.CostUSD) {
		c.Errorf("the cost went from %v to %v", first.CostUSD, got.CostUSD)
	}
}
