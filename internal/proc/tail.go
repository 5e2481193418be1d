package proc

import (
	"os"
	"strings"
	"sync"
	"syscall"
)

const (
	// tailSize holds a stack trace's end or a usage message.
	tailSize = 4 << 10
	// catchUpReads empties a full pipe, without chasing an endless writer.
	catchUpReads = 64
)

// tail drains a pipe and keeps the end of what came through.
type tail struct {
	pipe    *os.File
	raw     syscall.RawConn
	drained chan struct{}

	mu   sync.Mutex // held across a read, to keep the bytes in order
	kept []byte
}

func newTail(pipe *os.File) *tail {
	raw, _ := pipe.SyscallConn() // fails only for a nil file
	t := &tail{pipe: pipe, raw: raw, drained: make(chan struct{})}
	go t.drain()
	return t
}

func (t *tail) drain() {
	defer close(t.drained)
	for open := true; open; {
		err := t.raw.Read(func(fd uintptr) bool {
			n, err := t.read(fd)
			open = n != 0
			return err != syscall.EAGAIN //nolint:errorlint // a bare errno
		})
		if err != nil {
			return
		}
	}
}

func (t *tail) read(fd uintptr) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var buf [tailSize]byte
	n, err := syscall.Read(int(fd), buf[:])
	if n > 0 {
		t.kept = append(t.kept, buf[:n]...)
		t.kept = append(t.kept[:0], t.kept[max(0, len(t.kept)-tailSize):]...)
	}
	return n, err
}

// catchUp takes in what is waiting in the pipe, so that a command's last words
// are there as soon as its exit is known.
func (t *tail) catchUp() {
	_ = t.raw.Control(func(fd uintptr) { // a closed pipe has been read already
		for range catchUpReads {
			if n, _ := t.read(fd); n <= 0 {
				return
			}
		}
	})
}

func (t *tail) String() string {
	t.catchUp()
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), ""))
}

func (t *tail) close() {
	t.catchUp()
	closeFiles(t.pipe)
	<-t.drained
}
