package term

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

// suspendGrace is how long a suspension may take to begin. Without job control
// it never does, and Bubble Tea's own would wait for ever.
const suspendGrace = 200 * time.Millisecond

// frameWait lets an animation ride on the frames that streaming text brings anyway.
const frameWait = 45 * time.Millisecond

// Loop is a Model's handle on the goroutine that runs it. Post and Go are for
// any goroutine, and the rest for that one.
type Loop struct {
	send     func(tea.Msg)
	out      *output
	cmds     []tea.Cmd
	redrawAt time.Time
	redraw   *time.Timer
	errands  sync.WaitGroup
	lent     atomic.Bool // another program has the terminal, and its keys' signals
}

// call is a message that is run rather than passed to the Model.
type call func()

// Post runs f on the loop, unless that has ended. It waits for its turn, so
// the loop itself must not call it.
func (l *Loop) Post(f func()) { l.send(call(f)) }

// Go runs f in group. A panic moves to the loop, which restores the terminal.
func (l *Loop) Go(group *sync.WaitGroup, f func()) {
	group.Go(func() {
		defer func() {
			if r := recover(); r != nil {
				report := fmt.Sprintf("%v\n\n%s", r, debug.Stack())
				l.Post(func() { panic(report) })
			}
		}()
		f()
	})
}

// After runs f on the loop after a delay.
func (l *Loop) After(delay time.Duration, f func()) {
	time.AfterFunc(delay, func() { l.Post(f) })
}

// RedrawAt is for a View that will be out of date at a certain time. If no View
// calls it, no timer runs.
func (l *Loop) RedrawAt(t time.Time) {
	if l.redrawAt.IsZero() || t.Before(l.redrawAt) {
		l.redrawAt = t
	}
}

// RedrawEvery is RedrawAt just after the next whole interval, so that all that
// move at one pace share a frame.
func (l *Loop) RedrawEvery(interval time.Duration) {
	l.RedrawAt(time.Now().Truncate(interval).Add(interval + frameWait))
}

func (l *Loop) schedule() {
	if l.redraw != nil {
		l.redraw.Stop()
	}
	if !l.redrawAt.IsZero() {
		l.redraw = time.AfterFunc(time.Until(l.redrawAt), func() { l.Post(func() {}) })
		l.redrawAt = time.Time{}
	}
}

// Quit ends Run.
func (l *Loop) Quit() { l.cmds = append(l.cmds, tea.Quit) }

// Repaint draws every line afresh.
func (l *Loop) Repaint() { l.cmds = append(l.cmds, tea.ClearScreen) }

// Suspend gives the terminal back to the shell until the job is continued.
func (l *Loop) Suspend() {
	l.lend(func() error {
		continued := make(chan os.Signal, 1)
		signal.Notify(continued, syscall.SIGCONT)
		defer signal.Stop(continued)
		err := syscall.Kill(0, syscall.SIGTSTP)
		select {
		case <-continued:
		case <-time.After(suspendGrace):
		}
		return err
	}, func(error) {})
}

func (l *Loop) lend(run func() error, done func(error)) {
	lent := loan(func() error {
		l.lent.Store(true)
		defer l.lent.Store(false)
		return run()
	})
	l.cmds = append(l.cmds, tea.Exec(lent, func(err error) tea.Msg { return call(func() { done(err) }) }))
}

// loan is a tea.ExecCommand that keeps the real files rather than our wrappers.
type loan func() error

func (l loan) Run() error        { return l() }
func (loan) SetStdin(io.Reader)  {}
func (loan) SetStdout(io.Writer) {}
func (loan) SetStderr(io.Writer) {}
