package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"magi/agentproto"
	"magi/internal/checkpoint"
	"magi/internal/host/machine"
)

const (
	// checkpointTimeout lets a turn go on without a checkpoint if git hangs. It leaves
	// time for the first one of a very large repository.
	checkpointTimeout = 2 * time.Minute
	// cancelledTimeout is shorter, because the person's next prompt is waiting.
	cancelledTimeout = 5 * time.Second
	// lastCheckpointGrace lets a Stop spare a run's last checkpoint that is nearly done.
	lastCheckpointGrace = recordTimeout / 2
	// openingTimeout lets a host exit if git hangs while old checkpoints are moved.
	openingTimeout = 10 * time.Minute
	// headStart lets the agent send its request before git competes for the processor. No model answers that soon.
	headStart = 100 * time.Millisecond
	// slowCheckpoint is when a wait for one is explained.
	slowCheckpoint = 2 * time.Second
)

var (
	errGitStopped = errors.New("git was stopped")
	errGitSlow    = errors.New("git took too long")
)

// files is the host's part in recording the session's files.
type files struct {
	checkpoint.Recorder
	// checkpoints are taken in order. Only they touch neighbours, the sessions that the person was told of.
	checkpoints serial
	neighbours  map[string]bool
	// cancelLatest ends the checkpoint last asked for. It belongs to the loop.
	cancelLatest context.CancelCauseFunc
	// endHeadStart, if set, lets the run's first checkpoint begin. It belongs to the loop.
	endHeadStart context.CancelFunc
	// edits has each edit that awaits its answer, as a machine.Request, by the approval's id.
	edits sync.Map
	// settled is closed when what openFiles began is over. cancelOpening cuts that short.
	settled       chan struct{}
	cancelOpening context.CancelFunc
}

// openFiles takes back a rewind or a merge that the last host left half done. In the background,
// it then moves the checkpoints of magi's first release into the store.
func (h *host) openFiles(ctx context.Context) {
	h.files.Session = checkpoint.Session{Log: h.store, Home: h.Home, ID: h.SessionID, Origin: h.origin}
	h.files.neighbours, h.files.settled = map[string]bool{}, make(chan struct{})
	switch recovered, err := h.files.Recover(ctx); {
	case err != nil:
		h.machine.Warn("A rewind or a merge was cut short by a crash, and could not all be taken back: " + err.Error())
	case recovered:
		h.machine.Warn("A rewind or a merge was cut short by a crash, so it was taken back. The files are as they were before it.")
	}
	ctx, h.files.cancelOpening = context.WithTimeout(h.crew.untilStop(), openingTimeout)
	h.background.Go(func() {
		defer h.files.cancelOpening()
		h.files.Measure(ctx)
		if err := h.files.Adopt(ctx, true); err != nil {
			slog.Warn("move old checkpoints into the store", "error", err) // the next host tries again
		}
		close(h.files.settled)
		h.inbox.post(func() {}) // the loop may be waiting for this to exit
	})
}

