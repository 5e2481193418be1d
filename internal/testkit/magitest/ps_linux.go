package magitest

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Processes lists the machine's processes, without zombies.
func Processes() (list []Process) {
	dirs, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, dir := range dirs {
		command, _ := os.ReadFile(dir + "/cmdline") // empty for a zombie, and for one just gone
		stat, _ := os.ReadFile(dir + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(command) == 0 || len(fields) < 2 {
			continue
		}
		p := Process{Command: strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))}
		p.Pid, _ = strconv.Atoi(filepath.Base(dir))
		p.Parent, _ = strconv.Atoi(fields[1])
		list = append(list, p)
	}
	return list
}
