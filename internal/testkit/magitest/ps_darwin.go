package magitest

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
)

// commandLines returns the command line of each process, by its id.
func commandLines() (map[int]string, error) {
	table, err := exec.CommandContext(context.Background(), "/bin/ps", "-xww", "-o", "pid=,command=").Output()
	lines := map[int]string{}
	for row := range strings.Lines(string(table)) {
		number, line, _ := strings.Cut(strings.TrimSpace(row), " ")
		if pid, err := strconv.Atoi(number); err == nil {
			lines[pid] = line
		}
	}
	return lines, err
}
