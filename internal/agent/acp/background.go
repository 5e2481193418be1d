package acp

import (
	"context"
	"syscall"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

const (
	// watchInterval is how often a background command is looked for. No update says when one ends.
	watchInterval = 200 * time.Millisecond
	// logLag is how long its log is still read once it has gone: the agent writes that, a little later.
	logLag = 300 * time.Millisecond
	// termGrace is how long a killed one has between SIGTERM and SIGKILL.
	termGrace = time.Second
)

// background is a command that its call left running, as the leader of a process group.
type background struct {
	agentproto.Task
	pid  int
	log  string // the file that gets its output
	kill chan struct{}
}

// watch follows a task to its end. The caller holds the lock.
func (s *session) watch(task *background) {
	task.kill = make(chan struct{}, 1)
	s.tasks[task.TaskID] = task
	s.running.Go(func() {
		unfollow := agent.Go(func(ctx context.Context) {
			agent.FollowFile(ctx, task.log, func(text string) { s.opts.Emit(agent.TaskOutput{TaskID: task.TaskID, Text: text}) })
		})
		ended := task.Task
		ended.State = s.outlast(task)
		select {
		case <-time.After(logLag):
		case <-s.life.Done():
		}
		unfollow()

		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.tasks, task.TaskID)
		if s.life.Err() == nil {
			s.opts.Emit(ended)
		}
	})
}

// outlast returns once a task's process is gone. The pid is only the agent's
// word, so it counts, and is signalled, only while it is one of the group's.
func (s *session) outlast(task *background) agentproto.WorkState {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	state, force := agentproto.WorkCompleted, (<-chan time.Time)(nil)
	signal := func(sig syscall.Signal) {
		if task.pid != s.process.Pid() && s.opts.Group.Contains(task.pid) {
			_ = syscall.Kill(-task.pid, sig) // it may just have ended
		}
	}
	for s.opts.Group.Contains(task.pid) {
		select {
		case <-ticker.C:
		case <-task.kill:
			state, force = agentproto.WorkStopped, time.After(termGrace)
			signal(syscall.SIGTERM)
		case <-force:
			signal(syscall.SIGKILL)
		case <-s.life.Done():
			return agentproto.WorkStopped
		}
	}
	return state
}

func (s *session) KillTask(_ context.Context, taskID string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if task := s.tasks[taskID]; task != nil {
		select {
		case task.kill <- struct{}{}:
		default:
		}
	}
	return nil
}
