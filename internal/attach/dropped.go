package attach

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// droppedFor is how long the copy of an image waits for a prompt that uses it.
const droppedFor = 7 * 24 * time.Hour

// InDrop returns the paths of a paste that holds nothing else. That is what a terminal
// sends for dropped files.
func InDrop(paste, home string) []string {
	paste = strings.TrimSpace(paste)
	if len(paste) > maxImages*2*maxPathBytes {
		return nil
	}
	var whole []string // one bare path a line, which may have spaces
	for line := range strings.Lines(paste) {
		whole = append(whole, readings(strings.TrimSpace(line), home)[0])
	}
	words := shellWords(strings.ReplaceAll(paste, "\n", " "), home)
	for i, word := range words {
		words[i] = readings(word, home)[0]
	}
	relative := func(path string) bool { return !filepath.IsAbs(path) }
	missing := func(path string) bool { _, err := os.Stat(path); return err != nil }
	switch {
	case !slices.ContainsFunc(whole, relative) && !slices.ContainsFunc(whole, missing):
		return whole
	case slices.ContainsFunc(words, relative) && slices.ContainsFunc(words, missing):
		return nil
	}
	return words
}

// Read returns the bytes of a dropped file, if it is an image that can be attached.
func Read(path string) ([]byte, error) {
	if err := check(path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Dropped is a folder of images as they were when they were dropped. A screenshot's file
// is often gone by the time that the prompt is sent, or is on another machine.
type Dropped string

// file is in a folder of its own, so that it keeps the name that the person knows.
func file(dir, path string) string {
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(dir, hex.EncodeToString(sum[:8]), filepath.Base(path))
}

// Put stores the image that was dropped as path, and deletes those that were never used.
func (d Dropped) Put(path string, image []byte) error {
	if len(image) > MaxImageBytes {
		return errTooLarge
	}
	entries, _ := os.ReadDir(string(d)) // there may be none yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > droppedFor {
			_ = os.RemoveAll(filepath.Join(string(d), entry.Name())) // the next drop tries again
		}
	}
	target := file(string(d), path)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(target, image, 0o600, renameio.WithTempDir(filepath.Dir(target)))
}

// keep moves the copy of path into dir, so that it is deleted with its session. It returns
// the copy's place there, also at later calls, or "" if there is none.
func (d Dropped) keep(path, dir string) string {
	from, to := file(string(d), path), file(dir, path)
	if _, err := os.Stat(from); err == nil && os.MkdirAll(filepath.Dir(to), 0o700) == nil && os.Rename(from, to) == nil {
		_ = os.Remove(filepath.Dir(from)) // it is empty
	}
	if _, err := os.Stat(to); err != nil {
		return ""
	}
	return to
}
