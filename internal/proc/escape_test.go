package proc

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Each script prints the pid of one process that tries to outlive a Stop.
var escapes = map[string]string{
	"background":      `sleep 600 & echo $!; wait`,
	"double fork":     `(sleep 600 & echo $!); sleep 600`,
	"setsid":          `setsid sh -c 'echo $$; exec sleep 600' &`,
	"env -i":          `(env -i PATH="$PATH" setsid nohup /bin/sh -c 'echo $$; exec sleep 600' &)`,
	"ignored SIGTERM": `trap '' TERM; sleep 600 & echo $!; wait`,
	"stopped":         `sleep 600 & kill -STOP $!; echo $!; wait`,
	"stopped keeper":  `echo $$; exec sleep 600`,
	"respawning":      `trap : TERM; echo $$; while :; do setsid sleep 600 & wait; done`,
	"heir on SIGTERM": `trap 'setsid sleep 600 & exit' TERM; echo $$; sleep 600 & wait`,
}

func TestStopEndsEveryEscape(t *testing.T) {
	t.Parallel()
	// One group for all, so that the grace period is sat out once.
	g := newGroup(t)
	processes, targets := map[string]*Process{}, map[string]identity{}
	for name, script := range escapes {
		processes[name] = shell(t, g, script)
		targets[name] = readPids(t, processes[name].Stdout, 1)[0]
		if !g.Contains(targets[name].Pid) {
			t.Errorf("%s: not in the group", name)
		}
	}
	pause(t, processes["stopped keeper"].keeper.Process)
	if survivors := g.Stop(); len(survivors) > 0 {
		t.Fatalf("survivors: %v", survivors)
	}
	for name, p := range processes {
		if running(targets[name]) {
			t.Fatalf("%s: still running", name)
		}
		readAll(t, p.Stdout) // ends only if no descendant holds the pipe
	}
	if exit := processes["ignored SIGTERM"].Exit(); exit.Signal != syscall.SIGKILL {
		t.Errorf("ignored SIGTERM: ended with %v", exit)
	}
}

func TestStopAsksFirst(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	p := shell(t, g, `trap 'exit 7' TERM; echo $$; kill -STOP $$; sleep 600 & wait`)
	readPids(t, p.Stdout, 1)
	eventually(t, "it stops itself", func() bool { return stopped(p.Pid()) })
	g.Stop()
	if exit := p.Exit(); exit.Code != 7 {
		t.Errorf("ended with %v, want its own handler's code", exit)
	}
}

func TestDetachedTreesAreListedAndKilledSingly(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	p := shell(t, g, `setsid sh -c 'sleep 601 & echo $!; wait' & sleep 602 >log &`)
	inner := readPids(t, p.Stdout, 1)[0]
	p.Exit()
	var listed []Info
	last := -1
	eventually(t, "both are listed", func() bool {
		listed = g.Detached()
		last = slices.IndexFunc(listed, func(i Info) bool { return i.Command == "sleep 602" })
		return len(listed) == 2 && last >= 0
	})
	tree, single := listed[1-last], listed[last]
	if age := time.Since(single.Started); age < -time.Second || age > patience {
		t.Errorf("age = %v", age)
	}
	if file := OutputFile(single.Pid); filepath.Base(file) != "log" && !Tracing || OutputFile(tree.Pid) != "" {
		t.Errorf("output files = %q and %q", file, OutputFile(tree.Pid))
	}

	stale := identity{Pid: single.Pid, Start: 1}
	stale.signal(syscall.SIGKILL)
	for _, id := range []string{stale.String(), "", tree.ID, tree.ID} {
		if err := g.KillDetached(id); err != nil {
			t.Fatal(err)
		}
	}
	if left := g.Detached(); running(inner) || !slices.Equal(left, []Info{single}) {
		t.Errorf("left: %v, want only %v", left, single)
	}
	if err := g.KillDetached(single.ID); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the keeper exits", func() bool { return isClosed(p.Gone()) })
}

func TestOnlyDetachedRootsAreSpared(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "sleep 603", "sh -c *daemon")
	command := mustStart(t, g, Command{Path: "sleep", Args: []string{"603"}, Env: testEnv})
	p := shell(t, g, `(sh -c 'echo $$; sleep 604 & echo $!; wait # daemon' &); sleep 600`)
	daemon := readPids(t, p.Stdout, 2)
	for _, id := range daemon {
		defer id.signal(syscall.SIGKILL)
	}
	eventually(t, "the daemon is orphaned", func() bool {
		e, _ := lookup(daemon[0].Pid)
		return e.parent == p.keeper.Process.Pid || slices.Contains(adopters(), e.parent)
	})
	if listed := g.Detached(); len(listed) > 0 {
		t.Errorf("listed: %v", listed)
	}
	if survivors := g.Stop(); len(survivors) > 0 || running(command.command) {
		t.Errorf("the command outlived Stop; survivors: %v", survivors)
	}
	eventually(t, "the keeper exits", func() bool { return isClosed(p.Gone()) })
	if !running(daemon[0]) || !running(daemon[1]) {
		t.Error("the daemon or its child was killed")
	}
}

