package proc

import "syscall"

// The descriptors that a keeper inherits. Both ends are the same binary, so the
// JSON on the control socket needs no version.
const (
	controlFD = 3 + iota
	stdinFD
	stdoutFD
	stderrFD
)

// launch is the owner's first message. The command travels here and not in the
// keeper's arguments, where a `pkill -f` meant for it would hit the keeper too.
// It is in bytes because JSON would rewrite a string that is not UTF-8.
type launch struct {
	Path, Dir []byte
	Args, Env [][]byte
	Spare     spareList
}

// launched answers a launch.
type launched struct {
	Pid   int
	Start int64
	Error string
	Errno syscall.Errno
}

// request asks to signal the command, if Signal is set, or else to end a tree.
type request struct {
	Seq    int
	Signal syscall.Signal
	Root   string // an Info.ID, or "" for everything
}

// report is the command's exit, or the answer to a request.
type report struct {
	Exit      *Exit
	Seq       int
	Survivors []Info
}

func convert[To, From string | []byte](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}
