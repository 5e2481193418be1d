package proc

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// pinnedName is also the name that lists of processes show.
const pinnedName = "magi"

// Self returns a path that runs this binary. On Linux it works even after the binary was replaced
// or removed, for as long as this process lives. On macOS that takes Pin.
func Self() string {
	if !Tracing {
		return procPath(os.Getpid(), "exe")
	}
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
}

// Pin is Self for starting a process that must outlast the binary, which `go run` deletes and an
// upgrade replaces. On macOS it gives the binary a second name in dir, until Unpin.
func Pin(dir string) string {
	if !Tracing {
		return Self()
	}
	Unpin(dir)
	pinned := filepath.Join(dir, pinnedName)
	source, err := filepath.EvalSymlinks(Self())
	if err != nil || os.Link(source, pinned) != nil && copyProgram(source, pinned) != nil {
		Unpin(dir)
		return Self() // which serves for as long as it is there
	}
	return pinned
}

// Unpin removes what Pin put in dir, if anything.
func Unpin(dir string) { _ = os.Remove(filepath.Join(dir, pinnedName)) }

// copyProgram is for a binary on another disk than the copy.
func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	syscall.ForkLock.RLock() // a child that held the copy open for writing would keep it from running
	defer syscall.ForkLock.RUnlock()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o700) //nolint:gosec // it is a program
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
