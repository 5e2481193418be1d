// Package drafts keeps what a person typed: the prompts they sent, and the
// draft of each session. Several magi processes may share one folder.
package drafts

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"magi/tui/internal/editor"
)

// HistoryBytes is how much prompt history is kept: years of typing, or a few of
// the largest prompts. The file is cut back to it when it has doubled.
const HistoryBytes = 4 << 20

// Store is a private folder. The empty Store keeps nothing.
type Store string

// History returns the prompts that were sent, oldest first, each once.
func (s Store) History() ([]editor.Draft, error) {
	data, err := s.read("prompts.jsonl")
	var history []editor.Draft
	seen := map[string]bool{"": true}
	for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
		var d editor.Draft
		if json.Unmarshal(line, &d) == nil && !seen[d.Text] { // a crash may have cut a line short
			seen[d.Text] = true
			history = append(history, d)
		}
	}
	slices.Reverse(history)
	return history, err
}

// Remember adds a prompt to the history.
func (s Store) Remember(d editor.Draft) error {
	if s == "" {
		return nil
	}
	path, err := s.prepare("prompts.jsonl")
	if err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	// The newline comes first so that a line cut short spoils only itself.
	line, _ := json.Marshal(d)
	_, err = f.Write(append([]byte("\n"), line...))
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return trim(path)
}

func trim(path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() < 2*HistoryBytes {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	start := max(0, bytes.LastIndexByte(data[:len(data)-HistoryBytes], '\n'))
	return renameio.WriteFile(path, data[start:], 0o600)
}

// Draft returns the draft that was saved under key.
func (s Store) Draft(key string) (d editor.Draft, err error) {
	data, err := s.read(draftName(key))
	if len(data) > 0 {
		err = json.Unmarshal(data, &d)
	}
	return d, err
}

// Save keeps d under key, or forgets the key if d is empty.
func (s Store) Save(key string, d editor.Draft) error {
	if s == "" {
		return nil
	}
	path, err := s.prepare(draftName(key))
	if err != nil {
		return err
	}
	if d.Text == "" {
		return ignoreMissing(os.Remove(path))
	}
	data, _ := json.Marshal(d)
	return renameio.WriteFile(path, data, 0o600)
}

// draftName hashes the key, which may be a path or come from another machine.
func draftName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join("drafts", hex.EncodeToString(sum[:16])+".json")
}

func (s Store) read(name string) ([]byte, error) {
	if s == "" {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(string(s), name))
	return data, ignoreMissing(err)
}

func (s Store) prepare(name string) (path string, err error) {
	path = filepath.Join(string(s), name)
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
