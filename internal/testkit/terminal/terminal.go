// Package terminal runs a program on a pty and shows what a person would see.
//
// Goroutines, all ended by Close: one feeds the program's output to the
// emulator, one carries the emulator's replies back, one waits for the program.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// patience bounds every wait. It is generous because only failures reach it.
const patience = 45 * time.Second

// What some keys send.
const (
	Enter      = "\r"
	Tab        = "\t"
	Esc        = "\x1b[27u" // as a terminal that tells it from the start of a sequence sends it
	Backspace  = "\x7f"
	Up         = "\x1b[A"
	Down       = "\x1b[B"
	Right      = "\x1b[C"
	Left       = "\x1b[D"
	PageUp     = "\x1b[5~"
	PageDown   = "\x1b[6~"
	AltUp      = "\x1b[1;3A"
	ShiftTab   = "\x1b[Z"
	ShiftEnter = "\x1b[13;2u"
	Blur       = "\x1b[O"
)

// Ctrl is what Ctrl and a letter send.
func Ctrl(letter byte) string { return string(rune(letter & 0x1f)) }

// Paste is what pasting text sends.
func Paste(text string) string { return ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd }

// TB is the part of testing.TB that this package uses.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Terminal is a running program and its screen.
type Terminal struct {
	tb      TB
	cmd     *exec.Cmd
	pty     *os.File
	exited  chan struct{} // closed once the program has ended and its output is read
	running sync.WaitGroup

	mu      sync.Mutex
	screen  *vt.Emulator
	output  []byte
	modes   map[ansi.Mode]bool
	changed chan struct{} // closed and replaced whenever there is output
}

// Start runs cmd on a terminal of the given size until the test ends.
func Start(tb TB, cmd *exec.Cmd, width, height int) *Terminal {
	tb.Helper()
	file, err := open(cmd, width, height)
	if err != nil {
		tb.Fatalf("starting %s: %v", cmd, err)
	}
	t := &Terminal{
		tb: tb, cmd: cmd, pty: file, screen: vt.NewEmulator(width, height),
		exited: make(chan struct{}), changed: make(chan struct{}), modes: map[ansi.Mode]bool{},
	}
	t.screen.SetCallbacks(vt.Callbacks{
		EnableMode:  func(m ansi.Mode) { t.modes[m] = true },
		DisableMode: func(m ansi.Mode) { t.modes[m] = false },
	})
	t.running.Go(func() {
		_, _ = io.Copy(file, t.screen)
		_, _ = io.Copy(io.Discard, t.screen) // the emulator blocks on a reply that nobody reads
	})
	t.running.Go(func() {
		t.follow()
		_ = cmd.Wait() // Wait reports the exit code
		close(t.exited)
	})
	tb.Cleanup(t.Close)
	return t
}

// open returns a pty whose Close interrupts a read, so that it really hangs up.
func open(cmd *exec.Cmd, width, height int) (*os.File, error) {
	cmd.SysProcAttr = nil // it must lead a session, which a process group of its own rules out
	blocking, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), blocking.Name()), err
}

func (t *Terminal) follow() {
	buf := make([]byte, 64<<10)
	for {
		n, err := t.pty.Read(buf)
		t.mu.Lock()
		t.output = append(t.output, buf[:n]...)
		_, _ = t.screen.Write(buf[:n])
		close(t.changed)
		t.changed = make(chan struct{})
		t.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Close kills the program if it is still running.
func (t *Terminal) Close() {
	_ = t.cmd.Process.Kill()
	t.HangUp()
	<-t.exited
	if replies, ok := t.screen.InputPipe().(io.Closer); ok {
		_ = replies.Close()
	}
	t.running.Wait()
}

// HangUp closes the terminal's window.
func (t *Terminal) HangUp() { _ = t.pty.Close() }

// Process is the program.
func (t *Terminal) Process() *os.Process { return t.cmd.Process }

// Type sends keys to the program.
func (t *Terminal) Type(keys ...string) {
	t.tb.Helper()
	if _, err := t.pty.WriteString(strings.Join(keys, "")); err != nil {
		t.tb.Fatalf("typing: %v\n%s", err, t.Text())
	}
}

// Resize changes the size of the window.
func (t *Terminal) Resize(width, height int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.Resize(width, height)
	t.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(width), Row: uint16(height)})
	})
}

func (t *Terminal) control(do func(fd int) error) {
	conn, err := t.pty.SyscallConn()
	if err == nil {
		_ = conn.Control(func(fd uintptr) { err = do(int(fd)) })
	}
	if err != nil {
		t.tb.Fatalf("controlling the pty: %v", err)
	}
}

// Screen is a terminal at one moment.
type Screen struct {
	Text   string
	Cursor uv.Position
	Hidden bool               // whether the cursor is
	Modes  map[ansi.Mode]bool // those that the program has set or reset
	Output []byte             // all that the program has written
}

// Has reports whether the screen shows every one of texts.
func (s Screen) Has(texts ...string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(s.Text, text) })
}

func (t *Terminal) look() (s Screen, whole bool, changed <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s = Screen{t.screen.String(), t.screen.CursorPosition(), t.screen.CursorHidden(), maps.Clone(t.modes), t.output}
	return s, !t.modes[ansi.ModeSynchronizedOutput], t.changed
}

// Text returns what the screen shows now.
func (t *Terminal) Text() string {
	s, _, _ := t.look()
	return s.Text
}

// Cells returns the screen with its styles, row by row.
func (t *Terminal) Cells() [][]uv.Cell {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := make([][]uv.Cell, t.screen.Height())
	for y := range rows {
		for x := range t.screen.Width() {
			rows[y] = append(rows[y], *t.screen.CellAt(x, y))
		}
	}
	return rows
}

// Await waits for a completely drawn screen that meets a condition, and reports whether one came.
func (t *Terminal) Await(met func(Screen) bool) (Screen, bool) {
	deadline := time.After(patience)
	for last := false; ; {
		s, whole, changed := t.look()
		if ok := whole && met(s); ok || last {
			return s, ok
		}
		select {
		case <-changed:
		case <-t.exited:
			last = true
		case <-deadline:
			last = true
		}
	}
}

// Until is Await for a screen that must come.
func (t *Terminal) Until(what string, met func(Screen) bool) Screen {
	t.tb.Helper()
	s, ok := t.Await(met)
	if !ok {
		t.tb.Fatalf("never saw %s; the screen is:\n%s", what, s.Text)
	}
	return s
}

// See waits until the screen shows all of texts at once.
func (t *Terminal) See(texts ...string) Screen {
	t.tb.Helper()
	return t.Until(fmt.Sprintf("%q", texts), func(s Screen) bool { return s.Has(texts...) })
}

// Gone waits until the screen does not show text.
func (t *Terminal) Gone(text string) Screen {
	t.tb.Helper()
	return t.Until(fmt.Sprintf("%q go", text), func(s Screen) bool { return !s.Has(text) })
}

// Wrote waits until the program has written the given bytes.
func (t *Terminal) Wrote(sequence string) Screen {
	t.tb.Helper()
	return t.Until(fmt.Sprintf("%q written", sequence), func(s Screen) bool { return bytes.Contains(s.Output, []byte(sequence)) })
}

// Wait returns the program's exit code once it has ended.
func (t *Terminal) Wait() int {
	t.tb.Helper()
	select {
	case <-t.exited:
	case <-time.After(patience):
		t.tb.Fatalf("the program is still running; the screen is:\n%s", t.Text())
	}
	return t.cmd.ProcessState.ExitCode()
}