func TestOwnersDeathEndsTheTree(t *testing.T) {
	t.Parallel()
	owner, tree := startOwner(t, `echo $PPID; echo $$; `+escapes["env -i"]+`; sleep 600`, recordDir(t), 3)
	_ = owner.Process.Kill()
	_ = owner.Wait()
	eventually(t, "the keeper and its tree are gone", func() bool { return !slices.ContainsFunc(tree, running) })
}

func TestKeepersDeathEndsWhatCanBeTraced(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	p := shell(t, g, escapes["env -i"]+"; "+escapes["background"])
	tree := readPids(t, p.Stdout, 2)
	eventually(t, "one is listed", func() bool { return len(g.Detached()) == 1 })
	_ = p.keeper.Process.Kill()
	if exit := p.Exit(); exit.Signal != syscall.SIGKILL {
		t.Errorf("exit = %v", exit)
	}
	eventually(t, "the tree is gone", func() bool { return !slices.ContainsFunc(tree, running) })
}

func TestKeeperShrugsOffTerminalSignals(t *testing.T) {
	t.Parallel()
	p := mustStart(t, newGroup(t), Command{Path: "cat", Env: testEnv, Stdin: true})
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGTSTP} {
		if err := p.keeper.Process.Signal(sig); err != nil {
			t.Fatal(err)
		}
	}
	p.Stdin.Close()
	if exit := p.Exit(); !exit.Success() {
		t.Errorf("exit = %v", exit)
	}
}

func TestAnAgentHasTimeToExitAndItsCommandsHaveNot(t *testing.T) {
	t.Parallel()
	g, dir := newGroup(t), t.TempDir()
	// The launcher dies at once. The agent needs a helper, and longer than any command gets.
	const agent = `trap 'while kill -0 $a || kill -0 $b; do :; done 2>/dev/null; sleep 0.2 && echo saved; exit' TERM
		setsid sh -c 'trap : TERM; echo $$; while :; do sleep 600; done' & a=$!
		sh -c 'trap "" TERM; echo $$; exec sleep 600' & b=$!
		wait`
	p := mustStart(t, g, Command{Path: "sh", Args: []string{"-c", `sh -c "$0"; true`, agent}, Env: testEnv, Dir: dir, Agent: true})
	readPids(t, p.Stdout, 2)
	if survivors := g.Stop(); len(survivors) > 0 {
		t.Errorf("survivors: %v", survivors)
	}
	if got := readAll(t, p.Stdout); got != "saved\n" {
		t.Errorf("the agent's last words are %q", got)
	}
}

func TestAnAgentThatNeverExitsIsKilled(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	p := mustStart(t, g, Command{Path: "sh", Args: []string{"-c", `trap '' TERM; echo $$; exec sleep 600`}, Env: testEnv, Agent: true})
	readPids(t, p.Stdout, 1)
	if survivors := g.Stop(); len(survivors) > 0 || p.Exit().Signal != syscall.SIGKILL {
		t.Errorf("ended with %v; survivors: %v", p.Exit(), survivors)
	}
}

func TestLeaveDetached(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	g.LeaveDetached = true
	p := shell(t, g, `(sleep 600 & echo $!); sleep 600 & echo $!; wait`)
	pids := readPids(t, p.Stdout, 2)
	daemon, child := pids[0], pids[1]
	defer daemon.signal(syscall.SIGKILL)
	if survivors := g.Stop(); len(survivors) > 0 || running(child) || running(p.command) {
		t.Errorf("the command outlived Stop; survivors: %v", survivors)
	}
	listed := g.Detached()
	if len(listed) != 1 || listed[0].Pid != daemon.Pid {
		t.Fatalf("listed: %v, want %v", listed, daemon)
	}
	if err := g.KillDetached(listed[0].ID); err != nil || running(daemon) {
		t.Errorf("it outlived KillDetached: %v", err)
	}
	eventually(t, "the keeper exits", func() bool { return isClosed(p.Gone()) })
}

func TestStopMissesNoStart(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() {
			for err := error(nil); err == nil; {
				_, err = g.Start(Command{Path: "sh", Args: []string{"-c", "echo $$; exec sleep 600"}, Env: testEnv, Output: in})
			}
		})
	}
	readPids(t, out, 1)
	g.Stop()
	starts.Wait()
	in.Close()
	readAll(t, out) // ends only if no command holds the pipe
}

func BenchmarkStop(b *testing.B) {
	for _, name := range []string{"background", "env -i", "heir on SIGTERM", "ignored SIGTERM"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				g := newGroup(b, DefaultSpare...)
				readPids(b, shell(b, g, escapes[name]).Stdout, 1)
				b.StartTimer()
				if survivors := g.Stop(); len(survivors) > 0 {
					b.Fatalf("survivors: %v", survivors)
				}
			}
		})
	}
}

func BenchmarkDetached(b *testing.B) {
	g := newGroup(b, DefaultSpare...)
	readPids(b, shell(b, g, escapes["double fork"]).Stdout, 1)
	for b.Loop() {
		g.Detached()
	}
}
