package drivertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/testkit/modelserver"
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

// InterruptStartingCommands interrupts turns straight after their approval, which
// can land while the command is starting. None may be left running.
func (c *Trial) InterruptStartingCommands() {
	c.t.Helper()
	const rounds = 8
	var sleepers []Sleeper
	for i := range rounds {
		sleeper := c.Sleeper(strconv.Itoa(i))
		sleepers = append(sleepers, sleeper)
		c.Prompt("Run number "+strconv.Itoa(i), modelserver.Calls(modelserver.Shell(sleeper.Command)))
		c.allowCommand()
		time.Sleep(time.Duration(i*i) * time.Millisecond) // to land at different moments
		c.Cancel()
	}
	c.Turn("Are you there?", modelserver.Text("Still here."))
	c.Eventually("the commands to die", func() bool { return !slices.ContainsFunc(sleepers, Sleeper.Alive) })
}

// allowCommand returns once it has given the last answer that a command needs.
func (c *Trial) allowCommand() {
	c.t.Helper()
	Await(c, func(event agentproto.Payload) bool {
		check, checked := event.(agent.Check)
		_, asked := event.(agentproto.Approval)
		return asked || checked && check.Guard != permission.OwnChecks
	})
}
