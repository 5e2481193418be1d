package headless

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"
)

const (
	// typingPause is the silence after which a person is taken to have ended a sentence.
	typingPause = time.Second
	// keyPoll is how soon a wait for a line notices that it is no longer wanted. A read of
	// a terminal cannot be cancelled, and one left behind would take the next answer.
	keyPoll = 50 * time.Millisecond
	// lineBytes is the longest line that a terminal delivers.
	lineBytes = 4096

	ctrlC = 0x03
)

// keyboard reads lines from a terminal.
type keyboard struct{ *os.File }

// attended reports whether file is a terminal that this process may read: as a background
// job it would be suspended.
func attended(file *os.File) bool {
	group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// pressed waits for input, for at most patience.
func (k keyboard) pressed(ctx context.Context, patience time.Duration) (bool, error) {
	for start := time.Now(); ctx.Err() == nil; {
		var set unix.FdSet // macOS cannot poll a terminal
		set.Set(int(k.Fd()))
		n, err := unix.Select(int(k.Fd())+1, &set, nil, nil, new(unix.NsecToTimeval(int64(min(patience, keyPoll)))))
		if !errors.Is(err, unix.EINTR) && (err != nil || n > 0 || time.Since(start) >= patience) {
			return n > 0, err
		}
	}
	return false, ctx.Err()
}

// dropTyped discards what was typed ahead, and whatever follows it until a pause: the end
// of a sentence must not answer a question that its writer has not seen.
func (k keyboard) dropTyped(ctx context.Context) (dropped bool, err error) {
	modes, err := term.MakeRaw(k.Fd()) // or half a line could not be seen
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, term.Restore(k.Fd(), modes)) }()
	keys := make([]byte, lineBytes)
	for patience := time.Duration(0); ; patience = typingPause {
		if pressed, err := k.pressed(ctx, patience); !pressed {
			return dropped, err
		}
		n, err := k.Read(keys)
		if dropped = true; err != nil {
			return dropped, err
		}
		if bytes.IndexByte(keys[:n], ctrlC) >= 0 { // a raw terminal sends no signal
			_ = unix.Kill(os.Getpid(), unix.SIGINT) // to itself, it cannot fail
		}
	}
}

func (k keyboard) readLine(ctx context.Context) (string, error) {
	for {
		if pressed, err := k.pressed(ctx, keyPoll); err != nil {
			return "", err
		} else if pressed {
			line := make([]byte, lineBytes)
			n, err := k.Read(line)
			return strings.TrimSpace(string(line[:n])), err
		}
	}
}
