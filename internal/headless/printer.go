package headless

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// subjectBytes keeps a long command to a line or two.
const subjectBytes = 200

// printer writes a run's answer to stdout, and all else to stderr.
type printer struct {
	stdout, stderr io.Writer
	// quiet leaves out the answer and the tool calls, which JSON carries.
	quiet bool
	// shared says that stdout and stderr are the same terminal or file.
	shared bool
	err    error

	// printed is the text so far of each answer, and current the last to grow.
	printed  map[string]*strings.Builder
	current  string
	parts    strings.Builder // of a reconcile
	stripper plaintext.Stripper
	midLine  bool
	ticked   bool
}

func newPrinter(stdout, stderr *os.File, quiet bool) printer {
	out, _ := stdout.Stat() // nil is the same as no other
	other, _ := stderr.Stat()
	return printer{stdout: stdout, stderr: stderr, quiet: quiet, shared: os.SameFile(out, other)}
}

func (p *printer) print(data agentproto.Payload) {
	switch data := data.(type) {
	case agentproto.MessageDelta:
		if data.Kind == agentproto.KindAnswer {
			p.answer(data.MessageID, data.Text)
		}
	case agentproto.MessageReconcile:
		p.reconcile(data)
	case agentproto.Tool:
		if data.State != agentproto.WorkRunning && data.State != agentproto.WorkDeclined && !p.quiet {
			p.say(describeTool(data))
		}
	default:
		if text := describe(data); text != "" {
			p.say(text)
		}
	}
}

func (p *printer) answer(id, text string) {
	if p.quiet || text == "" {
		return
	}
	if p.printed == nil {
		p.printed = map[string]*strings.Builder{}
	}
	if p.printed[id] == nil {
		p.printed[id] = &strings.Builder{}
	}
	if p.current != id && p.current != "" {
		p.endLine()
		p.write("\n")
	}
	p.current = id
	p.printed[id].WriteString(text)
	p.write(p.stripper.Next(text))
}

// reconcile prints what the deltas lacked. What is printed cannot be taken
// back, so a message that turned out otherwise is printed anew.
func (p *printer) reconcile(part agentproto.MessageReconcile) {
	if part.Part == 0 {
		p.parts.Reset()
	}
	p.parts.WriteString(part.Text)
	if !part.LastPart || part.Kind != agentproto.KindAnswer {
		return
	}
	whole, printed := p.parts.String(), ""
	if text := p.printed[part.MessageID]; text != nil {
		printed = text.String()
	}
	if rest, ok := strings.CutPrefix(whole, printed); ok {
		p.answer(part.MessageID, rest)
	} else if strings.TrimSpace(whole) != strings.TrimSpace(printed) {
		delete(p.printed, part.MessageID)
		p.current += " replaced"
		p.answer(part.MessageID, whole)
	}
}

func (p *printer) write(text string) {
	if text == "" || p.err != nil {
		return
	}
	p.untick()
	_, p.err = io.WriteString(p.stdout, text)
	p.midLine = !strings.HasSuffix(text, "\n")
}

func (p *printer) endLine() {
	p.write(p.stripper.Flush())
	if p.midLine {
		p.write("\n")
	}
}

// makeRoom keeps what is next written to stderr from running into the answer.
func (p *printer) makeRoom() {
	p.untick()
	if p.midLine && p.shared {
		p.write("\n")
	}
}

// say writes a line to stderr.
func (p *printer) say(text string) {
	p.makeRoom()
	fmt.Fprintln(p.stderr, plaintext.Strip(text))
}

// tick draws a line that the next output replaces.
func (p *printer) tick(text string) {
	p.makeRoom()
	fmt.Fprint(p.stderr, text)
	p.ticked = true
}

func (p *printer) untick() {
	if p.ticked {
		fmt.Fprint(p.stderr, "\r\x1b[K")
		p.ticked = false
	}
}

func (p *printer) close() {
	p.untick()
	p.endLine()
}

func short(text string) string {
	if text = plaintext.Line(text); len(text) > subjectBytes {
		return plaintext.Head(text, subjectBytes) + "…"
	}
	return text
}

func describeTool(tool agentproto.Tool) string {
	kind, outcome := string(tool.Kind), string(tool.State)
	if tool.Kind == agentproto.ToolOther {
		kind = tool.Name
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
			if data.Automatic && data.Kind != agentproto.AskQuestion {
				text += " --mode says what needs no approval."
			}
			return text
		}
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

// DescribeStop says what a Stop ended, and names what survived it.
func DescribeStop(stop agentproto.StopFinished) string {
	lines := []string{"Stopped."}
	if len(stop.Survivors) > 0 {
		lines[0] = "Not everything stopped."
	}
	for _, name := range stop.Stopped {
		lines = append(lines, "  ended: "+short(name))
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
