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
// Each maps to whether it was missing, and so is not the folder's own.
type placeholders map[string]bool

// watch must be called for a folder before any command can write there.
func (p placeholders) watch(dirs ...string) {
	for _, dir := range dirs {
		for _, name := range []string{".git", ".codex", ".aws", ".agents"} {
			path := filepath.Join(dir, name)
			if _, known := p[path]; !known {
				_, err := os.Lstat(path)
				p[path] = errors.Is(err, fs.ErrNotExist)
			}
		}
	}
}

// remove does what the sandbox cannot when it is killed.
func (p placeholders) remove() {
	for path, missing := range p {
		if missing {
			_ = syscall.Rmdir(path) // it refuses all but an empty folder
		}
	}
}
