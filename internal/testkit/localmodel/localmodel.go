// Package localmodel runs the real llama.cpp and Ollama on loopback, with a
// model of a few hundred kilobytes that always says the same thing.
package localmodel

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

const (
	// Model is the model's name on both servers.
	Model = "tiny"

	// startLimit is long because the servers start slowly on a busy machine.
	startLimit   = 2 * time.Minute
	pollInterval = 20 * time.Millisecond
)

// goTemplate is ChatML with tools, for Ollama.
const goTemplate = `{{- if .Tools }}<|im_start|>system
<tools>{{ range .Tools }}
{{ .Function }}{{ end }}
</tools><|im_end|>
{{ end }}
{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}
{{- if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
`

// Call is what a model says to call a tool. Arguments is JSON.
func Call(tool, arguments string) string {
	return fmt.Sprintf("<tool_call>\n{\"name\": %q, \"arguments\": %s}\n</tool_call>", tool, arguments)
}

// LlamaCpp serves a model that always says the text, with a context of so many
// tokens, until the test ends. It returns the server's root, with no /v1.
func LlamaCpp(tb testing.TB, says string, window int) string {
	tb.Helper()
	s := newServer(tb, llamaCpp, says)
	_, port, _ := net.SplitHostPort(s.address)
	s.start("/health", "--model", "model.gguf", "--alias", Model, "--host", "127.0.0.1", "--port", port,
		"--ctx-size", strconv.Itoa(window), "--threads", "1", "--offline")
	return "http://" + s.address
}

// Ollama is LlamaCpp for Ollama, with its own defaults for the context.
func Ollama(tb testing.TB, says string) string {
	tb.Helper()
	s := newServer(tb, ollama, says)
	s.start("/", "serve")
	s.write("Modelfile", []byte("FROM ./model.gguf\nPARAMETER num_thread 1\nTEMPLATE \"\"\""+goTemplate+"\"\"\"\n"))
	if out, err := s.command(tb.Context(), "create", Model).CombinedOutput(); err != nil {
		tb.Fatalf("ollama create: %v\n%s", err, out)
	}
	return "http://" + s.address
}

type server struct {
	testing.TB
	pin
	dir, address string
}

func newServer(tb testing.TB, p pin, says string) server {
	tb.Helper()
	free, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer free.Close()
	s := server{TB: tb, pin: p, dir: tb.TempDir(), address: free.Addr().String()}
	s.write("model.gguf", gguf(says))
	return s
}

func (s server) write(name string, data []byte) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), data, 0o600); err != nil {
		s.Fatal(err)
	}
}

func (s server) command(ctx context.Context, args ...string) *exec.Cmd {
	s.Helper()
	path, err := s.path()
	if err != nil {
		s.Fatal(err)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "OLLAMA_HOST=" + s.address, "OLLAMA_NO_CLOUD=1"}
	// Ollama runs each model in a child.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// start runs a server, and waits until it answers at the path.
func (s server) start(path string, args ...string) {
	s.Helper()
	var log bytes.Buffer
	cmd := s.command(s.Context(), args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		s.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // it ends by being killed
	}()
	s.Cleanup(func() {
		<-ended
		if s.Failed() {
			const tailBytes = 4 << 10
			s.Logf("%s said:\n%s", s.pkg, log.Bytes()[max(0, log.Len()-tailBytes):])
		}
	})
	for limit := time.After(startLimit); !s.answers(path); {
		select {
		case <-ended:
			s.Fatalf("%s ended", s.pkg)
		case <-limit:
			s.Fatalf("%s did not answer within %v", s.pkg, startLimit)
		case <-time.After(pollInterval):
		}
	}
}

func (s server) answers(path string) bool {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+s.address+path, nil)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
