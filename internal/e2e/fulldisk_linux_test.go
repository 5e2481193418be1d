package e2e

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestAFullDiskRefusesThePromptAndLosesNothing(t *testing.T) {
	m := onBuiltin(t)
	s := autoSession(m)
	// A limit on the host's file size fails its writes as a full disk would.
	host := hostPid(t, m, s.ID)
	room := func(bytes uint64) {
		if err := unix.Prlimit(host, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	room(1)
	_, err := agentproto.TurnStart.Call(m.Context(), s.Client, agentproto.TurnStartParams{SessionID: s.ID, Prompt: "refused"})
	if agentproto.CodeOf(err) != agentproto.CodeStorageFailed || !strings.Contains(err.Error(), "cannot be saved") {
		t.Fatalf("the prompt: %v", err)
	}

	room(unix.RLIM_INFINITY)
	command, gate := newSleeper(), ms.NewGate()
	m.Model.Script(ms.Calls(ms.BackgroundShell(string(command))), ms.Text("Before", " and during.").HeldAt(gate, 1))
	s.Prompt("accepted")
	s.Sees("Before")
	awaitAlive(m, command)
	room(1)
	s.Stop()
	wantGone(t, command)
	wantContains(t, magitest.Next[agentproto.Notice](s).Text, "cannot be saved")
	room(unix.RLIM_INFINITY)
	s.Finished(agentproto.Cancelled)
	if n := lastRequest(m).Count("refused"); n > 0 || len(magitest.Seen[agentproto.InputPersisted](s)) != 1 {
		t.Error("the refused prompt was taken after all")
	}
}
