//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// clockTick is the unit of the times in /proc/PID/stat.
	clockTick = 10 * time.Millisecond
	// memoryInterval paces the search for a peak. Reading a large process's map takes
	// milliseconds and holds up its page faults, so looking more often would slow it.
	memoryInterval = 250 * time.Millisecond
)

// process is a descendant of ours. One that has ended since reads as zeros.
type process struct {
	pid int
	// reaped is the CPU time of the descendants that it has waited for.
	reaped time.Duration
}

// family is a set of processes.
type family []process

// descendants includes zombies. We reap orphans only at the end of a trial, so that their CPU time counts.
func descendants() family {
	children := map[int]family{}
	entries, _ := os.ReadDir("/proc") // without it, there are no figures to print
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile(process{pid: pid}.path("stat"))
		if err != nil {
			continue
		}
		// These count from the field after the name, which may hold anything.
		const parent, childUser, childSystem = 1, 13, 14
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		number := func(i int) int { n, _ := strconv.Atoi(fields[i]); return n }
		reaped := time.Duration(number(childUser)+number(childSystem)) * clockTick
		children[number(parent)] = append(children[number(parent)], process{pid, reaped})
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

func (p process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p.pid, name) }

// running keeps the processes of one program.
func (f family) running(program string) family {
	want, _ := os.Stat(program) // nothing is the same file as nil
	return slices.DeleteFunc(f, func(p process) bool {
		exe, err := os.Stat(p.path("exe"))
		return err != nil || !os.SameFile(exe, want)
	})
}

// cpu returns the time that the processes, and all that they have reaped, have used so far.
func (f family) cpu() (total time.Duration) {
	for _, p := range f {
		// This is clock_getcpuclockid(3), which unlike /proc is exact.
		var used unix.Timespec
		_ = unix.ClockGettime(int32(^p.pid<<3|2), &used)
		total += time.Duration(used.Nano()) + p.reaped
	}
	return total
}

// memory returns the proportional set size in MB, in which a shared page counts once.
func (f family) memory() (mb float64) {
	for _, p := range f {
		mb += float64(field(p.path("smaps_rollup"), "Pss:")) * 1024 / 1e6
	}
	return mb
}

// sleeps returns how often each living thread has gone to sleep.
func (f family) sleeps() map[string]int {
	counts := map[string]int{}
	for _, p := range f {
		threads, _ := filepath.Glob(p.path("task/*/status")) // the pattern is well formed
		for _, status := range threads {
			counts[status] = field(status, "voluntary_ctxt_switches:")
		}
	}
	return counts
}

// field returns the number after the name that begins a line of a file.
func field(path, name string) (value int) {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), "\n"+name)
	_, _ = fmt.Sscan(rest, &value)
	return value
}

// peakMemory returns the most memory that some processes are seen to have while work runs.
func peakMemory(who func() family, work func()) (peak float64) {
	done, result := make(chan struct{}), make(chan float64)
	go func() {
		var most float64
		for {
			select {
			case <-time.After(memoryInterval):
				most = max(most, who().memory())
			case <-done:
				result <- max(most, who().memory())
				return
			}
		}
	}()
	defer func() { close(done); peak = <-result }()
	work()
	return 0
}

func (f family) kill() {
	for _, p := range f {
		_ = unix.Kill(p.pid, unix.SIGKILL) // it may have ended
	}
}

// endDescendants kills and reaps all of them. No exec.Cmd may be waiting for one.
func endDescendants() {
	for {
		descendants().kill()
		if _, err := unix.Wait4(-1, nil, 0, nil); errors.Is(err, unix.ECHILD) {
			return
		}
	}
}
