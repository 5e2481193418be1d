package host

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/delegate"
	"magi/internal/host/machine"
	"magi/internal/permission"
	"magi/internal/proc"
	"magi/internal/ringfile"
)

const (
	// politeTimeout is how long an agent has to end its own work at a Stop. With
	// the keeper's second of grace, the whole takes under two.
	politeTimeout = 700 * time.Millisecond
	tidyTimeout   = 3 * time.Second
)

// taskOwner is what agents have in common with the two other sources of tasks.
type taskOwner interface {
	Answer(ctx context.Context, approvalID string, answer agentproto.Answer) error
	KillTask(ctx context.Context, taskID string) error
}

// worker is the host's side of one of the machine's agents: its processes, and
// the calls to it, which are made in order and off the loop.
type worker struct {
	id       machine.AgentID
	provider string
	group    *proc.Group
	calls    serial
	folder   os.FileInfo        // that its agent started in; its calls'
	detached map[string]*orphan // the loop's, by process id

	ctx    context.Context //nolint:containedctx // it is the worker's lifetime
	cancel context.CancelFunc

	// One of these is set, by the machine's id for the worker; agent once it has started.
	shell    *shell
	children *delegate.Children
	mu       sync.Mutex
	agent    agent.Agent

	// gone is closed, after survivors is set, when its processes have ended.
	gone      chan struct{}
	survivors []agentproto.Process

	writing sync.Mutex // its tasks' output files
}

func (w *worker) closing() bool { return w.ctx.Err() != nil }

func (w *worker) started() agent.Agent {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.agent
}

func (w *worker) owner() taskOwner {
	switch {
	case w.shell != nil:
		return w.shell
	case w.children != nil:
		return w.children
	}
	return w.started()
}

// call queues a call for a worker. It is dropped if the worker closes first or
// never started; its error is shown as a notice.
func (h *host) call(id machine.AgentID, call func(w *worker) error) {
	w := h.crew.find(id)
	if w == nil {
		return
	}
	w.calls.then(func() {
		if w.closing() || w.owner() == nil {
			return
		}
		if err := call(w); err != nil {
			h.emit(w, agentproto.Notice{Text: err.Error(), Warning: true})
		}
	})
}

// emit passes a worker's event to the machine, from any goroutine.
func (h *host) emit(w *worker, data agentproto.Payload) {
	if w.closing() {
		return
	}
	size := 0
	switch event := data.(type) {
	case agentproto.ToolOutput:
		size = len(event.Text)
	case agent.TaskOutput:
		size = len(event.Text)
		w.writing.Lock()
		err := ringfile.Append(h.Home.TaskOutput(h.SessionID, machine.Qualify(w.id, event.TaskID)), event.Text)
		w.writing.Unlock()
		if err != nil {
			slog.Warn("store a task's output", "error", err)
		}
	case agentproto.Approval:
		data = h.inspect(w, event, permission.AgentAsks)
	case agent.Check:
		data = h.inspect(w, event.Call, event.Guard)
	case agentproto.Tool:
		h.noteEdited(w, event)
	case agent.Folders:
		data = realFolders(event)
	case agent.Exited:
		slog.Warn("the agent exited", "provider", w.provider)
	}
	h.inbox.postOutput(size, func() { h.machine.Report(w.id, data) })
}

func (h *host) newGroup() *proc.Group {
	group := proc.NewGroup(h.Config.Spare)
	group.Lock, group.RecordDir = h.Lock, h.Home.SessionDir(h.SessionID)
	return group
}

func (h *host) startWorker(ctx context.Context, start machine.StartAgent) {
	w := &worker{id: start.Agent, provider: start.Provider, group: h.newGroup(), gone: make(chan struct{})}
	w.ctx, w.cancel = context.WithCancel(ctx)
	emit := func(data agentproto.Payload) { h.emit(w, data) }
	var launch func()
	switch w.id {
	case machine.Shell:
		w.shell = h.newShell(w, emit)
	case machine.Delegates:
		w.children = &delegate.Children{Connect: h.connectBackend, Emit: emit}
	default:
		opts := agent.Options{
			Group: w.group, Cwd: h.origin.Cwd, Dir: filepath.Join(h.Home.AgentsDir(h.SessionID), w.provider),
			Resume: start.Resume, ForkAt: start.ForkAt, Settings: start.Settings, Tools: h.toolbox(w), Emit: emit,
		}
		before, _ := h.crew.list()
		launch = func() {
			// Some agents let only one process have a conversation.
			for _, other := range before {
				if other.provider == w.provider && other.closing() {
					<-other.gone
				}
			}
			if err := h.startAgent(w, opts); err != nil {
				emit(agent.Exited{Err: err})
			}
		}
	}
	if !h.crew.add(w) {
		w.cancel()
	} else if launch != nil {
		w.calls.then(launch)
	}
}

func (h *host) startAgent(w *worker, opts agent.Options) error {
	var err error
	w.folder, err = h.folder()
	if err != nil {
		return err
	}
	driver, err := h.providers.Driver(w.provider, h.origin)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return err
	}
	slog.Debug("start the agent", "provider", w.provider, "model", opts.Settings.Model, "resume", opts.Resume != "")
	started, err := driver.Start(w.ctx, opts)
	if err != nil {
		return err
	}
	w.mu.Lock()
	late := w.closing()
	if !late {
		w.agent = started
	}
	w.mu.Unlock()
	if late {
		started.Close(w.ctx)
	}
	slog.Debug("the agent has started", "provider", w.provider)
	gated, able := started.(agent.Gated)
	h.emit(w, machine.Ready{Gated: able && gated.Gated()})
	return nil
}

// closeWorker ends a worker and its processes, in the background. Any goroutine may call it.
func (h *host) closeWorker(w *worker) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closing() {
		return
	}
	w.cancel()
	h.background.Go(func() {
		w.end()
		h.crew.remove(w)
		if len(w.survivors) > 0 {
			h.inbox.post(h.scanSoon)
		}
		close(w.gone)
	})
}

// end asks the agent first. Killing a task under a live agent would wake its model.
func (w *worker) end() {
	// The agent knows nothing of these, so they need not wait for it.
	for _, detached := range w.group.Detached() {
		go func() { _ = w.group.KillDetached(detached.ID) }() // Stop, below, names what survives
	}
	closed := make(chan struct{})
	polite, cancel := context.WithTimeout(context.Background(), politeTimeout)
	go func() {
		defer close(closed)
		defer cancel()
		if started := w.started(); started != nil {
			started.Close(polite)
		}
	}()
	<-polite.Done()
	if w.children != nil {
		w.survivors = w.children.Stop()
	}
	if w.shell != nil {
		w.survivors = stopGroup(w.shell.commands)
	}
	w.survivors = append(w.survivors, stopGroup(w.group)...)
	// A driver tidies up after its agent's death, but a survivor could hold it up.
	select {
	case <-closed:
	case <-time.After(tidyTimeout):
		slog.Warn("the driver did not close", "provider", w.provider)
	}
}

func stopGroup(group *proc.Group) (survivors []agentproto.Process) {
	for _, survivor := range group.Stop() {
		survivors = append(survivors, agentproto.Process{Pid: survivor.Pid, Command: survivor.Command})
	}
	return survivors
}
