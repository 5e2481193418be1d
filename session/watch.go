package session

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/uuid"
)

// Each watcher reads a named pipe in a folder beside the database, and whoever changes what
// [Store.Calling] lists writes a byte to every pipe there. So nobody polls, and a watcher that is
// suspended holds up nobody.

func (s *Store) watchers() string { return filepath.Join(filepath.Dir(s.path), "watchers") }

// A Watcher hears when [Store.Calling] may have changed, in any process.
type Watcher struct {
	// Changed holds a token after a change.
	Changed chan struct{}

	path string
	pipe *os.File
	done chan struct{}
}

// closing is the byte by which a watcher ends its own read. Closing a pipe does not, on macOS.
const closing = 0

// Watch starts a Watcher, with a goroutine that Close ends.
func (s *Store) Watch() (*Watcher, error) {
	if err := os.MkdirAll(s.watchers(), 0o700); err != nil {
		return nil, err
	}
	// It is hidden until it has a reader, or it would be taken for one that a crash left.
	name := uuid.NewString()
	hidden := filepath.Join(s.watchers(), "."+name)
	if err := syscall.Mkfifo(hidden, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: hidden, Err: err}
	}
	defer os.Remove(hidden)
	pipe, err := os.OpenFile(hidden, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	w := &Watcher{Changed: make(chan struct{}, 1), path: filepath.Join(s.watchers(), name), pipe: pipe, done: make(chan struct{})}
	if err := os.Rename(hidden, w.path); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	go w.read()
	return w, nil
}

func (w *Watcher) read() {
	defer close(w.done)
	for rung := make([]byte, 1); ; {
		if _, err := w.pipe.Read(rung); err != nil || rung[0] == closing {
			return
		}
		select {
		case w.Changed <- struct{}{}:
		default:
		}
	}
}

// Close ends the watching.
func (w *Watcher) Close() error {
	_ = os.Remove(w.path) // the next to ring would
	if _, err := w.pipe.Write([]byte{closing}); err == nil {
		<-w.done
	}
	return w.pipe.Close()
}

// ring wakes every watcher. One that cannot be reached learns of the change with the next.
func (s *Store) ring() {
	pipes, _ := os.ReadDir(s.watchers())
	for _, pipe := range pipes {
		if strings.HasPrefix(pipe.Name(), ".") {
			continue
		}
		path := filepath.Join(s.watchers(), pipe.Name())
		// An os.File would wait while the pipe is full.
		switch fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); {
		case err == nil:
			_, _ = syscall.Write(fd, []byte{closing + 1})
			_ = syscall.Close(fd)
		case errors.Is(err, syscall.ENXIO): // its reader has died
			_ = os.Remove(path)
		}
	}
}
