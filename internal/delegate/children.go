package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/client"
	"magi/internal/plaintext"
)

// stopTimeout outlasts a child's Stop, and its own children's.
const stopTimeout = 15 * time.Second

// errStop is why a child is no longer watched when it must be stopped as well.
var errStop = errors.New("the task was stopped")

// Children are the sessions that one session has delegated to.
type Children struct {
	// Connect starts a backend, through which one child is watched.
	Connect func(context.Context) (*agentproto.Client, error)
	// Emit takes their output and approvals, and an agent.ChildEnded for each.
	Emit func(agentproto.Payload)

	watchers  sync.WaitGroup
	mu        sync.Mutex
	children  []*child
	survivors []agentproto.Process // of the children stopped since the last Stop
}

type child struct {
	*Children
	task   agentproto.Task
	job    Job
	cancel context.CancelCauseFunc
	// session and asked are guarded by the mutex.
	session *client.Session
	asked   []string
}

// Watch follows a child to the end of its job.
func (c *Children) Watch(task agentproto.Task, job Job) {
	ctx, cancel := context.WithCancelCause(context.Background())
	watched := &child{Children: c, task: task, job: job, cancel: cancel}
	c.mu.Lock()
	c.children = append(c.children, watched)
	c.mu.Unlock()
	c.watchers.Go(func() {
		defer cancel(nil)
		ended := watched.watch(ctx)
		c.mu.Lock()
		c.children = slices.DeleteFunc(c.children, func(other *child) bool { return other == watched })
		c.mu.Unlock()
		c.Emit(ended)
	})
}

func (c *Children) matching(match func(*child) bool) (found []child) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, candidate := range c.children {
		if match(candidate) {
			found = append(found, *candidate)
		}
	}
	return found
}

// Answer passes an answer to the child that asked.
func (c *Children) Answer(ctx context.Context, approvalID string, answer agentproto.Answer) error {
	for _, asker := range c.matching(func(candidate *child) bool { return slices.Contains(candidate.asked, approvalID) }) {
		if err := asker.session.Answer(ctx, approvalID, answer); agentproto.CodeOf(err) != agentproto.CodeNotFound {
			return err
		}
	}
	return nil
}

// SetMode gives every child its parent's new mode. A reviewer stays in plan mode.
func (c *Children) SetMode(ctx context.Context, mode agentproto.Mode) (err error) {
	for _, each := range c.matching(func(candidate *child) bool { return candidate.session != nil && candidate.task.Reviewer == "" }) {
		err = errors.Join(err, each.session.SetMode(ctx, mode))
	}
	return err
}

// KillTask stops one child.
func (c *Children) KillTask(_ context.Context, childID string) error {
	for _, named := range c.matching(func(candidate *child) bool { return candidate.task.ChildID == childID }) {
		named.cancel(errStop)
	}
	return nil
}

// Stop stops every child, and returns the processes that would not die.
func (c *Children) Stop() []agentproto.Process {
	for _, each := range c.matching(func(*child) bool { return true }) {
		each.cancel(errStop)
	}
	c.watchers.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	survivors := c.survivors
	c.survivors = nil // the next Stop must not name them again, long after they have gone
	return survivors
}

func (c *child) watch(ctx context.Context) agent.ChildEnded {
	if c.job.Make != nil {
		if err := c.job.Make(ctx); ctx.Err() != nil {
			return c.ended(agentproto.WorkStopped, "")
		} else if err != nil {
			return c.ended(agentproto.WorkFailed, err.Error())
		}
	}
	// Starting is not cut short: a Stop must come after the prompt, not before.
	starting := context.WithoutCancel(ctx)
	conn, err := c.Connect(starting)
	if err != nil {
		return c.ended(agentproto.WorkFailed, err.Error())
	}
	defer conn.Close()
	s := client.New(conn, client.Options{SessionID: c.task.ChildID})
	if err := s.Attach(starting); err != nil {
		return c.ended(agentproto.WorkFailed, err.Error())
	}
	c.mu.Lock()
	c.session = s
	c.mu.Unlock()

	var checked *int
	err = c.follow(ctx)
	if last := s.State.LastRun; err == nil && c.job.Check != "" && last != nil && last.Outcome == agentproto.Completed {
		checked, err = c.check(ctx)
	}
	switch {
	case errors.Is(context.Cause(ctx), errStop):
		c.stop(starting)
		return agent.ChildEnded{Task: c.ended(agentproto.WorkStopped, "").Task} // without the notice, it wakes nothing
	case err != nil:
		return c.ended(agentproto.WorkFailed, err.Error())
	}
	ended := c.result(starting, s.State)
	ended.Task.ExitCode = checked
	return ended
}

