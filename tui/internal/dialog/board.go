package dialog

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/plaintext"
	"magi/tui/internal/keys"
	"magi/tui/internal/remote"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

const (
	// boardRefresh is the pace of the countdowns that the board shows.
	boardRefresh = time.Second
	// boardPage is how many more sessions are listed as the end comes near.
	boardPage = 100
	// wideBoard is the width from which there is room for agent and folder.
	wideBoard = 96
)

// board lists the sessions as they work, and searches them.
type board struct {
	stack *Stack
	query
	here    bool // this folder's only
	wanted  int  // how many to list
	entries []agentproto.SessionEntry
	natives []agentproto.Native // the agents' own, of this folder
	empty   string              // what to say if there are none; nothing until that is known

	hits      []agentproto.SearchHit
	searched  string // the query that hits answer
	searching bool   // one search at a time, so that typing builds no backlog
	opening   bool   // Enter came before the hits did
}

// Board opens the board of sessions.
func (s *Stack) Board() {
	b := &board{stack: s, query: newQuery(), wanted: boardPage}
	s.push(b)
	b.poll()
	s.session.Natives(false, func(list agentproto.NativeListResult) {
		for _, problem := range list.Problems {
			s.session.Say("Could not " + text.Excerpt(problem))
		}
		b.keepingChoice(func() { b.natives = append(b.natives, list.Entries...) })
	})
}

// boardRow is a session or, if native is set, a conversation that could become one.
type boardRow struct {
	agentproto.SearchHit
	native agentproto.Native
}

func (r boardRow) updated() time.Time {
	if r.Host == nil {
		return r.native.UpdatedAt
	}
	return r.Host.UpdatedAt
}

func (b *board) poll() {
	b.read(func() {
		if !b.stack.session.Plain() { // which counts its requests, and has no news
			b.stack.again(b, boardRefresh, b.poll)
		}
	})
}

func (b *board) read(then func()) {
	s, all, wanted := b.stack.session, !b.here, b.wanted
	remote.Aside(s.Conn, func(ctx context.Context, c *agentproto.Client) ([]agentproto.SessionEntry, error) {
		return client.Sessions(ctx, c, agentproto.ListOptions{All: all}, wanted)
	}, func(entries []agentproto.SessionEntry, err error) {
		if b.empty = "No sessions."; err != nil {
			b.empty = "The sessions cannot be listed: " + text.Excerpt(err.Error())
		} else if all != b.here {
			b.keepingChoice(func() { b.entries = entries })
		}
		then()
	})
}

// keepingChoice keeps the same session chosen while the rows change under it.
func (b *board) keepingChoice(change func()) {
	before, chosen := b.chosen()
	change()
	if i := slices.IndexFunc(b.rows(), func(r boardRow) bool { return r.SessionID == before.SessionID && r.native == before.native }); chosen && i >= 0 {
		b.list.Index = i
	}
}

func (b *board) search() {
	s, words := b.stack.session, strings.TrimSpace(b.text())
	switch {
	case b.searching:
	case words == "" || s.Plain():
		b.hits, b.searched = nil, words
	case words != b.searched:
		b.searching = true
		remote.Read(s.Conn, agentproto.SessionSearch, agentproto.SearchParams{Query: words}, func(r agentproto.SearchResult, err error) {
			s.Report(err)
			b.hits, b.searched, b.searching = r.Hits, words, false
			b.search()
		})
	case b.opening && b.stack.top() == b:
		b.opening = false
		b.open()
	}
}

// rows lists the sessions whose titles match, then those whose text does.
func (b *board) rows() (rows []boardRow) {
	words := b.text()
	for _, entry := range b.entries {
		if widget.Matches(entry.Title, words) {
			rows = append(rows, boardRow{SearchHit: agentproto.SearchHit{SessionEntry: entry}})
		}
	}
	for _, native := range b.natives {
		if widget.Matches(native.Title, words) {
			rows = append(rows, boardRow{native: native})
		}
	}
	slices.SortStableFunc(rows, func(a, b boardRow) int { return b.updated().Compare(a.updated()) })
	for _, hit := range b.hits {
		same := func(e agentproto.SessionEntry) bool { return e.SessionID == hit.SessionID }
		if i := slices.IndexFunc(rows, func(r boardRow) bool { return same(r.SessionEntry) }); i >= 0 {
			rows[i].Pos, rows[i].Snippet = hit.Pos, hit.Snippet
		} else if !b.here || slices.ContainsFunc(b.entries, same) {
			rows = append(rows, boardRow{SearchHit: hit})
		}
	}
	return rows
}

