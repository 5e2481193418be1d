package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

const (
	socketVariable  = "MAGI_STANDIN_SOCKET"
	programVariable = "MAGI_STANDIN_PROGRAM"

	// streams counts stdin, stdout and stderr.
	streams = 3
)

// hello is the program's first message to the test. Then come hangup and exit entries. The test's only
// message is the exit code to end with.
type hello struct {
	Args []string
	Dir  string
}

// Main must be called first in TestMain. If the test binary was started as a stand-in, it never returns.
func Main() {
	socket := os.Getenv(socketVariable)
	if socket == "" {
		return
	}
	code, err := standIn(socket, os.Getenv(programVariable))
	if err != nil {
		fmt.Fprintln(os.Stderr, "stand-in:", err)
		code = 1
	}
	os.Exit(code)
}

// standIn lends the test its streams and those of the real program, if there is one. That is started
// here and not by the test, so that it descends from magi's keeper as it would without a stand-in.
func standIn(socket, program string) (code int, err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return 0, err
	}

	lent := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	exited := make(chan int, 1)
	var child *os.Process
	if program != "" {
		cmd, pipes, err := startReal(program)
		if err != nil {
			return 0, err
		}
		child, lent = cmd.Process, append(lent, pipes...)
		defer func() { _ = child.Kill() }() // it has ended already, unless the test wants a crash
		go func() {
			_ = cmd.Wait() // the state says how it ended
			exited <- cmd.ProcessState.ExitCode() & 0xff
		}()
	}
	if err := greet(conn, lent); err != nil {
		return 0, err
	}

	order := make(chan error, 1)
	go func() { order <- json.NewDecoder(conn).Decode(&code) }()
	for reports := json.NewEncoder(conn); ; {
		select { // a report that fails shows as a failure to read the order
		case sig := <-signals:
			_ = reports.Encode(entry{Kind: hangup})
			if child != nil {
				_ = child.Signal(sig)
			}
		case childCode := <-exited:
			_ = reports.Encode(entry{Kind: exit, Code: childCode})
		case err := <-order:
			return code, err
		}
	}
}

// startReal returns the far ends of the program's stdin, stdout and stderr.
func startReal(program string) (*exec.Cmd, []*os.File, error) {
	var near, far [3]*os.File
	var errs [3]error
	near[0], far[0], errs[0] = os.Pipe()
	far[1], near[1], errs[1] = os.Pipe()
	far[2], near[2], errs[2] = os.Pipe()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, nil, err
	}
	defer closeAll(near[:])
	cmd := exec.CommandContext(context.Background(), program, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = near[0], near[1], near[2]
	return cmd, far[:], cmd.Start()
}

// greet passes the files on. The real program's are closed here, so that the test alone can end its input.
func greet(conn *net.UnixConn, files []*os.File) error {
	dir, err := syscall.Getwd()
	if err != nil {
		return err
	}
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd())
	}
	if _, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil); err != nil {
		return err
	}
	closeAll(files[streams:])
	return json.NewEncoder(conn).Encode(hello{Args: os.Args[1:], Dir: dir})
}

// receiveFiles is the test's half of greet.
func receiveFiles(conn *net.UnixConn) ([]*os.File, error) {
	const mostFiles, fdBytes = 2 * streams, 4
	control := make([]byte, syscall.CmsgSpace(mostFiles*fdBytes))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(errors.New("no files came"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	files := make([]*os.File, len(fds))
	for i, fd := range fds {
		err = errors.Join(err, syscall.SetNonblock(fd, true)) // or Close could not end a Read
		files[i] = os.NewFile(uintptr(fd), "stream")
	}
	return files, err
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
