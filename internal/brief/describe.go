package brief

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// describe words an event, if the agent needs it. Spoken is set for a part of
// the conversation, as against something that happened beside it.
func (r Request) describe(event agentproto.Event) (entry string, spoken bool) {
	if entry = aside(event.Data); entry != "" {
		if event.Pos <= r.Knows.Told {
			return "", false
		}
		return entry, false
	}
	if event.Pos <= r.Knows.Seen {
		return "", false
	}
	switch data := event.Data.(type) {
	case agentproto.InputPersisted:
		if r.returned[data.MessageID] || slices.ContainsFunc(r.Sending, func(m agentproto.Message) bool { return m.MessageID == data.MessageID }) {
			return "", false
		}
		if data.TaskID != "" {
			return clip(data.Text, promptBytes), true
		}
		return "User:\n" + clip(data.Text, promptBytes), true
	case agentproto.MessageReconcile:
		if data.Kind == agentproto.KindAnswer && data.Text != "" && !data.Local {
			return "Assistant:\n" + clip(data.Text, answerBytes), true
		}
	case agentproto.Tool:
		return describeTool(data), true
	case agentproto.ApprovalResolved:
		return describeAnswer(data), true
	}
	return r.describeOutcome(event), false
}

// aside words what the person did beside the conversation, which an agent
// misses even while it has the conversation.
func aside(data agentproto.Payload) string {
	switch data := data.(type) {
	case agentproto.Tool:
		if data.ByPerson && (data.Name != agentproto.SetupTool || data.State != agentproto.WorkCompleted) {
			return "The user ran " + describeCommand(data, ownOutputBytes)
		}
	case agentproto.StopFinished:
		if len(data.Stopped) > 0 {
			return "The user pressed Stop, which ended these. Do not start them again unless asked:\n" + list(data.Stopped)
		}
	case agentproto.Forked:
		return describeFork(data)
	case agentproto.Task:
		if data.Attempt {
			break
		}
		if data.State == agentproto.WorkInterrupted {
			return "This background task was lost in a crash: " + clip(data.Command, lineBytes)
		}
		if data.State == agentproto.WorkStopped {
			return "This background task was stopped: " + clip(data.Command, lineBytes)
		}
	case agentproto.Rewound:
		if len(data.Files) > 0 && data.Kept != "" {
			return "The user merged another agent's work, which changed:\n" + listFiles(data.Files)
		}
		if len(data.Files) > 0 && !data.Conversation {
			return "The user restored these files to another point in time:\n" + listFiles(data.Files)
		}
	}
	return ""
}

func describeFork(forked agentproto.Forked) string {
	switch {
	case forked.Cwd != "":
		return fmt.Sprintf("This conversation has moved to %s, which has the same files. Earlier paths under %s are out of date: "+
			"use the same files in the new folder, and change nothing in the old.", forked.Cwd, strings.Join(forked.Left, " or "))
	case forked.LaterFiles:
		return "This conversation was taken up again from an earlier point. The files have changed since, so read them again."
	}
	return ""
}

// describeOutcome words how work ended. An agent that had the run knows it.
func (r Request) describeOutcome(event agentproto.Event) string {
	if r.Current {
		return ""
	}
	switch data := event.Data.(type) {
	case agentproto.Checkpoint:
		if len(data.Files) > 0 {
			return "Files changed by that turn:\n" + listFiles(data.Files)
		}
	case agentproto.Task:
		if data.Kind != agentproto.TaskDelegated {
			return fmt.Sprintf("A background task %s: %s\n%s", data.State, clip(data.Command, lineBytes), cmp.Or(data.Report, data.LastLine))
		}
	case agentproto.RunFinished:
		if data.Outcome == agentproto.Cancelled {
			return "The user interrupted that turn."
		}
	}
	return ""
}

func describeTool(tool agentproto.Tool) string {
	switch {
	case tool.ParentID != "", tool.ByPerson:
		return ""
	case tool.Kind == agentproto.ToolCommand:
		return "Ran " + describeCommand(tool, outputBytes)
	case tool.Kind == agentproto.ToolEdit && len(tool.Changes) > 0:
		return fmt.Sprintf("Edited (%s):\n%s", tool.State, listFiles(tool.Changes))
	}
	text := fmt.Sprintf("Used %s (%s): %s", cmp.Or(tool.Name, string(tool.Kind)), tool.State, clip(tool.Subject, lineBytes))
	if tool.Reports() {
		text += "\n" + clip(plaintext.Strip(tool.Output), answerBytes)
	}
	return strings.TrimSpace(text)
}

func describeCommand(tool agentproto.Tool, outputBytes int) string {
	outcome := string(tool.State)
	if tool.ExitCode != nil {
		outcome = fmt.Sprintf("exit %d", *tool.ExitCode)
	}
	return strings.TrimSpace(fmt.Sprintf("`%s` (%s)\n%s", clip(tool.Subject, lineBytes), outcome, clip(plaintext.Strip(tool.Output), outputBytes)))
}

func describeAnswer(resolved agentproto.ApprovalResolved) string {
	switch {
	case resolved.Exchange() != "":
		return clip(resolved.Exchange(), answerBytes)
	case resolved.Decision == agentproto.Decline && resolved.Reason != "" && !resolved.Automatic:
		return "The user declined that, saying: " + clip(resolved.Reason, outputBytes)
	}
	return ""
}

func listFiles(changes []agentproto.FileChange) string {
	lines := make([]string, len(changes))
	for i, change := range changes {
		lines[i] = fmt.Sprintf("%s (%s, +%d -%d)", change.Path, change.Kind, change.Added, change.Removed)
	}
	return list(lines)
}

func list(items []string) string {
	var lines []string
	for _, item := range items[:min(len(items), maxListedFiles)] {
		lines = append(lines, "- "+clip(item, lineBytes))
	}
	if rest := len(items) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", rest))
	}
	return strings.Join(lines, "\n")
}

// clip keeps both ends of a long text.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size/2]+" […] "+text[len(text)-size/2:], "")
}