func (b *board) chosen() (boardRow, bool) {
	if rows := b.rows(); b.list.Index < len(rows) {
		return rows[b.list.Index], true
	}
	return boardRow{}, false
}

func (b *board) paste(s string) {
	b.query.paste(s)
	b.search()
}

func (b *board) scroll(lines int) { b.list.Index = max(0, b.list.Index+max(-1, min(1, lines))) }

func (b *board) key(k term.Key) {
	s := b.stack.session
	row, chosen := b.chosen()
	chosen = chosen && !s.Plain() && row.SessionID != ""
	switch {
	case keys.Sessions.Has(k):
		b.stack.pop()
	case keys.Send.Has(k) && b.searching:
		b.opening = true
	case keys.Send.Has(k):
		b.open()
	case keys.NewSession.Has(k):
		s.New()
	case keys.NewWorktree.Has(k) && !s.Plain():
		b.stack.NewWorktree("")
	case keys.AllFolders.Has(k) && !s.Plain():
		b.here = !b.here
		b.refresh()
	case keys.RenameSession.Has(k) && chosen:
		b.stack.rename(row.SessionID, row.Title, b.refresh)
	case keys.StopSession.Has(k) && chosen:
		s.Say("Stopping " + title(row.Title) + "…")
		remote.Call(s.Conn, agentproto.TurnCancel, agentproto.RunParams{SessionID: row.SessionID}, func(r agentproto.TurnCancelResult, err error) {
			b.stopped(row, r, err)
		})
	case keys.DeleteSession.Has(k) && chosen:
		b.stack.confirm("Delete this session?", title(row.Title)+"\n\nIts work is stopped, and its conversation and checkpoints are removed for good.",
			"Delete it", func() { b.delete(row.SessionID, false) })
	case b.query.key(k, len(b.rows())):
		b.opening = false
		b.search()
	}
}

func (b *board) refresh() {
	b.read(func() {})
	b.searched = ""
	b.search()
}

func (b *board) open() {
	row, chosen := b.chosen()
	if !chosen {
		return
	}
	b.stack.Close()
	switch s := b.stack.session; {
	case row.SessionID == "":
		s.Import(row.native)
	case row.Snippet != "":
		s.Switch(row.SessionID, func() { s.Transcript.JumpTo(row.Pos) })
	case row.SessionID != s.State.SessionID:
		s.Switch(row.SessionID, nil)
	}
}

func (b *board) stopped(row boardRow, result agentproto.TurnCancelResult, err error) {
	switch s := b.stack.session; {
	case err != nil:
		s.Report(err)
	case result.Host != nil && len(result.Host.Survivors) > 0:
		s.Say(result.Host.Survivors[0].Command + " would not stop. Open the session to see its process id.")
	case result.Host != nil && result.Host.Inexact:
		s.Say("Stopped all that magi could trace of " + title(row.Title) + ".")
	default:
		s.Say("Stopped " + title(row.Title) + ".")
	}
	b.refresh()
}

func (b *board) delete(id string, force bool) {
	s := b.stack.session
	remote.Call(s.Conn, agentproto.SessionDelete, agentproto.DeleteParams{SessionID: id, Force: force}, func(_ agentproto.Empty, err error) {
		if agentproto.CodeOf(err) == agentproto.CodeUncommittedWork && b.stack.top() == b {
			b.stack.confirm("Lose uncommitted work?", err.Error(), "Delete it, and that work", func() { b.delete(id, true) })
			return
		}
		s.Report(err)
		b.refresh()
	})
}

