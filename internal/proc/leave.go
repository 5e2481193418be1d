package proc

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

// LeaveOwnGroup moves this process out of the process group that it leads, into one of its own
// under another number. It is for an MCP server that ends with its input. Codex ends a server by
// signalling the group that it started, and then waits up to two seconds for that to be empty,
// which it never is: Codex has not collected the server's exit. If the move fails, it only waits.
func LeaveOwnGroup(ctx context.Context) {
	if syscall.Getpgrp() != os.Getpid() {
		return
	}
	// A group takes its number from its first member.
	founder := exec.CommandContext(ctx, "/bin/sh", "-c", "read _")
	founder.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := founder.StdinPipe()
	if err != nil || founder.Start() != nil {
		return
	}
	_ = syscall.Setpgid(0, founder.Process.Pid)
	_ = input.Close()
	_ = founder.Wait() // it read nothing
}
