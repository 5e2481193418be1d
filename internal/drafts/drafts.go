// Package drafts keeps what a person typed: the prompts they sent, and the
// draft of each session. Several magi processes may share one folder.
package drafts

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Store is a private folder. The empty Store keeps nothing.
type Store string

// Draft is a text as it stood in the editor.
type Draft struct {
	Text  string   `json:"text"`
	Folds [][2]int `json:"folds,omitempty"` // the byte ranges that show as placeholders
	// Pasted are the ranges of the other pastes.
	Pasted [][2]int `json:"pasted,omitempty"`
}

// followedBy puts next on a line of its own after d.
func (d Draft) followedBy(next Draft) Draft {
	if d.Text == "" {
		return next
	}
	d.Text += "\n"
	shift := func(ranges, more [][2]int) [][2]int {
		for _, r := range more {
			ranges = append(ranges, [2]int{len(d.Text) + r[0], len(d.Text) + r[1]})
		}
		return ranges
	}
	d.Folds, d.Pasted = shift(d.Folds, next.Folds), shift(d.Pasted, next.Pasted)
	d.Text += next.Text
	return d
}

// Slot is where one window keeps its draft. It has a file of its own, which is
// locked until the window lets go or dies. The nil Slot keeps nothing.
type Slot struct {
	path string
	lock *flock.Flock
}

// Open returns a new slot for a session or a folder. It takes over the drafts
// that were left under that key, joined, but none that an open window has.
func (s Store) Open(key string) (slot *Slot, left Draft, err error) {
	if s == "" {
		return nil, left, nil
	}
	slot = slotAt(filepath.Join(s.draftDir(), hash(key)+"."+rand.Text()+".json"))
	var taken []*Slot
	paths, err := s.filesOf(key)
	for _, path := range paths {
		if !strings.HasSuffix(path, ".json") {
			continue
		}
		other := slotAt(path)
		if free, _ := other.lock.TryLock(); !free { // what cannot be locked stays for a later window
			continue
		}
		defer other.Close()
		d, readErr := other.read()
		if readErr == nil {
			left, taken = left.followedBy(d), append(taken, other)
		}
		err = errors.Join(err, readErr)
	}
	if len(taken) == 0 {
		return slot, left, err
	}
	if err := slot.Save(left); err != nil {
		return slot, left, err
	}
	for _, other := range taken {
		err = errors.Join(err, other.Save(Draft{}))
	}
	return slot, left, err
}

func slotAt(path string) *Slot {
	return &Slot{path: path, lock: flock.New(path+".lock", flock.SetPermissions(0o600))}
}

func (s *Slot) read() (d Draft, err error) {
	data, err := os.ReadFile(s.path)
	if len(data) > 0 {
		err = json.Unmarshal(data, &d)
	}
	return d, ignoreMissing(err)
}

// Save keeps d, or nothing if d is empty.
func (s *Slot) Save(d Draft) error {
	switch {
	case s == nil:
		return nil
	case d.Text == "":
		return ignoreMissing(os.Remove(s.path))
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	if err := s.lock.Lock(); err != nil {
		return err
	}
	data, _ := json.Marshal(d)
	return renameio.WriteFile(s.path, data, 0o600, renameio.WithTempDir(filepath.Dir(s.path)))
}

// Close leaves the draft to the next window.
func (s *Slot) Close() {
	if s != nil && s.lock.Locked() {
		_, _ = os.Remove(s.lock.Path()), s.lock.Close() // a lock file that stays harms nothing
	}
}

// Forget removes a session's drafts, and from the history what was typed in it.
// The first release noted no session there, so the texts that it was sent go too.
func (s Store) Forget(sessionID string, sent []string) error {
	if s == "" {
		return nil
	}
	paths, err := s.filesOf(sessionID)
	for _, path := range paths {
		err = errors.Join(err, ignoreMissing(os.Remove(path)))
	}
	return errors.Join(err, s.forgetPrompts(sessionID, sent))
}

func (s Store) draftDir() string { return filepath.Join(string(s), "drafts") }

// filesOf lists a key's drafts and locks, and what a crash left half written.
func (s Store) filesOf(key string) (paths []string, err error) {
	files, err := os.ReadDir(s.draftDir())
	name := hash(key)
	for _, file := range files {
		if strings.Contains(file.Name(), name) {
			paths = append(paths, filepath.Join(s.draftDir(), file.Name()))
		}
	}
	return paths, ignoreMissing(err)
}

// hash makes a file name of a key, which may be a path or come from another machine.
func hash(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
