//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/terminal"
)

// drivingTime is how long each stream lasts.
const drivingTime = 4 * time.Second

// numbered matches the word by which each chunk is known, in an agent's frames and on the screen.
var numbered = regexp.MustCompile(`\bn(\d{5})\b`)

// driving measures what magi adds to an agent: the time from the agent writing a piece of text until
// it is drawn, and the CPU and memory of magi's own processes.
func (b bench) driving() error {
	var results table
	for range b.runs {
		for _, c := range contenders[1:3] {
			err := b.try(c.agent, func(t *trial) {
				b.drive(t, c.agent, func(row string, sample float64) { results.add(row, c.name, sample) })
			})
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	fmt.Println(&results)
	return nil
}

func (b bench) drive(t *trial, agent agents.Agent, record func(row string, sample float64)) {
	ours := func() family { return descendants().running(b.magi) }
	written := tap(t, agent)
	w := t.startMagi(agent)
	t.turn(w, "Ready.")
	next := 0
	for _, rate := range []int{50, 500} {
		first := next
		var chunks []string
		for ; len(chunks) < rate*int(drivingTime/time.Second); next++ {
			chunks = append(chunks, fmt.Sprintf("n%05d and more%s", next, map[bool]string{false: " ", true: "\n\n"}[next%20 == 19]))
		}
		t.stream(chunks, time.Second/time.Duration(rate))
		var delays []float64
		before := ours().cpu()
		peak := peakMemory(ours, func() {
			w.Type("go", terminal.Enter)
			w.Until("the answer's end", func(s terminal.Screen) bool {
				now := time.Now()
				for newest := lastNumber(s.Text); first+len(delays) <= newest; {
					at, ok := written.Load(first + len(delays))
					if !ok {
						at = now // the screen was quicker than our copy
					}
					delays = append(delays, ms(now.Sub(at.(time.Time))))
				}
				return len(delays) == len(chunks) && !s.Has(working)
			})
		})
		at := fmt.Sprintf("%d events a second: ", rate)
		record(at+"written until drawn, median ms", percentile(delays, 50))
		record(at+"written until drawn, p99 ms", percentile(delays, 99))
		record(at+"magi's CPU for each, ms", ms(ours().cpu()-before)/float64(len(chunks)))
		record(at+"magi's peak memory, MB", peak)
	}
}

func lastNumber(text string) int {
	matches := numbered.FindAllStringSubmatch(text, -1)
	if len(matches) == 0 {
		return -1
	}
	n, _ := strconv.Atoi(matches[len(matches)-1][1]) // they are digits
	return n
}

// tap has the agent's output copied to us on its way to magi, and returns when each numbered chunk
// was first written.
func tap(t *trial, agent agents.Agent) *sync.Map {
	program, err := agent.Path()
	t.check(err)
	fifo, script := filepath.Join(t.Root, "tap"), filepath.Join(t.Root, "tapped")
	t.check(unix.Mkfifo(fifo, 0o600))
	// tee writes to its stdout first, so our copy is never the later one.
	text := fmt.Sprintf("#!/bin/sh\n{ '%s' \"$@\" 3>&- | tee /dev/fd/3 >'%s'; } 3>&1\n", program, fifo)
	t.check(os.WriteFile(script, []byte(text), 0o700)) //nolint:gosec // it is a program
	t.check(t.Link(agent.Program, script))
	copied, err := os.OpenFile(fifo, os.O_RDWR, 0) // as a writer too, so that it outlasts each agent
	t.check(err)

	var written sync.Map
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines := bufio.NewReader(copied); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			now := time.Now()
			for _, match := range numbered.FindAllString(line, -1) {
				written.LoadOrStore(lastNumber(match), now)
			}
		}
	})
	t.Cleanup(func() { _ = copied.Close(); reading.Wait() })
	return &written
}
