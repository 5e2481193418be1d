package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"magi/agentproto"
	"magi/internal/link"
	"magi/session"
)

// pageEvents is how many entries of a history, or of a copy in Redis, are read at a time.
const pageEvents = 256

// local is a stream whose run is on this machine. Once that has finished, reading it
// needs no host.
type local struct {
	record
	g *gateway
	// capabilities are named to its host.
	capabilities []string
}

// observed returns the stream as the gateway follows it for its own ends, which is no reason for notify to be silent.
func (l local) observed() local {
	l.capabilities = []string{link.Observer}
	return l
}

// local returns errNoStream if the session has been deleted.
func (g *gateway) local(ctx context.Context, rec record) (local, error) {
	stream := local{record: rec, g: g}
	_, err := stream.run(ctx)
	return stream, err
}

func (l local) run(ctx context.Context) (session.Run, error) {
	run, err := l.g.Log.Run(ctx, l.runID)
	return run, orGone(err)
}

func orGone(err error) error {
	if code := agentproto.CodeOf(err); code == agentproto.CodeNotFound || code == agentproto.CodeUnknownSession {
		return errNoStream
	}
	return err
}

// join connects to the session's host. If that has crashed it starts another, which
// closes the work that was open.
func (l local) join(ctx context.Context) (*link.Link, error) {
	host, err := link.Open(ctx, l.g.Home, l.g.Log, l.sessionID, l.capabilities...)
	return host, orGone(err)
}

// revive sees to it that the log is true: work looks open in it until a host closes it.
func (l local) revive(ctx context.Context) error {
	if link.Live(ctx, l.g.Home, l.sessionID) {
		return nil
	}
	host, err := l.join(ctx)
	if err == nil {
		host.Close()
	}
	return err
}

func (l local) follow(ctx context.Context, after int64, send func([]frame) error) error {
	run, err := l.run(ctx)
	if err != nil || run.Last != 0 && after >= run.Last {
		return err
	}
	next, pos := l.stored, max(after, run.First-1)
	if run.Last == 0 {
		host, err := l.join(ctx)
		if err != nil {
			return err
		}
		defer host.Close()
		next = host.Next
	}
	for due := time.Now().Add(keepAlive); ; {
		waiting, cancel := context.WithDeadline(ctx, due)
		events, err := next(waiting, pos)
		cancel()
		quiet := errors.Is(waiting.Err(), context.DeadlineExceeded)
		if err != nil && !quiet {
			return orGone(err)
		}
		frames, err := l.frames(events)
		if err == nil && (len(frames) > 0 || quiet) {
			err = send(frames)
			due = time.Now().Add(keepAlive)
		}
		if err != nil || ends(frames) {
			return err
		}
		for _, event := range events {
			pos = max(pos, event.Pos)
		}
		if quiet { // the client may have asked for a position past the run's end
			if run, err := l.run(ctx); err != nil || run.Last != 0 && pos >= run.Last {
				return err
			}
		}
	}
}

// await returns when the run has finished.
func (l local) await(ctx context.Context) error {
	run, err := l.run(ctx)
	if err != nil || run.Last != 0 {
		return err
	}
	return l.observed().follow(ctx, 0, func([]frame) error { return nil })
}

// stored reads on in a run that is known to have finished.
func (l local) stored(ctx context.Context, after int64) ([]agentproto.Event, error) {
	events, _, err := l.g.Log.Events(ctx, l.sessionID, after)
	if err == nil && len(events) == 0 {
		err = errNoStream // deleted meanwhile
	}
	return events, err
}

// frames picks out the run's logged events, up to its end.
func (l local) frames(events []agentproto.Event) ([]frame, error) {
	var frames []frame
	for _, event := range events {
		if event.RunID != l.runID || event.Pos == 0 || ends(frames) {
			continue
		}
		f, err := frameOf(event)
		if err != nil {
			return nil, err
		}
		frames = append(frames, f)
	}
	return frames, nil
}

// runResult is the body of a finished stream's result.
type runResult struct {
	Status     agentproto.Outcome  `json:"status"`
	Result     string              `json:"result"`
	IsError    bool                `json:"is_error"`
	DurationMS int64               `json:"duration_ms"`
	ToolCalls  []toolCall          `json:"tool_calls"`
	Failure    *agentproto.Failure `json:"failure,omitempty"`
	SessionID  string              `json:"session_id"`
	RunID      string              `json:"run_id"`
}

type toolCall struct {
	ToolID   string               `json:"tool_id"`
	Kind     agentproto.ToolKind  `json:"kind"`
	Name     string               `json:"name"`
	Subject  string               `json:"subject"`
	State    agentproto.WorkState `json:"state"`
	ExitCode *int                 `json:"exit_code,omitempty"`
}

// result is worked out from the log each time. That part of the log never changes, and
// deleting the session then leaves no copy of the answer behind.
func (l local) result(ctx context.Context) ([]byte, error) {
	run, err := l.run(ctx)
	if err == nil && run.Last == 0 {
		if err = l.revive(ctx); err == nil {
			run, err = l.run(ctx)
		}
	}
	if err != nil || run.Last == 0 {
		return nil, err
	}
	answer, answerErr := l.g.Log.Result(ctx, run)
	calls, callsErr := l.toolCalls(ctx, run)
	if err := errors.Join(answerErr, callsErr); err != nil {
		return nil, orGone(err)
	}
	return json.Marshal(runResult{
		Status:     answer.Outcome,
		Result:     answer.Text,
		IsError:    answer.Outcome == agentproto.Failed,
		DurationMS: answer.Duration().Milliseconds(),
		ToolCalls:  calls,
		Failure:    answer.Failure,
		SessionID:  l.sessionID,
		RunID:      l.runID,
	})
}

// toolCalls lists the agent's calls in order, each as it stood when the run ended.
func (l local) toolCalls(ctx context.Context, run session.Run) ([]toolCall, error) {
	calls := []toolCall{}
	query := session.HistoryQuery{AsOf: run.Last, After: run.First - 1, Limit: pageEvents, Uncut: true}
	for {
		events, more, err := l.g.Log.History(ctx, l.sessionID, query)
		for _, event := range events {
			query.After = event.Pos
			if tool, ok := event.Data.(agentproto.Tool); ok && event.RunID == l.runID && !tool.ByPerson {
				calls = append(calls, toolCall{tool.ToolID, tool.Kind, tool.Name, tool.Subject, tool.State, tool.ExitCode})
			}
		}
		if err != nil || !more {
			return calls, err
		}
	}
}

// approvals lists what the session is waiting to be told.
func (l local) approvals(ctx context.Context) ([]agentproto.Approval, error) {
	state, err := l.g.Log.State(ctx, l.sessionID)
	if err == nil && len(state.Approvals) > 0 {
		if err = l.revive(ctx); err == nil {
			state, err = l.g.Log.State(ctx, l.sessionID)
		}
	}
	return append([]agentproto.Approval{}, state.Approvals...), orGone(err)
}

// call calls a method of the stream's host. What a client asked for happens, whether
// or not it waits to hear of it.
func call[P, R any](ctx context.Context, l local, method agentproto.Method[P, R], params P) (result R, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), actionTimeout)
	defer cancel()
	host, err := l.join(ctx)
	if err != nil {
		return result, err
	}
	defer host.Close()
	return link.Call(ctx, host, method, params)
}
