package proc

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// launchTimeout is far more than an exec takes, and ends the wait for a keeper that is stuck.
const launchTimeout = 30 * time.Second

// keeperEnv is a keeper's whole environment. One thread of Go is enough, and a
// build with the race detector would otherwise linger a second at exit.
var keeperEnv = []string{"GOMAXPROCS=1", "GORACE=atexit_sleep_ms=0", PlatformVariable + "=" + os.Getenv(PlatformVariable)}

// Command says what to run.
type Command struct {
	// Path is the program. A bare name is looked up in Env's PATH.
	Path string
	// Args follow the program's name, and do not include it.
	Args []string
	// Env is the whole environment, but for the mark that is added. Nil means this process's own.
	Env []string
	Dir string
	// Stdin asks for a pipe to the command, in place of /dev/null.
	Stdin bool
	// Output, if set, gets stdout and stderr. The caller may close it after Start.
	Output *os.File
	// MergeStderr sends stderr down the Stdout pipe.
	MergeStderr bool
	// Agent gives the command and its process group three seconds to act on SIGTERM, in place of
	// one. An agent may be in the middle of saving a login that cannot be fetched twice.
	// It goes with neither Output nor MergeStderr.
	Agent bool
}

func (c Command) launch(g *Group) launch {
	env := c.Env
	if env == nil {
		env = os.Environ()
	}
	mark := newMark()
	env = append(slices.Clip(env), mark) // of two entries with one name, os/exec takes the later
	return launch{
		Path: []byte(c.Path), Dir: []byte(c.Dir),
		Args: convert[[]byte](c.Args), Env: convert[[]byte](env),
		Spare: g.spare, Mark: mark, Agent: c.Agent, LeaveDetached: g.LeaveDetached,
		Hold: c.Stdin, Lock: g.Lock != nil,
	}
}

// ends are one side's ends of the control socket and the standard streams.
type ends struct{ control, stdin, stdout, stderr, hold, stdoutReader, stderrReader *os.File }

func (e ends) close() {
	closeFiles(e.control, e.stdin, e.stdout, e.stderr, e.hold, e.stdoutReader, e.stderrReader)
}

func closeFiles(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // nil and closed files only return an error
	}
}

// plumb opens what c needs. Both results are to be closed, even after an error.
func (c Command) plumb() (ours, theirs ends, err error) {
	ours.control, theirs.control, err = socketPair()
	if err != nil {
		return ours, theirs, err
	}
	if c.Stdin {
		theirs.stdin, ours.stdin, err = os.Pipe()
		if err == nil {
			theirs.hold, err = duplicate(ours.stdin)
		}
	} else {
		theirs.stdin, err = os.Open(os.DevNull)
	}
	if err != nil || c.Output != nil {
		return ours, theirs, err
	}
	ours.stdout, theirs.stdout, err = os.Pipe()
	if err != nil {
		return ours, theirs, err
	}
	if c.MergeStderr {
		theirs.stderr = theirs.stdout
	} else {
		ours.stderr, theirs.stderr, err = os.Pipe()
	}
	if err == nil && c.Agent {
		theirs.stdoutReader, err = duplicate(ours.stdout)
	}
	if err == nil && c.Agent {
		theirs.stderrReader, err = duplicate(ours.stderr)
	}
	return ours, theirs, err
}

// duplicate copies a descriptor for a child. Passing on the file itself would
// make it block, and Close could then not end a Write.
func duplicate(file *os.File) (*os.File, error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	var fd int
	closed := raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(closed, err); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// start runs a keeper and has it run c.
func (g *Group) start(c Command) (*Process, error) {
	ours, theirs, err := c.plumb()
	keeper := &exec.Cmd{
		Path:        Self(),
		Args:        []string{"magi", KeeperCommand},
		Env:         keeperEnv,
		ExtraFiles:  []*os.File{theirs.control, theirs.stdin, theirs.stdout, theirs.stderr, theirs.hold, g.Lock, theirs.stdoutReader, theirs.stderrReader},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of any terminal's reach
	}
	if c.Output != nil {
		keeper.ExtraFiles[stdoutFD-controlFD], keeper.ExtraFiles[stderrFD-controlFD] = c.Output, c.Output
	}
	if err == nil {
		err = keeper.Start()
	}
	theirs.close()
	if err != nil {
		ours.close()
		return nil, fmt.Errorf("start a keeper: %w", err)
	}

	in := json.NewDecoder(ours.control)
	var l launched
	_ = ours.control.SetDeadline(time.Now().Add(launchTimeout))
	err = json.NewEncoder(ours.control).Encode(c.launch(g))
	if err == nil {
		err = in.Decode(&l)
	}
	_ = ours.control.SetDeadline(time.Time{})
	if err != nil || l.Error != "" {
		ours.close()
		_ = keeper.Process.Signal(syscall.SIGCONT) // so that it sees the closed socket, and clears up
		ended := keeper.Wait()
		if err != nil {
			return nil, fmt.Errorf("its keeper did not answer: %w", errors.Join(err, ended))
		}
		return nil, &launchError{text: l.Error, cause: l.Errno}
	}
	return newProcess(g, c, keeper, l, ours, in), nil
}

// launchError carries a keeper's failure to start the command, so that
// errors.Is finds fs.ErrNotExist or fs.ErrPermission in it.
type launchError struct {
	text  string
	cause syscall.Errno
}

func (e *launchError) Error() string { return e.text }
func (e *launchError) Unwrap() error { return e.cause }
