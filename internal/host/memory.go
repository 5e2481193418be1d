package host

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// trimDelay lets a burst of work end before its memory is given back.
	trimDelay = 2 * time.Second
	// trimBytes is the growth that is worth two collections.
	trimBytes = 32 << 20
)

// trimmer gives memory back to the system after something large, such as a huge
// line from an agent. An idle Go program would hold it for minutes.
type trimmer struct {
	mu    sync.Mutex
	timer *time.Timer // nil unless a look is due
	kept  uint64      // after the last trim
}

// soon has the memory looked at shortly.
func (t *trimmer) soon() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer == nil {
		t.timer = time.AfterFunc(trimDelay, t.trim)
	}
}

func (t *trimmer) trim() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = nil
	if heldBytes() > t.kept+trimBytes {
		runtime.GC() // what a sync.Pool holds goes only with the second collection
		debug.FreeOSMemory()
		t.kept = heldBytes()
	}
	t.kept = min(t.kept, heldBytes())
}

func heldBytes() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
