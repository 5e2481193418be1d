package realpath

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Existing follows the links in the path of a file that exists. On a disk that ignores letter case, as a
// Mac's does, it also spells each name as the disk has it.
func Existing(file string) (string, error) {
	if !filepath.IsAbs(file) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		file = dir + "/" + file // Join would take a .. after a link by its letters
	}
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	return filepath.Join("/", respell(os.DirFS("/"), file[1:])), nil
}

func respell(disk fs.FS, file string) string {
	dir := "."
	for name := range strings.SplitSeq(file, "/") {
		dir = path.Join(dir, storedName(disk, dir, name))
	}
	return dir
}

// storedName reads the folder only if the name is also found in another case.
func storedName(disk fs.FS, dir, name string) string {
	other := strings.ToUpper(name)
	if other == name {
		other = strings.ToLower(name)
	}
	if other == name {
		return name
	}
	if _, err := fs.Lstat(disk, path.Join(dir, other)); err != nil {
		return name
	}
	entries, _ := fs.ReadDir(disk, dir) // one that cannot be listed leaves the name as it was typed
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name }) {
		return name
	}
	for _, e := range entries {
		if strings.EqualFold(e.Name(), name) {
			return e.Name()
		}
	}
	return name
}
