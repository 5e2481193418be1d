// Package desktop reaches what lies around the terminal: the clipboard, and the
// terminals that show a tmux pane. Its functions run programs, and may be slow.
package desktop

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// The errors of the clipboard.
var (
	ErrRemote    = errors.New("the clipboard is on the other side of ssh")
	ErrNoProgram = errors.New("no clipboard program is installed (wl-clipboard or xclip)")
	ErrNoImage   = errors.New("the clipboard holds no image")
	ErrRefused   = errors.New("the clipboard program reached no desktop")
)

// Each is tried in turn: one for a desktop that is not there fails at once.
var (
	copiers = [][]string{{"pbcopy"}, {"wl-copy"}, {"xclip", "-selection", "clipboard"}, {"xsel", "--clipboard", "--input"}}

	imageReaders = [][]string{
		{"osascript", "-e", "the clipboard as «class PNGf»"},
		{"wl-paste", "--type", "image/png"},
		{"xclip", "-selection", "clipboard", "-target", "image/png", "-out"},
	}
)

func command(ctx context.Context, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...) //nolint:gosec // one of the programs named in this package
	// What serves a Linux clipboard must outlive the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// installed returns those of some programs that can reach the person's clipboard.
func installed(programs [][]string) ([][]string, error) {
	if os.Getenv("SSH_CONNECTION") != "" || os.Getenv("SSH_TTY") != "" {
		return nil, ErrRemote
	}
	programs = slices.DeleteFunc(slices.Clone(programs), func(words []string) bool {
		_, err := exec.LookPath(words[0])
		return err != nil
	})
	if len(programs) == 0 {
		return nil, ErrNoProgram
	}
	return programs, nil
}

// Copy puts text on this machine's clipboard.
func Copy(ctx context.Context, text string) error {
	programs, err := installed(copiers)
	if err != nil {
		return err
	}
	for _, words := range programs {
		cmd := command(ctx, words...)
		cmd.Stdin = strings.NewReader(text)
		if words[0] == "pbcopy" {
			cmd.Env = append(os.Environ(), "LC_ALL=en_US.UTF-8") // or it may read the text as Mac Roman
		}
		if cmd.Run() == nil {
			return nil
		}
	}
	return ErrRefused
}

// Image returns the image on this machine's clipboard, as a PNG file.
func Image(ctx context.Context) ([]byte, error) {
	programs, err := installed(imageReaders)
	if err != nil {
		return nil, err
	}
	for _, words := range programs {
		data, err := command(ctx, words...).Output()
		if digits, ok := bytes.CutPrefix(data, []byte("«data PNGf")); ok { // as AppleScript writes bytes
			data, err = hex.AppendDecode(nil, bytes.TrimRight(digits, "»\n"))
		}
		if err == nil && bytes.HasPrefix(data, []byte("\x89PNG")) {
			return data, nil
		}
	}
	return nil, ErrNoImage
}