func (c *child) follow(ctx context.Context) error {
	prompt := c.job.Prompt
	if prompt != "" && ctx.Err() == nil {
		options := agentproto.TurnOptions{Typed: &c.job.Typed, Policy: c.job.Policy}
		// A reviewer must not be let out of plan mode by a yes to a plan of its own.
		options.Unattended = options.Unattended || c.task.Reviewer != ""
		if _, err := c.session.Send(context.WithoutCancel(ctx), prompt, options); err != nil {
			return err
		}
	}
	if err := c.session.Until(ctx, func(state agentproto.State) bool { return prompt == "" || state.Run != nil }); err != nil {
		return err
	}
	for _, approval := range c.session.State.Approvals {
		c.mirror(approval)
	}
	return c.session.UntilQuiet(ctx, func(event agentproto.Event) { c.mirror(event.Data) })
}

// mirror passes a child's approvals to its parent's person, and shows its work
// as the task's output.
func (c *child) mirror(data agentproto.Payload) {
	output := func(text string) { c.Emit(agent.TaskOutput{TaskID: c.task.TaskID, Text: text}) }
	switch data := data.(type) {
	case agentproto.Approval:
		c.mu.Lock()
		c.asked = append(c.asked, data.ApprovalID)
		c.mu.Unlock()
		data.TaskID, data.ToolID = c.task.TaskID, ""
		data.Agent = cmp.Or(data.Agent, c.session.State.Selection.Provider)
		c.Emit(data)
	case agentproto.ApprovalResolved:
		c.mu.Lock()
		c.asked = slices.DeleteFunc(c.asked, func(id string) bool { return id == data.ApprovalID })
		c.mu.Unlock()
		c.Emit(agentproto.ApprovalResolved{ApprovalID: data.ApprovalID, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
	case agentproto.MessageDelta:
		if data.Kind == agentproto.KindAnswer {
			output(data.Text)
		}
	case agentproto.Tool:
		if data.State == agentproto.WorkRunning {
			output(fmt.Sprintf("\n[%s] %s\n", data.Kind, data.Subject))
		}
	case agentproto.Limit:
		output(fmt.Sprintf("\n[%s is limited] %s\n", data.Provider, data.Message))
	}
}

func (c *child) stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	stopped, err := c.session.Stop(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.survivors = append(c.survivors, stopped.Survivors...)
	} else if ctx.Err() != nil {
		c.survivors = append(c.survivors, agentproto.Process{Command: "the delegated session " + c.task.ChildID + ", which does not answer"})
	}
}

func (c *child) result(ctx context.Context, state agentproto.State) agent.ChildEnded {
	if state.LastRun == nil {
		return c.ended(agentproto.WorkFailed, "It never started.")
	}
	last, err := client.Call(ctx, c.session, agentproto.RunRead, agentproto.RunParams{SessionID: c.task.ChildID, RunID: state.LastRun.RunID})
	if err != nil {
		return c.ended(agentproto.WorkFailed, err.Error())
	}
	text := ending(last.Text)
	// What it left running would be out of its parent's sight, and of its Stop.
	if left := state.RunningTasks(); len(left) > 0 {
		c.stop(ctx)
		text += fmt.Sprintf("\n\n(Stopped: %s that it left running.)", plaintext.Count(len(left), "background command"))
	}
	switch run := state.LastRun; {
	case run.Outcome == agentproto.Completed:
		return c.ended(agentproto.WorkCompleted, text)
	case run.Failure != nil:
		return c.ended(agentproto.WorkFailed, run.Failure.Message+"\n\n"+text)
	}
	return c.ended(agentproto.WorkStopped, text)
}

func (c *child) ended(state agentproto.WorkState, text string) agent.ChildEnded {
	task := c.task
	task.State = state
	if task.Attempt { // its own session has the answer
		if state == agentproto.WorkFailed {
			task.Report = text
		}
		return agent.ChildEnded{Task: task}
	}
	if task.Reviewer != "" { // it is for the person to pass on
		task.Findings = text
		return agent.ChildEnded{Task: task}
	}
	return agent.ChildEnded{Task: task, Notice: fmt.Sprintf("Delegated task %s %s. Its result:\n\n%s", task.ChildID, state, text)}
}
