package codex

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// placeholders are the paths at which the Linux sandbox puts an empty folder
// while a command runs, to keep the command from creating the real one.
type placeholders []string

// placeholdersIn leaves out what dir has of its own.
func placeholdersIn(dir string) placeholders {
	var paths placeholders
	for _, name := range []string{".git", ".codex", ".aws", ".agents"} {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, path)
		}
	}
	return paths
}

// remove does what the sandbox cannot when it is killed.
func (p placeholders) remove() {
	for _, path := range p {
		_ = syscall.Rmdir(path) // it refuses all but an empty folder
	}
}
