package host

import (
	"cmp"
	"time"

	"magi/agentproto"
	"magi/internal/proc"
)

// recordTimeout is how long the answer to a Stop waits, once the processes are
// gone, for the log and the run's last checkpoint. Those go on without it.
const recordTimeout = time.Second

// glance is what a Stop must know of the machine without asking the loop.
type glance struct {
	latestRun string
	busy      bool
}

func (h *host) publishGlance() {
	state := h.machine.State()
	h.glance.Store(&glance{
		latestRun: cmp.Or(state.Run, state.LastRun, &agentproto.Run{}).RunID,
		busy:      h.machine.Busy() || state.Run != nil,
	})
}

// stopping is a Stop whose processes are gone.
type stopping struct {
	survivors []agentproto.Process
	// names receives what was running, when the loop learns of the Stop.
	names chan agentproto.StopFinished
	// logged is closed when the Stop's end has been stored, and over when the run's has too.
	logged, over chan struct{}
}

// stop ends every process of the session and returns when they are gone. It runs
// on its caller's goroutine, and waits for neither the loop nor the disk.
func (h *host) stop() *stopping {
	s := &stopping{names: make(chan agentproto.StopFinished, 1), logged: make(chan struct{}), over: make(chan struct{})}
	first := false // the loop's: whether this Stop began the machine's
	h.crew.halt()
	workers, unstopped := h.crew.list()
	h.inbox.post(func() {
		first = !h.machine.State().Stopping
		s.names <- h.machine.Stop()
		h.crew.release()
	})

	for _, w := range workers {
		h.closeWorker(w)
	}
	for _, group := range unstopped {
		s.survivors = append(s.survivors, stopGroup(group)...)
	}
	for _, w := range workers {
		<-w.gone
		s.survivors = append(s.survivors, w.survivors...)
	}

	h.inbox.post(func() {
		if first {
			h.machine.Stopped(s.survivors)
		}
		h.replies = append(h.replies, func() { close(s.logged) })
		h.stopWaiters = append(h.stopWaiters, s.over)
	})
	return s
}

func (h *host) answerStopWaiters() {
	if h.machine.Stopping() {
		return
	}
	for _, over := range h.stopWaiters {
		close(over)
	}
	h.stopWaiters = nil
}

// stopAndReport is Stop for somebody who waits to hear of it.
func (h *host) stopAndReport() agentproto.StopFinished {
	s := h.stop()
	select {
	case <-s.over:
	case <-h.inbox.done:
	case <-time.After(recordTimeout):
	}
	report := agentproto.StopFinished{Stopped: []string{}, Inexact: proc.Tracing}
	select {
	case report = <-s.names:
	default:
	}
	report.Survivors = append([]agentproto.Process{}, s.survivors...)
	report.Unlogged = !isReady(s.logged)
	return report
}

func isReady(closed <-chan struct{}) bool {
	select {
	case <-closed:
		return true
	default:
		return false
	}
}

func (h *host) cancelTurn(p agentproto.RunParams) (agentproto.TurnCancelResult, error) {
	// A late cancel of an earlier run must not stop somebody's newer one.
	if p.RunID != "" && p.RunID != h.glance.Load().latestRun {
		return agentproto.TurnCancelResult{}, agentproto.Errorf(agentproto.CodeNotFound, "%q is not the session's latest run", p.RunID)
	}
	return agentproto.TurnCancelResult{Accepted: true, Host: new(h.stopAndReport())}, nil
}

// leave stops the work of a client that wanted it to end with its connection,
// unless somebody else has sent a prompt since.
func (h *host) leave(c *client) {
	if h.audience.disown(c) && h.glance.Load().busy {
		h.stopAndReport()
	}
}
