package host

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// trimDelay is how long the log must be quiet before memory is given back.
	trimDelay = 2 * time.Second
	// trimBytes is several times what a host needs, and worth two collections.
	trimBytes = 48 << 20
)

// trimMemory gives memory back to the system after something large, such as a
// huge line from an agent. An idle Go program would hold it for minutes.
func trimMemory() {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	if samples[0].Value.Uint64()-samples[1].Value.Uint64() > trimBytes {
		runtime.GC() // what a sync.Pool holds goes only with the second collection
		debug.FreeOSMemory()
	}
}
