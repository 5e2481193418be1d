// Package realpath finds where a path leads, for comparing it with a folder.
package realpath

import (
	"os"
	"path/filepath"
	"strings"
)

// maxBytes is PATH_MAX on Linux, and more than on macOS.
const maxBytes = 4096

// Of follows the links of an absolute path whose end need not exist yet. It
// returns "" for one that could lead anywhere.
func Of(path string) string {
	if !filepath.IsAbs(path) || len(path) > maxBytes || dependsOnProcess(path) {
		return ""
	}
	if resolved, err := Existing(path); err == nil {
		return resolved
	}
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if _, err := os.Lstat(path); err == nil || name == ".." {
		return "" // a link that dangles
	}
	parent = Of(parent)
	if parent == "" {
		return ""
	}
	return filepath.Join(parent, name)
}

// dependsOnProcess knows paths such as /proc/self/cwd, which lead elsewhere for a command than for magi.
func dependsOnProcess(path string) bool {
	path = filepath.Clean(path)
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
}
