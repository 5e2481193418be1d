// Magi is one terminal for every coding agent.
package main

import (
	"context"
	"os"

	"magi/internal/agent/codex"
	"magi/internal/proc"
)

func main() {
	// A keeper is started for every command, and needs none of the rest.
	if len(os.Args) > 1 && os.Args[1] == proc.KeeperCommand {
		os.Exit(proc.RunKeeper(os.Args[2:]))
	}
	if len(os.Args) > 1 && os.Args[1] == codex.RelayCommand {
		codex.RunRelay(context.Background())
		return
	}
	app := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(app.execute(context.Background(), os.Args[1:]))
}
