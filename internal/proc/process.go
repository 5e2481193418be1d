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
	"syscall"
	"time"
)

// answerTimeout outlasts a whole sweep, and keeps Stop under two seconds even
// if a keeper is stuck.
const answerTimeout = termGrace + killGrace + 300*time.Millisecond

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

	keeper  *exec.Cmd
	command identity
	spare   spareList
	control *os.File
	stderr  *tail // nil if stderr goes elsewhere

	done chan struct{}
	exit Exit // set before done closes
	gone chan struct{}

	mu       sync.Mutex
	seq      int
	waiting  map[int]chan []Info
	lastSeen []entry // detached roots, in case the keeper is killed
}

func newProcess(keeper *exec.Cmd, command identity, spare spareList, ours ends, in *json.Decoder) *Process {
	p := &Process{
		keeper: keeper, command: command, spare: spare, control: ours.control,
		done: make(chan struct{}), gone: make(chan struct{}), waiting: map[int]chan []Info{},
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
func (p *Process) Pid() int { return p.command.pid }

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

// Kill ends the command and all its descendants, as Group.Stop does, and
// returns those that would not die.
func (p *Process) Kill() []Info {
	survivors, err := p.ask(request{})
	if err != nil {
		var t table
		return living(t.trees(p.roots(&t)))
	}
	if len(survivors) == 0 {
		select {
		case <-p.gone:
		case <-time.After(killGrace): // the keeper has nothing left to do but exit
		}
	}
	return survivors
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
	case <-time.After(answerTimeout):
		return nil, errNoAnswer
	}
}

func (p *Process) watch(in *json.Decoder) {
	for {
		var r report
		if in.Decode(&r) != nil {
			break
		}
		if r.Exit != nil {
			p.exit = *r.Exit
			close(p.done)
			continue
		}
		p.mu.Lock()
		if answer, ok := p.waiting[r.Seq]; ok {
			answer <- r.Survivors
		}
		p.mu.Unlock()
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

// endStrays kills what can still be traced to a keeper that died. Its pid names
// its session, and is not reused while that has members.
func (p *Process) endStrays() {
	members := inSession(p.keeper.Process.Pid)
	roots := slices.DeleteFunc(members, func(e entry) bool { return e.identity != p.command && p.spare.covers(e) })
	p.mu.Lock()
	roots = append(roots, p.lastSeen...)
	p.mu.Unlock()
	find := follow(roots)
	for end := time.Now().Add(killGrace); time.Now().Before(end); time.Sleep(sweepPoll) {
		strays := find().processes
		for _, e := range strays {
			e.signal(syscall.SIGKILL)
		}
		if len(living(strays)) == 0 {
			return
		}
	}
}

// roots lists the command and the detached roots that are not spared.
func (p *Process) roots(t *table) []entry {
	roots := t.roots(p.keeper.Process.Pid)
	if p.keeper.Process.Signal(syscall.Signal(0)) != nil {
		return nil // reaped, so the pid may have been another's
	}
	return slices.DeleteFunc(slices.Clone(roots), func(e entry) bool {
		return e.zombie || e.identity != p.command && p.spare.covers(e)
	})
}

func (p *Process) detached(t *table) []entry {
	roots := slices.DeleteFunc(p.roots(t), func(e entry) bool { return e.identity == p.command })
	p.mu.Lock()
	defer p.mu.Unlock()
	if !isClosed(p.gone) && len(roots) > 0 {
		p.lastSeen = roots
	}
	return roots
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
