package agentproto

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// exitGrace lets a plain backend stop its run after the end of its input.
	exitGrace = 3 * time.Second
	// stderrGrace bounds the wait for a pipe that a grandchild keeps open.
	stderrGrace = 200 * time.Millisecond
	// stderrBytes is enough for the message that explains an exit.
	stderrBytes = 4 << 10
)

// Spawn starts cmd as a backend on pipes and connects to it. If the backend
// dies, the client's errors end with what it wrote to stderr.
func Spawn(ctx context.Context, cmd *exec.Cmd) (*Client, error) {
	// Not StdoutPipe: Wait would close it before the last frames were read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &child{process: cmd, stdout: stdout, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childStdout, &c.stderr, stderrGrace
	if c.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	_ = childStdout.Close()
	if err != nil {
		_ = stdout.Close()
		return nil, fmt.Errorf("start the backend: %w", err)
	}
	go func() {
		c.exitErr = cmd.Wait()
		close(c.exited)
	}()
	return Connect(ctx, c)
}

// child is a backend process as a connection.
type child struct {
	process *exec.Cmd
	stdin   io.WriteCloser
	stdout  *os.File
	closing sync.Once

	exited  chan struct{} // closed once stderr and exitErr may be read
	stderr  tail
	exitErr error
}

func (c *child) Write(p []byte) (int, error) { return c.stdin.Write(p) }

func (c *child) Read(p []byte) (int, error) {
	n, err := c.stdout.Read(p)
	if err == nil {
		return n, nil
	}
	_ = c.Close()
	if text := strings.TrimSpace(string(c.stderr)); text != "" {
		return n, errors.New(text)
	}
	if c.exitErr != nil {
		return n, c.exitErr
	}
	return n, io.EOF
}

// Close asks the backend to leave by ending its input, then insists.
func (c *child) Close() error {
	c.closing.Do(func() {
		_ = c.stdin.Close()
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			select {
			case <-c.exited:
			case <-time.After(exitGrace):
				_ = c.process.Process.Signal(signal)
			}
		}
		<-c.exited
		_ = c.stdout.Close()
	})
	return nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-stderrBytes):]
	return len(p), nil
}
