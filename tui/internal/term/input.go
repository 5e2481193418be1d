package term

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"golang.org/x/sys/unix"
)

const (
	// escapeWait is how long an Esc may wait for the rest of a sequence: too
	// short to notice, long enough for a packet that was split.
	escapeWait = 30 * time.Millisecond

	// readSize is the most that a pty hands over at once.
	readSize = 4096
)

// inputs is what one read held. The screen is drawn once for all of it.
type inputs []tea.Msg

// input lets Bubble Tea set raw mode, wait for bytes and cancel the wait, but
// keeps the bytes from its parser, which turns a split sequence into typing,
// misses focus reports and takes quadratic time over a paste.
type input struct {
	file *os.File
	send func(tea.Msg)

	mu      sync.Mutex // a reader given up on before the editor ran may overlap the next
	decoder decoder
	buf     [readSize]byte
}

// Read sends what the terminal has to say as messages, and returns no bytes.
func (in *input) Read([]byte) (int, error) {
	msgs, err := in.next()
	if len(msgs) > 0 {
		in.send(msgs)
	}
	if errors.Is(err, io.EOF) {
		in.send(tea.QuitMsg{})
	}
	return 0, err
}

func (in *input) next() (inputs, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	n, err := in.file.Read(in.buf[:])
	msgs := in.decoder.feed(in.buf[:n])
	if in.decoder.ambiguous() && !in.readable(escapeWait) {
		msgs = append(msgs, in.decoder.settle()...)
	}
	return msgs, err
}

// readable uses select because macOS cannot poll a terminal.
func (in *input) readable(wait time.Duration) bool {
	fd := int(in.Fd())
	for deadline := time.Now().Add(wait); ; {
		var set unix.FdSet
		set.Set(fd)
		timeout := unix.NsecToTimeval(max(0, time.Until(deadline)).Nanoseconds())
		if n, err := unix.Select(fd+1, &set, nil, nil, &timeout); !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// With these, Bubble Tea takes input for a terminal.

func (in *input) Fd() uintptr                 { return in.file.Fd() }
func (in *input) Name() string                { return in.file.Name() }
func (in *input) Write(p []byte) (int, error) { return in.file.Write(p) }
func (in *input) Close() error                { return nil }
