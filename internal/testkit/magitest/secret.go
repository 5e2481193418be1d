package magitest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	// secretTerm is a term of the search index, which holds three letters at a time. Each letter has
	// two bytes, since any three bytes may well be in the copy of magi that a session keeps on macOS.
	// It sorts before the secret's other terms, so the index stores it whole.
	secretTerm = "жщъ"
	// Secret is a word for a test to say, and then to have deleted.
	Secret = secretTerm + "эюф"
)

// WantNoSecret fails the test for each file in the state folder that has a trace of [Secret].
func (m *Magi) WantNoSecret() {
	m.tb.Helper()
	m.check(filepath.WalkDir(m.State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secretTerm)) { //nolint:gosec // the test's own folder
				m.tb.Errorf("%s still has the secret", path)
			}
		}
		return err
	}))
}
