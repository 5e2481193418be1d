package realpath

import (
	"path/filepath"
	"strings"
)

// ExpandHome puts the home folder in place of a leading ~. Without a home, the path stays as it is.
func ExpandHome(path, home string) string {
	if home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return strings.TrimSuffix(home, "/") + path[1:]
	}
	return path
}

// Absolute cleans a path, which if relative is taken from dir. It follows no link.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
