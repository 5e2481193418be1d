package drivertest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/standin"
)

// Recording is set by the flag -record.
var Recording = flag.Bool("record", false, "write what the real agent says to testdata, for the tests that keep it")

// StandIn has the test run on the real program if it is Live, and otherwise on
// a recording of both sides. Call it before the agent starts.
func (c *Trial) StandIn() {
	file := filepath.Join("testdata", strings.TrimPrefix(c.t.Name(), "Test")+".jsonl")
	config := standin.Config{
		Link: c.Program(c.subject.Program), Root: c.Root, Project: c.Dir,
		Names: map[string]string{c.Model.URL: "$MODEL"}, Fail: func(err error) { c.t.Error(err) },
	}
	standIn, err := standin.For(c.subject, config, file, file)
	c.Check(err)
	c.Env = append(c.Env, standIn.Env...)
	c.t.Cleanup(func() {
		standIn.Finish()
		c.Stop()
		standIn.Close()
		if *Recording && agents.Live && !c.t.Failed() {
			c.Check(standIn.Save(file, false))
		}
	})
}

// Record saves, under the flag -record, those of the agent's lines that keep
// accepts, for Frames to read. Call it before the agent starts.
func (c *Trial) Record(name string, keep func(line string) bool) {
	if !*Recording {
		return
	}
	wrapper, copied := filepath.Join(c.Root, "recorder"), filepath.Join(c.Root, "frames")
	c.WriteFile(wrapper, fmt.Sprintf("#!/bin/bash\nexec %s \"$@\" > >(tee -a %s)\n", c.Program(c.Spec.Command), copied))
	c.Spec.Command = wrapper
	c.t.Cleanup(func() {
		c.Stop()
		frames, err := os.ReadFile(copied)
		c.Check(err)
		var kept strings.Builder
		for line := range strings.Lines(string(frames)) {
			if keep(line) {
				kept.WriteString(line)
			}
		}
		text := strings.NewReplacer(c.Root[1:], "sandbox", strings.ReplaceAll(c.Root, "/", "-"), "-sandbox").Replace(kept.String())
		c.Check(os.MkdirAll("testdata", 0o755))
		c.Check(os.WriteFile(filepath.Join("testdata", name+".jsonl"), []byte(text), 0o644))
	})
}

// Frames returns a recording, in which the sandbox is /sandbox.
func Frames(tb testing.TB, name string) []byte {
	tb.Helper()
	frames, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	if err != nil {
		tb.Fatal(err)
	}
	return frames
}
