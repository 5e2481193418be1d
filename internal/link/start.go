package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/proc"
)

// HostCommand is the hidden command that runs a host: `magi host SESSION`.
const HostCommand = "host"

const (
	// Whoever starts a host hands it the session's lock and its socket, already
	// listening, as these descriptors. So no two hosts ever race, and a new
	// host always finds its first client waiting.
	lockFD     = 3
	listenerFD = 4

	// connectTimeout outlasts a host, or a dead one's keepers, ending its agents.
	connectTimeout = 20 * time.Second
	retryInterval  = 10 * time.Millisecond
	// maxStarts gives up on a host that dies as it starts.
	maxStarts = 3
)

func socketPath(home config.Home, id string) string {
	return filepath.Join(home.SessionDir(id), "host.sock")
}

func lockPath(home config.Home, id string) string { return filepath.Join(home.SessionDir(id), "lock") }

func stderrPath(home config.Home, id string) string {
	return filepath.Join(home.SessionDir(id), "host.err")
}

// Live reports whether a session has a host.
func Live(ctx context.Context, home config.Home, id string) bool {
	conn, err := Dial(ctx, socketPath(home, id))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// connect joins the session's host, starting one if there is none.
func (l *Link) connect(ctx context.Context) (*agentproto.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for starts := 0; starts < maxStarts; {
		conn, err := Dial(ctx, socketPath(l.home, l.id))
		if err != nil {
			if err := l.store.CheckFile(); err != nil {
				return nil, err
			}
			if _, err := l.store.Resolve(ctx, l.id); err != nil {
				return nil, err
			}
			if conn, err = start(ctx, l.home, l.id); err == nil {
				starts++
			} else if !errors.Is(err, syscall.EWOULDBLOCK) {
				return nil, fmt.Errorf("start the session's host: %w", err)
			}
		}
		if err == nil {
			// This fails if the host chose to exit just as we came.
			if client, err := agentproto.Connect(ctx, conn, l.capabilities...); err == nil {
				return client, nil
			}
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return nil, hostHangs(l.id, ctx.Err())
		}
	}
	said, _ := os.ReadFile(stderrPath(l.home, l.id)) // it may have said nothing
	reason := strings.TrimSpace(string(said))
	reason = reason[strings.LastIndexByte(reason, '\n')+1:]
	return nil, fmt.Errorf("the session's host does not start (see %s): %s", stderrPath(l.home, l.id), reason)
}

func hostHangs(id string, cause error) error {
	return fmt.Errorf("the session's host does not answer (%w); if it hangs, kill the process `magi %s %s`, "+
		"which ends its work and keeps the conversation", cause, HostCommand, id)
}

// start starts a host and returns a connection to it. If another process has
// the session's lock, the error is EWOULDBLOCK.
func start(ctx context.Context, home config.Home, id string) (net.Conn, error) {
	if err := os.MkdirAll(home.SessionDir(id), 0o700); err != nil {
		return nil, err
	}
	// The file is never unlinked while the session exists: two processes could
	// then each lock a file of that name.
	lock, err := os.OpenFile(lockPath(home, id), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, err
	}
	listener, err := Listen(socketPath(home, id))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	conn, err := Dial(ctx, socketPath(home, id))
	if err != nil {
		return nil, err
	}
	if err := spawn(home, id, lock, socket); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func spawn(home config.Home, id string, lock, socket *os.File) error {
	// A panic must outlive the restart that follows it, so the file is appended to.
	stderr, err := os.OpenFile(stderrPath(home, id), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer stderr.Close()
	cmd := &exec.Cmd{
		Path:       proc.Pin(home.SessionDir(id)),
		Args:       []string{"magi", HostCommand, id},
		Dir:        "/", // so as not to keep a disk from being unmounted
		Stderr:     stderr,
		ExtraFiles: []*os.File{lockFD - 3: lock, listenerFD - 3: socket},
		// A session of its own, so that the terminal's hang-up passes it by.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if os.Getenv("MAGI_HOME") != "" { // it may be relative
		cmd.Env = append(os.Environ(), "MAGI_HOME="+home.StateDir)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_, _ = lock.WriteAt(fmt.Appendf(nil, "%-10d", cmd.Process.Pid), 0) // only wake needs it
	go func() { _ = cmd.Wait() }()                                     // only so that it leaves no zombie
	return nil
}

// Inherit returns, in a host, the socket and the session's lock that it was started with.
func Inherit() (net.Listener, *os.File, error) {
	syscall.CloseOnExec(lockFD)
	socket := os.NewFile(listenerFD, "listener")
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, nil, fmt.Errorf("a host is started by magi itself: %w", err)
	}
	return listener, os.NewFile(lockFD, "lock"), nil
}
