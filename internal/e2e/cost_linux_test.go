package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// hostCost returns the CPU seconds and the resident megabytes of the one host.
func hostCost(b *testing.B, m *magitest.Magi) (cpu, memory float64) {
	const userTime, systemTime, resident, ticksPerSecond = 11, 12, 21, 100
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", m.HostPids()[0]))
	check(b, err)
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	number := func(i int) float64 {
		n, err := strconv.ParseFloat(fields[i], 64)
		check(b, err)
		return n
	}
	return (number(userTime) + number(systemTime)) / ticksPerSecond, number(resident) * float64(os.Getpagesize()) / 1e6
}

func BenchmarkStartingTasks(b *testing.B) {
	const callsPerReply = 50
	for _, tasks := range []int{50, 500} {
		b.Run(strconv.Itoa(tasks), func(b *testing.B) {
			m := magitest.New(b, agents.Builtin)
			s := autoSession(m)
			for b.Loop() {
				for range tasks / callsPerReply {
					var calls []ms.Call
					for range callsPerReply {
						calls = append(calls, ms.BackgroundShell("exec "+string(newSleeper())))
					}
					m.Model.Script(ms.Calls(calls...))
				}
				m.Model.Script(ms.Text("Started."))
				before, _ := hostCost(b, m)
				s.Turn("start them")
				after, _ := hostCost(b, m)
				b.ReportMetric(after-before, "host-cpu-s")
				s.Stop()
			}
		})
	}
}

func BenchmarkMemoryAfterAHugeLine(b *testing.B) {
	const lineBytes, settled = 70 << 20, 5 * time.Second
	for b.Loop() {
		m, idle := magitest.New(b), newSleeper()
		line := m.WriteFile("line", `{"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"`+
			strings.Repeat("x", lineBytes)+"\"}]}}"+strings.Repeat("\n", 1<<20)) // cat ends only once the line is dealt with
		program := filepath.Join(m.Root, "loud")
		writeScript(b, program, fmt.Sprintf(`[ "$PWD" = %q ] && cat %q && exec %s`, m.Dir, line, idle))
		m.WriteConfig(fmt.Sprintf("[providers.loud]\ntype = 'claude'\ncommand = %q\n", program))
		s := m.Session()
		s.Choose("demo", "", "")
		selectUnchecked(b, m, s.ID, "loud")
		s.Prompt("print it")
		awaitAlive(m, idle)
		magitest.Call(s, agentproto.SessionRename, agentproto.RenameParams{SessionID: s.ID, Title: "as the line's own event would"})
		time.Sleep(settled)
		_, memory := hostCost(b, m)
		b.ReportMetric(memory, "host-MB")
	}
}
