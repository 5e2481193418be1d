package tui_test

import (
	"slices"
	"testing"
	"time"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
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

// BenchmarkOpenADiff is from Enter on /diff until the first line of code is drawn, with git's work.
// A long patch is then still being read; whole-ms is until that is over.
func BenchmarkOpenADiff(b *testing.B) {
	for name, script := range map[string]string{
		"5MB":       `seq -f 'line %030.0f of a long file' 100000 >f1`,
		"1000files": `for i in $(seq 1000); do seq -f 'line %.0f' 20 >f$i; done`,
	} {
		b.Run(name, func(b *testing.B) {
			m := magitest.New(b, agents.Builtin)
			m.Git("init")
			m.Model.Script(ms.Calls(ms.Shell(script)), ms.Text("Made."))
			w := terminal.Start(b, m.Command("--mode", "auto", "go"), 120, 40)
			w.See("Changed 1")
			var times, whole []time.Duration
			for b.Loop() {
				w.Type("/diff")
				w.See("│ › /diff")
				start := time.Now()
				w.Type(enter)
				w.See("1 + line")
				times = append(times, time.Since(start))
				w.Until("the whole patch", func(s terminal.Screen) bool { return s.Has("esc close") && !s.Has("reading the rest") })
				whole = append(whole, time.Since(start))
				w.Type(esc)
			}
			reportTimes(b, times)
			slices.Sort(whole)
			b.ReportMetric(whole[len(whole)/2].Seconds()*1000, "whole-ms")
		})
	}
}
