package modelapi

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// endless is a socket that always has so many bytes waiting.
type endless struct {
	net.Conn
	waiting int
}

func (e endless) Read(p []byte) (int, error) { return min(len(p), e.waiting), nil }

func TestOnlyATrickleIsMadeToWait(t *testing.T) {
	const reads, buffer = 100, 4096
	for waiting, want := range map[int]time.Duration{16: (reads - 1 - readBurst) * readInterval, 1 << 20: 0} {
		synctest.Test(t, func(t *testing.T) {
			dial := paceReads(func(context.Context, string, string) (net.Conn, error) { return endless{waiting: waiting}, nil })
			conn, _ := dial(t.Context(), "", "")
			start := time.Now()
			for range reads {
				_, _ = conn.Read(make([]byte, buffer))
			}
			if got := time.Since(start).Round(time.Millisecond); got != want {
				t.Errorf("with %d bytes waiting, the reads took %v on the fake clock, want %v", waiting, got, want)
			}
		})
	}
}
