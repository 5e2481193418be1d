package drivertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Sleeper is a command that prints "ready" and goes on until it is ended.
type Sleeper struct {
	Command string
	c       *Trial
	pidFile string
}

// Sleeper returns a command whose life can be watched.
func (c *Trial) Sleeper(name string) Sleeper {
	file := filepath.Join(c.Root, name+".pid")
	return Sleeper{c: c, pidFile: file, Command: fmt.Sprintf(
		"sh -c 'echo $$ > %s; echo ready; while [ -e %[1]s ]; do sleep 0.1; done; echo over; exit 4'", file)}
}

// Alive reports whether the command is running.
func (s Sleeper) Alive() bool {
	text, _ := os.ReadFile(s.pidFile) // it may not have started
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return s.c.Group.Contains(pid)
}

// End lets the command print "over" and exit with code 4.
func (s Sleeper) End() { s.c.Check(os.Remove(s.pidFile)) }
