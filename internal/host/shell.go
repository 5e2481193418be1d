package host

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

const (
	// taskAfter is when a command of the person's is also listed as a task.
	taskAfter = time.Second
	// outputGrace bounds the wait for a pipe that a detached child keeps open.
	outputGrace = 200 * time.Millisecond
)

// shell runs the person's own commands, and reports them as an agent would.
type shell struct {
	group *proc.Group
	dir   string
	env   []string
	emit  func(agentproto.Payload)

	mu      sync.Mutex
	running map[string]context.CancelFunc // by the command's id
}

func (s *shell) run(command string) {
	tool := agentproto.Tool{ToolID: uuid.NewString(), Kind: agentproto.ToolCommand, Subject: command, State: agentproto.WorkRunning, ByPerson: true}
	s.emit(tool)
	process, err := s.group.Start(proc.Command{
		Path: cmp.Or(os.Getenv("SHELL"), "/bin/sh"), Args: []string{"-c", command}, Env: s.env, Dir: s.dir, MergeStderr: true,
	})
	if err != nil {
		tool.State, tool.Output = agentproto.WorkFailed, err.Error()
		s.emit(tool)
		return
	}
	ctx, kill := context.WithCancel(context.Background())
	s.mu.Lock()
	s.running[tool.ToolID] = kill
	s.mu.Unlock()
	go func() {
		s.await(ctx, process, tool)
		s.kill(func(id string) bool { return id == tool.ToolID }) // only to forget it
	}()
}

func (s *shell) await(killed context.Context, process *proc.Process, tool agentproto.Tool) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		defer process.Stdout.Close()
		_, _ = io.Copy(outputOf{s, tool.ToolID}, process.Stdout) // the exit says how it went
	}()

	task := agentproto.Task{TaskID: tool.ToolID, ToolID: tool.ToolID, Kind: agentproto.TaskShell, Command: tool.Subject}
	for slow := time.After(taskAfter); tool.State == agentproto.WorkRunning; {
		select {
		case <-slow:
			task.State = agentproto.WorkRunning
			s.emit(task)
		case <-killed.Done():
			process.Kill()
			tool.State = agentproto.WorkStopped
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
