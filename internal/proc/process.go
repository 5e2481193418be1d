package proc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// answerMargin is how much longer than a whole sweep a keeper may take to answer.
// It keeps Stop under two seconds, or four for an agent, even if a keeper is stuck.
const answerMargin = 300 * time.Millisecond

var errNoAnswer = errors.New("the keeper does not answer")

// Exit says how a command ended.
type Exit struct {
	Code   int            // -1 after a signal
	Signal syscall.Signal // 0 unless a signal ended it
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// Success reports whether the command exited with code 0.
func (e Exit) Success() bool { return e == Exit{} }

func (e Exit) String() string {
	if e.Signal != 0 {
		return "signal: " + e.Signal.String()
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// A Process is a command under its keeper. Its methods are safe for concurrent use.
type Process struct {
	// Stdin is nil unless Command.Stdin was set.
	Stdin io.WriteCloser
	// Stdout is nil if Command.Output was set. It ends when the last descendant
	// lets go of it, which can be long after Done. The caller closes it, which
	// also ends a Read in progress.
	Stdout io.ReadCloser

	group    *Group
	keeper   *exec.Cmd
	command  identity
	grace    time.Duration // the longest wait for SIGKILL
	control  *os.File
	stderr   *tail // nil if stderr goes elsewhere
	recorder *recorder

	done    chan struct{}
	exit    Exit // set before done closes
	gone    chan struct{}
	cleared chan struct{} // closed after gone, when the record's file is dealt with

	// survived is set if the keeper died and left a process that would not. The record then stays.
	survived atomic.Bool

	mu      sync.Mutex
	seq     int
	waiting map[int]chan []Info
	traced  *lineage // as the keeper last reported it; never changed
}

func newProcess(g *Group, c Command, keeper *exec.Cmd, started launched, ours ends, in *json.Decoder) *Process {
	recorded := started.Lineage
	if g.LeaveDetached {
		recorded.Mark = "" // it would lead to what has detached
	}
	p := &Process{
		group: g, keeper: keeper, command: started.Command, grace: termGrace, control: ours.control,
		recorder: newRecorder(g.RecordDir, started.Command, recorded), traced: &started.Lineage,
		done: make(chan struct{}), gone: make(chan struct{}), cleared: make(chan struct{}), waiting: map[int]chan []Info{},
	}
	if c.Agent {
		p.grace = exitGrace
	}
	if ours.stdin != nil {
		p.Stdin = input{ours.stdin, p}
	}
	if ours.stdout != nil {
		p.Stdout = ours.stdout
	}
	if ours.stderr != nil {
		p.stderr = newTail(ours.stderr)
	}
	go func() {
		defer close(p.gone)
		defer closeFiles(ours.control, ours.stdin)
		p.watch(in)
	}()
	go func() {
		defer close(p.cleared)
		p.recorder.run(p.gone)
		<-p.gone
		if p.recorder.path != "" && !p.survived.Load() {
			_ = os.Remove(p.recorder.path)
		}
	}()
	return p
}

// input is a command's stdin, which its keeper also holds open.
type input struct {
	pipe    *os.File
	process *Process
}

func (in input) Write(data []byte) (int, error) { return in.pipe.Write(data) }

func (in input) Close() error {
	if err := in.pipe.Close(); err != nil {
		return err
	}
	in.process.mu.Lock()
	defer in.process.mu.Unlock()
	_ = json.NewEncoder(in.process.control).Encode(request{EndInput: true}) // fails only if the keeper has gone
	return nil
}

// Pid returns the command's pid.
func (p *Process) Pid() int { return p.command.Pid }

// Done is closed when the command itself has exited, whoever still holds its pipes.
func (p *Process) Done() <-chan struct{} { return p.done }

// Gone is closed when the command and all its descendants, bar spared ones,
// have ended, and the keeper with them.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// Exit waits for Done, and says how the command ended.
func (p *Process) Exit() Exit {
	<-p.done
	return p.exit
}

// StderrTail returns the last few kilobytes of stderr.
func (p *Process) StderrTail() string {
	if p.stderr == nil {
		return ""
	}
	return p.stderr.String()
}

// Signal sends sig to the command alone. It does nothing once the command has exited.
func (p *Process) Signal(sig syscall.Signal) error {
	if sig == 0 {
		return nil
	}
	_, err := p.ask(request{Signal: sig})
	return err
}

// Kill ends the command and its descendants, as Group.Stop does, and returns
// those that would not die.
func (p *Process) Kill() []Info {
	survivors, err := p.ask(request{})
	if err != nil {
		var t table
		return living(t.trees(p.ours(p.roots(&t))))
	}
	if len(survivors) == 0 && len(p.left()) == 0 {
		select {
		case <-p.cleared:
		case <-time.After(killGrace): // the keeper has nothing left to do but exit
		}
	}
	return survivors
}

// left lists the detached roots that Kill leaves, and that the keeper stays for.
func (p *Process) left() []entry {
	if !p.group.LeaveDetached {
		return nil
	}
	return p.detached(&table{})
}

// ask sends a request and waits for the answer. A keeper that has gone has no
// processes left, which answers every request.
func (p *Process) ask(r request) ([]Info, error) {
	answer := make(chan []Info, 1)
	p.mu.Lock()
	p.seq++
	r.Seq = p.seq
	p.waiting[r.Seq] = answer
	_ = json.NewEncoder(p.control).Encode(r) // fails only if the keeper has gone
	p.mu.Unlock()
	_ = p.keeper.Process.Signal(syscall.SIGCONT) // in case the command stopped its parent
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiting, r.Seq)
	}()
	select {
	case survivors := <-answer:
		return survivors, nil
	case <-p.gone:
		return nil, nil
	case <-time.After(p.grace + killGrace + answerMargin):
		return nil, errNoAnswer
	}
}

func (p *Process) watch(in *json.Decoder) {
	for {
		var r report
		if in.Decode(&r) != nil {
			break
		}
		p.take(r)
	}
	if p.keeper.Wait() != nil {
		p.endStrays()
	}
	if p.stderr != nil {
		p.stderr.close()
	}
	if !isClosed(p.done) {
		p.exit = Exit{Code: -1, Signal: syscall.SIGKILL}
		close(p.done)
	}
}

func (p *Process) take(r report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case r.Exit != nil:
		p.exit = *r.Exit
		close(p.done)
	case r.Lineage != nil:
		p.traced = r.Lineage
		if p.recordsReports() {
			p.recorder.note(r.Lineage.Known)
		}
	case p.waiting[r.Seq] != nil:
		p.waiting[r.Seq] <- r.Survivors
	}
}

