package host

import (
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/link"
	"magi/internal/proc"
	"magi/session"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == proc.KeeperCommand {
		os.Exit(proc.RunKeeper(os.Args[2:]))
	}
	goleak.VerifyTestMain(m)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The host runs in this process here, so that goleak sees what it leaves behind
// after a turn, a task, a command of the person's and a Stop.
func TestAHostEndsWithItsLastClientAndLeavesNoGoroutine(t *testing.T) {
	const id = "session"
	ctx, dir := t.Context(), t.TempDir()
	home := config.Home{StateDir: t.TempDir()}
	t.Setenv("SHELL", "/bin/sh")
	store, err := session.Open(ctx, home.Database())
	check(t, err)
	defer store.Close()
	log, err := store.Create(ctx, id, agentproto.SessionCreated{Folder: dir, Cwd: dir},
		agentproto.SelectionChanged{Selection: agentproto.Selection{Provider: string(config.Demo)}}, agentproto.ModeChanged{Mode: agentproto.ModeAuto})
	check(t, err)
	check(t, os.MkdirAll(home.SessionDir(id), 0o700))
	listener, err := link.Listen(filepath.Join(home.SessionDir(id), "host.sock"))
	check(t, err)
	ended := make(chan error)
	go func() { ended <- Run(ctx, Options{SessionID: id, Home: home, Listener: listener}) }()

	joined, err := link.Open(ctx, home, store, id)
	check(t, err)
	_, err = link.Call(ctx, joined, agentproto.ShellRun, agentproto.ShellRunParams{Command: "sleep 600"})
	check(t, err)
	_, err = link.Call(ctx, joined, agentproto.TurnStart, agentproto.TurnStartParams{Prompt: "Start a background task"})
	check(t, err)
	for state := log.State(); state.LastRun == nil; {
		events, err := joined.Next(ctx, state.Pos)
		check(t, err)
		for _, event := range events {
			state.Apply(event)
		}
	}
	stop, err := link.Call(ctx, joined, agentproto.TurnCancel, agentproto.RunParams{})
	check(t, err)
	if len(stop.Host.Stopped) != 2 || len(stop.Host.Survivors) > 0 {
		t.Errorf("the Stop: %+v", stop.Host)
	}
	joined.Close()
	check(t, <-ended)
}

func TestAnErrorDoesNotEndTheAccepting(t *testing.T) {
	errs, served := []error{syscall.EMFILE, nil, net.ErrClosed}, make(chan net.Conn)
	acceptAll(func() (conn net.Conn, err error) {
		err, errs = errs[0], errs[1:]
		return nil, err
	}, func(conn net.Conn) { served <- conn })
	if len(errs) > 0 {
		t.Fatal("it gave up")
	}
	<-served
}

func TestAChildWhoseParentCannotBeReadIsHeldToPlan(t *testing.T) {
	store, err := session.Open(t.Context(), filepath.Join(t.TempDir(), "sessions.db"))
	check(t, err)
	h := &host{store: store, origin: agentproto.SessionCreated{ParentID: "parent"}}
	if mode := h.loosestMode(t.Context()); mode != agentproto.ModeAuto {
		t.Errorf("with its parent deleted, it is held to %s", mode)
	}
	check(t, store.Close())
	if mode := h.loosestMode(t.Context()); mode != agentproto.ModePlan {
		t.Errorf("it is held to %s", mode)
	}
}
