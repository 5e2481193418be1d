//go:build linux

// Bench measures magi beside the agents' own interfaces, and how its costs grow. It prints the
// tables of docs/performance.md.
//
//	bench [-runs N] MAGI [beside] [peers] [driving] [answers] [sessions] [endurance]
//
// Each program runs in a sandbox, on a pty, against a scripted model. Bench is a subreaper and runs
// one program at a time, so that program's processes are exactly bench's descendants, however they
// detach.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// bench is what every part is given.
type bench struct {
	magi string // the program's path
	runs int
}

var parts = map[string]func(bench) error{
	"beside": bench.beside, "peers": bench.peers, "driving": bench.driving, "answers": bench.answers, "sessions": bench.sessions, "endurance": bench.endurance,
}

func main() {
	runs := flag.Int("runs", 3, "take the median of `N` runs")
	flag.Parse()
	if err := run(*runs, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(runs int, args []string) error {
	all := slices.Sorted(maps.Keys(parts))
	if len(args) == 0 || runs < 1 || slices.ContainsFunc(args[1:], func(name string) bool { return parts[name] == nil }) {
		return errors.New("usage: bench [-runs N] MAGI [" + strings.Join(all, "] [") + "]")
	}
	magi, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	names := args[1:]
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		before := loadAverage()
		fmt.Printf("## %s\n\n", name)
		if err := parts[name](bench{magi, runs}); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Printf("%d cores; load average %s before, %s after.\n\n", runtime.NumCPU(), before, loadAverage())
	}
	return nil
}

func loadAverage() string {
	text, _ := os.ReadFile("/proc/loadavg") // it only annotates
	minute, _, _ := strings.Cut(string(text), " ")
	return minute
}
