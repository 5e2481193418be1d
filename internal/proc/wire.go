package proc

import "syscall"

// The descriptors that a keeper inherits. Both ends are the same binary, so the
// JSON on the control socket needs no version.
const (
	controlFD = 3 + iota
	stdinFD
	stdoutFD
	stderrFD
	// holdFD is a second writing end of the command's stdin, if that is a pipe.
	// It keeps a crash of the owner from reading as the end of input, which an
	// agent would answer by carrying on alone until its keeper stopped it.
	holdFD
	// lockFD is the Group's Lock, if it has one.
	lockFD
	// These are second reading ends of an agent's stdout and stderr. Without them, an agent that
	// prints as it exits would die of SIGPIPE once its owner has gone or stopped reading.
	stdoutReaderFD
	stderrReaderFD
)

// launch is the owner's first message. The command travels here and not in the
// keeper's arguments, where a `pkill -f` meant for it would hit the keeper too.
// It is in bytes because JSON would rewrite a string that is not UTF-8.
type launch struct {
	Path, Dir     []byte
	Args, Env     [][]byte
	Spare         spareList
	Mark          string // the entry of Env that marks the keeper's descendants
	Agent         bool   // see Command; there is a stdoutReaderFD and a stderrReaderFD
	LeaveDetached bool   // see Group
	Hold          bool   // there is a holdFD
	Lock          bool   // there is a lockFD
}

// launched answers a launch.
type launched struct {
	Command identity
	Lineage lineage
	Error   string
	Errno   syscall.Errno
}

// request asks to let go of holdFD, to signal the command, or else to end a tree.
type request struct {
	Seq      int
	EndInput bool
	Signal   syscall.Signal
	Root     string // an Info.ID, or "" for everything
}

// report is the command's exit, what a tracer has found, or the answer to a request.
type report struct {
	Exit      *Exit
	Lineage   *lineage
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
