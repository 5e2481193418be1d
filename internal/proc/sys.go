package proc

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// PlatformVariable is set to "darwin" by tests that hold Linux to what macOS offers.
const PlatformVariable = "MAGI_TEST_PLATFORM"

// Tracing is true where there is no subreaper, so that keepers must trace their descendants, and
// can miss one. That is on macOS, and in tests that imitate it.
var Tracing = runtime.GOOS == "darwin" || os.Getenv(PlatformVariable) == "darwin"

// PeerPid returns the pid of the process that opened the other end of conn.
func PeerPid(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, fmt.Errorf("identify the socket's peer: %w", err)
	}
	var pid int
	var optErr error
	err = raw.Control(func(fd uintptr) { pid, optErr = peerPid(int(fd)) })
	if err = errors.Join(err, optErr); err != nil {
		return 0, fmt.Errorf("identify the socket's peer: %w", err)
	}
	return pid, nil
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// socketPair returns two connected sockets that no child inherits by accident,
// which would hide the owner's death from its keeper.
func socketPair() (*os.File, *os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	for _, fd := range fds {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, true) // else a read merely costs a thread
	}
	return os.NewFile(uintptr(fds[0]), "keeper"), os.NewFile(uintptr(fds[1]), "owner"), nil
}
