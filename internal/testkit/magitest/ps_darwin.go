package magitest

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
)

// Processes lists the user's processes, without zombies.
func Processes() (list []Process) {
	table, err := exec.CommandContext(context.Background(), "/bin/ps", "-xww", "-o", "pid=,ppid=,state=,command=").Output()
	if err != nil {
		panic("list the processes: " + err.Error()) // an empty list would pass for "all are gone"
	}
	for row := range strings.Lines(string(table)) {
		fields := strings.Fields(row)
		if len(fields) < 4 || strings.HasPrefix(fields[2], "Z") {
			continue
		}
		p := Process{Command: strings.Join(fields[3:], " ")}
		p.Pid, _ = strconv.Atoi(fields[0])
		p.Parent, _ = strconv.Atoi(fields[1])
		list = append(list, p)
	}
	return list
}
