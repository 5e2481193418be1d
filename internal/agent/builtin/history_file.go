package builtin

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"magi/internal/agent"
)

// historyFile is the append-only file of lines that brings a conversation back.
//
// Lines that cannot be written, as on a full disk, wait in memory. Meanwhile the
// file has another name, so that a new agent finds none rather than a part, and
// the host rebuilds the conversation from its log.
type historyFile struct {
	name    string
	file    *os.File
	size    int64 // of the whole lines in the file
	unsaved []byte
}

// openHistoryFile opens the named file, or begins one if name is empty.
func openHistoryFile(dir, name string) (*historyFile, error) {
	flags := os.O_RDWR | os.O_APPEND
	if name == "" {
		name, flags = newHistoryName(), flags|os.O_CREATE|os.O_EXCL
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open the conversation: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(dir, filepath.Base(name)), flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, agent.ErrSessionLost
	}
	if err != nil {
		return nil, fmt.Errorf("open the conversation: %w", err)
	}
	return &historyFile{name: name, file: file}, nil
}

func newHistoryName() string { return "history-" + rand.Text() + ".jsonl" }

// load passes each whole line to take.
func (f *historyFile) load(take func(line []byte) error) error {
	lines := bufio.NewReader(f.file)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return f.file.Truncate(f.size) // a crash may have left half a line
		}
		if err != nil {
			return err
		}
		if err := take(line); err != nil {
			return err
		}
		f.size += int64(len(line))
	}
}

func (f *historyFile) append(line []byte) {
	wasBehind := len(f.unsaved) > 0
	f.unsaved = append(append(f.unsaved, line...), '\n')
	f.flush(wasBehind)
}

// sync is for a power cut. The host's log is the one that must hold.
func (f *historyFile) sync() {
	if len(f.unsaved) > 0 {
		f.flush(true)
	}
	_ = f.file.Sync()
}

func (f *historyFile) flush(wasBehind bool) {
	path := f.file.Name()
	aside := strings.TrimSuffix(path, ".jsonl") + ".stale" // no longer, so it needs no more room
	if _, err := f.file.Write(f.unsaved); err != nil {
		_ = f.file.Truncate(f.size) // else the next line would join a broken one
		if !wasBehind && os.Rename(path, aside) != nil {
			_ = os.Remove(path)
		}
		return
	}
	f.size += int64(len(f.unsaved))
	f.unsaved = nil
	if wasBehind {
		_ = os.Rename(aside, path) // failing that, the host rebuilds it
	}
}

func (f *historyFile) close() {
	if len(f.unsaved) > 0 {
		f.flush(true)
	}
	_ = f.file.Close() // there is nobody left to tell of an error
}

// mark names the conversation so far. The file only grows, so its size will do.
func (f *historyFile) mark() string { return strconv.FormatInt(f.size+int64(len(f.unsaved)), 10) }

// forkHistory copies a conversation up to a mark, and returns the copy's name.
func forkHistory(dir, name, mark string) (string, error) {
	size, err := strconv.ParseInt(mark, 10, 64)
	if err != nil {
		return "", agent.ErrSessionLost
	}
	original, err := os.Open(filepath.Join(dir, filepath.Base(name)))
	if err != nil {
		return "", fmt.Errorf("%w (%w)", agent.ErrSessionLost, err)
	}
	defer original.Close()
	name = newHistoryName()
	fork, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", fmt.Errorf("copy the conversation: %w", err)
	}
	_, err = io.CopyN(fork, original, size)
	if err = errors.Join(err, fork.Close()); err != nil {
		_ = os.Remove(fork.Name())
		return "", fmt.Errorf("%w (%w)", agent.ErrSessionLost, err)
	}
	return name, nil
}
