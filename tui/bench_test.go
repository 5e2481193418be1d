package tui_test

import (
	"slices"
	"testing"
	"time"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	"magi/internal/testkit/terminal"
)

// Times include what the terminal emulator takes.

func reportTimes(b *testing.B, times []time.Duration) {
	b.Helper()
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

func BenchmarkLaunchUntilAKeyIsDrawn(b *testing.B) {
	m := magitest.New(b, agents.Builtin)
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		w := terminal.Start(b, m.Command(), 120, 40)
		w.Type("z")
		w.See("› z")
		times = append(times, time.Since(start))
		w.Type(terminal.Backspace, ctrl('d'))
		w.Wait()
		w.Close()
	}
	reportTimes(b, times)
}
