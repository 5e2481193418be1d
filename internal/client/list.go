package client

import (
	"context"
	"errors"
	"iter"

	"magi/agentproto"
)

// ErrNoSession says that there is nothing to continue.
var ErrNoSession = errors.New("this folder has no session to continue; if it was moved here, `magi move OLD_PATH` brings its sessions along")

// Pages lists sessions, the latest first: those of the backend's folder or, where it can, of another scope.
// A page has about size entries; 0 leaves that to the backend.
func Pages(ctx context.Context, conn *agentproto.Client, scope agentproto.ListOptions, size int) iter.Seq2[agentproto.SessionListResult, error] {
	var params agentproto.SessionListParams
	if conn.Extended() {
		params.Host, params.Limit = &scope, min(size, conn.Info().Host.Limits.PageEntries)
	}
	return func(yield func(agentproto.SessionListResult, error) bool) {
		for {
			page, err := agentproto.SessionList.Call(ctx, conn, params)
			if !yield(page, err) || page.NextCursor == nil || *page.NextCursor == params.Cursor {
				return
			}
			params.Cursor = *page.NextCursor
		}
	}
}

// Sessions lists at least the latest n sessions, if there are so many.
func Sessions(ctx context.Context, conn *agentproto.Client, scope agentproto.ListOptions, n int) (entries []agentproto.SessionEntry, _ error) {
	for page, err := range Pages(ctx, conn, scope, n) {
		entries = append(entries, page.Entries...)
		if err != nil || len(entries) >= n {
			return entries, err
		}
	}
	return entries, nil
}

// Latest returns the latest session that works in the backend's folder itself. One in a
// worktree, or one that was delegated, is somebody's side job. So is one that only holds a race,
// except to a person at the interface, who can look at it there.
func Latest(ctx context.Context, conn *agentproto.Client, interactive bool) (string, error) {
	for page, err := range Pages(ctx, conn, agentproto.ListOptions{}, 0) {
		if err != nil {
			return "", err
		}
		for _, entry := range page.Entries {
			summary := entry.Host
			if summary == nil || summary.ParentID == "" && summary.Cwd == conn.Info().Host.Folder && (interactive || !summary.RaceOnly) {
				return entry.SessionID, nil
			}
		}
	}
	return "", ErrNoSession
}

// PlainHistory reads all pages, because a plain backend begins with the oldest.
func PlainHistory(ctx context.Context, conn *agentproto.Client, params agentproto.HistoryPageParams) (entries []agentproto.HistoryEntry, err error) {
	for {
		page, err := agentproto.HistoryPage.Call(ctx, conn, params)
		entries = append(entries, page.Entries...)
		if err != nil || page.NextCursor == nil || len(page.Entries) == 0 {
			return entries, err
		}
		params.Cursor = *page.NextCursor
	}
}
