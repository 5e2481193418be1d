package agent

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
)

// memoFile is where a driver keeps, in Options.Dir, what it needs to know of a
// conversation in a new process and is not told by its agent.
const memoFile = "memory.json"

// Recall returns what Remember last saved in dir, or else the zero value.
func Recall[T any](dir string) (value T) {
	if dir == "" {
		return value
	}
	data, _ := os.ReadFile(filepath.Join(dir, memoFile)) // there is none at first
	return Decode[T](data)
}

// Remember saves value in dir, if there is one. It may fail, so a resume must be able to do without.
func Remember(dir string, value any) {
	if dir == "" {
		return
	}
	data, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, memoFile), data, 0o600)
	}
	if err != nil {
		slog.Debug("save what a driver knows of its conversation", "error", err)
	}
}
