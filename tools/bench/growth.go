//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

// answers streams each shape at two sizes. It runs once, as the larger takes a minute.
func (b bench) answers() error {
	var results table
	for _, s := range []shape{markdown, codeBlock, oneLine} {
		for _, size := range []int{answerSize, 10 * answerSize} {
			err := b.try(agents.Builtin, func(t *trial) {
				w := t.startMagi(agents.Builtin)
				t.turn(w, "Ready.")
				chunks := s.chunks(size)
				t.stream(chunks, chunkPace)
				before := descendants().cpu()
				w.Type("go", terminal.Enter)
				time.Sleep(time.Duration(len(chunks)) * chunkPace)
				w.Until("the answer's end", func(s terminal.Screen) bool { return s.Has(endMark) && !s.Has(working) })
				results.add(s.name, fmt.Sprintf("%d KB, CPU s", size/1000), (descendants().cpu() - before).Seconds())
			})
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
		results.add(s.name, "Ratio", results.median(s.name, results.columns[1])/results.median(s.name, results.columns[0]))
	}
	fmt.Println(&results)
	return nil
}

// endurance looks for what piles up: in a command's output, and over many turns.
func (b bench) endurance() error {
	var floods, turns table
	for _, megabytes := range []int{100, 1000} {
		err := b.try(agents.Builtin, func(t *trial) {
			b.flood(t, megabytes, func(row string, sample float64) { floods.add(row, fmt.Sprintf("%d MB printed", megabytes), sample) })
		})
		if err != nil {
			return err
		}
	}
	fmt.Println(&floods)
	if err := b.try(agents.Builtin, func(t *trial) { b.manyTurns(t, &turns) }); err != nil {
		return err
	}
	fmt.Println(&turns)
	return nil
}

func (b bench) flood(t *trial, megabytes int, record func(row string, sample float64)) {
	const printing = "yes 'a line of a build log, of the usual length, that says nothing new'"
	w := t.startMagi(agents.Builtin)
	t.turn(w, "Ready.")
	t.model.Script(modelserver.Calls(modelserver.Shell(fmt.Sprintf("%s | head -c %d000000", printing, megabytes))))
	start := time.Now()
	record("Peak memory, MB", peakMemory(descendants, func() { t.turn(w, "Printed.") }))
	record("Time, s", time.Since(start).Seconds())
	record("All of magi's files, MB", t.stored())
	for range b.runs {
		record("Stop while it prints, ms", ms(t.stop(w, printing)))
	}
}

func (b bench) manyTurns(t *trial, results *table) {
	w := t.startMagi(agents.Builtin)
	done := 0
	for _, count := range []int{10, 100, 1000} {
		column := fmt.Sprintf("After %d turns", count)
		var took []float64
		for ; done < count; done++ {
			start := time.Now()
			t.turn(w, fmt.Sprintf("This is answer %d.", done))
			took = append(took, ms(time.Since(start)))
		}
		results.add("Memory, MB", column, descendants().memory())
		results.add("Enter until a short answer has ended, ms", column, percentile(took[len(took)-10:], 50))
		results.add("All of magi's files, MB", column, t.stored())
		for range b.runs {
			results.add("Stop, ms", column, ms(t.stop(w, "sleep 600")))
		}
	}
}

// stop has the agent run a command for a second, and returns how long after Ctrl+C the screen says
// that it is stopped.
func (t *trial) stop(w *terminal.Terminal, command string) time.Duration {
	t.model.Script(modelserver.Calls(modelserver.Shell(command)))
	mark := fmt.Sprintf("run-%d", len(t.model.Requests()))
	w.Type(mark, terminal.Enter)
	w.See(mark, working)
	time.Sleep(time.Second)
	start := time.Now()
	w.Type(terminal.Ctrl('c'))
	w.Until("Stopped", func(s terminal.Screen) bool {
		_, since, _ := strings.Cut(s.Text, mark)
		return strings.Contains(since, "Stopped") && !s.Has("Stopping")
	})
	return time.Since(start)
}

// stored returns the size of magi's state folder in MB.
func (t *trial) stored() (mb float64) {
	t.check(filepath.WalkDir(t.home.StateDir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil { // else it has just been removed
			mb += float64(info.Size()) / 1e6
		}
		return nil
	}))
	return mb
}
