// Package brief tells an agent, from the log and with no model call, what it
// has missed: a conversation held with other agents, or just the commands that
// the person ran and stopped since its last turn.
package brief

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/session"
)

const (
	// budgetBytes is some 12,000 tokens: room for the thread of a long session
	// in the smallest context that agents use.
	budgetBytes = 48 << 10
	// No one entry may crowd out the rest.
	promptBytes, answerBytes, outputBytes, lineBytes = 12 << 10, 6 << 10, 600, 300
	// A plan is the work itself, so it may take most of the room.
	essentialBytes = 36 << 10
	// The output of the person's own command is there to be read.
	ownOutputBytes = 8 << 10
	maxListedFiles = 50
	pageEntries    = 200
)

// Request says whom a brief is for.
type Request struct {
	SessionID string
	// Knows is what the agent has already, and Through is where the brief ends.
	Knows   agentproto.Binding
	Through int64
	// Current is set if the agent was also the last to speak.
	Current bool
	// Sending are the messages that come with the brief, and so are not in it.
	Sending []agentproto.Message
	Todos   []agentproto.Todo

	// returned has the ids of the messages met so far that were handed back.
	returned map[string]bool
}

// entry is one paragraph of a brief, and where in the log it is from.
type entry struct {
	pos  int64
	text string
}

// Build returns the brief, or "" if the agent has missed nothing. If it all does not fit, it
// keeps the plan and the person's answers, then the first request, then the latest work.
func Build(ctx context.Context, store *session.Store, r Request) (string, error) {
	r.returned = map[string]bool{}
	kept, err := r.essentials(ctx, store)
	if err != nil {
		return "", err
	}
	room := budgetBytes
	for _, text := range kept {
		room -= len(text)
	}
	var entries []entry
	var conversation, cut bool
	q := session.HistoryQuery{AsOf: r.Through, After: min(r.Knows.Seen, r.Knows.Told), Newest: true, Limit: pageEntries}
	for more := true; more && !cut; {
		var events []agentproto.Event
		if events, more, err = store.History(ctx, r.SessionID, q); err != nil {
			return "", err
		}
		for _, event := range slices.Backward(events) {
			q.Before = event.Pos
			r.noteReturned(event)
			text, spoken := r.describe(event)
			if essential, ok := kept[event.Pos]; ok {
				text, room = essential, room+len(essential)
				delete(kept, event.Pos)
			}
			if text == "" || !conversation && r.triesAgain(event) {
				continue
			}
			room -= len(text)
			cut = room < 0
			if cut {
				entries = append(entries, entry{event.Pos, "[Earlier work is left out here.]"})
				break
			}
			entries, conversation = append(entries, entry{event.Pos, text}), conversation || spoken
		}
	}
	for pos, text := range kept {
		entries, conversation = append(entries, entry{pos, text}), true
	}
	slices.Reverse(entries) // the events of one message or call share a position
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.pos, b.pos) })
	var body []string
	for _, e := range entries {
		body = append(body, e.text)
	}
	return r.frame(strings.Join(body, "\n\n"), conversation), nil
}

// essentials returns, by position, what a brief keeps however long ago it was said.
func (r Request) essentials(ctx context.Context, store *session.Store) (map[int64]string, error) {
	exchanges, err := store.Exchanges(ctx, r.SessionID, r.Knows.Seen, r.Through)
	if err != nil {
		return nil, err
	}
	var plan, answers []entry // the latest plan replaces those before it
	for _, event := range slices.Backward(exchanges) {
		resolved, _ := event.Data.(agentproto.ApprovalResolved)
		if e := (entry{event.Pos, clip(resolved.Exchange(), essentialBytes)}); resolved.Plan == "" {
			answers = append(answers, e)
		} else if plan == nil {
			plan = []entry{e}
		}
	}
	first, err := r.firstRequest(ctx, store)
	kept, room := map[int64]string{}, budgetBytes-answerBytes // the latest answer must fit too
	for _, e := range slices.Concat(plan, answers, []entry{first}) {
		if e.text != "" && len(e.text) <= room {
			kept[e.pos], room = e.text, room-len(e.text)
		}
	}
	return kept, err
}

func (r Request) noteReturned(event agentproto.Event) {
	if returned, ok := event.Data.(agentproto.InputReturned); ok {
		r.returned[returned.MessageID] = true
	}
}

// triesAgain reports whether an event is a prompt whose text is being sent once more.
func (r Request) triesAgain(event agentproto.Event) bool {
	input, ok := event.Data.(agentproto.InputPersisted)
	return ok && slices.ContainsFunc(r.Sending, func(m agentproto.Message) bool { return m.Text == input.Text })
}

// firstRequest returns the entry for the first prompt that the agent has not seen.
func (r Request) firstRequest(ctx context.Context, store *session.Store) (entry, error) {
	events, _, err := store.History(ctx, r.SessionID, session.HistoryQuery{AsOf: r.Through, After: r.Knows.Seen, Limit: pageEntries})
	for _, event := range events {
		r.noteReturned(event)
	}
	for _, event := range events {
		if _, ok := event.Data.(agentproto.InputPersisted); ok {
			if text, _ := r.describe(event); text != "" {
				return entry{event.Pos, text}, err
			}
		}
	}
	return entry{}, err
}

func (r Request) frame(body string, conversation bool) string {
	intro := "Since your last turn:"
	switch {
	case body == "":
		return ""
	case conversation && r.Knows.Seen == 0:
		intro = "You are taking over a conversation that is under way. This is a record of it, not a new request. The files are as it left them."
	case conversation:
		intro = "The conversation went on without you. This is a record of what you missed, not a new request. The files are as it left them."
	}
	var open []string
	for _, todo := range r.Todos {
		if conversation && todo.State != agentproto.TodoDone {
			open = append(open, "- "+clip(todo.Text, lineBytes))
		}
	}
	if len(open) > 0 {
		body += "\n\nStill to do:\n" + strings.Join(open[:min(len(open), maxListedFiles)], "\n")
	}
	const tag = "magi-brief"
	return fmt.Sprintf("<%s>\n%s\n\n%s\n</%[1]s>", tag, intro, strings.ReplaceAll(body, "</"+tag, "< /"+tag))
}
