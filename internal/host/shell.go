package host

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/host/machine"
	"magi/internal/proc"
	"magi/internal/usershell"
)

const (
	// taskAfter is when a command of the person's is also listed as a task.
	taskAfter = time.Second
	// outputGrace bounds the wait for a pipe that a detached child keeps open.
	outputGrace = 200 * time.Millisecond
)

// own is the part of the person's commands that outlasts a Stop. It belongs to the loop.
type own struct {
	shell *usershell.Shell
	// worker reports what they detached. It is in no crew, so nothing closes it.
	worker *worker
	// groups has the commands of each Shell worker, until it is stopped and they have all gone.
	groups []*proc.Group
}

func (h *host) newOwn(ctx context.Context) *own {
	return &own{shell: &usershell.Shell{Env: h.environ(), StateDir: h.Home.StateDir}, worker: &worker{id: machine.Own, ctx: ctx}}
}

func (o *own) detached() (processes []proc.Info) {
	o.groups = slices.DeleteFunc(o.groups, (*proc.Group).Over)
	for _, group := range o.groups {
		processes = append(processes, group.Detached()...)
	}
	return processes
}

// shell runs the person's own commands, and reports them as an agent would.
type shell struct {
	worker   *worker // its group has only the shell that lists the aliases
	commands *proc.Group
	user     *usershell.Shell
	dir      string
	emit     func(agentproto.Payload)
	// measure takes the size of the session's worktree, which a command may have changed.
	measure func(context.Context)

	mu      sync.Mutex
	running map[string]context.CancelFunc // by the command's id
}

func (h *host) newShell(w *worker, emit func(agentproto.Payload)) *shell {
	commands := h.newGroup()
	commands.LeaveDetached = true
	h.own.groups = append(h.own.groups, commands)
	return &shell{
		worker: w, commands: commands, user: h.own.shell, dir: h.origin.Cwd, emit: emit, measure: h.files.Measure,
		running: map[string]context.CancelFunc{},
	}
}

func (s *shell) run(e machine.RunShell) {
	tool := agentproto.Tool{
		ToolID: cmp.Or(e.ToolID, uuid.NewString()), Kind: agentproto.ToolCommand, Name: e.Name, Subject: e.Command, State: agentproto.WorkRunning, ByPerson: true,
	}
	s.emit(tool)
	killed, kill := context.WithCancel(s.worker.ctx)
	s.mu.Lock()
	s.running[tool.ToolID] = kill
	s.mu.Unlock()
	go func() {
		defer s.kill(func(id string) bool { return id == tool.ToolID }) // only to forget it
		process, err := s.start(killed, cmp.Or(e.Dir, s.dir), e.Command)
		switch {
		case err == nil:
			s.await(killed, process, tool)
			return
		case killed.Err() != nil:
			tool.State = agentproto.WorkStopped
		default:
			tool.State, tool.Output = agentproto.WorkFailed, err.Error()
		}
		s.emit(tool)
	}()
}

func (s *shell) start(killed context.Context, dir, line string) (*proc.Process, error) {
	command, warning := s.user.Command(killed, s.worker.group, dir, line)
	if warning != nil {
		s.emit(agentproto.Notice{Text: warning.Error(), Warning: true})
	}
	if err := killed.Err(); err != nil {
		return nil, err
	}
	return s.commands.Start(command)
}

func (s *shell) await(killed context.Context, process *proc.Process, tool agentproto.Tool) {
	drained, screen := make(chan struct{}), usershell.NewScreenWatch()
	go func() {
		defer close(drained)
		defer process.Stdout.Close()
		_, _ = io.Copy(io.MultiWriter(outputOf{s, tool.ToolID}, screen), process.Stdout) // the exit says how it went
	}()

	task := agentproto.Task{TaskID: tool.ToolID, ToolID: tool.ToolID, Kind: agentproto.TaskShell, Command: tool.Subject}
	for slow := time.After(taskAfter); tool.State == agentproto.WorkRunning; {
		select {
		case <-slow:
			task.State = agentproto.WorkRunning
			s.emit(task)
		case <-killed.Done():
			if !s.worker.closing() { // or else its whole group is being stopped
				process.Kill()
			}
			tool.State = agentproto.WorkStopped
		case <-screen.Stuck():
			process.Kill()
			tool.State, tool.Output = agentproto.WorkFailed, "magi ended this: it takes over the screen, and a ! command has no terminal."
		case <-process.Done():
			exit := process.Exit()
			tool.State, tool.ExitCode = agentproto.WorkFailed, &exit.Code
			if exit.Success() {
				tool.State = agentproto.WorkCompleted
			}
		}
	}
	select {
	case <-drained:
	case <-time.After(outputGrace):
	}
	s.measure(killed) // before the end shows, which is when clients read the size
	s.emit(tool)
	if task.State != "" {
		task.State, task.ExitCode = tool.State, tool.ExitCode
		s.emit(task)
	}
}

// outputOf reports what is written to it as a command's output.
type outputOf struct {
	*shell
	id string
}

func (o outputOf) Write(p []byte) (int, error) {
	text := string(p)
	o.emit(agentproto.ToolOutput{ToolID: o.id, Text: text})
	o.emit(agent.TaskOutput{TaskID: o.id, Text: text})
	return len(p), nil
}

func (s *shell) interrupt() { s.kill(func(string) bool { return true }) }

// KillTask implements taskOwner.
func (s *shell) KillTask(_ context.Context, taskID string) error {
	s.kill(func(id string) bool { return id == taskID })
	return nil
}

// Answer implements taskOwner. The person's commands ask nothing.
func (*shell) Answer(context.Context, string, agentproto.Answer) error { return nil }

func (s *shell) kill(match func(id string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, kill := range s.running {
		if match(id) {
			kill()
			delete(s.running, id)
		}
	}
}
