// Package setsid gives tests under the macOS strategy a setsid command. macOS has none.
package setsid

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Install writes the command into bin. It waits until a keeper's record in one of the folders that
// match records lists it. Without a subreaper, Stop promises only to end what it has seen, and a
// test must not depend on who wins that race.
func Install(bin, records string) error {
	program, err := exec.LookPath("setsid")
	if err != nil {
		program = `/usr/bin/perl -MPOSIX -e 'fork and exit if getpgrp == $$; setsid; exec @ARGV' --`
	}
	script := fmt.Sprintf(`#!/bin/sh
tries=200 # what the person's own command detaches is in no record
until [ $((tries -= 1)) = 0 ] || /usr/bin/grep -qs "\"$$\":" %s/keeper-*; do /bin/sleep 0.05; done
exec %s "$@"
`, records, program)
	path := filepath.Join(bin, "setsid")
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	// Another process writes it, so that no fork of this one holds it open as it is run.
	return exec.Command("/bin/sh", "-c", `printf %s "$1" >"$0" && /bin/chmod +x "$0"`, path, script).Run() //nolint:noctx // it takes a moment
}
