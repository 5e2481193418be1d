package tui_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

// Both benchmarks include the time that the terminal emulator takes.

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

func BenchmarkKeyEchoWhileStreaming(b *testing.B) {
	const paragraph = "Some **bold** text with `code`, long enough to wrap once in a window of the usual width, and then a list.\n\n- one\n- two\n\n"
	m := magitest.New(b, agents.Builtin)
	m.Model.Script(ms.Text(ms.Split(strings.Repeat(paragraph, 10000), 16)...).Paced(2 * time.Millisecond))
	w := terminal.Start(b, m.Command("go"), 120, 40)
	w.See("Some bold text")
	var times []time.Duration
	keys := time.NewTicker(50 * time.Millisecond)
	defer keys.Stop()
	for b.Loop() {
		<-keys.C
		letter := string(rune('A' + len(times)%26))
		start := time.Now()
		w.Type(terminal.Backspace, letter)
		w.See("│ › " + letter)
		times = append(times, time.Since(start))
	}
	reportTimes(b, times)
}
