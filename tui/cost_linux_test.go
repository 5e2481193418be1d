package tui_test

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

// These measure the interface's process alone. tools/bench counts all of magi's.

const section = "## Step %[1]d: read the body once\n\n" +
	"The retry loop reads the request's body **twice**, so attempt %[1]d sends nothing and the server answers with an\n" +
	"error that the test takes for a timeout. Keeping the bytes in `payload` mends that, and *costs one copy*.\n\n" +
	"- Read the body before the loop, and close it.\n" +
	"- Make a new reader for each attempt, as [the manual](https://example.com/manual) advises.\n- Give up after %[1]d attempts.\n\n" +
	"```go\nfunc send%[1]d(ctx context.Context, payload []byte) error {\n\tfor attempt := range %[1]d {\n" +
	"\t\tif err := post(ctx, bytes.NewReader(payload)); err == nil {\n\t\t\treturn nil // it went through\n\t\t}\n\t}\n" +
	"\treturn errors.New(\"gave up\")\n}\n```\n\n" +
	"| Attempt | Bytes sent | Result |\n|---|---|---|\n| 1 | %[1]d | timed out |\n| 2 | 0 | refused |\n\n"

// BenchmarkStream is 50 KB of Markdown in 16-byte chunks, 500 a second, while a key is typed every 50 ms.
func BenchmarkStream(b *testing.B) {
	var answer string
	for n := 1; len(answer) < 50_000; n++ {
		answer += fmt.Sprintf(section, n)
	}
	chunks := append(ms.Split(answer, 16), "THE-END")
	m := magitest.New(b, agents.Builtin)
	var cpu, last time.Duration
	var echoes []time.Duration
	frames := 0
	for b.Loop() {
		w := terminal.Start(b, m.Command(), 120, 40)
		w.See("openai/")
		sent := ms.NewGate()
		sent.Open()
		m.Model.Script(ms.Text(chunks...).Paced(2*time.Millisecond).HeldAt(sent, len(chunks)))
		cpu -= cpuTime(b, w.Process())
		w.Type("go", enter)
		echoes = append(echoes, typeUntil(w, sent.Reached())...)
		start := time.Now()
		screen := w.See("THE-END")
		last += time.Since(start)
		frames += bytes.Count(screen.Output, []byte(ansi.SetModeSynchronizedOutput))
		cpu += cpuTime(b, w.Process())
		w.Type(terminal.Backspace, ctrl('d'))
		w.Wait()
	}
	reportTimes(b, echoes)
	b.ReportMetric(float64(frames)/float64(b.N), "frames")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(last.Seconds()*1000/float64(b.N), "last-chunk-ms")
}

// typeUntil returns how long each key took to be drawn.
func typeUntil(w *terminal.Terminal, done <-chan struct{}) (echoes []time.Duration) {
	keys := time.NewTicker(50 * time.Millisecond)
	defer keys.Stop()
	for {
		select {
		case <-done:
			return echoes
		case <-keys.C:
		}
		letter, start := string(rune('A'+len(echoes)%26)), time.Now()
		w.Type(terminal.Backspace, letter)
		w.See("│ › " + letter)
		echoes = append(echoes, time.Since(start))
	}
}

func cpuTime(b *testing.B, p *os.Process) time.Duration {
	b.Helper()
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^p.Pid<<3|2), &used); err != nil { // as clock_getcpuclockid names it
		b.Fatal(err)
	}
	return time.Duration(used.Nano())
}

// BenchmarkMemoryOverTurns gives each turn a prompt of 10 KB, a command and an answer.
func BenchmarkMemoryOverTurns(b *testing.B) {
	m := magitest.New(b, agents.Builtin)
	// The agent compacts, or the model server would have to keep gigabytes of requests.
	m.WriteConfig(fmt.Sprintf("model = 'small/m'\n[providers.small]\ntype = 'openai'\nbase_url = '%s/v1'\nmodels = ['m']\ncontext_window = 16000\n", m.Model.URL))
	for b.Loop() {
		w := window{terminal.Start(b, m.Command("--mode", "auto"), 120, 40), b}
		w.See("small/m")
		for turn := 1; turn <= 1000; turn++ {
			end := fmt.Sprintf("End of turn %d.", turn)
			m.Model.Handle(func(r ms.Request) ms.Reply {
				if len(r.Tools()) > 0 && len(r.Fresh().ToolResults()) == 0 {
					return ms.Calls(ms.Shell("seq 500"))
				}
				return ms.Text(fmt.Sprintf(section, turn), end).WithUsage(ms.Usage{Input: len(r.Body) / 4})
			})
			w.turn(terminal.Paste(strings.Repeat(fmt.Sprintf("prompt %12d\n", turn), 500)), end)
			if turn == 10 || turn == 500 || turn == 1000 {
				b.ReportMetric(privateMB(b, w.Process()), fmt.Sprintf("MB-after-%d", turn))
			}
		}
		w.leave()
	}
	b.ReportMetric(0, "ns/op")
}

func privateMB(b *testing.B, p *os.Process) float64 {
	b.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	kB, _, _ := strings.Cut(rest, "kB")
	n, err := strconv.ParseFloat(strings.TrimSpace(kB), 64)
	if err != nil {
		b.Fatal(err)
	}
	return n / 1000
}
