package backend

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/link"
	"magi/internal/plaintext"
	"magi/internal/ringfile"
	"magi/internal/workspace"
	"magi/session"
)

// defaultPageEntries fills a few screens.
const defaultPageEntries = 100

// pageSize returns the number of entries to give for a request's limit.
func (b *backend) pageSize(limit int) (int, error) {
	most := agentproto.PlainLimits().HistoryPageEntries
	if b.extended {
		most = agentproto.ExtendedLimits().PageEntries
	}
	if limit < 0 {
		return 0, agentproto.Errorf(agentproto.CodeInvalidParams, "limit must not be negative")
	}
	return min(cmp.Or(limit, defaultPageEntries), most), nil
}

func (b *backend) list(ctx context.Context, p agentproto.SessionListParams) (result agentproto.SessionListResult, err error) {
	q := session.ListQuery{Folder: b.Folder, Titled: b.extended, Cursor: p.Cursor}
	if p.Host != nil && p.Host.All {
		q.Folder = ""
	}
	stoppable := p.Host != nil && p.Host.Stoppable
	q.Titled = q.Titled && !stoppable
	if q.Limit, err = b.pageSize(p.Limit); err != nil {
		return result, err
	}
	entries, next, err := b.store.List(ctx, q)
	for i := range entries {
		if b.extended {
			b.correct(ctx, entries[i])
		} else {
			entries[i].Host = nil
		}
	}
	if stoppable {
		entries = slices.DeleteFunc(entries, func(entry agentproto.SessionEntry) bool {
			return entry.Host.State != agentproto.Limited && !link.Live(ctx, b.Home, entry.SessionID)
		})
	}
	if limits := agentproto.PlainLimits(); !b.extended {
		if fitting := len(fit(entries, q.Limit, limits.DiscoveryPageBytes)); fitting < len(entries) {
			p.Limit = fitting
			return b.list(ctx, p)
		}
	}
	return agentproto.SessionListResult{Entries: append([]agentproto.SessionEntry{}, entries...), NextCursor: orNull(next), Complete: next == ""}, err
}

// correct adds its worktree to a summary, and makes it true if its host has died since
// it was written. Only a limit outlasts a host.
func (b *backend) correct(ctx context.Context, entry agentproto.SessionEntry) {
	summary := entry.Host
	summary.Worktree = b.worktreeAt(summary.Cwd)
	if summary.State == agentproto.Idle && summary.Tasks == 0 {
		return
	}
	if summary.Live = link.Live(ctx, b.Home, entry.SessionID); summary.Live {
		return
	}
	if summary.Tasks = 0; summary.State != agentproto.Limited {
		summary.State, summary.ResetAt = agentproto.Idle, time.Time{}
	}
}

func (b *backend) search(_ context.Context, p agentproto.SearchParams) (any, error) {
	limit, err := b.pageSize(p.Limit)
	return later(func(ctx context.Context) (any, error) {
		hits, err := b.store.Search(ctx, p.Query, limit)
		for _, hit := range hits {
			b.correct(ctx, hit.SessionEntry)
		}
		return agentproto.SearchResult{Hits: hits}, err
	}), err
}

func (b *backend) checkStore(context.Context, agentproto.Empty) (any, error) {
	return later(func(ctx context.Context) (any, error) { return agentproto.Empty{}, b.store.Verify(ctx) }), nil
}

// stored returns the state of a session that a request reads. A draft's has position 0.
func (b *backend) stored(ctx context.Context, id string) (agentproto.State, error) {
	if b.isDraft(id) {
		return agentproto.State{SessionID: id}, nil
	}
	id, err := b.resolve(ctx, id)
	if err != nil {
		return agentproto.State{}, err
	}
	return b.store.State(ctx, id)
}

