package backend

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"magi/agentproto"
	"magi/internal/link"
)

const (
	// stopPatience is how long a Stop waits for its turn. That is enough for a
	// prompt just ahead of it to reach the host, unless something hangs.
	stopPatience = 200 * time.Millisecond
	// maxWaiting requests are read ahead of the loop, in search of a Stop.
	maxWaiting = 1024
)

var errOvertaken = agentproto.Errorf(agentproto.CodeFailed, "that was still waiting when the session was stopped, so it was not done")

// job is a request on its way to the loop.
type job struct {
	*agentproto.Request
	// wanted ends if a Stop overtakes the job.
	wanted context.Context //nolint:containedctx // it is the job's lifetime
	unwant context.CancelFunc

	// A Stop is taken by the loop or else by overtakeIfLate, which then closes overtook.
	taken    atomic.Bool
	overtook chan struct{}
}

// startsWork reports whether a job must not be done after a Stop that was sent later.
func (j *job) startsWork() bool {
	return slices.Contains([]string{
		string(agentproto.TurnStart), string(agentproto.TurnResume), string(agentproto.QueueRelease), string(agentproto.ShellRun),
		string(agentproto.TurnPrepare),
	}, j.Method)
}

func (j *job) mayMakeWorktree() bool {
	return j.Method == string(agentproto.SessionCreate) || j.Method == string(agentproto.SessionFork)
}

// sameSession reports whether two jobs name one session. Either id may be shortened.
func sameSession(a, b *job) bool {
	var first, second agentproto.SessionParams
	_, _ = json.Unmarshal(a.Params, &first), json.Unmarshal(b.Params, &second) // bad params name none
	return first.SessionID != "" && second.SessionID != "" &&
		(strings.HasPrefix(first.SessionID, second.SessionID) || strings.HasPrefix(second.SessionID, first.SessionID))
}

// line is the jobs that the loop has not finished with, in order.
type line struct {
	mu   sync.Mutex
	jobs []*job
}

func (l *line) add(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs = append(l.jobs, j)
}

func (l *line) remove(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs = slices.DeleteFunc(l.jobs, func(other *job) bool { return other == j })
	j.unwant()
}

// overtake tells some of the jobs ahead of one that they are no longer wanted.
func (l *line) overtake(by *job, unwanted func(*job) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, j := range l.jobs[:max(0, slices.Index(l.jobs, by))] {
		if unwanted(j) {
			j.unwant()
		}
	}
}

// readAhead passes the requests to the loop, and watches over each Stop.
func (b *backend) readAhead(ctx context.Context, jobs chan<- *job) {
	defer close(jobs)
	for request := range b.server.Requests() {
		wanted, unwant := context.WithCancel(ctx)
		j := &job{Request: request, wanted: wanted, unwant: unwant}
		b.line.add(j)
		if request.Method == string(agentproto.TurnCancel) && request.Refusal == nil {
			j.overtook = make(chan struct{})
			go b.overtakeIfLate(ctx, j)
		}
		if request.Method == string(agentproto.WorktreeCancel) && request.Refusal == nil {
			b.line.overtake(j, (*job).mayMakeWorktree)
		}
		select {
		case jobs <- j:
		case <-ctx.Done():
			return
		}
	}
}

// overtakeIfLate carries out a Stop that the loop does not come to in time.
func (b *backend) overtakeIfLate(ctx context.Context, stop *job) {
	// It waits in steps, so that time in which a busy machine ran none of this process hardly counts.
	const steps = 10
	for range steps {
		time.Sleep(stopPatience / steps)
		if stop.taken.Load() || ctx.Err() != nil {
			return
		}
	}
	if stop.taken.Swap(true) {
		return
	}
	defer close(stop.overtook)
	b.line.overtake(stop, func(j *job) bool { return sameSession(j, stop) })
	result, err := b.stop(ctx, stop.Request)
	_ = b.reply(stop.Request, result, err) // the loop meets a broken connection by itself
}

// cancelTurn is a Stop that has its turn.
func (b *backend) cancelTurn(_ context.Context, request *agentproto.Request) (any, error) {
	return laterInOrder(func(ctx context.Context) (any, error) { return b.stop(ctx, request) }), nil
}

// stop stops a session. It touches none of the loop's fields, and needs the
// database only to look up a name, or if the session has no host.
func (b *backend) stop(ctx context.Context, request *agentproto.Request) (result agentproto.TurnCancelResult, err error) {
	var p agentproto.RunParams
	if err := request.Decode(&p); err != nil {
		return result, err
	}
	switch attached := b.shown.Load(); {
	case attached.draft && p.SessionID == attached.id && p.RunID == "":
		result = agentproto.TurnCancelResult{Accepted: true, Host: &agentproto.StopFinished{}}
	case !b.extended && p.SessionID != "" && p.SessionID != attached.id:
		return result, errNotAttached
	default:
		result, err = b.stopHost(ctx, p)
	}
	if !b.extended {
		result.Host = nil
	}
	return result, err
}

func (b *backend) stopHost(ctx context.Context, p agentproto.RunParams) (result agentproto.TurnCancelResult, err error) {
	if result, answered, err := link.Stop(ctx, b.Home, p); answered {
		return result, err
	}
	if err := b.openStore(ctx); err != nil {
		return result, err
	}
	id, err := b.resolve(ctx, p.SessionID)
	if err != nil {
		return result, err
	}
	p.SessionID = id
	if result, answered, err := link.Stop(ctx, b.Home, p); answered {
		return result, err
	}
	// A host is started, to cancel a resume and to end what the last one left.
	return callHost(ctx, b, target{id: id}, agentproto.TurnCancel, p)
}
