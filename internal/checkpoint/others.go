package checkpoint

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"magi/agentproto"
	"magi/internal/realpath"
	"magi/internal/snapshot"
	"magi/internal/workspace"
)

// dropOthers leaves out what other sessions' tools changed meanwhile. What this one
// delegated during the run is its own.
func (t *sorter) dropOthers(ctx context.Context) error {
	from, to, err := t.Log.Span(ctx, t.run)
	if err != nil {
		return err
	}
	others, err := t.Log.ActiveSince(ctx, from)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.SessionID == t.ID || other.Host.ParentID == t.ID {
			continue
		}
		tools, err := t.Log.ToolsBetween(ctx, other.SessionID, from, to)
		if err != nil {
			return err
		}
		// One that has not ended is most likely waiting for an approval.
		tools = slices.DeleteFunc(tools, func(tool agentproto.Tool) bool { return tool.State != agentproto.WorkCompleted })
		theirs := workOf(tools, other.Host.Cwd)
		for file := range theirs.edited {
			t.disown(pathFrom(t.root, file), sharedEdit)
		}
		if _, here := workspace.Below(t.root, other.Host.Cwd); here && t.after == nil {
			t.dropWrittenDuring(theirs.spans)
		}
	}
	return nil
}

// dropWrittenDuring leaves out the files that were last written while another session's command ran, and none of this run's.
func (t *sorter) dropWrittenDuring(theirs []span) {
	theirs = slices.DeleteFunc(theirs, func(s span) bool { return slices.ContainsFunc(t.work.spans, s.overlaps) })
	if len(theirs) == 0 {
		return
	}
	for p := range t.changes {
		at := t.changedAt(p)
		if !t.edited(p) && slices.ContainsFunc(theirs, span{at, at}.overlaps) {
			delete(t.changes, p)
		}
	}
}

// changedAt returns when a file last changed, or the zero time if it is gone. No program can set this time back.
func (t *sorter) changedAt(p string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(realpath.Absolute(t.root, p), &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}

// disown drops a change that somebody else made. If an edit tool of the run changed the file too, it stays, but cannot be reversed.
func (t *sorter) disown(p, reason string) {
	if c, ok := t.changes[p]; ok && t.edited(p) && c.From != c.To {
		c.Obstacle, c.Uncertain = reason, true
		t.changes[p] = c
	} else if !t.edited(p) {
		delete(t.changes, p)
	}
}

// markLater is for a run that had no end. What has changed since its last tool call may be anybody's.
func (t *sorter) markLater() {
	for p, c := range t.changes {
		later := t.changedAt(p).After(t.work.until)
		if t.before.Taken.IsZero() { // the first release kept no times, and deleted no such file
			later = c.Adds() && !t.edited(p)
		}
		if later && c.From != c.To {
			t.changes[p] = snapshot.Change{Path: p, Ignored: c.Ignored, Obstacle: changedLater}
		}
	}
}
