package acp

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

//go:embed hook.sh
var hookScript []byte

const (
	// hookCommand runs the script, and refuses the call if it cannot.
	hookCommand  = `sh "$MAGI_HOOK" || exit 2`
	hookVariable = "MAGI_HOOK"
	// hookSeconds is as long as a timer in JavaScript can run. An agent lets the call through after it.
	hookSeconds = 2_000_000
)

// A hook brings magi the calls that an agent's own hook is told of. The script
// names each on a FIFO in a private folder, and waits on another for the answer.
type hook struct {
	dir     string
	calls   *os.File
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// startHook passes each call to judge, whose error refuses it. Its folder is not
// in magi's state, where a FIFO would hang any program that reads all the files.
func startHook(judge func(ctx context.Context, call []byte) error) (*hook, error) {
	dir, err := os.MkdirTemp("", "magi-hook-")
	if err != nil {
		return nil, fmt.Errorf("set up magi's hook: %w", err)
	}
	h := &hook{dir: dir}
	calls := filepath.Join(dir, "calls")
	err = errors.Join(os.WriteFile(h.script(), hookScript, 0o600), syscall.Mkfifo(calls, 0o600))
	if err == nil {
		h.calls, err = os.OpenFile(calls, os.O_RDWR, 0) // as a writer too, so that it never ends
	}
	if err != nil {
		return nil, fmt.Errorf("set up magi's hook: %w", errors.Join(err, os.RemoveAll(dir)))
	}
	ctx, cancel := context.WithCancel(context.Background())
	h.cancel = cancel
	h.running.Go(func() {
		for names := bufio.NewScanner(h.calls); names.Scan() && ctx.Err() == nil; {
			path := filepath.Join(h.dir, filepath.Base(names.Text()))
			h.running.Go(func() { answerHook(ctx, path, judge) })
		}
	})
	return h, nil
}

func answerHook(ctx context.Context, path string, judge func(context.Context, []byte) error) {
	call, err := os.ReadFile(path + ".call")
	if err == nil {
		err = judge(ctx, call)
	}
	answer := ""
	if err != nil {
		answer = strings.Join(strings.Fields(err.Error()), " ")
	}
	fifo, err := os.OpenFile(path+".answer", os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil { // the script has been killed
		return
	}
	defer fifo.Close()
	_, _ = fmt.Fprintf(fifo, "%.1000s\n", answer)
}

func (h *hook) script() string { return filepath.Join(h.dir, "hook.sh") }

// env is the variable that hookCommand needs.
func (h *hook) env() string { return hookVariable + "=" + h.script() }

func (h *hook) close() {
	if h == nil {
		return
	}
	h.cancel()
	_, _ = h.calls.WriteString("\n") // on macOS, closing a FIFO does not end a read
	h.running.Wait()
	_ = h.calls.Close()
	_ = os.RemoveAll(h.dir)
}
