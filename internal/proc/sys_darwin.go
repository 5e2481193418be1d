package proc

import (
	"encoding/binary"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const stateZombie = 5 // SZOMB in sys/proc.h

// OutputFile returns "": macOS reveals another process's files only through cgo.
func OutputFile(int) string { return "" }

func becomeKeeper() error { return nil }

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func peerPid(fd int) (int, error) { return unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID) }

func entryOf(k *unix.KinfoProc) entry {
	session, _ := unix.Getsid(int(k.Proc.P_pid)) // a zombie has none
	return entry{
		session:     session,
		ignoresTerm: hasTerm(uint64(k.Proc.P_sigignore)),
		identity:    identity{Pid: int(k.Proc.P_pid), Start: k.Proc.P_starttime.Nano()},
		parent:      int(k.Eproc.Ppid),
		group:       int(k.Eproc.Pgid),
		name:        unix.ByteSliceToString(k.Proc.P_comm[:]),
		zombie:      k.Proc.P_stat == stateZombie,
	}
}

func lookup(pid int) (entry, bool) {
	k, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(k.Proc.P_pid) != pid {
		return entry{}, false
	}
	return entryOf(k), true
}

func everyProcess() []entry {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	entries := make([]entry, len(all))
	for i := range all {
		entries[i] = entryOf(&all[i])
	}
	return entries
}

// startStrings reads kern.procargs2: a count, the program's path, padding, the arguments, and then
// the environment, which macOS leaves out for its own programs.
func startStrings(pid int) (args, env []string) {
	const countSize = 4
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < countSize {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(raw[countSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(int(binary.NativeEndian.Uint32(raw)), len(words))
	return words[:count], words[count:]
}

func arguments(pid int) []string {
	args, _ := startStrings(pid)
	return slices.DeleteFunc(args, func(arg string) bool { return arg == "" })
}

func environment(pid int) []string {
	_, env := startStrings(pid)
	return env
}

// bootID is not needed: start times are the clock's.
func bootID() string { return "" }

func startTime(nanos int64) time.Time { return time.Unix(0, nanos) }

func listedChildren(int) (children []entry, listed bool) { return nil, false }
