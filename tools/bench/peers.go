//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"magi/internal/testkit/terminal"
)

const (
	// No program shows these letters unless they are typed.
	launchKey, streamKey = "Z", "X"
	// launches is how many a run times, after one that fills the caches.
	launches = 3
	// rawPoll paces the wait for a program to take the terminal.
	rawPoll = 500 * time.Microsecond
	// retypeInterval repeats the first key, since some programs drop what comes early.
	retypeInterval = 20 * time.Millisecond
	keyInterval    = 50 * time.Millisecond
	idleTime       = 5 * time.Second
	// requestTimeout bounds the wait for a prompt to reach the model.
	requestTimeout = time.Minute
)

// peers takes the contenders in turn within each run, so that a change in the machine's load meets them all.
func (b bench) peers() error {
	var results table
	all := withCrush(contenders)
	for range b.runs {
		for _, c := range all {
			record := func(row string, sample float64) { results.add(row, c.name, sample) }
			if err := b.try(c.agent, func(t *trial) { c.measure(t, record) }); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	for _, row := range results.rows {
		var peers []float64
		for _, c := range all[1:] {
			peers = append(peers, results.median(row, c.name))
		}
		if best := slices.Min(peers); best > 0 {
			results.add(row, "magi / best peer", results.median(row, "magi")/best)
		}
	}
	fmt.Println(&results)
	return nil
}

func (c contender) measure(t *trial, record func(row string, sample float64)) {
	c.prepare(t)
	w, _ := launch(t, c.argv)
	time.Sleep(settleTime)
	for range launches {
		t.endPrograms()
		var took time.Duration
		w, took = launch(t, c.argv)
		record("Launch until a typed key is drawn, ms", ms(took))
	}

	time.Sleep(settleTime)
	record("Idle memory, MB", descendants().memory())
	idle(record, "Idle")

	sent := t.stream(markdown.chunks(answerSize), chunkPace)
	w.Type("go")
	time.Sleep(enterDelay)
	before := descendants().cpu()
	var echoes []float64
	var lag float64
	peak := peakMemory(descendants, func() {
		w.Type(terminal.Enter)
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		defer cancel()
		if _, err := t.model.Await(ctx, 0); err != nil {
			t.Fatalf("%v; the screen is:\n%s", err, w.Text())
		}
		echoes, lag = typeAlong(w, sent.Reached())
	})
	record("Peak memory in the stream, MB", peak)
	record("CPU for the stream, s", (descendants().cpu() - before).Seconds())
	record("Key echo in the stream, median ms", percentile(echoes, 50))
	record("Key echo in the stream, p99 ms", percentile(echoes, 99))
	record("Last chunk until drawn, ms", lag)

	time.Sleep(settleTime)
	record("Memory after the answer, MB", descendants().memory())
	idle(record, "After the answer,")
}

// launch returns a running program, and how long it took to draw a key. None is typed while the
// terminal itself would echo it.
func launch(t *trial, argv []string) (*terminal.Terminal, time.Duration) {
	start := time.Now()
	w := t.start(argv...)
	drawn := make(chan struct{})
	var typing sync.WaitGroup
	defer typing.Wait()
	defer close(drawn)
	typing.Go(func() {
		for wait := rawPoll; ; {
			select {
			case <-drawn:
				return
			case <-time.After(wait):
			}
			if w.Raw() {
				w.Type(launchKey)
				wait = retypeInterval
			}
		}
	})
	w.See(launchKey)
	return w, time.Since(start)
}

func idle(record func(row string, sample float64), when string) {
	f := descendants()
	cpu, before := f.cpu(), f.sleeps()
	time.Sleep(idleTime)
	f = descendants()
	record(when+" CPU, %", 100*(f.cpu()-cpu).Seconds()/idleTime.Seconds())
	wakeUps := 0
	for thread, count := range f.sleeps() {
		wakeUps += count - before[thread]
	}
	record(when+" wake-ups a second", float64(wakeUps)/idleTime.Seconds())
}

// typeAlong types at a steady pace, whether or not the keys show, until the last chunk is sent. It
// returns how many milliseconds each key took to be drawn, and that chunk.
func typeAlong(w *terminal.Terminal, sent <-chan struct{}) (echoes []float64, lag float64) {
	var typed, drawn []time.Time
	var sentAt, endAt time.Time
	var typing sync.WaitGroup
	typing.Go(func() {
		keys := time.NewTicker(keyInterval)
		defer keys.Stop()
		for {
			select {
			case <-keys.C:
				typed = append(typed, time.Now())
				w.Type(streamKey)
			case <-sent:
				sentAt = time.Now()
				return
			}
		}
	})
	look := func(s terminal.Screen) {
		now := time.Now()
		for range strings.Count(s.Text, streamKey) - len(drawn) {
			drawn = append(drawn, now)
		}
		if endAt.IsZero() && s.Has(endMark) {
			endAt = now
		}
	}
	_, ended := w.Await(func(s terminal.Screen) bool { look(s); return !endAt.IsZero() })
	typing.Wait()
	w.Await(func(s terminal.Screen) bool { look(s); return len(drawn) >= len(typed) })
	for i, at := range typed {
		switch {
		case i >= len(drawn):
			echoes = append(echoes, never)
		case drawn[i].Before(at):
			panic(failure{fmt.Errorf("the screen shows an %s that was not typed:\n%s", streamKey, w.Text())})
		default:
			echoes = append(echoes, ms(drawn[i].Sub(at)))
		}
	}
	if !ended {
		return echoes, never
	}
	return echoes, ms(endAt.Sub(sentAt))
}
