package checkpoint

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"magi/internal/testkit/gittest"
)

// cpuTime is what this process and its git have used.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for a wrong who
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func reportCPU(b *testing.B, start time.Duration) {
	b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s/op")
}

func BenchmarkCheckpoint200Files(b *testing.B) { benchmarkTurns(b, 200) }
func BenchmarkCheckpoint50kFiles(b *testing.B) { benchmarkTurns(b, 50_000) }

// benchmarkTurns measures all that a host does to record a turn, in a repository of so many files.
func benchmarkTurns(b *testing.B, count int) {
	all := files{}
	for i := range count {
		all[fmt.Sprintf("pkg%d/dir%d/file%d.go", i/1000, i/20, i)] = strings.Repeat(fmt.Sprintln("// line", i), 100)
	}
	w := newWorld(gittest.New(b, all).Age().Commit("first"))
	w.Git("repack", "-adq", "--window=0")
	s := w.session()
	b.Run("first", func(b *testing.B) {
		start := cpuTime()
		for b.Loop() {
			b.StopTimer()
			w.Must(os.RemoveAll(w.home.CheckpointDir()))
			b.StartTimer()
			_, err := s.Before(b.Context())
			w.Must(err)
		}
		reportCPU(b, start)
		size := 0
		for _, content := range w.At(w.home.CheckpointDir()).Read() {
			size += len(content)
		}
		b.ReportMetric(float64(size)/1e6, "MB")
	})
	change := func() files { return files{"pkg0/dir0/file0.go": rand.Text()} }
	for _, turn := range []struct {
		name string
		work func()
	}{
		{"command", func() { s.command(func() { s.Write(change()) }) }},
		{"edit", func() { s.edit(change()) }},
	} {
		b.Run(turn.name, func(b *testing.B) {
			start := cpuTime()
			for b.Loop() {
				s.run(turn.work)
			}
			reportCPU(b, start)
		})
	}
}
