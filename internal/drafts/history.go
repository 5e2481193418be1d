package drafts

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// HistoryBytes is how much prompt history is kept: years of typing, or a few of
// the largest prompts. The file is cut back to it when it has doubled.
const HistoryBytes = 4 << 20

// prompt is a line of the history.
type prompt struct {
	Draft
	SessionID string `json:"session_id,omitempty"`
}

func (s Store) historyPath() string { return filepath.Join(string(s), "prompts.jsonl") }

// History returns the prompts that were sent, oldest first, each once.
func (s Store) History() ([]Draft, error) {
	if s == "" {
		return nil, nil
	}
	data, err := os.ReadFile(s.historyPath())
	var history []Draft
	seen := map[string]bool{"": true}
	for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
		var d Draft
		if json.Unmarshal(line, &d) == nil && !seen[d.Text] { // a crash may have cut a line short
			seen[d.Text] = true
			history = append(history, d)
		}
	}
	slices.Reverse(history)
	return history, ignoreMissing(err)
}

func (s Store) lockHistory() (*flock.Flock, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(s.historyPath() + ".lock")
	return lock, lock.Lock()
}

// Remember adds to the history a prompt that was typed in a session, if any.
func (s Store) Remember(sessionID string, d Draft) error {
	if s == "" {
		return nil
	}
	lock, err := s.lockHistory()
	if err != nil {
		return err
	}
	defer lock.Close()

	f, err := os.OpenFile(s.historyPath(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	// The newline comes first so that a line cut short spoils only itself.
	line, _ := json.Marshal(prompt{Draft: d, SessionID: sessionID})
	_, err = f.Write(append([]byte("\n"), line...))
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return trim(s.historyPath())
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

func (s Store) forgetPrompts(sessionID string, sent []string) error {
	lock, err := s.lockHistory()
	if err != nil {
		return err
	}
	defer lock.Close()
	data, err := os.ReadFile(s.historyPath())
	if err != nil {
		return ignoreMissing(err)
	}
	unwanted := map[string]bool{}
	for _, text := range sent {
		unwanted[bare(text)] = true
	}
	var kept []byte
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		var p prompt
		if json.Unmarshal(line, &p) == nil && p.SessionID != sessionID && !unwanted[bare(p.Text)] {
			kept = append(append(kept, '\n'), line...)
		}
	}
	return renameio.WriteFile(s.historyPath(), kept, 0o600)
}

// bare returns a prompt or a shell command without what only the editor has around it.
func bare(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "!")) }
