package desktop

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// awayAfter is how long without a key means that the person has looked away, when
// tmux is not told of the focus.
const awayAfter = 30 * time.Second

// InTmux reports whether magi runs in a pane of tmux. As installed, that passes
// on neither a notification, nor a copy, nor the loss of focus.
func InTmux() bool { return os.Getenv("TMUX") != "" }

// A Client is a terminal that is attached to magi's tmux session.
type Client struct {
	tty string
	// Watching is set if the person seems to be looking at magi's pane.
	Watching bool
}

// Clients asks tmux for them.
func Clients(ctx context.Context) (clients []Client, _ error) {
	pane := os.Getenv("TMUX_PANE")
	out, err := command(ctx, "tmux", "list-clients", "-t", pane, "-F", "#{client_tty} #{pane_id} #{client_activity} #{focus-events}").Output()
	for line := range strings.Lines(string(out)) {
		var c Client
		var shown string
		var lastKey, knowsFocus int64
		if _, err := fmt.Sscan(line, &c.tty, &shown, &lastKey, &knowsFocus); err == nil {
			c.Watching = shown == pane && (knowsFocus == 1 || time.Since(time.Unix(lastKey, 0)) < awayAfter)
			clients = append(clients, c)
		}
	}
	return clients, err
}

// Send writes a short control sequence to the terminal, past tmux.
func (c Client) Send(sequence string) error {
	tty, err := os.OpenFile(c.tty, os.O_WRONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer tty.Close()
	_ = tty.SetWriteDeadline(time.Now().Add(time.Second)) // where it cannot be set, the write does not wait
	_, err = tty.WriteString(sequence)
	return err
}

// CopyThroughTmux puts text in tmux's buffer, and has tmux pass it to the terminal.
func CopyThroughTmux(ctx context.Context, text string) error {
	cmd := command(ctx, "tmux", "load-buffer", "-w", "-")
	cmd.Stdin = strings.NewReader(text)
	return cmd.Run()
}
