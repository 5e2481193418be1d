package proc

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// KeeperCommand is the first argument that makes a binary a keeper. Whatever
// uses a Group must check for it, and call RunKeeper, before anything else.
const KeeperCommand = "keeper"

// RunKeeper is the body of a keeper process, and returns its exit code. A
// keeper learns all it needs from its owner, so the arguments are unused.
func RunKeeper([]string) int {
	control := os.NewFile(controlFD, "owner")
	if info, err := control.Stat(); err != nil || info.Mode()&os.ModeSocket == 0 {
		fmt.Fprintln(os.Stderr, "magi starts its keepers itself; see magi --help for the commands you can run")
		return 2
	}
	runtime.LockOSThread() // Pdeathsig fires when the thread that forked ends

	// Caught rather than ignored, since the command would inherit being ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP,
		syscall.SIGPIPE, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	childEnded, terminated := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(childEnded, syscall.SIGCHLD)
	signal.Notify(terminated, syscall.SIGTERM)

	in, out := json.NewDecoder(control), json.NewEncoder(control)
	var l launch
	if in.Decode(&l) != nil {
		return 1
	}
	k := keeper{launch: l, out: out}
	started, err := k.begin()
	if err != nil {
		failure := launched{Error: err.Error()}
		if !errors.As(err, &failure.Errno) && errors.Is(err, exec.ErrNotFound) {
			failure.Errno = syscall.ENOENT
		}
		_ = out.Encode(failure)
		return 1
	}
	_ = out.Encode(started) // a dead owner shows as the end of requests
	k.run(readRequests(in), childEnded, terminated)
	return 0
}

// begin starts the command, and a tracer where one is needed.
func (k *keeper) begin() (started launched, err error) {
	var forks *forkWatch
	if Tracing {
		forks, err = watchForks()
		if err != nil {
			return started, err
		}
	}
	k.command, err = k.start()
	if err != nil {
		return started, err
	}
	l := newLineage(k.Mark, k.command)
	if Tracing {
		k.tracer = &tracer{lineage: l.clone(), forks: forks, changed: func(l *lineage) { _ = k.out.Encode(report{Lineage: l}) }}
		forks.wake()
	}
	return launched{Command: k.command, Lineage: l}, nil
}

func (l launch) start() (identity, error) {
	if err := becomeKeeper(); err != nil {
		return identity{}, err
	}
	for fd := controlFD; fd <= stderrFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	if l.Hold {
		syscall.CloseOnExec(holdFD)
	}
	if l.Agent {
		syscall.CloseOnExec(stdoutReaderFD)
		syscall.CloseOnExec(stderrReaderFD)
	}
	if l.Lock {
		syscall.CloseOnExec(lockFD) // a spared daemon would hold it for ever
	}
	stdin, stdout, stderr := os.NewFile(stdinFD, "stdin"), os.NewFile(stdoutFD, "stdout"), os.NewFile(stderrFD, "stderr")
	defer closeFiles(stdin, stdout, stderr)

	if len(l.Dir) > 0 {
		if err := os.Chdir(string(l.Dir)); err != nil {
			return identity{}, err
		}
	}
	defer func() { _ = os.Chdir("/") }() // so that an idle keeper pins no mount
	env := convert[string](l.Env)
	for _, variable := range env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			_ = os.Setenv("PATH", path) // for the lookup below
		}
	}
	cmd := exec.Command(string(l.Path), convert[string](l.Args)...) //nolint:noctx // sweeps end it
	cmd.Env, cmd.SysProcAttr = env, commandAttributes()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	if err := cmd.Start(); err != nil {
		return identity{}, err
	}
	e, _ := lookup(cmd.Process.Pid)
	return identity{Pid: cmd.Process.Pid, Start: e.Start}, nil
}

func readRequests(in *json.Decoder) <-chan request {
	requests := make(chan request)
	go func() {
		defer close(requests)
		for {
			var r request
			if in.Decode(&r) != nil {
				return
			}
			requests <- r
		}
	}()
	return requests
}

type keeper struct {
	launch
	out     *json.Encoder
	command identity
	exited  bool // the command has been reaped
	sweeps  []*sweep
	tracer  *tracer // nil for a subreaper
}

func (k *keeper) run(requests <-chan request, childEnded, terminated <-chan os.Signal) {
	for {
		var poll, lookDue <-chan time.Time
		var forked <-chan struct{}
		if len(k.sweeps) > 0 {
			poll = time.After(sweepPoll)
		}
		if k.tracer != nil {
			forked, lookDue = k.tracer.events()
		}
		select {
		case <-forked:
			k.tracer.lookSoon()
		case <-lookDue:
			k.tracer.lookSoon()
		case r, ok := <-requests:
			if !ok {
				requests, r = nil, request{} // the owner is gone: end everything
			}
			k.handle(r)
		case <-terminated:
			k.handle(request{})
		case <-childEnded:
		case <-poll:
		}
		k.reap()
		k.sweeps = slices.DeleteFunc(k.sweeps, k.advance)
		if len(k.sweeps) == 0 && (requests == nil || k.exited && k.alone()) {
			return
		}
	}
}

func (k *keeper) handle(r request) {
	if r.EndInput {
		_ = syscall.Close(holdFD) // asked for once, and only if there is one
		return
	}
	if r.Signal != 0 {
		if !k.exited { // until it is reaped, the pid is ours
			_ = syscall.Kill(k.command.Pid, r.Signal)
		}
		_ = k.out.Encode(report{Seq: r.Seq})
		return
	}
	if r.Root == "" && k.LeaveDetached {
		r.Root = k.command.String()
	}
	if r.Root != "" {
		roots, _ := k.roots(&table{})
		k.sweeps = append(k.sweeps, newSweep(r.Seq, follow(slices.DeleteFunc(roots, func(e entry) bool { return e.String() != r.Root }))))
		return
	}
	s := newSweep(r.Seq, k.everything)
	if k.Agent {
		s.agent = k.command
	}
	k.sweeps = append(k.sweeps, s)
}

// advance moves a sweep on, and answers for it once it is over.
func (k *keeper) advance(s *sweep) (over bool) {
	survivors, over := s.step(time.Now())
	if over {
		_ = k.out.Encode(report{Seq: s.seq, Survivors: survivors})
	}
	return over
}

func (k *keeper) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if pid == k.command.Pid && !k.exited {
			k.exited = true
			exit := exitOf(status)
			_ = k.out.Encode(report{Exit: &exit})
		}
	}
}

// roots divides the keeper's trees into those it may end and those it spares.
//
// Zombies count. Only this goroutine reaps them, so under a subreaper any living
// descendant has a root in the list even while it is being reparented, and an
// empty list proves that all are gone.
func (k *keeper) roots(t *table) (ours, spared []entry) {
	if k.tracer != nil {
		return k.Spare.divide(k.tracer.roots(t), k.command)
	}
	return k.Spare.divide(t.children(os.Getpid()), k.command)
}

func (k *keeper) alone() bool {
	ours, _ := k.roots(&table{})
	return len(ours) == 0
}

// everything finds all descendants but the spared.
func (k *keeper) everything() targets {
	var t table
	ours, spared := k.roots(&t)
	found := targets{processes: t.trees(ours)}
	spared = t.trees(spared)
	self := os.Getpid()
	for _, e := range ours {
		// A child that we have not reaped keeps its group's number from reuse,
		// and a group lies within one session, so it holds only descendants.
		shared := slices.ContainsFunc(spared, func(s entry) bool { return s.group == e.group })
		if e.parent == self && e.group > 1 && e.group != self && !shared {
			found.groups = append(found.groups, e.group)
		}
	}
	return found
}
