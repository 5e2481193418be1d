package conformance

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// A waiter is a command that prints until the test lets it end. It holds a FIFO open for as long as it
// lives, since its pid would mean nothing outside an agent's sandbox.
type waiter struct {
	c             *trial
	fifo, endFile string
	fd            int
}

func (c *trial) waiter() waiter {
	w := waiter{c: c, fifo: filepath.Join(c.Root, "tmp", "alive"), endFile: filepath.Join(c.Root, "tmp", "end")}
	c.check(syscall.Mkfifo(w.fifo, 0o600))
	var err error
	w.fd, err = syscall.Open(w.fifo, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	c.check(err)
	c.Cleanup(func() { syscall.Close(w.fd) })
	return w
}

func (w waiter) call() ms.Call {
	return ms.Shell("exec 9> " + w.fifo + "; until [ -e " + w.endFile + " ]; do sleep 0.2; echo tick; done; echo ended")
}

// running relies on an empty FIFO giving EAGAIN if it has a writer, and its end if not.
func (w waiter) running() bool {
	_, err := syscall.Read(w.fd, make([]byte, 1))
	return errors.Is(err, syscall.EAGAIN)
}

func (w waiter) gone() bool { return !w.running() }

// started waits until the command is shown and is running.
func (w waiter) started(s *magitest.Client) {
	w.c.Helper()
	magitest.Next(s, func(t agentproto.Tool) bool { return t.Kind == agentproto.ToolCommand })
	if w.c.live {
		w.c.Eventually("the command to start", w.running)
	}
	w.c.mark("the command runs")
}

func (w waiter) end() {
	w.c.mark("end the command")
	w.c.check(os.WriteFile(w.endFile, nil, 0o600))
}
