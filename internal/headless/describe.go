package headless

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/names"
	"magi/internal/plaintext"
)

// subjectBytes keeps a long command to a line or two.
const subjectBytes = 200

func short(text string) string {
	if text = plaintext.Line(text); len(text) > subjectBytes {
		return plaintext.Head(text, subjectBytes) + "…"
	}
	return text
}

func describeTool(tool agentproto.Tool) string {
	kind, outcome := string(tool.Kind), string(tool.State)
	if tool.Kind == agentproto.ToolOther {
		kind, tool.Subject = names.Call(tool)
	}
	if tool.ExitCode != nil {
		outcome = fmt.Sprintf("exit %d", *tool.ExitCode)
	}
	return fmt.Sprintf("[%s] %s (%s)", kind, short(tool.Subject), outcome)
}

func describe(data agentproto.Payload) string {
	now := time.Now()
	switch data := data.(type) {
	case agentproto.ApprovalResolved:
		if data.Decision == agentproto.Decline {
			text := fmt.Sprintf("Declined %s: %s", data.Kind, short(data.Subject))
			if data.Automatic {
				text += "\n  " + data.Reason
			}
			return text
		}
	case agentproto.InputPersisted:
		return describeAttached(data.Message)
	case agentproto.Limit:
		text := fmt.Sprintf("%s is limited: %s", data.Provider, short(data.Message))
		if !data.ResumeAt.IsZero() {
			text += fmt.Sprintf("\nResuming at %s, in %s.", Clock(data.ResumeAt, now), data.ResumeAt.Sub(now).Round(time.Second))
		}
		return text
	case agentproto.Retry:
		return "The agent is retrying: " + short(data.Reason)
	case agentproto.Handoff:
		if data.From != data.To {
			return fmt.Sprintf("Handed over from %s to %s.", data.From, data.To)
		}
	case agentproto.Checkpoint:
		if len(data.Files) > 0 {
			paths := make([]string, len(data.Files))
			for i, file := range data.Files {
				paths[i] = file.Path
			}
			return fmt.Sprintf("Changed %s: %s", plaintext.Count(len(paths), "file"), short(strings.Join(paths, ", ")))
		}
	case agentproto.StopFinished:
		return DescribeStop(data)
	case agentproto.Notice:
		return data.Text
	}
	return ""
}

func describeAttached(message agentproto.Message) string {
	var lines []string
	for _, path := range slices.Concat(message.Images, message.Files) {
		lines = append(lines, "Attached "+short(path))
	}
	for _, why := range message.Unattached {
		lines = append(lines, "Not attached: "+plaintext.Line(why))
	}
	return strings.Join(lines, "\n")
}

// DescribeStop says what a Stop ended, and names what survived it.
func DescribeStop(stop agentproto.StopFinished) string {
	lines := []string{"Stopped."}
	if len(stop.Survivors) > 0 {
		lines[0] = "Not everything stopped."
	} else if stop.Inexact {
		lines[0] = "Stopped all that magi could trace."
	}
	for _, name := range stop.Stopped {
		lines = append(lines, "  ended: "+short(name))
	}
	for _, name := range stop.Kept {
		lines = append(lines, "  left running, since your own command detached it: "+short(name))
	}
	for _, survivor := range stop.Survivors {
		lines = append(lines, fmt.Sprintf("  still running: %s (pid %d)", short(survivor.Command), survivor.Pid))
	}
	return strings.Join(lines, "\n")
}

// Clock gives a local time, with its date unless that is today.
func Clock(t, now time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan 2 15:04")
}
