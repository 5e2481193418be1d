// Package transcript draws a session's events as a conversation that can be scrolled and searched.
//
// The transcript is a list of blocks, each with its rows cached. Nothing counts all the rows: the
// view is a place in one block, and a frame walks outwards from there, so it costs what is visible.
// The package binds no keys, does no I/O and starts no goroutine.
package transcript

import (
	"math"
	"slices"
	"time"

	"magi/agentproto"
	"magi/internal/names"
	"magi/tui/internal/markdown"
)

// While the view follows the end, older blocks are let go: history has them.
const (
	keptBlocks = 400     // many screens of the shortest blocks
	keptBytes  = 1 << 20 // of source text, whose drawn rows take a few times as much
	trimEvery  = 32      // new blocks, so that the scan is spread thin
)

// A Transcript is one session's conversation and the view of it. Make a new one for another
// session, and when the history must be read again.
type Transcript struct {
	fold
	oldest, newest int64 // the log positions that have been folded; 0 if none
	incomplete     bool  // there is history before oldest
	paged          bool  // the first page has come
	sinceTrim      int

	width, height int
	expanded      bool
	setting       *Setting
	untidy        bool // blocks have changed since tidy ran
	now           time.Time
	animated      bool

	scrolled bool  // the view holds its place instead of following the end
	top      place // of a scrolled view
	topInk   int   // see holdPlace
	jump     int64 // a position to go to when history reaches it

	search search
}

// New returns an empty transcript.
func New() *Transcript { return &Transcript{fold: newFold(), setting: &Setting{}} }

// Introduce tells the transcript the person's home and the providers' names.
func (t *Transcript) Introduce(home string, catalog names.Catalog) {
	t.setting = &Setting{Folder: t.setting.Folder, Home: home, Catalog: catalog}
}

// Apply adds a live event, and ignores one that it has seen or that draws nothing. A plain
// backend's InputPersisted has no text, so the caller fills that in first.
func (t *Transcript) Apply(e agentproto.Event) {
	if snapshot, ok := e.Data.(agentproto.Snapshot); ok {
		t.setting = &Setting{Folder: snapshot.State.Origin.Cwd, Home: t.setting.Home, Catalog: t.setting.Catalog}
		t.stopping = snapshot.State.Stopping
		return
	}
	if e.Pos != 0 {
		if e.Pos <= t.newest {
			return
		}
		t.newest = e.Pos
		if t.oldest == 0 {
			t.oldest = e.Pos
		}
	}
	before := len(t.blocks)
	t.apply(e)
	if _, isDelta := e.Data.(agentproto.MessageDelta); !isDelta || len(t.blocks) > before {
		t.untidy = true
	}
	t.sinceTrim += len(t.blocks) - before
	if _, finished := e.Data.(agentproto.RunFinished); finished || t.sinceTrim >= trimEvery {
		t.trim()
	}
}

// A Page is a page of history.
type Page struct {
	// Before is the position that Older gave when the page was asked for, or 0 for the first page.
	Before int64
	// Events are oldest first.
	Events []agentproto.Event
	// Complete says that there is nothing older.
	Complete bool
}

// Older reports whether the view wants more history, and before which log position. It goes on
// saying so until the page is prepended, so the caller keeps to one request at a time.
func (t *Transcript) Older() (before int64, wanted bool) {
	return t.oldest, t.incomplete && (t.jump != 0 || t.search.state == Searching || t.nearTop())
}

// Prepend puts a page of history before what is there, without moving the view. Live events may
// have been applied already.
func (t *Transcript) Prepend(page Page) {
	if page.Before != 0 && page.Before < t.oldest {
		return // blocks were let go meanwhile, so the page would leave a hole
	}
	older, limit := newFold(), t.oldest
	for _, e := range page.Events {
		if limit != 0 && e.Pos >= limit {
			continue
		}
		older.apply(e)
		t.newest = max(t.newest, e.Pos)
		if t.oldest == 0 || e.Pos < t.oldest {
			t.oldest = e.Pos
		}
	}
	// A page that brought nothing would only be asked for again, for ever.
	t.incomplete, t.paged = !page.Complete && (t.oldest != limit || !t.paged), true
	t.keepingPlace(func() { t.prepend(older) })
	t.untidy = true
	if t.jump != 0 {
		t.JumpTo(t.jump)
	}
	if t.search.state == Searching {
		added := min(len(older.blocks), len(t.blocks))
		t.seek(added-1, added, backward)
	}
}