func (b *board) view(width, height int) widget.Pane {
	room, rows := width-widget.BoxWidth, b.rows()
	height -= widget.BoxHeight
	if b.list.Index+height > len(b.entries) && len(b.entries) >= b.wanted {
		b.wanted += boardPage
	}
	inner := b.query.view("Search every conversation", room)
	inner.Add("")
	inner.Add(b.list.View(len(rows), height-3, func(i int) string { return b.row(rows[i], room-widget.RowWidth) })...)
	if len(rows) == 0 && !b.searching {
		inner.Add(theme.Muted.Render("  " + b.empty))
	}
	scope, other := "all folders", "this folder"
	if b.here {
		scope, other = other, scope
	}
	footer := widget.Hints(keys.Send.To("open"), keys.AllFolders.To(other), keys.Interrupt.To("close"))
	actions := []keys.Hint{keys.NewSession.To("new"), keys.NewWorktree.To("worktree"), keys.RenameSession.To("rename"), keys.StopSession.To("stop"), keys.DeleteSession.To("delete")}
	if b.stack.session.Plain() {
		scope, footer, actions = "this folder", widget.Hints(keys.Send.To("open"), keys.Interrupt.To("close")), actions[:1]
	}
	inner.Fill(height - 1)
	inner.Add(widget.Hints(actions...))
	note := text.Join(theme.Muted.Render(scope), b.list.Position(len(rows)))
	return widget.Box{Title: theme.Title.Render("Sessions"), Note: note, Footer: footer}.Around(inner, width)
}

func title(s string) string { return cmp.Or(text.Excerpt(s), "untitled") }

func (b *board) row(r boardRow, width int) string {
	if r.SessionID == "" {
		r.Title, r.Host = r.native.Title, &agentproto.Summary{Provider: r.native.Provider, Cwd: b.stack.session.Info.Host.Folder, UpdatedAt: r.native.UpdatedAt}
	}
	name := title(r.Title)
	if r.Host == nil {
		return name
	}
	if r.Host.ParentID != "" {
		name = "↳ " + name
	}
	if r.SessionID == b.stack.session.State.SessionID {
		name += theme.Muted.Render(" (open)")
	}
	folder := path.Base(r.Host.Cwd)
	if tree := r.Host.Worktree; tree != nil {
		name, folder = theme.Accent.Render(text.Excerpt(tree.String()))+"  "+name, "worktree"
	}
	glyph, doing := Doing(*r.Host)
	if r.SessionID == "" {
		doing = theme.Muted.Render("to import")
	}
	catalog := b.stack.session.Providers
	about := text.Pad(text.Excerpt(catalog.Provider(r.Host.Provider)), 12)
	if width >= wideBoard {
		about = text.Pad(text.Excerpt(catalog.Model(r.Host.Provider, r.Host.Model)), 24) + " " + text.Pad(text.Excerpt(folder), 14)
	}
	right := doing + "  " + theme.Muted.Render(about+" "+text.Pad(Age(r.Host.UpdatedAt), 3))
	room := max(width/3, width-text.Width(right)-4)
	if r.Snippet != "" {
		name = text.Truncate(name, room/3) + "  " + theme.Muted.Render(text.Excerpt(r.Snippet))
	}
	return glyph + " " + text.Pad(name, room) + "  " + right
}

// Doing returns a glyph and a few words for what a session is doing. The words
// are empty if it is doing nothing.
func Doing(s agentproto.Summary) (glyph, words string) {
	style := theme.Accent
	switch glyph = theme.Running; {
	case s.State == agentproto.Waiting:
		style, glyph, words = theme.Warning|theme.Bold, theme.Attention, "needs you"
	case s.State == agentproto.Limited:
		style, glyph, words = theme.Warning, theme.Pending, "limited"
		if left := time.Until(s.ResetAt); left > 0 {
			words += " " + text.Countdown(left)
		}
		if !s.Live {
			words += ", open to resume"
		}
	case s.State == agentproto.Running:
		words = "working"
	case s.Tasks == 0:
		return " ", ""
	}
	if s.Tasks > 0 {
		words = strings.TrimPrefix(words+theme.Separator+plaintext.Count(s.Tasks, "task"), theme.Separator)
	}
	return style.Render(glyph), style.Render(words)
}

// Age says how long ago a time was, in its largest unit.
func Age(t time.Time) string {
	if time.Since(t) < time.Minute {
		return "now"
	}
	s := text.Duration(time.Since(t))
	return s[:strings.IndexAny(s, "mhd")+1]
}
