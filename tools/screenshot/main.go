// Command screenshot draws the real interface as an SVG. It runs the given magi
// on a pty with the built-in agent, and scripts only the model.
//
//	go run ./tools/screenshot bin/magi docs/screen.svg
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

const columns, rows = 116, 39

func main() {
	var s script
	if len(os.Args) != 3 {
		s.Fatalf("usage: screenshot MAGI OUT.svg")
	}
	binary, err := filepath.Abs(os.Args[1])
	s.check(err)
	s.check(os.WriteFile(os.Args[2], []byte(svg(s.play(binary).Cells())), 0o644))
	s.cleanUp()
}

const retry = `package upload

func send(req *http.Request, body []byte) error {
	req.Body = io.NopCloser(bytes.NewReader(body))
	return retry(3, func() error {
		return post(req)
	})
}
`

// The project that the scene is set in, with stand-ins for its tools.
var files = map[string]string{
	"upload/retry.go": retry,
	"scripts/dev":     "#!/bin/sh\necho 'ready on localhost:3000'\nsleep 600\n",
	"scripts/test":    "#!/bin/sh\nsleep 1\necho '--- FAIL: TestUploadRetries: got 0 bytes, want 512'\nexit 1\n",
}

func (s *script) play(binary string) *terminal.Terminal {
	usage := ms.Usage{Input: 43000, Output: 400}
	model := ms.Start(s,
		ms.Calls(ms.BackgroundShell("scripts/dev")),
		ms.Calls(ms.Shell("scripts/test upload -count=50")),
		ms.Calls(ms.Read("upload/retry.go")),
		ms.Text("The body is a **reader**, so the first attempt drains it and every retry sends nothing. ",
			"`send` has to make a new one each time.").ThenCalls(ms.Edit("upload/retry.go",
			"\treq.Body = io.NopCloser(bytes.NewReader(body))\n\treturn retry(3, func() error {\n",
			"\treturn retry(3, func() error {\n\t\treq.Body = io.NopCloser(bytes.NewReader(body))\n")),
		ms.Calls(ms.Shell("scripts/test upload -count=500")).WithUsage(usage))
	box := agents.New(s, model.URL)
	project, state := filepath.Join(box.Home, "src", "shop"), filepath.Join(box.Root, "state")
	for name, content := range files {
		s.write(filepath.Join(project, name), content)
	}
	s.write(filepath.Join(state, "config.toml"), fmt.Sprintf(
		"model = \"local/coder\"\n[providers.local]\ntype = \"openai\"\nbase_url = \"%s/v1\"\nmodels = [\"coder\"]\ncontext_window = 128000\n", model.URL))
	magi := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(context.Background(), binary, args...)
		cmd.Dir, cmd.Env = project, append(slices.Clone(box.Env), "MAGI_HOME="+state, "TERM=xterm-256color")
		return cmd
	}

	w := terminal.Start(s, magi("--mode", "edits"), columns, rows)
	s.Cleanup(func() {
		w.Type(terminal.Ctrl('c'))
		w.See("Stopped")
		w.Type(terminal.Ctrl('d'))
		w.Wait()
	})
	w.See("local/coder")
	w.Type("The upload test fails one run in ten. Find out why.", terminal.Enter, "/rename fix the flaky upload test", terminal.Enter)
	for _, command := range []string{"scripts/dev", "-count=50"} {
		w.See("Run this command?", command, "enter confirm")
		w.Type(terminal.Enter)
		w.Gone("enter confirm")
	}
	w.See("-count=500", "localhost:3000", "enter confirm")
	return w
}

// script stands in for the test that the test kit expects.
type script struct{ cleanups []func() }

func (s *script) Helper()          {}
func (s *script) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *script) Errorf(format string, args ...any) { s.Fatalf(format, args...) }

func (s *script) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "screenshot: "+format+"\n", args...)
	s.cleanUp()
	os.Exit(1)
}

func (s *script) cleanUp() {
	for len(s.cleanups) > 0 {
		last := s.cleanups[len(s.cleanups)-1]
		s.cleanups = s.cleanups[:len(s.cleanups)-1]
		last()
	}
}

func (s *script) check(err error) {
	if err != nil {
		s.Fatalf("%v", err)
	}
}

func (s *script) write(path, content string) {
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(path, []byte(content), 0o700))
}