// PrependEntries is Prepend for the whole history of a plain backend.
func (t *Transcript) PrependEntries(entries []agentproto.HistoryEntry) {
	var events []agentproto.Event
	var parts partial
	for _, entry := range entries {
		text, whole := parts.add(entry.Part, entry.LastPart, entry.Text)
		if !whole {
			continue
		}
		var data agentproto.Payload = agentproto.MessageReconcile{MessageID: entry.MessageID, LastPart: true, Text: text}
		if entry.Role == "user" {
			data = agentproto.InputPersisted{Message: agentproto.Message{MessageID: entry.MessageID, Text: text}}
		}
		events = append(events, agentproto.Event{RunID: entry.RunID, Data: data})
	}
	t.Prepend(Page{Events: events, Complete: true})
}

// keepingPlace runs a change to the list of blocks, and finds the view's block again.
func (t *Transcript) keepingPlace(change func()) {
	if !t.scrolled {
		change()
		return
	}
	held := t.blocks[t.top.block]
	change()
	if i := slices.Index(t.blocks, held); i >= 0 {
		t.top.block = i
	} else { // it joined its earlier half, or went under its subagent
		t.top = place{block: max(0, slices.Index(t.blocks, t.byKey[held.key].root()))}
	}
}

// trim lets go of the oldest blocks, at a position from which history can give them all back.
func (t *Transcript) trim() {
	t.sinceTrim = 0
	if t.scrolled || t.oldest == 0 || t.jump != 0 || t.search.state != NoQuery {
		return
	}
	cut := len(t.blocks)
	for size := 0; cut > 0 && size < keptBytes && len(t.blocks)-cut < keptBlocks; {
		cut--
		size += t.blocks[cut].size()
	}
	if cut == 0 {
		return
	}
	// Stay clear of what would be asked for again at once.
	edge, _ := t.up(t.end(), (nearScreens+2)*t.height)
	cut = min(cut, edge.block)
	// A subagent's calls can be newer than the blocks below it.
	latest := make([]int64, cut+1)
	for i, b := range t.blocks[:cut] {
		latest[i+1] = latest[i]
		b.walk(func(b *block) {
			if latest[i+1] = max(latest[i+1], b.pos); b.animated() {
				latest[i+1] = math.MaxInt64
			}
		})
	}
	for cut > 0 && latest[cut] >= t.blocks[cut].pos {
		cut--
	}
	if cut == 0 {
		return
	}
	for _, b := range t.blocks[:cut] {
		b.walk(func(b *block) {
			if t.byKey[b.key] == b {
				delete(t.byKey, b.key)
			}
		})
	}
	t.blocks = slices.Delete(t.blocks, 0, cut)
	t.oldest, t.incomplete, t.untidy = t.blocks[0].pos, true, true
}

// Empty reports whether there is nothing to show.
func (t *Transcript) Empty() bool {
	return !slices.ContainsFunc(t.blocks, func(b *block) bool { return !b.hidden() })
}

// RunsCommand reports whether the agent is waiting for a command of its own.
func (t *Transcript) RunsCommand() bool {
	for _, b := range slices.Backward(t.blocks) {
		switch it := b.item.(type) {
		case *tool:
			if it.Kind == agentproto.ToolCommand && it.running() && !it.ByPerson {
				return true
			}
		case *prompt:
			if !it.Steered {
				return false
			}
		}
	}
	return false
}

// LastAnswer returns the newest answer exactly as the agent wrote it, or "" if there is none.
func (t *Transcript) LastAnswer() string {
	for _, b := range slices.Backward(t.blocks) {
		if m, ok := b.item.(*message); ok && !m.reasoning && !m.hidden() {
			return m.doc.Source()
		}
		if f, ok := b.item.(*findings); ok {
			return f.task.Findings
		}
	}
	return ""
}

// CodeBlocks returns the code blocks of the last answer.
func (t *Transcript) CodeBlocks() []markdown.CodeBlock { return markdown.CodeBlocks(t.LastAnswer()) }