// checkpoint takes a checkpoint in the background. A Stop cancels it.
func (h *host) checkpoint(take machine.TakeCheckpoint) {
	untilStop := h.crew.untilStop()
	timeout, grace := checkpointTimeout, time.Duration(0)
	if take.Cancelled {
		timeout = cancelledTimeout
	}
	if take.Cancelled && h.files.cancelLatest != nil {
		h.files.cancelLatest(errGitStopped) // the run may still be waiting to begin
	}
	if take.After {
		grace = lastCheckpointGrace
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	h.files.cancelLatest = cancel
	due, begin := context.WithTimeout(ctx, headStart)
	if take.After {
		begin()
	} else {
		h.files.endHeadStart = begin
	}
	h.files.checkpoints.then(func() {
		defer cancel(nil)
		defer time.AfterFunc(timeout, func() { cancel(errGitSlow) }).Stop()
		defer context.AfterFunc(untilStop, func() { time.AfterFunc(grace, func() { cancel(errGitStopped) }) })()
		defer time.AfterFunc(slowCheckpoint, func() { h.inbox.post(func() { h.machine.CheckpointIsSlow(take) }) }).Stop()

		<-due.Done()
		taken, err := h.record(ctx, take)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if errors.Is(err, errGitStopped) && !take.After {
			err = nil // the run never began
		}
		h.inbox.post(func() { h.machine.Checkpointed(take, taken, err) })
	})
}

// hurryCheckpoint ends the agent's head start once the run waits for a checkpoint.
func (h *host) hurryCheckpoint() {
	if h.files.endHeadStart != nil && h.machine.AwaitsCheckpoint() {
		h.files.endHeadStart()
	}
}

func (h *host) record(ctx context.Context, take machine.TakeCheckpoint) (*agentproto.Checkpoint, error) {
	if take.After {
		return h.files.After(ctx, take.RunID)
	}
	h.warnOfNeighbours(ctx)
	if !h.Config.Checkpoints {
		return nil, nil //nolint:nilnil // checkpoints are off
	}
	return h.files.Before(ctx)
}

func (h *host) warnOfNeighbours(ctx context.Context) {
	others, err := h.files.Neighbours(ctx)
	if err != nil {
		slog.Warn("look for other sessions in the folder", "error", err)
	}
	for _, other := range others {
		if !h.files.neighbours[other.SessionID] {
			h.files.neighbours[other.SessionID] = true
			text := fmt.Sprintf("Another session is working in this folder: %.8s (%s). --worktree gives each its own files.", other.SessionID, other.Title)
			h.inbox.post(func() { h.machine.Warn(text) })
		}
	}
}

// noteEdit remembers what a call would change, for holdEdit.
func (h *host) noteEdit(w *worker, request machine.Request) {
	if request.Kind == agentproto.AskEdit && w.id != machine.Delegates {
		h.files.edits.Store(machine.Qualify(w.id, request.ApprovalID), request)
	}
}

// holdEdit records the files that an answer lets an edit tool change.
func (h *host) holdEdit(w *worker, e machine.Answer, run *agentproto.Run) {
	noted, isEdit := h.files.edits.LoadAndDelete(machine.Qualify(w.id, e.ApprovalID))
	if !isEdit || e.Answer.Decision == agentproto.Decline || run == nil {
		return
	}
	ctx, cancel := context.WithTimeout(w.ctx, cancelledTimeout)
	defer cancel()
	request := noted.(machine.Request)
	if err := h.files.Hold(ctx, run.Before, machine.Qualify(w.id, request.ToolID), request.Files); err != nil {
		slog.Warn("record a file before an edit", "error", err) // a rewind goes by the checkpoint, or names it as not restored
	}
}

// noteEdited records the files of an edit that has ended, before the agent's next one may begin.
func (h *host) noteEdited(w *worker, tool agentproto.Tool) {
	if tool.Kind != agentproto.ToolEdit || tool.State == agentproto.WorkRunning {
		return
	}
	ctx, cancel := context.WithTimeout(w.ctx, cancelledTimeout)
	defer cancel()
	if err := h.files.Edited(ctx, machine.Qualify(w.id, tool.ToolID)); err != nil {
		slog.Warn("record a file after an edit", "error", err) // a rewind goes by the end of the run
	}
}

func (h *host) rewind(ctx context.Context, p agentproto.RewindParams) (agentproto.RewindResult, error) {
	state, err := ask(h, func() (agentproto.State, error) { return h.machine.State(), h.machine.BeginRewind() })
	if err != nil {
		return agentproto.RewindResult{}, err
	}
	result, rewound, err := h.files.Rewind(h.crew.untilStop(), state.Pos, p)
	if rewound != nil && rewound.Conversation {
		var err error
		if rewound.Agents, rewound.LastAgent, err = h.store.Forks(ctx, h.SessionID, rewound.Cuts); err != nil {
			slog.Warn("find where the agents can fork", "error", err) // a brief will serve
		}
	}
	return result, cmp.Or(h.tell(func() error { h.machine.EndRewind(rewound); return nil }), explainStop(err))
}

func (h *host) merge(p agentproto.MergeParams) (agentproto.MergeResult, error) {
	if err := h.tell(h.machine.BeginRewind); err != nil {
		return agentproto.MergeResult{}, err
	}
	result, merged, err := h.files.Merge(h.crew.untilStop(), p)
	return result, cmp.Or(h.tell(func() error { h.machine.EndMerge(merged); return nil }), explainStop(err))
}

// explainStop words the error of a rewind or a merge that a Stop ended. It can end one only before the first file is written.
func explainStop(err error) error {
	if errors.Is(err, context.Canceled) {
		return agentproto.Errorf(agentproto.CodeFailed, "that was stopped, and nothing was changed")
	}
	return err
}
