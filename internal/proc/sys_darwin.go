package proc

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const stateZombie = 5 // SZOMB in sys/proc.h

// Self returns a path that runs this binary.
func Self() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
}

// OutputFile returns "": macOS reveals another process's files only through cgo.
func OutputFile(int) string { return "" }

func becomeKeeper() error { return nil }

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func peerPid(fd int) (int, error) { return unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID) }

func entryOf(k *unix.KinfoProc) entry {
	return entry{
		identity: identity{pid: int(k.Proc.P_pid), start: k.Proc.P_starttime.Nano()},
		parent:   int(k.Eproc.Ppid),
		group:    int(k.Eproc.Pgid),
		name:     unix.ByteSliceToString(k.Proc.P_comm[:]),
		zombie:   k.Proc.P_stat == stateZombie,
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

// arguments reads kern.procargs2: a count, the program's path, padding, the
// arguments, and then the environment.
func arguments(pid int) []string {
	const countSize = 4
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < countSize {
		return nil
	}
	count := int(binary.NativeEndian.Uint32(raw))
	_, rest, _ := strings.Cut(string(raw[countSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return slices.DeleteFunc(words[:min(count, len(words))], func(w string) bool { return w == "" })
}

func startTime(nanos int64) time.Time { return time.Unix(0, nanos) }

func (t *table) children(pid int) []entry { return t.childrenByScan(pid) }

// roots lists the top of every tree that a keeper answers for: its children,
// and the orphans that are still in its session.
func (t *table) roots(keeper int) []entry {
	roots := slices.Clone(t.children(keeper))
	for _, e := range t.children(initPid) {
		if e.pid != keeper && sessionOf(e.pid) == keeper {
			roots = append(roots, e)
		}
	}
	return roots
}
