package magitest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// commandLines returns the command line of each process, by its id.
func commandLines() (map[int]string, error) {
	entries, err := os.ReadDir("/proc")
	lines := map[int]string{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			line, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline")) // it may have ended
			lines[pid] = strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return lines, err
}
