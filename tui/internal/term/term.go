// Package term runs a Model on Bubble Tea v1 and holds every workaround that
// version needs: a start that asks the terminal nothing, our own input decoding,
// a real cursor, a renderer that rests, and modes that are always restored.
//
// Goroutines, all ended when Run returns:
//
//	Bubble Tea's reader    -> input.Read decodes, and sends one message per read
//	Bubble Tea's loop      -> program.Update and View call the Model
//	Bubble Tea's renderer  -> output.Write shortens each frame, and adds the cursor
//	watch                  -> turns a signal or a done context into a quit
//	errand                 -> one for each use of the clipboard, or of tmux
package term

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"golang.org/x/sys/unix"

	"magi/tui/internal/term/noquery"
)

func init() { noquery.Restore() }

// A terminal that reports no size, such as a serial line, is taken to be this.
const fallbackWidth, fallbackHeight = 80, 24

// Model is what Run shows. Update receives Key, Paste, Mouse, Focus and, before
// the first View, tea.WindowSizeMsg.
type Model interface {
	Init(*Loop)
	Update(tea.Msg)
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
	p := &program{model: model, loop: Loop{out: out}}
	p.tea = tea.NewProgram(p, tea.WithInput(in), tea.WithOutput(out), tea.WithAltScreen(),
		tea.WithReportFocus(), tea.WithoutSignalHandler())
	in.send, p.loop.send = p.tea.Send, p.tea.Send
	defer p.loop.errands.Wait()
	defer p.loop.schedule() // which, with nothing asked for, stops the timer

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
	loop  Loop
}

func (p *program) watch(ctx context.Context, signals <-chan os.Signal) {
	defer p.tea.Quit()
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-signals:
			if fromKeys := s == syscall.SIGINT || s == syscall.SIGQUIT; !fromKeys || !p.loop.lent.Load() {
				return
			}
		}
	}
}

func (p *program) Init() tea.Cmd {
	p.loop.out.ticker = rendererTicker(p.tea)
	p.model.Init(&p.loop)
	// Bubble Tea reports the size late, possibly after the first key.
	var size tea.WindowSizeMsg
	if ws, err := unix.IoctlGetWinsize(int(p.loop.out.Fd()), unix.TIOCGWINSZ); err == nil {
		size = tea.WindowSizeMsg{Width: int(ws.Col), Height: int(ws.Row)}
	}
	_, cmd := p.Update(size)
	return cmd
}

func (p *program) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case inputs:
		for _, m := range msg {
			p.model.Update(m)
		}
	case call:
		msg()
	case tea.WindowSizeMsg:
		if msg.Width == 0 || msg.Height == 0 {
			msg = tea.WindowSizeMsg{Width: fallbackWidth, Height: fallbackHeight}
		}
		p.model.Update(msg)
	}
	cmds := p.loop.cmds
	p.loop.cmds = nil
	return p, tea.Batch(cmds...)
}

func (p *program) View() string {
	frame := p.model.View()
	p.loop.schedule()
	return strings.Join(frame.Lines, "\n") + p.loop.out.expect(frame)
}