func (b *backend) history(ctx context.Context, p agentproto.HistoryPageParams) (result agentproto.HistoryPageResult, err error) {
	state, err := b.stored(ctx, p.SessionID)
	if err != nil {
		return result, err
	}
	q := session.HistoryQuery{AsOf: state.Pos}
	if q.Limit, err = b.pageSize(p.Limit); err != nil {
		return result, err
	}
	switch {
	case p.Revision != "":
		if q.AsOf, err = session.Position(state.SessionID, p.Revision); err != nil || q.AsOf > state.Pos {
			return result, agentproto.Errorf(agentproto.CodeStaleRevision, "%q is not a revision of this session", p.Revision)
		}
	case !b.extended:
		return result, agentproto.Errorf(agentproto.CodeInvalidParams, "revision is missing")
	}

	result = agentproto.HistoryPageResult{Entries: []agentproto.HistoryEntry{}, Revision: session.Revision(state.SessionID, q.AsOf)}
	if b.extended {
		result.Host = &agentproto.History{Events: []agentproto.Event{}}
	}
	var next string
	switch {
	case q.AsOf == 0:
	case b.extended:
		result.Host.Events, next, err = b.eventPage(ctx, state.SessionID, q, p.Cursor)
	default:
		result.Entries, next, err = b.plainPage(ctx, state.SessionID, q, p.Cursor)
	}
	result.NextCursor, result.Complete = orNull(next), next == ""
	return result, err
}

func (b *backend) eventPage(ctx context.Context, id string, q session.HistoryQuery, cursor string) (events []agentproto.Event, next string, err error) {
	if q.Newest = true; cursor != "" {
		if q.Before, err = strconv.ParseInt(cursor, 10, 64); err != nil || q.Before < 1 {
			return nil, "", badCursor(cursor)
		}
	}
	events, more, err := b.store.History(ctx, id, q)
	if more {
		next = strconv.FormatInt(events[0].Pos, 10)
	}
	return append([]agentproto.Event{}, events...), next, err
}

func (b *backend) readRun(ctx context.Context, p agentproto.RunParams) (result agentproto.RunResult, err error) {
	state, err := b.stored(ctx, p.SessionID)
	if err != nil {
		return result, err
	}
	// By its whole id, even a run that was rewound is found.
	run, err := b.store.Run(ctx, p.RunID)
	if err != nil || run.SessionID != state.SessionID {
		runs, err := b.store.Runs(ctx, state.SessionID)
		if err != nil {
			return result, err
		}
		i, err := session.FindRun(runs, p.RunID)
		if err != nil {
			return result, err
		}
		run = runs[i]
	}
	return b.store.Result(ctx, run)
}

func (b *backend) readTask(ctx context.Context, p agentproto.TaskReadParams) (agentproto.TaskReadResult, error) {
	id, err := b.resolve(ctx, p.SessionID)
	if err != nil {
		return agentproto.TaskReadResult{}, err
	}
	data, end, err := ringfile.Read(b.Home.TaskOutput(id, p.TaskID), p.Offset)
	skipped := max(0, end-int64(len(data))-max(0, p.Offset))
	// A character that is cut in two waits for the next read.
	whole := plaintext.WholeRunes(data)
	return agentproto.TaskReadResult{
		Text: strings.ToValidUTF8(string(data[:whole]), "\uFFFD"), Skipped: skipped, Next: end - int64(len(data)-whole),
	}, err
}

// origin is that of the attached session or, without one, the backend's folder.
func (b *backend) origin(ctx context.Context) (agentproto.SessionCreated, error) {
	state, err := b.state(ctx)
	return agentproto.SessionCreated{Folder: cmp.Or(state.Origin.Folder, b.Folder), Cwd: cmp.Or(state.Origin.Cwd, b.Folder)}, err
}

func (b *backend) trust(ctx context.Context, _ agentproto.Empty) (agentproto.Empty, error) {
	origin, err := b.origin(ctx)
	if err != nil {
		return agentproto.Empty{}, err
	}
	return agentproto.Empty{}, b.providers.Trust(ctx, origin)
}

func (b *backend) completeFiles(ctx context.Context, p agentproto.SearchParams) (any, error) {
	origin, err := b.origin(ctx)
	if err != nil {
		return nil, err
	}
	if b.files == nil || b.filesOf != origin.Cwd {
		b.files, b.filesOf = workspace.NewFiles(origin.Cwd), origin.Cwd
	}
	files := b.files
	limit, err := b.pageSize(p.Limit)
	return later(func(ctx context.Context) (any, error) {
		paths, err := files.Search(ctx, p.Query, limit)
		return agentproto.FilesResult{Paths: paths}, err
	}), err
}
