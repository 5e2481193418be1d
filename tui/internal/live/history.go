package live

import (
	"context"
	"slices"
	"strconv"
	"time"

	"magi/agentproto"
	"magi/internal/client"
	"magi/tui/internal/remote"
	"magi/tui/internal/transcript"
)

// pageItems fills a tall window, and is read in a few milliseconds.
const pageItems = 100

// history is how the reading of the transcript's pages stands.
type history struct {
	first, older bool // such a page is on its way
	broken       bool // a page could not be read, so asking again would only repeat the error
}

// restart begins an empty transcript and, if stored, reads the newest page.
func (s *Session) restart(snapshot agentproto.Snapshot, stored bool) {
	t := transcript.New()
	t.Apply(agentproto.Event{SessionID: snapshot.State.SessionID, Data: snapshot})
	s.Transcript, s.history = t, history{first: stored}
	s.introduce()
	clear(s.shells)
	params := agentproto.HistoryPageParams{SessionID: snapshot.State.SessionID, Revision: snapshot.Revision}
	switch {
	case !stored:
		t.Prepend(transcript.Page{Complete: true})
	case s.Plain():
		remote.Aside(s.Conn, func(ctx context.Context, c *agentproto.Client) ([]agentproto.HistoryEntry, error) {
			return client.PlainHistory(ctx, c, params)
		}, func(entries []agentproto.HistoryEntry, err error) {
			if s.Transcript == t {
				s.Report(err)
				s.history.first = false
				t.PrependEntries(entries)
			}
		})
	default:
		s.readPage(params, 0)
	}
}

// Loading reports whether the newest page is yet to come.
func (s *Session) Loading() bool { return s.history.first }

// ReadOlder reads another page, if the transcript's view has come to need it.
func (s *Session) ReadOlder() {
	if before, wanted := s.Transcript.Older(); wanted && s.history == (history{}) && !s.Plain() {
		s.history.older = true
		s.readPage(agentproto.HistoryPageParams{SessionID: s.State.SessionID, Cursor: strconv.FormatInt(before, 10)}, before)
	}
}

func (s *Session) readPage(params agentproto.HistoryPageParams, before int64) {
	t := s.Transcript
	params.Limit = pageItems
	remote.Read(s.Conn, agentproto.HistoryPage, params, func(page agentproto.HistoryPageResult, err error) {
		if s.Transcript != t {
			return
		}
		s.Report(err)
		if s.history = (history{broken: page.Host == nil}); s.history.broken {
			return
		}
		t.Prepend(transcript.Page{Before: before, Events: page.Host.Events, Complete: page.Complete})
		for _, e := range page.Host.Events {
			if tool, ok := e.Data.(agentproto.Tool); ok && tool.ByPerson {
				s.noteShell(tool)
			}
		}
	})
}

// noteShell follows the person's own commands, which belong to no run. Once one
// has ended, an older page cannot bring it back.
func (s *Session) noteShell(tool agentproto.Tool) {
	if running, known := s.shells[tool.ToolID]; running || !known {
		s.shells[tool.ToolID] = tool.State == agentproto.WorkRunning
	}
}

// Runs are a session's runs, newest first, read as they are needed.
type Runs struct {
	List []Run
	// Rewound says that the last thing done was a rewind, which can be undone.
	Rewound bool

	session *Session
	cursor  string
	reading bool
	done    bool
	settled bool // whether Rewound is known
}

// Run is a run and the prompt that began it.
type Run struct {
	ID, Prompt string
	At         time.Time
}

// Runs returns an empty list, for More to fill.
func (s *Session) Runs() *Runs { return &Runs{session: s} }

// More reads on until it has found another run or the start, then calls then.
func (r *Runs) More(then func()) {
	if r.reading {
		return
	}
	if r.done {
		then()
		return
	}
	s, had := r.session, len(r.List)
	r.reading = true
	params := agentproto.HistoryPageParams{SessionID: s.State.SessionID, Cursor: r.cursor, Limit: pageItems}
	remote.Read(s.Conn, agentproto.HistoryPage, params, func(page agentproto.HistoryPageResult, err error) {
		s.Report(err)
		if r.reading, r.done = false, page.NextCursor == nil; !r.done {
			r.cursor = *page.NextCursor
		}
		if page.Host != nil {
			r.add(page.Host.Events)
		}
		if len(r.List) == had {
			r.More(then)
		} else {
			then()
		}
	})
}

func (r *Runs) add(events []agentproto.Event) {
	for _, e := range slices.Backward(events) {
		switch data := e.Data.(type) {
		case agentproto.Rewound:
			if !r.settled {
				r.Rewound, r.settled = !data.Undone, true
			}
		case agentproto.InputPersisted:
			if n := len(r.List); n > 0 && r.List[n-1].ID == e.RunID { // that was a steer
				r.List = r.List[:n-1]
			}
			r.List, r.settled = append(r.List, Run{e.RunID, data.Text, e.At}), true
		}
	}
}
