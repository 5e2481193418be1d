package codex

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// Codex's exit, and so Stop, would wait two seconds for that group.
func TestTheRelayLeavesTheGroupThatCodexWaitsFor(t *testing.T) {
	relay := exec.CommandContext(t.Context(), os.Args[0], RelayCommand)
	relay.Env, relay.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	in, inErr := relay.StdinPipe()
	out, outErr := relay.StdoutPipe()
	if err := errors.Join(inErr, outErr, relay.Start()); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(-relay.Process.Pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("its first group is still there: %v", err)
	}
	if err := errors.Join(in.Close(), relay.Wait()); err != nil {
		t.Errorf("at the end of its input: %v", err)
	}
}
