package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/claudefile"
	"magi/internal/testkit/magitest"
)

func longConversation(folder string, size int) *claudefile.File {
	file, output := claudefile.New(folder), strings.Repeat("ok  \texample/package\t0.123s \"cached\"\n", 120)
	for turn := 0; file.Len() < size; turn++ {
		file.Prompt(fmt.Sprint("run the tests, time ", turn))
		for call := range 8 {
			file.Answer(strings.Repeat("I will look at that next. ", 10))
			file.Call(fmt.Sprint(turn, "-", call), "go test ./...")
			file.Result(fmt.Sprint(turn, "-", call), output)
		}
		file.Answer("All pass.")
	}
	return file
}

func BenchmarkListAThousandOfClaudeCodes(b *testing.B) {
	m := magitest.New(b, agents.Builtin)
	file := longConversation(m.Dir, 200<<10)
	for range 1000 {
		file.ID = claudefile.New("").ID
		keep(b, m, file)
	}
	for b.Loop() {
		if n := len(slices.Collect(strings.Lines(m.Output("import", "--json")))); n != 1000 {
			b.Fatalf("%d are listed", n)
		}
	}
}

// backendPeak returns the most megabytes that the one backend has held.
func backendPeak(b *testing.B) float64 {
	all := magitest.Processes()
	i := slices.IndexFunc(all, func(p magitest.Process) bool { return p.Parent == os.Getpid() && strings.Contains(p.Command, " serve") })
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", all[i].Pid))
	check(b, err)
	var kibibytes float64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kibibytes)
	check(b, err)
	return kibibytes * 1024 / 1e6
}

func BenchmarkImport50MB(b *testing.B) {
	m := magitest.New(b, agents.Builtin)
	file := longConversation(m.Dir, 50<<20)
	keep(b, m, file)
	c := m.Connect()
	for b.Loop() {
		b.StopTimer()
		file.ID = claudefile.New("").ID
		keep(b, m, file)
		b.StartTimer()
		magitest.Call(c, agentproto.NativeImport, agentproto.NativeRef{Provider: "claude", NativeID: file.ID})
	}
	b.ReportMetric(backendPeak(b), "peak-MB")
}