// endStrays ends what can still be traced to a keeper that died.
func (p *Process) endStrays() {
	left := p.recorder.latest().strays(p.recorder.path, p.group.spare)
	if !p.group.LeaveDetached {
		// The keeper's pid names its session, and is not reused while that has members.
		left.lineage.Sessions[p.keeper.Process.Pid] = time.Time{}
	}
	if len(left.end()) > 0 {
		p.survived.Store(true)
		p.group.adopt(left)
	}
}

// roots lists the command and the detached roots that are not spared.
func (p *Process) roots(t *table) []entry {
	var roots []entry
	if Tracing {
		p.mu.Lock()
		traced := p.traced
		p.mu.Unlock()
		roots = traced.clone().roots(t)
	} else {
		roots = t.children(p.keeper.Process.Pid)
	}
	if p.keeper.Process.Signal(syscall.Signal(0)) != nil {
		return nil // reaped, so the pid may have been another's
	}
	roots, _ = p.group.spare.divide(roots, p.command)
	return slices.DeleteFunc(roots, func(e entry) bool { return e.zombie })
}

// ours returns those of the roots that Kill ends.
func (p *Process) ours(roots []entry) []entry {
	return slices.DeleteFunc(slices.Clone(roots), func(e entry) bool { return p.group.LeaveDetached && e.identity != p.command })
}

// detached lists the detached roots, and brings the record up to date.
func (p *Process) detached(t *table) []entry {
	roots := p.roots(t)
	// No roots may also mean that the keeper has just died, when the record is needed.
	if len(roots) > 0 && !p.recordsReports() {
		p.recorder.note(startsOf(t.trees(p.ours(roots))))
	}
	return slices.DeleteFunc(roots, func(e entry) bool { return e.identity == p.command })
}

// recordsReports says that the record comes from the keeper, not from the owner's looks. A tracer
// ends only what it has seen itself, which can be less than a look finds.
func (p *Process) recordsReports() bool { return Tracing && !p.group.LeaveDetached }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
