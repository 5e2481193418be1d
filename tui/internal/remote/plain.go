package remote

import (
	"context"
	"errors"
	"time"

	"magi/agentproto"
)

// cancelPatience is how long a plain backend has to answer turn.cancel before
// it is taken to have refused.
const cancelPatience = 2 * time.Second

var errEnded = errors.New("the backend was ended to stop its turn")

func (l *Link) tell(data agentproto.Payload) {
	l.emit(agentproto.Event{SessionID: l.SessionID, At: time.Now(), Data: data})
}

func (l *Link) notice(text string) { l.tell(agentproto.Notice{Text: text}) }

// attached records the session. For a plain backend it sends the snapshot, with
// a revision only if there is history to read.
func (l *Link) attached(ctx context.Context, id, revision string) error {
	l.SessionID = id
	if l.Client.Extended() {
		return nil
	}
	status, err := agentproto.GetStatus.Call(ctx, l.Client, agentproto.Empty{})
	if err == nil {
		l.tell(agentproto.Snapshot{Revision: revision, State: agentproto.State{SessionID: id, Selection: status.Selection}})
	}
	return err
}

// replacePlain stands a new session in for one that would not open again.
func (l *Link) replacePlain(ctx context.Context) error {
	if err := l.create(ctx); err != nil {
		return err
	}
	l.notice("The backend was started again and could not reopen the session. The agent does not know what is above.")
	if c := l.chosen; c != nil {
		return l.Select(ctx, c.Provider, c.Model, c.RequestedEffort)
	}
	return nil
}

// complete adds what a plain backend's events leave out.
func (l *Link) complete(events []agentproto.Event) {
	for i, e := range events {
		events[i].At = time.Now()
		if input, ok := e.Data.(agentproto.InputPersisted); ok {
			if prompt := l.prompt.Swap(nil); prompt != nil {
				input.Text = *prompt
				events[i].Data = input
			}
		}
	}
}

func (l *Link) stopPlain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cancelPatience)
	defer cancel()
	_, err := agentproto.TurnCancel.Call(ctx, l.Client, agentproto.RunParams{SessionID: l.SessionID, RunID: l.runID})
	l.ended = err != nil && !l.finished(ctx)
	return nil
}

// finished reports whether the turn ended by itself, and so left nothing to cancel.
func (l *Link) finished(ctx context.Context) bool {
	status, err := agentproto.GetStatus.Call(ctx, l.Client, agentproto.Empty{})
	return err == nil && status.RunID == nil
}

func (l *Link) reportEnded() {
	l.emit(agentproto.Event{SessionID: l.SessionID, RunID: l.runID, At: time.Now(), Data: agentproto.RunFinished{Outcome: agentproto.Cancelled}})
}

// PlainHistory reads all pages, because a plain backend begins with the oldest.
func PlainHistory(ctx context.Context, client *agentproto.Client, params agentproto.HistoryPageParams) (entries []agentproto.HistoryEntry, err error) {
	for {
		page, err := agentproto.HistoryPage.Call(ctx, client, params)
		entries = append(entries, page.Entries...)
		if err != nil || page.NextCursor == nil || len(page.Entries) == 0 {
			return entries, err
		}
		params.Cursor = *page.NextCursor
	}
}
