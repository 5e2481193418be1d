package tui

import (
	"cmp"
	"slices"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/plaintext"
	"magi/tui/internal/composer"
	"magi/tui/internal/dialog"
	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/live"
	"magi/tui/internal/remote"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// busyRows is how many sessions at work are named. The board has them all.
const busyRows = 3

// welcome is what an empty session shows.
type welcome struct {
	session   *live.Session
	suggested int                       // how many suggestions Tab has offered
	visited   string                    // the session that busy was read for
	busy      []agentproto.SessionEntry // this folder's others that have work going
	native    agentproto.Native         // the latest conversation in an agent's own terminal
}

// arrive looks for work that is still going in this folder.
func (w *welcome) arrive() {
	s, first := w.session, w.visited == ""
	if s.Plain() || w.visited == s.State.SessionID { // a new session has a snapshot for each agent that is checked
		return
	}
	w.visited, w.busy = s.State.SessionID, nil
	w.native = agentproto.Native{}
	if !s.Begun() {
		s.Natives(true, func(list agentproto.NativeListResult) {
			if len(list.Entries) > 0 && list.Entries[0].UpdatedAt.After(w.native.UpdatedAt) {
				w.native = list.Entries[0]
			}
		})
	}
	remote.Read(s.Conn, agentproto.SessionList, agentproto.SessionListParams{}, func(list agentproto.SessionListResult, _ error) {
		w.busy = slices.DeleteFunc(list.Entries, func(e agentproto.SessionEntry) bool {
			return e.SessionID == s.State.SessionID || !client.Busy(e) || e.Host.ParentID != ""
		})
		if first && len(w.busy) > 0 && !w.showing() {
			s.Say("Work is still going in " + plaintext.Count(len(w.busy), "other session") + " in this folder. " + keys.Sessions.Name() + " shows it.")
		}
	})
}

func (w *welcome) showing() bool {
	return w.session.Transcript.Empty() && !w.session.Loading() && !w.session.InTurn()
}

func (w *welcome) provider() agentproto.Provider {
	return w.session.Provider(w.session.State.Selection.Provider)
}

func (w *welcome) offering() bool { return w.native.NativeID != "" && !w.session.Begun() }

// offer names the conversation that Tab would bring in.
func (w *welcome) offer(width int) []string {
	if !w.offering() {
		return nil
	}
	agent := text.Excerpt(w.session.Providers.Provider(w.native.Provider))
	return []string{
		theme.Title.Render("Carry on from "+agent) + "  " + widget.Hints(keys.Complete.To("brings it in"), keys.Sessions.To("lists all")),
		theme.Muted.Render(theme.Prompt) + " " + text.Truncate(text.Excerpt(w.native.Title), width-10) + "  " + theme.Muted.Render(dialog.Age(w.native.UpdatedAt)),
	}
}

// suggest takes up the offer, or else puts the next suggestion into a draft that is empty or holds one.
func (w *welcome) suggest(draft *composer.Composer) {
	if w.offering() && draft.Empty() {
		w.session.Import(w.native)
	} else if all := w.provider().Suggestions; len(all) > 0 && (draft.Empty() || slices.Contains(all, draft.Text())) {
		draft.Set(editor.Draft{Text: all[w.suggested%len(all)]})
		w.suggested++
	}
}

// view leaves out the last of its parts when they do not all fit.
func (w *welcome) view(width, height int) (lines []string) {
	if w.session.State.SessionID == "" {
		return nil
	}
	for _, part := range [][]string{w.stillGoing(width), w.offer(width), w.suggestions(), w.agents(width), w.firstKeys()} {
		if len(part) > 0 && (lines == nil || len(lines)+len(part) < height) {
			lines = slices.Concat(lines, []string{""}, part)
		}
	}
	return lines
}

func (w *welcome) stillGoing(width int) []string {
	if len(w.busy) == 0 {
		return nil
	}
	lines := []string{theme.Title.Render("Work is still going in this folder") + "  " + widget.Hints(keys.Sessions.To("to join it"))}
	for _, e := range w.busy[:min(len(w.busy), busyRows)] {
		glyph, doing := dialog.Doing(*e.Host)
		lines = append(lines, glyph+" "+text.Truncate(text.Excerpt(e.Title), width/2)+"  "+doing)
	}
	return lines
}

func (w *welcome) suggestions() (lines []string) {
	for _, suggestion := range w.provider().Suggestions {
		lines = append(lines, theme.Muted.Render(theme.Prompt)+" "+text.Excerpt(suggestion))
	}
	if lines == nil || w.offering() {
		return nil
	}
	return slices.Insert(lines, 0, theme.Title.Render("Things to try")+"  "+widget.Hints(keys.Complete.To("picks one")))
}

// agents says how to get a real agent, to a person who has none selected.
func (w *welcome) agents(width int) []string {
	selected := w.provider()
	if selected.Caveat == "" && selected.Problem == "" {
		return nil
	}
	lines := []string{theme.Title.Render("Connect an agent") + "  " + widget.Hints(keys.Typed("/model", "switches to it"))}
	for _, p := range w.session.Providers {
		if p.Caveat == "" {
			line := text.Pad(text.Excerpt(p.ID), 10) + theme.Muted.Render(text.Pad(dialog.Readiness(p), 15)) + text.Excerpt(cmp.Or(p.Fix, p.Problem))
			lines = append(lines, text.Truncate("  "+line, width))
		}
	}
	return lines
}

func (w *welcome) firstKeys() []string {
	if w.session.Plain() {
		return []string{widget.Hints(keys.Typed("/", "commands"), keys.Model.To("model"), keys.Help.To("help"))}
	}
	return []string{
		widget.Hints(keys.Typed("/", "commands"), keys.Typed("@", "files"), keys.Typed("!", "shell"), keys.Newline.To("new line")),
		widget.Hints(keys.Model.To("agent and model"), keys.Mode.To("mode"), keys.Sessions.To("sessions")),
	}
}
