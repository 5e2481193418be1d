package host

import (
	"context"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/host/machine"
	"magi/internal/proc"
)

const (
	// scanInterval is how often keepers are looked into while work goes on.
	// Nothing tells a process that it has adopted an orphan.
	scanInterval = time.Second
	// scanPause, for each running task, lies between two looks. A look costs time
	// for each too, so many tasks that start together would cost their square.
	scanPause = 20 * time.Millisecond
	// settleTime keeps the orphans that shells leave for a moment out of the list.
	settleTime = 300 * time.Millisecond
)

func (h *host) scanSoon() {
	if !h.crew.empty() || len(h.own.groups) > 0 {
		h.scanAt = now().Add(max(0, time.Until(h.nextScan)))
	}
}

// scanDetached lists the processes that have detached themselves as tasks.
func (h *host) scanDetached() {
	if h.scanAt.IsZero() || now().Before(h.scanAt) {
		return
	}
	workers, unstopped := h.crew.list()
	h.scanSurvivors(unstopped)
	young := h.listDetached(h.own.worker, h.own.detached())
	for _, w := range workers {
		if !w.closing() {
			young = h.listDetached(w, w.group.Detached()) || young
		}
	}
	state := h.machine.State()
	running := len(state.RunningTasks())
	pause := time.Duration(running) * scanPause
	h.nextScan = time.Now().Add(pause)
	switch {
	case young:
		h.scanAt = now().Add(settleTime)
	case state.Activity() == agentproto.Running || running > 0:
		h.scanAt = now().Add(max(scanInterval, pause))
	default:
		h.scanAt = time.Time{}
	}
}

// listDetached makes a worker's tasks of processes, and reports whether one is too young for that yet.
func (h *host) listDetached(w *worker, processes []proc.Info) (young bool) {
	var tasks []agentproto.Task
	known := w.detached
	w.detached = map[string]*orphan{}
	for _, process := range processes {
		seen := known[process.ID]
		if seen == nil {
			seen = &orphan{since: time.Now()}
		}
		delete(known, process.ID)
		w.detached[process.ID] = seen
		if time.Since(seen.since) < settleTime {
			young = true
			continue
		}
		task := taskOf(process)
		task.Kept = w.id == machine.Own
		tasks = append(tasks, task)
		if seen.unfollow == nil {
			seen.unfollow = h.followOutput(w, process)
		}
	}
	for _, ended := range known {
		if ended.unfollow != nil {
			ended.unfollow()
		}
	}
	if len(tasks)+len(known) > 0 {
		h.machine.Report(w.id, machine.Detached{Tasks: tasks})
	}
	return young
}

// scanSurvivors lists what would not die as tasks, until it does.
func (h *host) scanSurvivors(unstopped []*proc.Group) {
	if len(unstopped) == 0 {
		return
	}
	var tasks []agentproto.Task
	for _, group := range unstopped {
		survivors := group.Survivors()
		for _, process := range survivors {
			tasks = append(tasks, taskOf(process))
		}
		if len(survivors) == 0 {
			h.crew.forget(group)
		}
	}
	h.machine.Survived(tasks)
}

func taskOf(process proc.Info) agentproto.Task {
	return agentproto.Task{
		TaskID: process.ID, Kind: agentproto.TaskDetached, Command: process.Command, State: agentproto.WorkRunning, StartedAt: process.Started,
	}
}

// orphan is a detached process. Once it is listed, unfollow is set.
type orphan struct {
	since    time.Time
	unfollow context.CancelFunc
}

// followOutput shows what a process writes to a file, such as nohup.out.
func (h *host) followOutput(w *worker, process proc.Info) context.CancelFunc {
	ctx, cancel := context.WithCancel(w.ctx)
	if path := proc.OutputFile(process.Pid); path != "" {
		h.background.Go(func() {
			agent.FollowFile(ctx, path, func(text string) { h.emit(w, agent.TaskOutput{TaskID: process.ID, Text: text}) })
		})
	}
	return cancel
}
