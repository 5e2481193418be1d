package proc

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// clockTick is the unit of start times in /proc, fixed by the kernel's ABI.
	clockTick = 10 * time.Millisecond
	// maxCommandLine reaches past a Java class path to the main class after it.
	maxCommandLine = 64 << 10
)

// OutputFile returns the regular file that a process's stdout goes to, or "".
func OutputFile(pid int) string {
	link := procPath(pid, "fd/1")
	path, err := os.Readlink(link)
	if err != nil || Tracing {
		return ""
	}
	open, err := os.Stat(link)
	if err != nil || !open.Mode().IsRegular() {
		return ""
	}
	if named, err := os.Stat(path); err != nil || !os.SameFile(open, named) {
		return "" // deleted, or in another mount namespace
	}
	return path
}

func becomeKeeper() error {
	_ = os.WriteFile("/proc/self/comm", []byte("magi-keeper"), 0) // top would show "exe"
	if Tracing {
		return nil
	}
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

func commandAttributes() *syscall.SysProcAttr {
	if Tracing {
		return &syscall.SysProcAttr{Setpgid: true}
	}
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func peerPid(fd int) (int, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(cred.Pid), nil
}

func lookup(pid int) (entry, bool) {
	stat, err := os.ReadFile(procPath(pid, "stat"))
	if err != nil {
		return entry{}, false
	}
	return parseStat(pid, stat)
}

// parseStat reads /proc/PID/stat. The name may hold spaces and parentheses.
func parseStat(pid int, stat []byte) (entry, bool) {
	const state, parent, group, session, start, ignored = 0, 1, 2, 3, 19, 30 // counted from after the name
	open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if open < 0 || end < open {
		return entry{}, false
	}
	fields := strings.Fields(string(stat[end+1:]))
	if len(fields) <= ignored {
		return entry{}, false
	}
	e := entry{name: string(stat[open+1 : end]), zombie: fields[state] == "Z" || fields[state] == "X"}
	e.Pid = pid
	e.parent, _ = strconv.Atoi(fields[parent])
	e.group, _ = strconv.Atoi(fields[group])
	e.Start, _ = strconv.ParseInt(fields[start], 10, 64)
	e.session, _ = strconv.Atoi(fields[session])
	signals, _ := strconv.ParseUint(fields[ignored], 10, 64)
	e.ignoresTerm = hasTerm(signals)
	return e, true
}

func arguments(pid int) []string {
	f, err := os.Open(procPath(pid, "cmdline"))
	if err != nil {
		return nil
	}
	defer f.Close()
	line, _ := io.ReadAll(io.LimitReader(f, maxCommandLine))
	return strings.FieldsFunc(string(line), func(r rune) bool { return r == 0 })
}

// systemFolders hold the programs whose environment macOS hides.
var systemFolders = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

func environment(pid int) []string {
	if Tracing {
		program, _ := os.Readlink(procPath(pid, "exe"))
		if slices.Contains(systemFolders, filepath.Dir(program)) {
			return nil
		}
	}
	entries, _ := os.ReadFile(procPath(pid, "environ")) // another user's cannot be read
	return strings.Split(string(entries), "\x00")
}

// bootID is needed because start times count from the boot.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// bootTime is read once, so that a process's start time never wavers.
var bootTime = sync.OnceValue(func() time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // cannot fail for this clock
	return time.Now().Round(0).Add(-time.Duration(up.Nano()))
})

func startTime(ticks int64) time.Time { return bootTime().Add(time.Duration(ticks) * clockTick) }

func everyProcess() []entry {
	pids := dirNames("/proc")
	slices.Reverse(pids) // the newest are the likeliest to be gone in a moment
	return lookupAll(pids)
}

func lookupAll(pids []string) []entry {
	var entries []entry
	for _, name := range pids {
		if pid, err := strconv.Atoi(name); err == nil {
			if e, ok := lookup(pid); ok {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func dirNames(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

// listsChildren reports whether the kernel was built with CONFIG_PROC_CHILDREN.
var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil && !Tracing
})

// listedChildren asks the kernel for a process's children, if it keeps such a list.
func listedChildren(pid int) (children []entry, listed bool) {
	if !listsChildren() {
		return nil, false
	}
	for _, thread := range dirNames(procPath(pid, "task")) {
		list, _ := os.ReadFile(procPath(pid, "task/"+thread+"/children"))
		for _, e := range lookupAll(strings.Fields(string(list))) {
			if e.parent == pid { // else the pid has changed hands since it was listed
				children = append(children, e)
			}
		}
	}
	return children, true
}
