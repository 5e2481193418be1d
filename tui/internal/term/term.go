// Package term runs a Model on Bubble Tea v1 and holds every workaround that
// version needs: a start that asks the terminal nothing, our own input decoding,
// a real cursor, a renderer that rests, and modes that are always restored.
//
// Goroutines, all ended when Run returns:
//
//	Bubble Tea's reader    -> input.Read decodes, and sends one message per read
//	Bubble Tea's loop      -> program.Update and View call the Model
//	Bubble Tea's renderer  -> output.Write adds the cursor to each frame
//	watch                  -> turns a signal or a done context into a quit
package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"magi/tui/internal/term/noquery"
)

func init() { noquery.Restore() }

const (
	// A terminal that reports no size, such as a serial line, is taken to be this.
	fallbackWidth, fallbackHeight = 80, 24

	// suspendGrace is how long a suspension may take to begin. Without job
	// control it never does, and Bubble Tea's own would wait for ever.
	suspendGrace = 200 * time.Millisecond
)

// Model is what Run shows. Besides its own messages it receives Key, Paste,
// Mouse, Focus and, before anything else, tea.WindowSizeMsg.
type Model interface {
	Init() tea.Cmd
	Update(tea.Msg) tea.Cmd
	View() Frame
}

// Frame is all that the terminal should show.
type Frame struct {
	Lines []string
	Caret *Point // where the terminal's cursor rests; nil hides it
	Title string // the window's title, free of control characters
	Mouse bool   // whether to capture the mouse
}

// Point is a cell, counted from zero at the top left.
type Point struct{ X, Y int }

// Run shows the model until it quits, ctx is done, the terminal hangs up or a
// signal asks the process to end. None of these is an error.
func Run(ctx context.Context, model Model) error {
	in, out := &input{file: os.Stdin}, &output{file: os.Stdout}
	p := &program{model: model, out: out}
	p.tea = tea.NewProgram(p, tea.WithInput(in), tea.WithOutput(out), tea.WithAltScreen(),
		tea.WithReportFocus(), tea.WithoutSignalHandler())
	in.send = p.tea.Send

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT)
	defer signal.Stop(signals)

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watching.Go(func() { p.watch(ctx, signals) })

	if _, err := p.tea.Run(); err != nil && !errors.Is(err, syscall.EIO) {
		return fmt.Errorf("running the interface: %w", err)
	}
	return nil
}

// program adapts a Model to Bubble Tea.
type program struct {
	tea   *tea.Program
	model Model
	out   *output
	lent  atomic.Bool // another program has the terminal, and its keys' signals
}

func (p *program) watch(ctx context.Context, signals <-chan os.Signal) {
	defer p.tea.Quit()
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-signals:
			if fromKeys := s == syscall.SIGINT || s == syscall.SIGQUIT; !fromKeys || !p.lent.Load() {
				return
			}
		}
	}
}

func (p *program) Init() tea.Cmd {
	p.out.ticker = rendererTicker(p.tea)
	// Bubble Tea reports the size late, possibly after the first key.
	var size tea.WindowSizeMsg
	if ws, err := unix.IoctlGetWinsize(int(p.out.Fd()), unix.TIOCGWINSZ); err == nil {
		size = tea.WindowSizeMsg{Width: int(ws.Col), Height: int(ws.Row)}
	}
	_, resized := p.Update(size)
	return tea.Batch(resized, p.model.Init())
}

func (p *program) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case inputs:
		cmds := make([]tea.Cmd, len(msg))
		for i, m := range msg {
			cmds[i] = p.model.Update(m)
		}
		return p, tea.Batch(cmds...)
	case sequence:
		p.out.send(string(msg))
		return p, nil
	case loan:
		msg.lent = &p.lent
		return p, tea.Exec(msg, msg.done)
	case tea.WindowSizeMsg:
		if msg.Width == 0 || msg.Height == 0 {
			msg = tea.WindowSizeMsg{Width: fallbackWidth, Height: fallbackHeight}
		}
		return p, p.model.Update(msg)
	}
	return p, p.model.Update(msg)
}

func (p *program) View() string {
	frame := p.model.View()
	return strings.Join(frame.Lines, "\n") + p.out.expect(frame)
}

// sequence is a message to be written to the terminal between two frames.
type sequence string

// Copy puts text on the clipboard of the terminal's machine (OSC 52).
func Copy(text string) tea.Cmd {
	return func() tea.Msg { return sequence(ansi.SetSystemClipboard(text)) }
}

// Notify rings the bell and posts a desktop notification (OSC 9). The text must
// be free of control characters.
func Notify(text string) tea.Cmd {
	// The prefix also keeps a text like "4;1" from being read as a progress report.
	return func() tea.Msg { return sequence(ansi.Notify("magi: "+text) + "\a") }
}

// Exec lends the terminal to cmd, then delivers done's message.
func Exec(cmd *exec.Cmd, done func(error) tea.Msg) tea.Cmd {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return func() tea.Msg { return loan{run: cmd.Run, done: done} }
}

// Suspend gives the terminal back to the shell until the job is continued.
func Suspend() tea.Msg {
	return loan{run: func() error {
		continued := make(chan os.Signal, 1)
		signal.Notify(continued, syscall.SIGCONT)
		defer signal.Stop(continued)
		err := syscall.Kill(0, syscall.SIGTSTP)
		select {
		case <-continued:
		case <-time.After(suspendGrace):
		}
		return err
	}}
}

// loan is a tea.ExecCommand that keeps the real files rather than our wrappers.
type loan struct {
	run  func() error
	done tea.ExecCallback
	lent *atomic.Bool
}

func (l loan) Run() error {
	l.lent.Store(true)
	defer l.lent.Store(false)
	return l.run()
}

func (loan) SetStdin(io.Reader)  {}
func (loan) SetStdout(io.Writer) {}
func (loan) SetStderr(io.Writer) {}
