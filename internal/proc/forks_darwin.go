package proc

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// A forkWatch says when a process has forked or exited. macOS does not say who the child is.
// It lasts as long as the keeper.
type forkWatch struct {
	events chan struct{}
	queue  int
}

func watchForks() (*forkWatch, error) {
	queue, err := unix.Kqueue() // no child inherits one
	if err != nil {
		return nil, os.NewSyscallError("kqueue", err)
	}
	w := &forkWatch{events: make(chan struct{}, 1), queue: queue}
	go w.listen()
	return w, nil
}

func (w *forkWatch) listen() {
	var events [64]unix.Kevent_t
	for {
		if _, err := unix.Kevent(w.queue, nil, events[:], nil); err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		w.wake()
		runtime.Gosched() // a keeper has one thread of Go, which the next call would hold for a while
	}
}

func (w *forkWatch) add(pid int) {
	change := unix.Kevent_t{Fflags: unix.NOTE_FORK | unix.NOTE_EXIT}
	unix.SetKevent(&change, pid, unix.EVFILT_PROC, unix.EV_ADD|unix.EV_CLEAR)
	_, _ = unix.Kevent(w.queue, []unix.Kevent_t{change}, nil, nil) // if it has gone, the next look shows that
}
