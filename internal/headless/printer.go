package headless

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-isatty"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// printer shows a run. If stdout is a terminal, every message streams there. If not, it gets the
// final message alone, at the end, and the others go to stderr like everything else.
type printer struct {
	stdout, stderr io.Writer
	// quiet leaves out the messages and the tool calls, which JSON carries.
	quiet bool
	// stream is the terminal among the two or, with none, held.
	stream io.Writer
	// held is the latest message, until something follows it and so shows that it was narration.
	held strings.Builder
	// shared says that the stream and stderr are the same terminal.
	shared bool
	err    error

	answers  agentproto.Answers
	current  string // the message that grew last
	before   string // what had been printed of the message that is being reconciled
	stripper plaintext.Stripper
	midLine  bool
	ticked   bool
}

func newPrinter(stdout, stderr *os.File, quiet bool) *printer {
	p := &printer{stdout: stdout, stderr: stderr, quiet: quiet}
	switch {
	case isatty.IsTerminal(stdout.Fd()):
		out, _ := stdout.Stat() // nil is the same as no other
		other, _ := stderr.Stat()
		p.stream, p.shared = stdout, os.SameFile(out, other)
	case isatty.IsTerminal(stderr.Fd()):
		p.stream, p.shared = stderr, true
	default:
		p.stream = &p.held
	}
	return p
}

func (p *printer) print(data agentproto.Payload) {
	switch data := data.(type) {
	case agentproto.MessageDelta:
		if data.Kind == agentproto.KindAnswer && !p.quiet {
			p.answers.Add(data)
			p.show(data.MessageID, data.Text)
		}
	case agentproto.MessageReconcile:
		if data.Kind == agentproto.KindAnswer && !p.quiet {
			p.reconcile(data)
		}
	case agentproto.Tool:
		p.releaseHeld()
		if data.State != agentproto.WorkRunning && data.State != agentproto.WorkDeclined && !p.quiet {
			p.say(describeTool(data))
		}
	default:
		if text := describe(data); text != "" {
			p.say(text)
		}
	}
}

func (p *printer) show(id, text string) {
	if text == "" {
		return
	}
	if p.current != id && p.current != "" {
		p.endLine()
		p.releaseHeld()
		if p.stream != &p.held {
			p.write("\n")
		}
	}
	p.current = id
	p.write(p.stripper.Next(text))
}

// reconcile prints what the deltas lacked. What is printed cannot be taken
// back, so a message that turned out otherwise is printed anew.
func (p *printer) reconcile(part agentproto.MessageReconcile) {
	if part.Part == 0 {
		p.before = p.answers.Text(part.MessageID)
	}
	p.answers.Add(part)
	if !part.LastPart {
		return
	}
	whole := p.answers.Text(part.MessageID)
	if rest, ok := strings.CutPrefix(whole, p.before); ok {
		p.show(part.MessageID, rest)
	} else if strings.TrimSpace(whole) != strings.TrimSpace(p.before) {
		p.current += " replaced"
		p.show(part.MessageID, whole)
	}
}

func (p *printer) releaseHeld() {
	if p.held.Len() > 0 {
		p.endLine()
		fmt.Fprint(p.stderr, p.held.String())
		p.held.Reset()
	}
}

func (p *printer) write(text string) {
	if text == "" || p.err != nil {
		return
	}
	p.untick()
	_, p.err = io.WriteString(p.stream, text)
	p.midLine = !strings.HasSuffix(text, "\n")
}

func (p *printer) endLine() {
	p.write(p.stripper.Flush())
	if p.midLine {
		p.write("\n")
	}
}

// makeRoom keeps what is next written to stderr from running into a message.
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

// close ends the output of a run, whose outcome is empty if its end was not seen.
func (p *printer) close(outcome agentproto.Outcome) error {
	p.untick()
	p.endLine()
	if p.stream == p.stdout {
		return p.err
	}
	return writeFinal(p.stdout, p.answers.Final(outcome))
}

func writeFinal(w io.Writer, message string) (err error) {
	if text := plaintext.Strip(message); text != "" {
		_, err = fmt.Fprintln(w, strings.TrimSuffix(text, "\n"))
	}
	return err
}
