//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

const (
	// firstPrompt takes four seconds to type, at typingPace.
	firstPrompt = "please look at the retry loop and fix it"
	typingPace  = 100 * time.Millisecond
	// laterPrompts is how many are timed in each window.
	laterPrompts = 3
	// streamTime makes every stream last as long as the usual answer at 500 chunks a second.
	streamTime   = answerSize / chunkBytes * chunkPace
	projectFiles = 200
)

// beside measures each agent through magi and in its own terminal, in turn.
func (b bench) beside() error {
	var results table
	for range b.runs {
		for _, c := range contenders[1:] {
			through := c
			through.name, through.argv = c.name+" through magi", []string{"magi", "-m", c.agent.Provider + "/" + c.agent.Model}
			for _, c := range []contender{through, c} {
				record := func(row string, sample float64) { results.add(row, c.name, sample) }
				work := func(t *trial) { c.work(t, record) }
				err := b.try(c.agent, work)
				if err != nil && c.argv[0] != "magi" { // OpenCode's terminal now and then takes no keys after its launch
					fmt.Fprintf(os.Stderr, "%s is tried again after: %v\n", c.name, err)
					err = b.try(c.agent, work)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
	}
	fmt.Println(&results)
	return nil
}

// work opens a new window for each rate of streaming, after one that fills the caches.
func (c contender) work(t *trial, record func(row string, sample float64)) {
	c.prepare(t)
	t.makeProject()
	w, _ := launch(t, c.argv)
	time.Sleep(settleTime)
	t.timePrompt(w, "hello")
	for _, rate := range []int{500, 50} {
		t.endPrograms()
		w, _ = launch(t, c.argv)
		record("First prompt, ms", t.timePrompt(w, firstPrompt))
		for range laterPrompts {
			record("Later prompts, ms", t.timePrompt(w, "go on"))
		}
		t.timeStream(w, rate, func(row string, sample float64) { record(fmt.Sprintf("%d chunks a second: %s", rate, row), sample) })
	}
}

// makeProject makes the folder a repository, so that magi takes checkpoints.
func (t *trial) makeProject() {
	for i := range projectFiles {
		t.check(os.WriteFile(filepath.Join(t.Dir, fmt.Sprintf("file%d.go", i)), fmt.Appendf(nil, codeBlock.section, i), 0o600))
	}
	for _, args := range []string{"init -q", "add .", "-c user.name=bench -c user.email=bench@localhost commit -qm start"} {
		t.check(t.command(append([]string{"git"}, strings.Fields(args)...)...).Run())
	}
}

// submit types a prompt as a person would. It returns the milliseconds from Enter until the model has the request.
func (t *trial) submit(w *terminal.Terminal, prompt string) float64 {
	for _, key := range prompt {
		w.Type(string(key))
		time.Sleep(typingPace)
	}
	time.Sleep(enterDelay)
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	next, start := len(t.model.Requests()), time.Now()
	w.Type(terminal.Enter)
	if _, err := t.model.Await(ctx, next); err != nil {
		t.Fatalf("%v; the screen is:\n%s", err, w.Text())
	}
	return ms(time.Since(start))
}

// timePrompt is submit for a prompt with a short answer, which it waits for.
func (t *trial) timePrompt(w *terminal.Terminal, prompt string) float64 {
	answer := fmt.Sprintf("Answer%d.", len(t.model.Requests()))
	t.model.Script(modelserver.Text(answer))
	took := t.submit(w, prompt)
	w.See(answer)
	time.Sleep(enterDelay)
	return took
}

// timeStream measures from the model's request until the answer and the keys typed meanwhile are drawn.
func (t *trial) timeStream(w *terminal.Terminal, rate int, record func(row string, sample float64)) {
	pace := time.Second / time.Duration(rate)
	sent := t.stream(markdown.chunks(int(streamTime/pace)*chunkBytes), pace)
	t.submit(w, "go")
	ours := func() family { return descendants().running(t.Program("magi")) }
	cpu, ourCPU, written := descendants().cpu(), ours().cpu(), len(w.See().Output)
	echoes, lag := typeAlong(w, sent.Reached())
	record("CPU, s", (descendants().cpu() - cpu).Seconds())
	if len(ours()) > 0 {
		record("of that magi's own, s", (ours().cpu() - ourCPU).Seconds())
	}
	record("written to the terminal, KB", float64(len(w.See().Output)-written)/1000)
	record("key echo, p99 ms", percentile(echoes, 99))
	record("last chunk until drawn, ms", lag)
}
