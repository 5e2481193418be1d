package acp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

const (
	// watchInterval is how often a background command is looked for. No update says when one ends.
	watchInterval = 200 * time.Millisecond
	// logLag is how long its log is still read once it has gone: the agent writes that, a little later.
	logLag = 300 * time.Millisecond
	// termGrace is how long a killed one has between SIGTERM and SIGKILL.
	termGrace = time.Second
	// startTimeError is how much too early the system may put the start of a process.
	startTimeError = 2 * time.Second
)

// background is a command that its call left running.
type background struct {
	agentproto.Task
	// pid leads its process group, and log gets its output. Without those, the
	// agent tells of it under agentID.
	pid     int
	log     string
	agentID string
	// leadsSession is set if the agent gave it a process session of its own. Its leader is then looked for.
	leadsSession bool
	leader       proc.Info
	called       time.Time
	killed       bool
	// streamed is what has been emitted of the output that the agent tells.
	streamed string
	kill     chan struct{}
	ended    chan struct{}
}

func (t *translator) beginTask(c *call, task *background) {
	c.State, c.Output = agentproto.WorkBackground, ""
	task.Task = agentproto.Task{TaskID: t.newID("task-"), Kind: agentproto.TaskShell, Command: c.Subject, State: agentproto.WorkRunning, ToolID: c.ToolID}
	task.called = c.began
	task.streamed, task.kill, task.ended = c.streamed, make(chan struct{}, 1), make(chan struct{})
	t.tasks[task.TaskID] = task
	t.emit(task.Task)
	t.watch(task)
}

func (t *translator) endTask(task *background, state agentproto.WorkState, exitCode *int) {
	if task.killed { // the agent may be the first to say that it has ended
		state, exitCode = agentproto.WorkStopped, nil
	}
	if exitCode != nil && *exitCode != 0 && state == agentproto.WorkCompleted {
		state = agentproto.WorkFailed
	}
	task.State, task.ExitCode = state, exitCode
	delete(t.tasks, task.TaskID)
	close(task.ended)
	t.emit(task.Task)
}

func (t *translator) taskCalled(agentID string) *background {
	for _, task := range t.tasks {
		if task.agentID == agentID && agentID != "" {
			return task
		}
	}
	return nil
}

// updateTask takes the update of a call that has become a task, and reports whether it is one.
func (t *translator) updateTask(u update) bool {
	task := t.taskCalled(u.ID)
	if task == nil || u.Kind != "tool_call_update" || t.calls[u.ID] != nil {
		return false
	}
	var c call
	t.fill(&c, u.toolUpdate)
	if c.text != "" && c.text != task.streamed {
		t.emit(agent.TaskOutput{TaskID: task.TaskID, Text: strings.TrimPrefix(c.text, task.streamed)})
		task.streamed = c.text
	}
	switch u.Status {
	case sdk.ToolCallStatusCompleted:
		t.endTask(task, agentproto.WorkCompleted, c.ExitCode)
	case sdk.ToolCallStatusFailed:
		t.endTask(task, agentproto.WorkFailed, c.ExitCode)
	default:
	}
	return true
}

// watch follows a task to its end. The caller holds the lock.
func (s *session) watch(task *background) {
	if task.leadsSession {
		task.leader = s.findLeader(task)
	}
	if task.pid == 0 {
		id := s.t.sessionID
		s.running.Go(func() { s.awaitKill(task, id) })
		return
	}
	s.running.Go(func() {
		unfollow := agent.Go(func(ctx context.Context) {
			agent.FollowFile(ctx, task.log, func(text string) { s.opts.Emit(agent.TaskOutput{TaskID: task.TaskID, Text: text}) })
		})
		state := s.outlast(task)
		select {
		case <-time.After(logLag):
		case <-s.life.Done():
		}
		unfollow()

		s.mu.Lock()
		defer s.mu.Unlock()
		if s.life.Err() == nil {
			s.t.endTask(task, state, nil)
		}
	})
}

// findLeader picks a new task's process from those that no task has yet, or returns none if it cannot tell.
// The shell shows the whole command, unless it has made way for the last program in it.
func (s *session) findLeader(task *background) proc.Info {
	unclaimed := s.process.SessionLeaders()
	for _, other := range s.t.tasks {
		unclaimed = slices.DeleteFunc(unclaimed, func(p proc.Info) bool { return p.ID == other.leader.ID })
	}
	for _, p := range slices.Backward(unclaimed) {
		if strings.HasSuffix(p.Command, " -c "+task.Command) || strings.HasSuffix(task.Command, p.Command) {
			return p
		}
	}
	otherRuns := slices.ContainsFunc(slices.Collect(maps.Values(s.t.calls)), func(c *call) bool {
		return c.Kind == agentproto.ToolCommand && c.State == agentproto.WorkRunning
	})
	if len(unclaimed) == 1 && !otherRuns && time.Since(unclaimed[0].Started) < time.Since(task.called)+startTimeError {
		return unclaimed[0]
	}
	return proc.Info{}
}

// awaitKill waits to be asked to kill a command whose end the agent tells of.
func (s *session) awaitKill(task *background, id sdk.SessionId) {
	select {
	case <-task.kill:
	case <-task.ended:
		return
	case <-s.life.Done():
		return
	}
	if task.leader.Pid == 0 {
		s.killUnknown(task, id)
		return
	}
	if slices.ContainsFunc(s.process.SessionLeaders(), func(p proc.Info) bool { return p.ID == task.leader.ID }) {
		killing := &background{pid: task.leader.Pid, kill: make(chan struct{}, 1)}
		killing.kill <- struct{}{}
		s.outlast(killing)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.t.tasks[task.TaskID] != nil && s.life.Err() == nil {
		s.t.endTask(task, agentproto.WorkStopped, nil)
	}
}

// killUnknown kills a command whose process is not known. A cancellation is
// the only request for that. If it does not do, the agent is ended.
func (s *session) killUnknown(task *background, id sdk.SessionId) {
	s.cancel(id)
	select {
	case <-time.After(termGrace):
		s.end(fmt.Errorf("%s has no way to stop one command, so magi ended it with all of its commands", s.about.name))
		s.process.Kill()
	case <-task.ended:
	case <-s.life.Done():
	}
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
	if task := s.t.tasks[taskID]; task != nil {
		task.killed = true
		select {
		case task.kill <- struct{}{}:
		default:
		}
	}
	return nil
}
