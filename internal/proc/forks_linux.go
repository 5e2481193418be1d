package proc

import (
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// forkPoll makes the imitation slower to tell of a fork than macOS is.
const forkPoll = time.Millisecond

// A forkWatch imitates macOS's, for tests: it says when a process has forked or exited, and not who
// the child is. It lasts as long as the keeper.
type forkWatch struct {
	events chan struct{}

	mu   sync.Mutex
	pids map[int]bool
}

func watchForks() (*forkWatch, error) {
	w := &forkWatch{events: make(chan struct{}, 1), pids: map[int]bool{}}
	go w.listen(newestPid())
	return w, nil
}

func (w *forkWatch) listen(seen int) {
	for range time.Tick(forkPoll) {
		newest := newestPid()
		if w.happened(seen, newest) {
			w.wake()
		}
		seen = newest
	}
}

func (w *forkWatch) happened(seen, newest int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := len(w.pids)
	maps.DeleteFunc(w.pids, func(pid int, _ bool) bool { return syscall.Kill(pid, 0) == syscall.ESRCH })
	if len(w.pids) < before || newest < seen {
		return true
	}
	for pid := seen + 1; pid <= newest; pid++ {
		if e, ok := lookup(pid); !ok || w.pids[e.parent] {
			return true
		}
	}
	return false
}

func newestPid() int {
	load, _ := os.ReadFile("/proc/loadavg") // it ends in that pid
	text := strings.TrimSpace(string(load))
	pid, _ := strconv.Atoi(text[strings.LastIndexByte(text, ' ')+1:])
	return pid
}

func (w *forkWatch) add(pid int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pids[pid] = true
}
